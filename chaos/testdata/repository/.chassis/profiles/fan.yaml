version: 1
name: fan
description: Three items at once, of which one is refused a few times; then a check and a question.
inputs:
  pause: number
  refusals: integer
terminals: {accepted: success, rejected: failure, gave_up: failure, broken: failure}
stages:
  - id: write
    for_each: {in: [a, b, c], parallel: 3}
    agent: {prompt: Scripted., tools: [write]}
    env:
      ITEM: {expr: item}
      REFUSALS: {expr: 'string(item == "b" ? inputs.refusals : 0)'}
    retries: 2
    require: [{check: result.good, message: The result is not yet good.}]
    next: {all: merge, some: gave_up, none: broken}
  - id: merge
    use: combine
    next: {combined: check, conflict: broken}
  - id: check
    run: sleep "$CHASSIS_INPUT_PAUSE"; cd "work/$CHASSIS_RUN" && grep -q good=true a && grep -q good=true b && grep -q good=true c || exit 1
    next: {passed: accept, failed: broken}
  - id: accept
    fork: {question: "Accept?", options: [accept, reject], expires: 30m}
    next: {accept: accepted, reject: rejected}
