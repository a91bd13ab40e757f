version: 1
name: every-key
description: Uses each part of the format.
inputs:
  tasks: list
  mode: {enum: [quick, full], default: quick}
  limit: {type: int, default: 3}
  test: {type: string, default: {expr: config.test}}
authority:
  write: {expr: stages.plan.result.paths}
  protect: vendor/
  protect_existing: ["**/*_test.go"]
  spend: {usd: 5, tokens: {expr: inputs.limit * 1000}}
  deliver: branch
terminals: {shipped: success, dropped: failure}
control: {result_invalid: rule, retries_exhausted: operator, spend_exceeded: stop}
scope_questions: 0
expires: 2d
exclusive: nightly
watch: {stage: memory, to: plan}
stages:
  - id: memory
    use: recall
    with: {key: 1.10}
    gate: 2.10
    next: {found: plan, missing: plan}

  - id: plan
    title: Plan the work
    phase: Prepare
    gate: 2.10
    at: baseline
    agent: {prompt_file: ./plan.md, returns: plan.json, conversation: project, provider: claude, model: big}
    next: {done: work}

  - id: work
    needs: plan
    for_each: {in: {expr: inputs.tasks}, key: item.id, after: item.after, parallel: {expr: inputs.limit}}
    stages:
      - id: edit
        needs: [plan]
        agent:
          command: ./worker
          tools: [shell, write]
          write: {expr: item.paths}
          context: {mode: {expr: inputs.mode}}
          returns: {type: object}
        retries: {expr: item.retries}
        next: {done: test, blocked: item_failed}
      - id: test
        run: {expr: inputs.test}
        env: {VERSION: 1.10, ID: {expr: item.id}}
        flaky: true
        timeout: 1h30m
        next: {passed: merge, failed: {retry: edit}, error: dropped}
      - id: merge
        use: combine
        next: {combined: item_done, conflict: {to: edit, max: 1}}
    next: {all: review, some: dropped, none: dropped}

  - id: review
    for_each:
      in: [style, safety]
    skip: {when: inputs.mode == "quick", to: ship}
    agent: {role: auditor, prompt: Review.}
    artifacts: {notes: out/notes.json}
    require: size(artifacts.notes) <= size(stages.work.done)
    next: {all: gather, some: dropped, none: dropped, error: dropped}

  - id: gather
    use: combine
    next: {combined: ship, conflict: dropped}

  - id: ship
    fork:
      question: Ship it?
      policy_file: plan.md
      options:
        ship: {label: Ship, irreversible: true, widens: {deliver: main}}
        drop:
      rules: [{when: '!has(stages.review)', choose: drop}]
      otherwise: operator
      expires: 1h
    next: {ship: shipped, drop: dropped, expired: dropped}
