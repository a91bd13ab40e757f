# The tests in openapi_test.go hold this against the routes, the roles, the Go types and every reply that a test gets.
openapi: "3.1.0"
info:
  title: Chassis
  version: "1"
  description: "The JSON API of a Chassis server. x-least-role is the role that an operation needs: viewer, member, approver or admin, each including those before it. Every GET also answers HEAD. Replies may gain members, so ignore those that you do not know."
servers: [{url: /}]
security: [{token: []}]
paths:
  /api/v1/runs:
    get:
      operationId: listRuns
      tags: [runs]
      summary: List runs, newest first
      x-least-role: viewer
      parameters:
        - {name: status, in: query, schema: {type: string, enum: [running, waiting, closed]}}
        - {name: waiting_on, in: query, schema: {type: string, enum: [human, handoff, provider, remote, paused]}}
        - {name: profile, in: query, schema: {type: string}}
        - {name: repository, in: query, schema: {type: string}}
        - {name: q, in: query, description: "Text in the id, profile, repository or terminal.", schema: {type: string}}
        - {name: limit, in: query, description: "More than 1,000 counts as 1,000, and 0 as the default.", schema: {type: integer, minimum: 0, default: 50}}
        - {name: cursor, in: query, description: Comes from the Link header., schema: {type: string}}
      responses:
        "200":
          description: One page of runs.
          headers: {Link: {$ref: "#/components/headers/Link"}}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Run"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: startRun
      tags: [runs]
      summary: Start a run on a registered repository
      x-least-role: member
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [profile]
              properties:
                repository: {type: string, description: A registered repository's name. It or origin is required.}
                origin: {type: string, description: The address of a registered repository's remote.}
                profile: {type: string}
                ref: {type: string}
                id: {type: string, description: The new run's id. The same request again returns the same run.}
                provider: {type: string}
                inputs: {type: object, description: "The profile's inputs, as JSON values."}
                input_texts: {type: object, description: "Inputs as --input NAME=VALUE takes them.", additionalProperties: {type: string}}
                input_files: {type: object, description: Inputs as the contents of files., additionalProperties: {type: string, contentEncoding: base64}}
      responses:
        "201": {$ref: "#/components/responses/NewRun"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}:
    get:
      operationId: readRun
      tags: [runs]
      summary: Read a run
      x-least-role: viewer
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/pause:
    post:
      operationId: pauseRun
      tags: [runs]
      summary: Let the work under way finish, and start nothing new
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/resume:
    post:
      operationId: resumeRun
      tags: [runs]
      summary: End a pause, or a wait for a provider
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/cancel:
    post:
      operationId: cancelRun
      tags: [runs]
      summary: Stop the work and close the run
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                note: {type: string, description: "At most 4,000 bytes. It grants nothing."}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/notes:
    post:
      operationId: addNote
      tags: [runs]
      summary: Leave a note for the next worker
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [note]
              properties:
                note: {type: string, description: "At most 4,000 bytes. It grants nothing."}
                stage: {type: string}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/log:
    get:
      operationId: readLog
      tags: [runs]
      summary: Read the log, oldest first
      x-least-role: viewer
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {name: after, in: query, description: The last seq that you have. It may not pass the log's end., schema: {type: integer, minimum: 0, default: 0}}
        - {name: limit, in: query, description: "More than 1,000 counts as 1,000, and 0 as the default.", schema: {type: integer, minimum: 0, default: 1000}}
      responses:
        "200":
          description: One page of entries.
          headers: {Link: {$ref: "#/components/headers/Link"}}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Entry"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/stream:
    get:
      operationId: streamLog
      tags: [runs]
      summary: Follow the log over a websocket
      x-least-role: viewer
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {name: after, in: query, description: The last seq that you have. It may not pass the log's end., schema: {type: integer, minimum: 0, default: 0}}
      responses:
        "101": {description: "Each text message is one Entry, in order, with no gap or repeat."}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/evidence/{digest}:
    get:
      operationId: readEvidence
      tags: [runs]
      summary: Read the bytes that an entry refers to
      x-least-role: viewer
      parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/digest"}]
      responses:
        "200": {description: "The bytes, whatever they are.", content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/export:
    get:
      operationId: exportRun
      tags: [runs]
      summary: Download the run's archive
      x-least-role: viewer
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {description: A tar.gz file., content: {application/gzip: {}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/verify:
    get:
      operationId: verifyRun
      tags: [runs]
      summary: Check the run's chain, evidence and replay
      x-least-role: viewer
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The verdict, also when ok is false.
          content: {application/json: {schema: {$ref: "#/components/schemas/Verification"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/findings:
    get:
      operationId: readFindings
      tags: [runs]
      summary: Read an audit's findings so far
      x-least-role: viewer
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {description: The audit., content: {application/json: {schema: {$ref: "#/components/schemas/Audit"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/report:
    get:
      operationId: readReport
      tags: [runs]
      summary: Download the report that the run wrote
      x-least-role: viewer
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {name: format, in: query, schema: {type: string, enum: [markdown, sarif, json], default: markdown}}
      responses:
        "200":
          description: The report's exact bytes.
          content: {text/markdown: {}, "application/sarif+json": {}, application/json: {}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/tasks:
    get:
      operationId: listTasks
      tags: [runs]
      summary: List the run's tasks
      x-least-role: viewer
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {name: status, in: query, schema: {type: string, enum: [running, blocked, queued, unfinished, done, already_satisfied]}}
        - {name: limit, in: query, description: "More than 1,000 counts as 1,000, and 0 as the default.", schema: {type: integer, minimum: 0, default: 100}}
        - {name: cursor, in: query, description: Comes from the Link header., schema: {type: string}}
      responses:
        "200":
          description: The goal, and one page of tasks.
          headers: {Link: {$ref: "#/components/headers/Link"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Tasks"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/inputs/{name}:
    post:
      operationId: setInput
      tags: [runs]
      summary: Replace a changeable input
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/name"}]
      requestBody:
        required: true
        content:
          application/json: {schema: {type: object, additionalProperties: false, required: [value], properties: {value: {}}}}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/inputs/{name}/items:
    post:
      operationId: addItems
      tags: [runs]
      summary: Add items to a changeable list
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/name"}]
      requestBody:
        required: true
        content:
          application/json: {schema: {type: object, additionalProperties: false, required: [items], properties: {items: {}}}}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/unblock:
    post:
      operationId: unblockItem
      tags: [runs]
      summary: Queue a failed item again
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [item]
              properties:
                item: {type: string, description: The item's key.}
                note: {type: string, description: "At most 4,000 bytes. It grants nothing."}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/rerun:
    get:
      operationId: listOpenings
      tags: [runs]
      summary: List the gates of a closed run at which a new one could begin
      x-least-role: viewer
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: Each gate.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Opening"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: rerun
      tags: [runs]
      summary: Start a new run from a closed one's gate
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                gate: {type: string}
                id: {type: string, description: The new run's id. The same request again returns the same run.}
      responses:
        "201": {$ref: "#/components/responses/NewRun"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/continue:
    post:
      operationId: continueRun
      tags: [runs]
      summary: Start a new run of the tasks that a closed one has left
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                id: {type: string, description: The new run's id. The same request again returns the same run.}
      responses:
        "201": {$ref: "#/components/responses/NewRun"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/escalations/{id}/answer:
    post:
      operationId: answer
      tags: [runs]
      summary: Answer a question
      description: The first answer counts. A later one, or one to a void question or another digest, gets 409.
      x-least-role: approver
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [choice, digest]
              properties:
                choice: {type: string}
                digest: {type: string, description: The question's digest.}
                note: {type: string, description: "At most 4,000 bytes. It grants nothing."}
                password: {type: string, description: For a choice that needs confirming.}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/switches:
    get:
      operationId: listSwitches
      tags: [switches]
      summary: List the kill switches that are off
      x-least-role: viewer
      responses:
        "200": {$ref: "#/components/responses/Switches"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/switches/{name}/off:
    post:
      operationId: switchOff
      tags: [switches]
      summary: Turn a kill switch off
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200": {$ref: "#/components/responses/Switches"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/switches/{name}/on:
    post:
      operationId: switchOn
      tags: [switches]
      summary: Turn a kill switch on again
      x-least-role: approver
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200": {$ref: "#/components/responses/Switches"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/stop:
    post:
      operationId: stopEverything
      tags: [switches]
      summary: Stop everything
      x-least-role: member
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                cancel: {type: boolean, description: Also cancel every open run.}
      responses:
        "200": {$ref: "#/components/responses/Switches"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/repositories:
    get:
      operationId: listRepositories
      tags: [repositories]
      summary: List the registered repositories
      x-least-role: viewer
      responses:
        "200":
          description: All of them.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Repository"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addRepository
      tags: [repositories]
      summary: Register a remote
      x-least-role: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name, url]
              properties:
                name: {type: string}
                url: {type: string}
      responses:
        "201":
          description: The repository, once it is fetched.
          content: {application/json: {schema: {$ref: "#/components/schemas/Repository"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/repositories/{name}/remove:
    post:
      operationId: removeRepository
      tags: [repositories]
      summary: End a registration
      x-least-role: admin
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "204": {description: It is removed.}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/schedules:
    get:
      operationId: listSchedules
      tags: [schedules]
      summary: List the schedules
      x-least-role: viewer
      responses:
        "200":
          description: All of them.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Schedule"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addSchedule
      tags: [schedules]
      summary: Add a schedule
      x-least-role: member
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name, cron, repository, profile]
              properties:
                name: {type: string}
                cron: {type: string}
                zone: {type: string}
                repository: {type: string}
                profile: {type: string}
                ref: {type: string}
                provider: {type: string}
                inputs: {type: object, description: "The profile's inputs, as JSON values."}
      responses:
        "201":
          description: The schedule.
          headers: {Location: {$ref: "#/components/headers/Location"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/schedules/{name}:
    get:
      operationId: readSchedule
      tags: [schedules]
      summary: Read a schedule
      x-least-role: viewer
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200": {$ref: "#/components/responses/Schedule"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/schedules/{name}/pause:
    post:
      operationId: pauseSchedule
      tags: [schedules]
      summary: Pause a schedule
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200": {$ref: "#/components/responses/Schedule"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/schedules/{name}/resume:
    post:
      operationId: resumeSchedule
      tags: [schedules]
      summary: Resume a schedule
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200": {$ref: "#/components/responses/Schedule"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/schedules/{name}/run:
    post:
      operationId: fireSchedule
      tags: [schedules]
      summary: Start a schedule's run now
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "201": {$ref: "#/components/responses/NewRun"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/schedules/{name}/remove:
    post:
      operationId: removeSchedule
      tags: [schedules]
      summary: Remove a schedule
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "204": {description: It is removed.}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/channels:
    get:
      operationId: listChannels
      tags: [channels]
      summary: List the notification channels
      x-least-role: admin
      responses:
        "200":
          description: All of them.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Channel"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addChannel
      tags: [channels]
      summary: Add a channel
      x-least-role: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [kind, url]
              properties:
                kind: {type: string, enum: [slack, discord, teams, telegram, ntfy, webhook]}
                url: {type: string}
                name: {type: string}
                elevations: {type: boolean}
                digest_time: {type: string, description: When the daily digest is sent. Empty for none.}
      responses:
        "201":
          description: The channel.
          content: {application/json: {schema: {$ref: "#/components/schemas/AddedChannel"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/channels/{name}:
    post:
      operationId: setChannel
      tags: [channels]
      summary: Change a channel
      x-least-role: admin
      parameters: [{$ref: "#/components/parameters/name"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                elevations: {type: boolean}
                digest_time: {type: string, description: When the daily digest is sent. Empty for none.}
      responses:
        "200": {description: The channel., content: {application/json: {schema: {$ref: "#/components/schemas/Channel"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/channels/{name}/test:
    post:
      operationId: testChannel
      tags: [channels]
      summary: Send a test message
      x-least-role: admin
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200":
          description: How the message fared.
          content: {application/json: {schema: {$ref: "#/components/schemas/Notification"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/channels/{name}/remove:
    post:
      operationId: removeChannel
      tags: [channels]
      summary: Remove a channel
      x-least-role: admin
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "204": {description: It is removed.}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/push/key:
    get:
      operationId: readPushKey
      tags: [push]
      summary: Read the key to subscribe to Web Push with
      x-least-role: viewer
      responses:
        "200":
          description: The public key.
          content: {application/json: {schema: {type: object, required: [key], properties: {key: {type: string}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/push/subscriptions:
    post:
      operationId: subscribe
      tags: [push]
      summary: Add a browser's PushSubscription
      x-least-role: viewer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [endpoint, keys]
              properties:
                endpoint: {type: string}
                expirationTime: {type: [number, "null"]}
                keys:
                  type: object
                  additionalProperties: false
                  required: [p256dh, auth]
                  properties:
                    p256dh: {type: string}
                    auth: {type: string}
      responses:
        "201":
          description: The subscription's id.
          content: {application/json: {schema: {type: object, required: [id], properties: {id: {type: string}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/push/subscriptions/remove:
    post:
      operationId: unsubscribe
      tags: [push]
      summary: Remove a subscription
      x-least-role: viewer
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, required: [endpoint], properties: {endpoint: {type: string}}}
      responses:
        "204": {description: It is removed.}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/passkeys/challenge:
    post:
      operationId: challengePasskey
      tags: [passkeys]
      summary: Begin to use a passkey
      description: For the dashboard's own script. It needs the page's cookie and X-CSRF-Token.
      x-least-role: none
      security: []
      requestBody:
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: {action: {type: string}, choice: {type: string}}}
      responses:
        "200": {description: WebAuthn's options., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/passkeys/options:
    post:
      operationId: offerPasskey
      tags: [passkeys]
      summary: Begin to create a passkey
      description: For the dashboard's own script. It needs the page's cookie and X-CSRF-Token.
      x-least-role: viewer
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "200": {description: WebAuthn's options., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/watchdog:
    get:
      operationId: readWatchdog
      tags: [watchdog]
      summary: Read the watchdog's open findings
      x-least-role: viewer
      responses:
        "200": {$ref: "#/components/responses/WatchdogReport"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/watchdog/scan:
    post:
      operationId: scan
      tags: [watchdog]
      summary: Scan now
      x-least-role: member
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                dry_run: {type: boolean, description: Record nothing.}
      responses:
        "200": {$ref: "#/components/responses/WatchdogReport"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/watchdog/{id}/dismiss:
    post:
      operationId: dismissFinding
      tags: [watchdog]
      summary: Settle a finding
      x-least-role: member
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {$ref: "#/components/responses/WatchdogReport"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/operator/stop:
    post:
      operationId: ruleOnStop
      tags: [operator]
      summary: Rule on a conversation's attempt to stop
      x-least-role: member
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [conversation]
              properties:
                conversation: {type: string}
                questions: {type: array, items: {type: string}}
      responses:
        "200": {description: The ruling., content: {application/json: {schema: {$ref: "#/components/schemas/Ruling"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/operator/ask:
    post:
      operationId: ruleOnQuestion
      tags: [operator]
      summary: Rule on a conversation's attempt to ask its user
      x-least-role: member
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [conversation]
              properties:
                conversation: {type: string}
                questions: {type: array, items: {type: string}}
      responses:
        "200": {description: The ruling., content: {application/json: {schema: {$ref: "#/components/schemas/Ruling"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/insights:
    get:
      operationId: readInsights
      tags: [service]
      summary: Read the figures of a period
      x-least-role: viewer
      parameters:
        - {name: days, in: query, schema: {type: integer, enum: [7, 30, 90], default: 30}}
        - {name: profile, in: query, schema: {type: string}}
      responses:
        "200": {description: The figures., content: {application/json: {schema: {$ref: "#/components/schemas/Insights"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/nodes:
    get:
      operationId: listNodes
      tags: [service]
      summary: List the nodes, with the runs that each owns
      x-least-role: viewer
      responses:
        "200":
          description: All of them.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Node"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/openapi.json:
    get:
      operationId: readDescription
      tags: [service]
      summary: Read this description
      x-least-role: viewer
      responses:
        "200": {description: An OpenAPI document., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /mcp:
    post:
      operationId: callTools
      tags: [operator]
      summary: Send a message to the operator's tools
      description: MCP's streamable HTTP, without sessions. Accept must name application/json and text/event-stream. The method tools/list describes the tools.
      x-least-role: member
      requestBody:
        required: true
        content: {application/json: {schema: {description: A JSON-RPC message., type: object}}}
      responses:
        "200": {description: The JSON-RPC reply., content: {application/json: {schema: {type: object, required: [jsonrpc]}}}}
        "202": {description: A notification was taken.}
        "400": {description: The request breaks MCP's rules., content: {text/plain: {}, application/json: {schema: {type: object}}}}
        "415": {description: The body is not declared as JSON., content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: health
      tags: [service]
      summary: Ask whether this node is ready
      x-least-role: none
      security: []
      responses:
        "200":
          description: Its database answers, and it is not draining.
          content: {application/json: {schema: {type: object, required: [status], properties: {status: {const: ok}}}}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      tags: [service]
      summary: Read this process's Prometheus metrics
      x-least-role: viewer
      responses:
        "200": {description: The metrics., content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes: {token: {type: http, scheme: bearer, description: From chassis token create NAME.}}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
    name: {name: name, in: path, required: true, schema: {type: string}}
    digest: {name: digest, in: path, required: true, schema: {type: string}}
  headers:
    Link: {description: "The next page, as rel=\"next\", while there is one.", schema: {type: string}}
    Location: {description: Where to read what was made., required: true, schema: {type: string}}
  responses:
    Error:
      description: A refusal or a fault. Programs branch on its code.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Run: {description: The run as it now stands., content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
    NewRun:
      description: The new run.
      headers: {Location: {$ref: "#/components/headers/Location"}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
    Switches:
      description: The kill switches that are off.
      content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Switch"}}}}
    Schedule: {description: The schedule., content: {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}}
    WatchdogReport:
      description: The open findings.
      content: {application/json: {schema: {$ref: "#/components/schemas/WatchdogReport"}}}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Refusal"}
    Refusal:
      type: object
      required: [code, reason]
      properties:
        code: {type: string, enum: [invalid, unauthenticated, forbidden, unconfirmed, not_found, conflict, already_answered, question_void, digest_differs, run_closed, stale, too_large, rate_limited, broken, pruned, internal, unavailable]}
        reason: {type: string, description: For people. The wording may change.}
        remedy: {type: string}
    Run:
      description: A run, as chassis show --json prints it.
      type: object
      required: [id, profile, repository, status, waiting_on, terminal, success, reasons, stage, active, baseline, commit, branch, delivery, follows, notes, dispatches, gates, phases, decisions, manual_resumes, cost, escalation, escalations, elevations, handoffs, operator, sandboxes, unconfined, scripted, started_at, updated_at, seq, head]
      properties:
        id: {type: string}
        profile: {type: string}
        repository: {type: string}
        status: {type: string, enum: [running, waiting, closed]}
        waiting_on: {type: [string, "null"], enum: [human, handoff, provider, remote, paused, null]}
        terminal: {type: [string, "null"], description: Null while the run is open.}
        success: {type: [boolean, "null"], description: Null while the run is open.}
        reasons: {type: array, items: {type: string}}
        stage: {type: [string, "null"], description: The oldest stage under way.}
        active: {type: array, items: {$ref: "#/components/schemas/ActiveStage"}}
        baseline: {type: string}
        commit: {type: string, description: The run's head.}
        branch: {type: [string, "null"], description: Set once the branch has been read back.}
        delivery: {anyOf: [{$ref: "#/components/schemas/Delivery"}, {type: "null"}]}
        follows: {anyOf: [{$ref: "#/components/schemas/Lineage"}, {type: "null"}]}
        notes: {type: array, items: {$ref: "#/components/schemas/RunNote"}}
        dispatches: {type: integer}
        gates: {$ref: "#/components/schemas/GateCounts"}
        phases: {type: array, items: {$ref: "#/components/schemas/PhaseCounts"}}
        decisions: {$ref: "#/components/schemas/Decisions"}
        manual_resumes: {type: integer}
        cost: {$ref: "#/components/schemas/Cost"}
        escalation: {anyOf: [{$ref: "#/components/schemas/Question"}, {type: "null"}], description: The oldest question for a person.}
        escalations: {type: array, items: {$ref: "#/components/schemas/Question"}}
        elevations: {type: array, items: {$ref: "#/components/schemas/Question"}}
        handoffs: {type: array, items: {$ref: "#/components/schemas/Handoff"}}
        operator: {anyOf: [{$ref: "#/components/schemas/Operator"}, {type: "null"}]}
        sandboxes: {type: array, items: {type: string}}
        unconfined: {type: boolean}
        scripted: {type: boolean, description: Its worker is a script and no model.}
        started_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
        seq: {type: integer, description: The number of its last entry.}
        head: {type: string, description: The hash of its last entry.}
        stranded: {type: array, items: {type: string}, description: Why no living node takes the run. Only in lists and where one run is read.}
        url: {type: string}
    Entry:
      description: "One entry of a log: its stored bytes, with hash added as the last member."
      type: object
      required: [seq, prev, at, kind, stage, hash]
      properties:
        seq: {type: integer}
        prev: {type: string}
        at: {type: string, format: date-time}
        kind: {type: string}
        stage: {type: string}
        item: {type: string}
        work: {type: integer}
        work_kind: {type: string}
        role: {type: string}
        attempt: {type: integer}
        fork: {type: string}
        fork_name: {type: string}
        digest: {type: string}
        outcome: {type: string}
        status: {type: string, enum: [pending, verified, not_applicable, unverified]}
        to: {type: string}
        decided_by: {type: string, enum: [rule, operator, human]}
        person: {type: string}
        commit: {type: string}
        paths: {type: array, items: {type: string}}
        until: {type: string, format: date-time}
        reasons: {type: array, items: {$ref: "#/components/schemas/Reason"}}
        event: {$ref: "#/components/schemas/Event"}
        verdicts: {type: array, items: {$ref: "#/components/schemas/Verdict"}}
        hash: {type: string, description: The SHA-256 of the entry without this member.}
    Audit:
      description: An audit's findings so far.
      type: object
      required: [collected, findings, repairs, round, coverage, not_returned, scorecard, post_execution_audit]
      properties:
        collected: {type: boolean}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        repairs: {type: array, items: {$ref: "#/components/schemas/Repair"}}
        round: {type: integer}
        coverage: {anyOf: [{$ref: "#/components/schemas/Coverage"}, {type: "null"}]}
        not_returned: {type: array, items: {type: string}}
        scorecard: {anyOf: [{$ref: "#/components/schemas/Scorecard"}, {type: "null"}]}
        post_execution_audit: {anyOf: [{$ref: "#/components/schemas/PostExecutionAudit"}, {type: "null"}]}
    Opening:
      description: A gate of a closed run, as a place for a new run to begin.
      type: object
      required: [gate, commit, inherits]
      properties:
        gate: {type: string}
        commit: {type: string}
        inherits: {type: array, items: {type: string}}
        barred: {type: string, description: Why no run can begin here.}
    WatchdogReport:
      description: What runs have left unfinished.
      type: object
      required: [scanned_at, dry_run, findings, added, resolved, unreadable]
      properties:
        scanned_at: {type: [string, "null"], format: date-time}
        dry_run: {type: boolean}
        findings: {type: array, items: {$ref: "#/components/schemas/WatchdogFinding"}}
        added: {type: array, items: {type: string}}
        resolved: {type: array, items: {type: string}}
        unreadable: {type: array, items: {type: string}}
    Insights:
      description: Figures over a period.
      type: object
      required: [behind, total, days, stages, resumed]
      properties:
        behind: {type: boolean}
        total: {$ref: "#/components/schemas/InsightTotals"}
        days: {type: array, items: {$ref: "#/components/schemas/InsightRow"}}
        stages: {type: array, items: {$ref: "#/components/schemas/InsightRow"}}
        resumed: {type: array, items: {$ref: "#/components/schemas/ResumedRun"}}
    Schedule:
      description: Starts runs at set times.
      type: object
      required: [name, repository, profile, ref, provider, inputs, cron, zone, created_by, created_at, firings]
      properties:
        name: {type: string}
        repository: {type: string}
        profile: {type: string}
        ref: {type: string}
        provider: {type: string}
        inputs: {type: object}
        cron: {type: string}
        zone: {type: string}
        created_by: {type: string}
        created_at: {type: string, format: date-time}
        paused_by: {type: string}
        next_at: {type: string, format: date-time}
        firings: {type: array, items: {$ref: "#/components/schemas/Firing"}}
    Channel:
      description: Where notifications go. Its URL is never returned.
      type: object
      required: [name, kind, host, elevations, digest_time, problem, created_at, deliveries]
      properties:
        name: {type: string}
        kind: {type: string, enum: [slack, discord, teams, telegram, ntfy, webhook]}
        host: {type: string}
        elevations: {type: boolean}
        digest_time: {type: string}
        problem: {type: string}
        created_at: {type: string, format: date-time}
        deliveries: {type: array, items: {$ref: "#/components/schemas/Notification"}}
    Notification:
      description: One message to a channel.
      type: object
      required: [id, kind, title, status, attempts, detail, updated_at]
      properties:
        id: {type: integer}
        kind: {type: string}
        title: {type: string}
        status: {type: string, enum: [pending, accepted, failed, skipped]}
        attempts: {type: integer}
        detail: {type: string}
        updated_at: {type: string, format: date-time}
        next_attempt_at: {type: string, format: date-time}
    Tasks:
      description: A run's goal, and one page of its tasks.
      type: object
      required: [run, goal, goal_check, total, counts, flagged_tests, notes, tasks]
      properties:
        run: {type: string}
        goal: {type: string}
        goal_check: {anyOf: [{$ref: "#/components/schemas/GoalCheck"}, {type: "null"}]}
        total: {type: integer}
        counts: {type: object, additionalProperties: {type: integer}}
        flagged_tests: {type: array, items: {type: string}}
        notes: {type: array, items: {type: string}}
        tasks: {type: array, items: {$ref: "#/components/schemas/Task"}}
    Node:
      description: A process that serves or owns runs.
      type: object
      required: [name, role, version, providers, parallel, draining, wrong_key, url, since, runs, lapsed]
      properties:
        name: {type: string}
        role: {type: string, enum: [all, web, runner, command]}
        version: {type: string}
        providers: {type: array, items: {type: string}}
        parallel: {type: integer}
        draining: {type: boolean}
        wrong_key: {type: boolean}
        url: {type: [string, "null"]}
        since: {type: [string, "null"], format: date-time}
        runs: {type: array, items: {type: string}}
        lapsed: {type: array, items: {type: string}}
    Switch:
      description: A kill switch that is off.
      type: object
      required: [name, by, at]
      properties:
        name: {type: string}
        by: {type: string}
        at: {type: string, format: date-time}
    Repository:
      description: A registered repository.
      type: object
      required: [name, location, created_at]
      properties:
        name: {type: string}
        location: {type: string, description: "A remote's URL, or a folder of the server's."}
        created_at: {type: string, format: date-time}
    AddedChannel:
      description: A new channel. Only this reply has a webhook's secret.
      type: object
      required: [name, kind, host, elevations, digest_time, problem, created_at, deliveries]
      properties:
        name: {type: string}
        kind: {type: string, enum: [slack, discord, teams, telegram, ntfy, webhook]}
        host: {type: string}
        elevations: {type: boolean}
        digest_time: {type: string}
        problem: {type: string}
        created_at: {type: string, format: date-time}
        deliveries: {type: array, items: {$ref: "#/components/schemas/Notification"}}
        secret: {type: string}
    Verification:
      description: The check of a run's chain, evidence and replay.
      type: object
      required: [run, ok, entries, evidence, pruned, head, closed]
      properties:
        run: {type: string}
        ok: {type: boolean}
        problem: {type: string}
        entries: {type: integer}
        evidence: {type: integer}
        pruned: {type: integer, description: How many transcripts are on record as deleted.}
        pruned_at: {type: string, format: date-time}
        head: {type: string}
        closed: {type: boolean}
    Ruling:
      description: A guard's answer.
      type: object
      required: [operating]
      properties:
        operating: {type: boolean}
        refusal: {type: string}
        notice: {type: string}
    ActiveStage:
      type: object
      required: [stage, phase]
      properties:
        stage: {type: string}
        item: {type: string}
        phase: {type: string, enum: [ready, queued, running, handed_off, held, asking, listing, yielding]}
        work: {type: integer}
        hold: {$ref: "#/components/schemas/Failure"}
        switch: {type: string}
    Delivery:
      description: How far the work has come towards the default branch.
      type: object
      required: [state, headline, contract, version, disposition, rungs, installation, installation_says]
      properties:
        state: {type: [string, "null"], enum: [candidate_produced, candidate_verified, integration_pending, integrated, closed, null]}
        headline: {type: string}
        contract: {type: string}
        version: {type: string}
        disposition: {type: string}
        rungs: {type: array, items: {$ref: "#/components/schemas/DeliveryRung"}}
        pull_request: {type: string}
        installation: {type: string, enum: [not_checked, confirmed, unconfirmed]}
        installation_says: {type: string}
    Lineage:
      description: The closed run that this one goes on from.
      type: object
      required: [run, inherited]
      properties:
        run: {type: string}
        gate: {type: string}
        inherited: {type: array, items: {type: string}}
    RunNote:
      type: object
      required: [by, text, seq, at]
      properties:
        by: {type: string}
        text: {type: string}
        seq: {type: integer}
        at: {type: string, format: date-time}
        stage: {type: string}
        work: {type: integer}
    GateCounts:
      type: object
      required: [total, verified, unverified, not_applicable]
      properties:
        total: {type: integer}
        verified: {type: integer}
        unverified: {type: integer}
        not_applicable: {type: integer}
    PhaseCounts:
      type: object
      required: [phase, total, verified, unverified, not_applicable]
      properties:
        phase: {type: string}
        total: {type: integer}
        verified: {type: integer}
        unverified: {type: integer}
        not_applicable: {type: integer}
    Decisions:
      description: How many were made by rule (auto), by the operator (elevated) and by a person (human).
      type: object
      required: [total, auto, elevated, human]
      properties:
        total: {type: integer}
        auto: {type: integer}
        elevated: {type: integer}
        human: {type: integer}
    Cost:
      type: object
      required: [usd, tokens, unknown_dispatches, api_equivalent]
      properties:
        usd: {type: [number, "null"], description: Null when it is not known.}
        tokens: {type: integer}
        unknown_dispatches: {type: integer}
        api_equivalent: {type: boolean}
    Question:
      description: An open escalation or elevation.
      type: object
      required: [id, digest, url, stage, question, choices, asked_at]
      properties:
        id: {type: string}
        digest: {type: string, description: An answer must quote it.}
        url: {type: string}
        stage: {type: string}
        question: {type: string}
        choices: {type: array, items: {type: string}}
        asked_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
    Handoff:
      description: Work that waits for a submission.
      type: object
      required: [work, stage, role, task, prompt, checkout, out]
      properties:
        work: {type: integer}
        stage: {type: string}
        item: {type: string}
        role: {type: string}
        task: {type: string}
        prompt: {type: string}
        checkout: {type: string}
        out: {type: string}
        claimed_by: {type: string}
        barred: {type: boolean}
    Operator:
      description: The conversation that operates a run.
      type: object
      required: [conversation, client, by, since, attachments, blocked_stops, times_let_go, denied_questions, allowed_questions]
      properties:
        conversation: {type: string}
        client: {type: string}
        by: {type: string}
        since: {type: string, format: date-time}
        attachments: {type: integer}
        blocked_stops: {type: integer}
        times_let_go: {type: integer}
        denied_questions: {type: integer}
        allowed_questions: {type: integer}
    Reason:
      type: object
      required: [cause]
      properties:
        cause: {type: string}
        subject: {type: string}
        detail: {type: string}
        check: {type: integer}
    Event:
      description: What happened to the run. The first entry of each step has one.
      type: object
      properties:
        by: {type: string}
        note: {type: string}
        stage: {type: string}
        node: {type: string}
        visit: {type: integer}
        work: {type: integer}
        "off": {type: array, items: {type: string}}
        start: {$ref: "#/components/schemas/EventStart"}
        launch: {$ref: "#/components/schemas/EventLaunch"}
        report: {$ref: "#/components/schemas/EventReport"}
        answer: {$ref: "#/components/schemas/EventAnswer"}
        change: {$ref: "#/components/schemas/EventChange"}
        conversation: {$ref: "#/components/schemas/EventConversation"}
    Verdict:
      description: What the reducer found in evidence.
      type: object
      required: [of]
      properties:
        of: {type: string}
        value: {}
        reasons: {type: array, items: {$ref: "#/components/schemas/Reason"}}
    Finding:
      type: object
      required: [id, fingerprint, source, title, description, severity, reported, lens, citations, verdict, status]
      properties:
        id: {type: string}
        fingerprint: {type: string}
        source: {type: string}
        title: {type: string}
        description: {type: string}
        severity: {type: string, enum: [critical, high, medium, low, info]}
        reported: {type: string, enum: [critical, high, medium, low, info]}
        lens: {type: string}
        citations: {type: array, items: {$ref: "#/components/schemas/Citation"}}
        access: {$ref: "#/components/schemas/AccessClaim"}
        widens: {type: boolean}
        reports: {type: array, items: {$ref: "#/components/schemas/FindingReport"}}
        verdict: {type: string, enum: [unaudited, confirmed, downgraded, rejected]}
        reason: {type: string}
        unreachable: {type: boolean}
        overruled: {type: string}
        status: {type: string, enum: [open, closed, dismissed]}
        attempts: {type: array, items: {$ref: "#/components/schemas/RepairAttempt"}}
        class: {type: string}
    Repair:
      type: object
      required: [round, cluster, title, findings, paths, outcome]
      properties:
        round: {type: integer}
        cluster: {type: string}
        title: {type: string}
        findings: {type: array, items: {type: string}}
        paths: {type: array, items: {type: string}}
        outcome: {type: string}
        commit: {type: string}
        files: {type: array, items: {type: string}}
        proof_files: {type: array, items: {type: string}}
        tests: {type: array, items: {type: string}}
    Coverage:
      type: object
      required: [files, read, set_aside, excluded, missing, missing_files, too_large, too_large_files, pairs]
      properties:
        files: {type: integer}
        read: {type: integer}
        set_aside: {type: object, additionalProperties: {type: integer}}
        excluded: {type: array, items: {$ref: "#/components/schemas/Exclusion"}}
        missing: {type: integer}
        missing_files: {type: array, items: {type: string}}
        too_large: {type: integer}
        too_large_files: {type: array, items: {type: string}}
        pairs: {type: array, items: {$ref: "#/components/schemas/AreaAndLens"}}
    Scorecard:
      type: object
      required: [clean_run, reasons, raw, findings, open, closed, dismissed, rounds, verified, not_applicable, unverified, not_reached]
      properties:
        clean_run: {type: boolean}
        reasons: {type: array, items: {type: string}}
        raw: {type: integer}
        findings: {type: integer}
        open: {type: integer}
        closed: {type: integer}
        dismissed: {type: integer}
        rounds: {type: integer}
        verified: {type: integer}
        not_applicable: {type: integer}
        unverified: {type: array, items: {type: string}}
        not_reached: {type: array, items: {type: string}}
    PostExecutionAudit:
      type: object
      required: [verdict, problems]
      properties:
        verdict: {type: string}
        problems: {type: array, items: {type: string}}
    WatchdogFinding:
      type: object
      required: [id, kind, class, says, remedy, repository, contract, version, run, commit, stage, work, evidence, found_at]
      properties:
        id: {type: string}
        kind: {type: string}
        class: {type: string}
        says: {type: string}
        remedy: {type: string}
        repository: {type: string}
        contract: {type: string}
        version: {type: string}
        run: {type: string}
        commit: {type: string}
        stage: {type: string}
        item: {type: string}
        work: {type: integer}
        evidence: {type: string}
        found_at: {type: string, format: date-time}
    InsightTotals:
      type: object
      required: [visits, refusals, dispatches, unpriced, cost_usd, tokens, work_ms, runs, run_ms]
      properties:
        visits: {type: integer}
        refusals: {type: integer}
        dispatches: {type: integer}
        unpriced: {type: integer}
        cost_usd: {type: number}
        tokens: {type: integer}
        work_ms: {type: integer}
        runs: {type: integer}
        run_ms: {type: integer}
    InsightRow:
      type: object
      required: [visits, refusals, dispatches, unpriced, cost_usd, tokens, work_ms, runs, run_ms]
      properties:
        day: {type: string}
        profile: {type: string}
        stage: {type: string}
        outcome: {type: string}
        visits: {type: integer}
        refusals: {type: integer}
        dispatches: {type: integer}
        unpriced: {type: integer}
        cost_usd: {type: number}
        tokens: {type: integer}
        work_ms: {type: integer}
        runs: {type: integer}
        run_ms: {type: integer}
    ResumedRun:
      type: object
      required: [run, profile, resumes]
      properties:
        run: {type: string}
        profile: {type: string}
        resumes: {type: integer}
    Firing:
      description: One time that a schedule was due. Its id is that of the run.
      type: object
      required: [id, at, outcome]
      properties:
        id: {type: string}
        at: {type: string, format: date-time}
        by: {type: string}
        outcome: {type: string, enum: [started, skipped, missed, refused]}
        reason: {type: string}
    GoalCheck:
      type: object
      required: [outcome, reason, work]
      properties:
        outcome: {type: string}
        reason: {type: string}
        work: {type: integer}
    Task:
      type: object
      required: [position, task_id, intent, status, reasons, attempts, cost, checks]
      properties:
        position: {type: integer}
        task_id: {type: string}
        intent: {type: string}
        status: {type: string, enum: [running, blocked, queued, unfinished, done, already_satisfied]}
        stage: {type: string}
        blocked_by: {type: string}
        reasons: {type: array, items: {type: string}}
        worker_said: {type: string}
        notes: {type: array, items: {$ref: "#/components/schemas/TaskNote"}}
        attempts: {type: integer}
        cost: {$ref: "#/components/schemas/Cost"}
        started_at: {type: string, format: date-time}
        ended_at: {type: string, format: date-time}
        commit: {type: string}
        checks: {type: array, items: {$ref: "#/components/schemas/TaskCheck"}}
    Failure:
      description: Why work ended without a result.
      type: object
      required: [kind]
      properties:
        kind: {type: string}
        detail: {type: string}
        retry_at: {type: string, format: date-time}
        remote: {type: boolean}
    DeliveryRung:
      type: object
      required: [state, status, says]
      properties:
        state: {type: string, enum: [candidate_produced, candidate_verified, integration_pending, integrated, closed]}
        status: {type: string, enum: [reached, not_reached, not_applicable]}
        says: {type: string}
        commit: {type: string}
        role: {type: string}
        stage: {type: string}
        work: {type: integer}
        evidence: {type: string}
    EventStart:
      type: object
      required: [run, rules, profile, source, config, inputs, repository, baseline]
      properties:
        run: {type: string}
        rules: {type: integer}
        profile: {type: string}
        source: {type: string}
        config: {type: string}
        inputs: {type: string}
        follows: {type: string}
        first_baseline: {type: string}
        from_gate: {type: string}
        from_log: {type: string}
        repository: {type: string}
        baseline: {type: string}
        parent: {type: string}
        bundle: {type: string}
        origin: {type: string}
        left_out: {type: integer}
        provider: {type: string}
        worker: {type: string}
        scripted: {type: boolean}
    EventLaunch:
      type: object
      required: [node]
      properties:
        node: {type: string}
        sandbox: {type: string}
        provider: {type: string}
        model: {type: string}
        task: {type: string}
        prompt: {type: string}
        handoff: {type: string}
    EventReport:
      type: object
      properties:
        failure: {$ref: "#/components/schemas/Failure"}
        day_cap: {type: boolean}
        exit: {type: integer}
        result: {type: string}
        artifacts: {type: object, additionalProperties: {type: string}}
        attached: {type: array, items: {type: string}}
        problems: {type: array, items: {$ref: "#/components/schemas/Reason"}}
        output: {type: string}
        commit: {type: string}
        tree: {type: string}
        changes: {type: string}
        diff: {type: string}
        bundle: {type: string}
        usage: {$ref: "#/components/schemas/Usage"}
        duration_ms: {type: integer}
        conversation: {type: string}
        resumed: {type: boolean}
        cached: {type: boolean}
    EventAnswer:
      type: object
      required: [fork, choice, digest, role]
      properties:
        fork: {type: string}
        choice: {type: string}
        digest: {type: string}
        role: {type: string, enum: [viewer, member, approver, admin]}
        confirmed: {type: string}
    EventChange:
      type: object
      properties:
        input: {type: string}
        value: {}
        list: {type: string}
        key: {type: string}
    EventConversation:
      type: object
      required: [id]
      properties:
        id: {type: string}
        client: {type: string}
        question: {type: string}
        fork: {type: string}
        escalates: {type: boolean}
    Citation:
      type: object
      required: [file, lines, quote]
      properties:
        file: {type: string}
        lines: {type: array, items: {type: integer}}
        quote: {type: string}
    AccessClaim:
      type: object
      required: [role, privilege, object]
      properties:
        role: {type: string}
        privilege: {type: string}
        object: {type: string}
        verdict: {type: string}
        sentence: {type: string}
        production_fact: {type: string}
    FindingReport:
      type: object
      required: [id, investigation, title]
      properties:
        id: {type: string}
        investigation: {type: string}
        title: {type: string}
    RepairAttempt:
      type: object
      required: [round, cluster, outcome]
      properties:
        round: {type: integer}
        cluster: {type: string}
        outcome: {type: string}
        summary: {type: string}
        needs_paths: {type: array, items: {type: string}}
        problems: {type: array, items: {type: string}}
        tests: {type: array, items: {type: string}}
    Exclusion:
      type: object
      required: [paths, reason, files]
      properties:
        paths: {type: array, items: {type: string}}
        reason: {type: string}
        files: {type: integer}
    AreaAndLens:
      type: object
      required: [area, title, paths, lens, files, planned]
      properties:
        area: {type: string}
        title: {type: string}
        paths: {type: array, items: {type: string}}
        lens: {type: string}
        files: {type: integer}
        planned: {type: integer}
    TaskNote:
      type: object
      required: [by, text]
      properties:
        by: {type: string}
        text: {type: string}
    TaskCheck:
      type: object
      required: [passed, stage, work]
      properties:
        artifact: {type: string}
        criterion: {type: string}
        command: {type: string}
        passed: {type: boolean}
        ending: {type: string}
        output: {type: string}
        before: {$ref: "#/components/schemas/EarlierCheck"}
        stage: {type: string}
        work: {type: integer}
    Usage:
      type: object
      properties:
        input_tokens: {type: integer}
        cached_tokens: {type: integer}
        output_tokens: {type: integer}
        cost_usd: {type: number}
        api_equivalent: {type: boolean}
    EarlierCheck:
      type: object
      required: [passed]
      properties:
        passed: {type: boolean}
        ending: {type: string}
        output: {type: string}
