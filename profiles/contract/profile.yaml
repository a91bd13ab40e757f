version: 1
name: contract
description: Take a contract from a candidate to a delivery that is proved on the default branch.
from: origin

inputs:
  contract:
    description: The path of a file on origin's default branch, or github:OWNER/REPO#N.
    default: ""
  card:
    description: In place of a contract, what is wanted. An architect drafts the contract as one tracking issue.
    default: ""
  card_delivery:
    description: The disposition of a contract that is drafted from a card.
    enum: [candidate_only, human_approval_required, pull_request_required, direct_main_required]
    default: human_approval_required
  capability_audit:
    type: boolean
    description: Check first that the tools and access that the work needs are there.
    default: false
  approval_expires:
    description: How long a request to approve a commit waits, such as 12h or 3d.
    default: 7d
  authorised:
    description: The version of the text that a label authorised. Label polling sets it.
    default: ""
  authorised_by:
    description: Who set that label.
    default: ""

authority:
  write: {expr: stages.contract.result.scope}
  protect: {expr: stages.contract.result.protect}
  deliver: {expr: stages.contract.result.delivery}

watch: {stage: contract, to: contract, max: 10}

terminals: {delivered: success, candidate_only: success, not_delivered: failure}

stages:
  - id: given
    title: Check the inputs
    phase: Contract
    require:
      - check: (inputs.contract.trim() == "") != (inputs.card.trim() == "")
        message: give either the input contract or the input card
      - check: inputs.approval_expires.matches("^([1-9][0-9]{0,2}(d|h|m|s|ms))+$")
        message: approval_expires must be a length of time, such as 12h or 3d
    next: {passed: card, failed: invalidated}

  - id: card
    title: Draft the contract as an issue
    phase: Contract
    gate: card
    skip: {when: 'inputs.card.trim() == ""', reason: The contract exists already, to: contract}
    use: contract_admit
    with: {delivery: {expr: inputs.card_delivery}}
    next: {admitted: architect, ask: not_delivered, refused: not_delivered}

  - id: architect
    title: Draft the contract
    phase: Contract
    gate: card
    agent:
      role: architect
      prompt_file: architect.md
      context: {may_write: {expr: config.write}, test: {expr: config.test}, lint: {expr: config.lint}}
      returns: draft.schema.json
    next: {drafted: draft, cannot: invalidated, exhausted: not_delivered}

  - id: draft
    title: Check the draft
    phase: Contract
    gate: card
    use: contract_draft
    with:
      card: {expr: inputs.card}
      draft: {expr: stages.architect.result}
      delivery: {expr: inputs.card_delivery}
    next: {drafted: track, invalid: {retry: architect}}

  - id: track
    title: Create the tracking issue
    phase: Contract
    gate: card
    use: issue_create
    with:
      title: {expr: stages.draft.result.title}
      body: {expr: stages.draft.result.body}
      key: {expr: stages.draft.result.key}
      resend: {expr: 'has(stages.track_unclear) && stages.track_unclear.outcome == "send_again" ? stages.track.result.?sends.orValue(0) : 0'}
    next: {created: contract, unclear: {to: track_unclear, max: 10}, refused: not_delivered, exhausted: not_delivered, error: not_delivered}

  - id: track_unclear
    title: Was the issue created?
    phase: Contract
    gate: card
    fork:
      question: The tracking issue may be on GitHub already, but Chassis cannot find it. What now?
      options:
        look_again: {description: Nothing is sent. An issue that was created after a backup is never found this way.}
        send_again: {irreversible: true, description: Choose this once you have searched for its title and seen that it does not exist.}
        give_up: {description: 'If it exists, start a run with it as the contract.'}
    next: {look_again: track, send_again: track, give_up: not_delivered}

  - id: contract
    title: Read the contract
    phase: Contract
    at: baseline
    use: contract_read
    with:
      contract: {expr: 'has(stages.track) ? stages.track.result.ref : inputs.contract'}
      authorised: {expr: inputs.authorised}
      authorised_by: {expr: inputs.authorised_by}
    timeout: 10m
    next: {read: admit, invalid: invalidated, withdrawn: invalidated}

  - id: admit
    title: Hold the contract against the run's authority
    phase: Contract
    gate: authority
    use: contract_admit
    with: {delivery: {expr: 'inputs.card.trim() == "" ? "" : inputs.card_delivery'}}
    next: {admitted: capability, ask: changed, refused: not_delivered}

  - id: changed
    title: Accept the changed contract?
    phase: Contract
    gate: authority
    needs: contract
    fork:
      question: {expr: stages.admit.result.question}
      options:
        accept:
          description: The run works to this version, and everything is audited again.
          widens: {write: {expr: stages.admit.result.write}, deliver: {expr: stages.admit.result.deliver}}
        refuse: {description: "The run ends, and delivers nothing more."}
    next: {accept: capability, refuse: not_delivered}

  - id: capability
    title: Audit the tools and access
    phase: Contract
    skip: {when: '!inputs.capability_audit', reason: No capability audit was asked for, to: work}
    agent:
      role: capability_auditor
      prompt_file: capability.md
      tools: [shell]
      context: &contract
        contract: {expr: stages.contract.result.body}
        scope: {expr: stages.contract.result.scope}
        verify: {expr: stages.contract.result.verify}
      returns: capability.schema.json
    require:
      - check: (result.outcome == "pass") == (size(result.missing) == 0)
        message: pass goes with an empty list of what is missing, and fail with at least one entry
    next: {pass: work, fail: not_delivered}

  - id: work
    title: Produce a candidate
    phase: Candidate
    agent:
      role: worker
      prompt_file: work.md
      tools: [write, shell]
      context: *contract
    timeout: 1h
    require:
      - check: >-
          result.outcome != "done" || size(run.changed) > 0 ||
          !(has(stages.audit) && stages.audit.outcome == "request_changes" && stages.audit.current)
        message: the auditor requested changes, and nothing was changed
    next: {done: candidate, cannot: not_delivered, exhausted: not_delivered}

  - id: candidate
    title: Hold the changes against the scope
    phase: Verify
    use: candidate
    with: {scope: {expr: stages.contract.result.scope}}
    next: {passed: verify, failed: {to: work, max: 2}, exhausted: not_delivered}

  - id: verify
    title: Verify on a clean checkout
    phase: Verify
    use: verify
    with: {commands: {expr: stages.contract.result.verify}}
    next: {passed: tests, failed: {to: work, max: 3}, exhausted: not_delivered, error: not_delivered}

  - id: tests
    title: Look for deleted or skipped tests
    phase: Verify
    use: test_changes
    with: {base: {expr: run.base}}
    next: {passed: audit, failed: audit}

  - id: audit
    title: Audit the commit
    phase: Verify
    needs: [candidate, verify]
    agent:
      role: auditor
      certifies: pass
      prompt_file: audit.md
      tools: [shell]
      context:
        <<: *contract
        criteria: {expr: stages.contract.result.criteria}
        base: {expr: run.base}
        changed: {expr: stages.candidate.result.changed}
        test_flags: {expr: stages.tests.result.flags}
      returns: audit.schema.json
    require:
      - check: result.outcome == "invalidate" || size(result.criteria) == size(stages.contract.result.criteria)
        message: criteria must have one entry for each of the criteria that you were given, in their order
      - check: result.outcome != "pass" || result.criteria.all(c, c.met) && size(result.?changes.orValue([])) == 0
        message: a pass needs every criterion met, and no change requested
      - check: result.outcome != "request_changes" || size(result.?changes.orValue([])) > 0
        message: request_changes needs at least one entry in changes
    next: {pass: dispose, request_changes: {to: work, max: 3}, invalidate: invalidated, exhausted: not_delivered}

  - id: dispose
    title: Follow the disposition
    phase: Deliver
    gate: delivery
    needs: [candidate, verify, audit]
    fork:
      question: How is the verified candidate to be delivered?
      options: [keep, approve, propose, push, unchanged]
      rules:
        - {when: 'stages.contract.result.delivery == "candidate_only"', choose: keep}
        - {when: 'stages.contract.result.delivery == "human_approval_required"', choose: approve}
        - {when: run.commit == run.base, choose: unchanged}
        - {when: 'stages.contract.result.delivery == "pull_request_required"', choose: propose}
        - {when: 'stages.contract.result.delivery == "direct_main_required"', choose: push}
    next: {keep: candidate_only, approve: approval, propose: push_branch, push: push, unchanged: read_back}

  - id: approval
    title: Approve this commit?
    phase: Deliver
    gate: delivery
    needs: [verify, tests, audit]
    fork:
      question: {expr: '"Push commit " + run.commit + " to the default branch?"'}
      expires: {expr: inputs.approval_expires}
      options:
        approve: {irreversible: true, description: "Exactly this commit is pushed. If the branch has moved, you are asked about the rebased one."}
        deny: {description: "Nothing is pushed. The verified candidate stays on the run's branch."}
    next: {approve: push, deny: not_delivered, expired: not_delivered}

  - id: push
    title: Push to the default branch
    phase: Deliver
    gate: delivery
    use: push
    next: {pushed: read_back, moved: {to: rebase, max: 5}, refused: not_delivered, exhausted: not_delivered, error: not_delivered}

  - id: rebase
    title: Rebase onto the branch as it is now
    phase: Deliver
    gate: delivery
    use: rebase
    next: {rebased: candidate, conflict: not_delivered, error: not_delivered}

  - id: push_branch
    title: Push the run's branch
    phase: Deliver
    gate: delivery
    use: push_branch
    next: {pushed: pull, refused: not_delivered, error: not_delivered}

  - id: pull
    title: Open the pull request
    phase: Deliver
    gate: delivery
    use: pull_open
    with:
      branch: {expr: stages.push_branch.result.branch}
      commit: {expr: run.commit}
      title: {expr: stages.contract.result.title}
      body:
        expr: >-
          "Contract: " + stages.contract.result.ref + "\n\n" + stages.audit.result.?summary.orValue("") + "\n\nCommit " + run.commit + " passed an independent audit in the Chassis run " + run.id + "." +
          stages.tests.result.problems.map(flag, "\n\nFlagged: " + flag).join("")
      resend: {expr: 'has(stages.pull_unclear) && stages.pull_unclear.outcome == "send_again" ? stages.pull.result.?sends.orValue(0) : 0'}
    next: {opened: merge, unclear: {to: pull_unclear, max: 10}, refused: not_delivered, exhausted: not_delivered, error: not_delivered}

  - id: pull_unclear
    title: Was the pull request opened?
    phase: Deliver
    gate: delivery
    fork:
      question: The pull request was sent to GitHub, and cannot be found there. What now?
      options:
        look_again: {description: Nothing is sent.}
        send_again: {irreversible: true, description: Choose this once you have seen that it does not exist.}
        give_up: {}
    next: {look_again: pull, send_again: pull, give_up: not_delivered}

  - id: merge
    title: A person has yet to merge the pull request.
    phase: Deliver
    gate: delivery
    use: pull_read
    with: {number: {expr: stages.pull.result.number}}
    poll: {while: open, every: 20s, up_to: 15m}
    next: {merged: read_back, closed: not_delivered, error: not_delivered}

  - id: read_back
    title: Read the default branch back
    phase: Integration
    use: read_back
    with:
      merge_commit: {expr: 'has(stages.merge) && stages.merge.current ? stages.merge.result.merge_commit : ""'}
    next: {contained: integration, absent: not_delivered, error: not_delivered}

  - id: integration
    title: Verify what was read back
    phase: Integration
    use: verify
    with:
      commands: {expr: stages.contract.result.verify}
      commit: {expr: stages.read_back.result.tip}
    next: {passed: close, failed: not_delivered, error: not_delivered}

  - id: close
    title: Close the issue
    phase: Close
    skip: {when: '!stages.contract.result.issue', reason: The contract is no issue, to: installed}
    use: issue_close
    with:
      ref: {expr: stages.contract.result.ref}
      version: {expr: stages.contract.result.version}
      commit: {expr: stages.read_back.result.commit}
    next: {closed: installed, refused: not_delivered, error: not_delivered}

  - id: installed
    title: Ask which commit is running
    phase: Close
    skip: {when: 'config.installed == ""', reason: No installed command is configured, to: delivered}
    use: installed
    with:
      commit: {expr: stages.read_back.result.commit}
      tip: {expr: stages.read_back.result.tip}
    next: {confirmed: delivered, unconfirmed: delivered, error: delivered}
