# A profile declares the route of a run. After each edit, try it without a model:
#   chassis validate NAME
#   chassis rehearse NAME
version: 1
name: NAME
description: Make a change, and keep it if the check passes.

# Given with --input. One without a default is required.
inputs:
  task: {type: string, description: What is to be changed.}
  check: {type: string, description: The command that must pass., default: {expr: config.test}}

# The paths that workers may change. Anything more takes a person's approval.
authority:
  write: {expr: config.write}

# The ways in which a run can end.
terminals: {kept: success, gave_up: failure}

# The first stage starts the run. The keys of next are a stage's only outcomes.
stages:
  - id: change
    title: Make the change
    agent:
      prompt: Carry out the task that the inputs give. Answer cannot if it is not possible.
      tools: [read, write, shell]
    # A result that breaks a rule is refused, and the worker is told why.
    require:
      - check: result.outcome != "done" || size(run.changed) > 0
        message: the outcome is done, but nothing was changed
    next: {done: check, cannot: gave_up}

  - id: check
    title: Run the check
    run: {expr: inputs.check}
    # Every loop has a bound. Past it, the outcome is exhausted.
    next: {passed: review, failed: {to: change, max: 2}, exhausted: gave_up}

  - id: review
    title: Keep the change?
    fork:
      question: Keep this change?
      options: [keep, drop]
      # If no rule holds, a person is asked.
      rules:
        - {when: size(stages.change.changed) <= 2, choose: keep}
    next: {keep: kept, drop: gave_up}
