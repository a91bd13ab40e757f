version: 1
name: tasks
description: Work through a closed list of tasks towards a goal, and check each.

inputs:
  goal:
    type: string
    description: What the tasks are meant to achieve together.
    changeable: {back_to: goal_check}
  tasks:
    type: tasks
    description: The tasks, in JSON, JSON Lines or YAML.
    changeable: true
  parallel:
    type: integer
    description: How many tasks run at once.
    default: 1
    for_workers: false
  on_blocked:
    type: string
    description: After a blocked task, go on with the others, halt, or go on and then wait for a person.
    enum: [continue, halt, wait]
    default: continue
    for_workers: false
  write:
    type: list
    description: The paths that the tasks may change.
    default: {expr: config.write}
    for_workers: false

authority:
  write: {expr: inputs.write}

terminals: {completed: success, halted: failure}

stages:
  - id: queue
    title: Work through the tasks
    phase: Tasks
    for_each:
      in: inputs.tasks
      key: item.task_id
      after: item.depends_on
      parallel: {expr: inputs.parallel}
      halt_on_failure: {expr: inputs.on_blocked == "halt"}
      paths: >-
        cel.bind(folder, item.working_directory + "/",
          size(item.required_artifacts) > 0 ? item.required_artifacts.map(a, a.startsWith(folder) ? a : folder + a) :
          folder == "./" ? [] : [folder])
    next: {all: blocked, some: blocked, none: blocked}
    stages:
      - id: ready
        title: Local checks
        phase: Tasks
        use: task_ready
        with: {task: {expr: item}}
        next: {passed: work, failed: item_failed, error: item_failed}

      - id: work
        title: Do the task
        phase: Tasks
        agent:
          role: worker
          prompt_file: work.md
          tools: [read, write, shell]
          provider: {expr: item.tool}
          recap: 10
          returns:
            type: object
            required: [outcome]
            properties:
              outcome: {type: string}
              summary: {type: string, description: "With done: what you changed, in a sentence or two."}
              reason: {type: string, description: "With blocked: what stands in the way, and what would clear it."}
        retries: {expr: item.retry_policy.max_retries}
        timeout: 1h
        next: {done: rules, blocked: item_failed, exhausted: item_failed, error: item_failed}

      - id: rules
        title: Check by rule
        phase: Tasks
        skip:
          when: item.test_command == "" && size(item.required_artifacts) == 0
          reason: The task has no test_command and no required_artifacts
          to: propose
        use: task_checks
        with: {task: {expr: item}, only: rules, base: {expr: run.base}}
        timeout: 2h
        next: {passed: propose, already_satisfied: propose, failed: {retry: work}, error: item_failed}

      - id: propose
        title: Propose a command for each criterion
        phase: Tasks
        skip:
          when: item.test_command != "" || size(item.acceptance_criteria) == 0
          reason: The rules leave no criterion unchecked
          to: combine
        agent:
          role: helper
          prompt_file: propose.md
          returns: propose.schema.json
          conversation: project
          context: {changed: {expr: "stages.work.changed.slice(0, math.least(size(stages.work.changed), 100))"}}
        require:
          - check: >-
              result.outcome != "proposed" ||
              sets.equivalent(result.?checks.orValue([]).map(c, c.criterion), lists.range(size(item.acceptance_criteria)).map(i, i + 1))
            message: every acceptance criterion needs a command, and they are numbered from 1
        retries: 1
        timeout: 15m
        next: {proposed: criteria, cannot: item_failed, exhausted: item_failed, error: item_failed}

      - id: criteria
        title: Run the proposed commands
        phase: Tasks
        use: task_checks
        with: {task: {expr: item}, only: criteria, proposed: {expr: stages.propose.result.checks}, base: {expr: run.base}}
        timeout: 2h
        next: {passed: combine, already_satisfied: combine, failed: {retry: work}, error: item_failed}

      - id: combine
        title: Combine with the other tasks
        phase: Tasks
        skip: {when: inputs.parallel == 1, reason: The tasks run one at a time, to: item_done}
        use: combine
        next: {combined: recheck, conflict: {retry: work}, error: item_failed}

      - id: recheck
        title: Check the combination
        phase: Tasks
        skip: {when: stages.combine.commit == stages.work.commit, reason: The combination is the commit that was checked, to: item_done}
        use: task_checks
        with: {task: {expr: item}, proposed: {expr: "stages.propose.result.?checks.orValue([])"}}
        timeout: 2h
        next: {passed: item_done, already_satisfied: item_done, failed: {retry: work}, error: item_failed}

  # Unblocking or adding a task voids this question, and takes the run back to the queue.
  - id: blocked
    title: Wait for a person
    phase: Goal
    skip: {when: inputs.on_blocked != "wait" || stages.queue.outcome == "all", reason: Nothing waits to be unblocked, to: tests}
    fork:
      question: Some tasks are blocked. Unblock them, or finish without them?
      options:
        finish: {label: Finish without them, description: "The goal is checked, and the run ends as halted."}
    next: {finish: tests}

  - id: tests
    title: Look for weakened tests
    phase: Goal
    use: test_changes
    with: {base: {expr: run.first_baseline}, history: true}
    next: {passed: goal_check, failed: goal_check, error: verdict}

  - id: goal_check
    title: Check the goal
    phase: Goal
    skip:
      when: size(stages.queue.done) + size(stages.queue.failed) < size(stages.queue.items)
      reason: The list was not exhausted
      to: verdict
    agent:
      role: goal_checker
      prompt_file: goal.md
      returns:
        type: object
        required: [outcome, reason]
        properties:
          outcome: {type: string}
          reason: {type: string, minLength: 1}
      context:
        tasks: {expr: size(stages.queue.items)}
        done: {expr: size(stages.queue.done)}
        latest_done:
          expr: >-
            stages.queue.done.slice(math.greatest(size(stages.queue.done) - 50, 0), size(stages.queue.done)).map(id,
              cel.bind(intent, stages.queue.items[id].item.intent, {"task_id": id, "intent": intent.substring(0, math.least(size(intent), 200))}))
        blocked: {expr: "stages.queue.failed.slice(0, math.least(size(stages.queue.failed), 50))"}
        flagged_tests: {expr: stages.tests.result.flags}
    next: {met: verdict, not_met: verdict, exhausted: verdict, error: verdict}

  - id: verdict
    title: Complete or halt
    phase: Goal
    require:
      - check: size(stages.queue.failed) == 0
        message: at least one task is blocked
      - check: size(stages.queue.done) + size(stages.queue.failed) == size(stages.queue.items)
        message: on_blocked is halt, so some tasks never started
      - check: '!has(stages.goal_check) || stages.goal_check.outcome != "not_met"'
        message: the goal is not met
      - check: has(stages.goal_check) && stages.goal_check.current
        message: the goal was not checked
    next: {passed: completed, failed: halted}
