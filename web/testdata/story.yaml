version: 1
name: story
description: Make a failing test suite pass.
inputs:
  hint: {type: string, default: "", description: Anything that the worker should know.}
  depth: {type: integer, default: 2}
  careful: {type: boolean, default: true}
authority:
  write: ["src/**", "db/migrations/**"]
  spend: 5
terminals: {healthy: success, mended: success, gave_up: failure}
stages:
  - id: test
    run: sh test.sh
    next: {passed: healthy, failed: repair}
  - id: repair
    agent:
      role: fixer
      prompt: Make the tests pass and list your changes in report.json.
      tools: [read, write, shell]
    artifacts: {report: report.json}
    require:
      - result.outcome != "done" || result.change_count > 0
      - check: result.outcome != "done" || size(artifacts.report.changes) == result.change_count
        message: The report lists as many changes as the result claims
    next: {done: retest, cannot: gave_up}
  - id: retest
    run: sh test.sh
    next: {passed: keep, failed: {to: repair, max: 3}}
  - id: keep
    fork:
      question: Keep this repair?
      options: {keep: {}, drop: {}}
      rules:
        - {when: stages.repair.result.change_count <= 3, choose: keep}
      otherwise: human
    next: {keep: mended, drop: gave_up}
