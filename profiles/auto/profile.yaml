version: 1
name: auto
description: Carry an approved plan through its steps to a proved delivery, in one invocation.
from: origin

inputs:
  plan:
    description: "The plan's text, as in plan=@plan.md: a contract's front matter, and numbered steps."
  approval_expires:
    description: How long a request to approve a commit waits, such as 12h or 3d.
    default: 7d

authority:
  write: {expr: stages.plan.result.scope}
  deliver: {expr: stages.plan.result.delivery}

terminals: {delivered: success, candidate_only: success, not_delivered: failure}

stages:
  - id: given
    title: Check the inputs
    phase: Plan
    require:
      - check: inputs.approval_expires.matches("^([1-9][0-9]{0,2}(d|h|m|s|ms))+$")
        message: approval_expires must be a length of time, such as 12h or 3d
    next: {passed: plan, failed: invalidated}

  - id: plan
    title: Read the plan
    phase: Plan
    at: baseline
    use: contract_read
    with: {plan: {expr: inputs.plan}}
    next: {read: admit, invalid: invalidated, withdrawn: invalidated}

  - id: admit
    title: Check that it can be delivered
    phase: Plan
    use: contract_admit
    next: {admitted: before, ask: not_delivered, refused: not_delivered}

  - id: before
    title: Verify the starting commit
    phase: Plan
    at: baseline
    use: verify
    with: {commands: {expr: stages.plan.result.verify}}
    # The plan may be what creates a command.
    next: {passed: steps, failed: steps, error: steps}

  - id: steps
    title: Carry out each step
    phase: Steps
    for_each:
      in: stages.plan.result.steps
      key: item.number
      after: 'item.number > 1 ? [item.number - 1] : []'
    stages:
      - id: implement
        title: Implement the step
        phase: Steps
        agent:
          role: worker
          prompt_file: implement.md
          tools: [write, shell]
        timeout: 1h
        require:
          - check: >-
              result.outcome != "done" || size(run.changed) > 0 ||
              !(has(stages.step_audit) && stages.step_audit.outcome == "request_changes" && stages.step_audit.current)
            message: the auditor requested changes, and nothing was changed
        next: {done: check, cannot: item_failed, exhausted: item_failed}

      - id: check
        title: Check the step
        phase: Steps
        gate: check
        use: verify
        with: {commands: {expr: stages.plan.result.verify}}
        next: {passed: step_audit, failed: {to: repair, max: 3}, error: repair, exhausted: item_failed}

      - id: repair
        title: Repair what the step broke
        phase: Steps
        gate: check
        skip:
          when: stages.before.outcome != "passed"
          reason: Verification did not pass before the plan either, so a later step may be what mends it
          to: step_audit
        agent:
          role: worker
          prompt_file: implement.md
          tools: [write, shell]
          context: {verification: {expr: stages.check.result}}
        next: {done: {to: check, max: 3}, cannot: item_failed, exhausted: item_failed}

      - id: step_audit
        title: Audit the step
        phase: Steps
        agent:
          role: auditor
          certifies: pass
          prompt_file: step_audit.md
          tools: [shell]
          context: {base: {expr: run.base}, verification: {expr: stages.check.outcome}}
          returns: audit.schema.json
        require:
          - check: result.outcome == "invalidate" || size(result.criteria) == 1
            message: criteria must have one entry for each of the criteria that you were given, in their order
          - check: result.outcome != "pass" || result.criteria.all(c, c.met) && size(result.?changes.orValue([])) == 0
            message: a pass needs every criterion met, and no change requested
          - check: result.outcome != "request_changes" || size(result.?changes.orValue([])) > 0
            message: request_changes needs at least one entry in changes
        next: {pass: item_done, request_changes: {to: implement, max: 3}, invalidate: invalidated, exhausted: item_failed}
    next: {all: correct, some: not_delivered, none: not_delivered}

  - id: correct
    title: Correct the whole
    phase: Verify
    skip: {when: '!has(stages.candidate)', reason: Nothing has been found to correct, to: candidate}
    agent:
      role: worker
      prompt_file: correct.md
      tools: [write, shell]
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
    with: {scope: {expr: stages.plan.result.scope}}
    next: {passed: verify, failed: {to: correct, max: 2}, exhausted: not_delivered}

  - id: verify
    title: Verify on a clean checkout
    phase: Verify
    use: verify
    with: {commands: {expr: stages.plan.result.verify}}
    next: {passed: tests, failed: {to: correct, max: 3}, exhausted: not_delivered, error: not_delivered}

  - id: tests
    title: Look for deleted or skipped tests
    phase: Verify
    use: test_changes
    with: {base: {expr: run.base}}
    next: {passed: audit, failed: audit}

  - id: audit
    title: Audit the whole
    phase: Verify
    needs: [candidate, verify]
    agent:
      role: auditor
      certifies: pass
      prompt_file: audit.md
      tools: [shell]
      context:
        criteria: {expr: 'stages.plan.result.steps.map(step, step.text) + stages.plan.result.criteria'}
        base: {expr: run.base}
        changed: {expr: stages.candidate.result.changed}
        test_flags: {expr: stages.tests.result.flags}
      returns: audit.schema.json
    require:
      - check: result.outcome == "invalidate" || size(result.criteria) == size(stages.plan.result.steps) + size(stages.plan.result.criteria)
        message: criteria must have one entry for each of the criteria that you were given, in their order
      - check: result.outcome != "pass" || result.criteria.all(c, c.met) && size(result.?changes.orValue([])) == 0
        message: a pass needs every criterion met, and no change requested
      - check: result.outcome != "request_changes" || size(result.?changes.orValue([])) > 0
        message: request_changes needs at least one entry in changes
    next: {pass: converge, request_changes: {to: correct, max: 3}, invalidate: invalidated, exhausted: not_delivered}

  - id: converge
    title: Is anything left?
    phase: Verify
    fork:
      question: What does the plan still need?
      options: [paperwork, audit_again, nothing]
      rules:
        - {when: '!has(stages.paperwork)', choose: paperwork}
        - {when: '!stages.audit.current', choose: audit_again}
        - {when: stages.audit.current, choose: nothing}
    next: {paperwork: {to: paperwork, max: 1}, audit_again: {to: candidate, max: 1}, nothing: dispose}

  - id: paperwork
    title: Write the docs, the changelog and the report
    phase: Verify
    agent:
      role: scribe
      prompt_file: paperwork.md
      tools: [write, shell]
      context: {base: {expr: run.base}, changed: {expr: stages.candidate.result.changed}}
      returns:
        type: object
        required: [outcome, report]
        properties: {outcome: {enum: [done]}, report: {type: string, minLength: 1, maxLength: 20000}}
    next: {done: converge, exhausted: not_delivered}

  - id: dispose
    title: Follow the disposition
    phase: Deliver
    gate: delivery
    needs: [candidate, verify, audit]
    fork:
      question: How is the verified candidate to be delivered?
      options: [keep, approve, propose, push, unchanged]
      rules:
        - {when: 'stages.plan.result.delivery == "candidate_only"', choose: keep}
        - {when: 'stages.plan.result.delivery == "human_approval_required"', choose: approve}
        - {when: run.commit == run.base, choose: unchanged}
        - {when: 'stages.plan.result.delivery == "pull_request_required"', choose: propose}
        - {when: 'stages.plan.result.delivery == "direct_main_required"', choose: push}
    next: {keep: close_candidate, approve: approval, propose: push_branch, push: push, unchanged: read_back}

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
      title: {expr: stages.plan.result.title}
      body:
        expr: >-
          stages.paperwork.result.report + "\n\nCommit " + run.commit + " passed an independent audit in the Chassis run " + run.id + "." +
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
      commands: {expr: stages.plan.result.verify}
      commit: {expr: stages.read_back.result.tip}
    next: {passed: installed, failed: not_delivered, error: not_delivered}

  - id: installed
    title: Ask which commit is running
    phase: Close
    skip: {when: 'config.installed == ""', reason: No installed command is configured, to: close_delivered}
    use: installed
    with:
      commit: {expr: stages.read_back.result.commit}
      tip: {expr: stages.read_back.result.tip}
    next: {confirmed: close_delivered, unconfirmed: close_delivered, error: close_delivered}

  - id: close_candidate
    title: Audit the close
    phase: Close
    gate: close
    require:
      - &steps
        check: >-
          size(stages.steps.done) == size(stages.plan.result.steps) &&
          stages.steps.items.all(key, step, step.stages.step_audit.outcome == "pass" && step.stages.step_audit.commit == step.commit)
        message: every step must have passed an audit of its last commit
      - &whole
        check: stages.verify.current && stages.verify.outcome == "passed" && stages.audit.current && stages.audit.outcome == "pass"
        message: the last commit must have passed its verification and its audit
    next: {passed: candidate_only, failed: not_delivered}

  - id: close_delivered
    title: Audit the close
    phase: Close
    gate: close
    require:
      - *steps
      - *whole
      - check: stages.read_back.current && stages.integration.current && stages.integration.result.commit == stages.read_back.result.tip
        message: the default branch must have been read back with the last commit, and verified there
    next: {passed: delivered, failed: not_delivered}
