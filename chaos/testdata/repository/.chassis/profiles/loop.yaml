version: 1
name: loop
description: A check that would pass after one more round than the loop allows; then a question that nobody answers.
inputs:
  pause: number
terminals: {unanswered: failure, refilled: success, answered: success}
stages:
  - id: write
    agent: {prompt: Scripted., tools: [write]}
    next: {done: check}
  - id: check
    run: test "$(wc -l <"work/$CHASSIS_RUN/write")" -gt 3
    next: {passed: refilled, failed: {to: write, max: 2}, exhausted: ignored}
  - id: ignored
    fork: {question: "Is anybody there?", options: [here, away], expires: 2s}
    next: {here: answered, away: answered, expired: unanswered}
