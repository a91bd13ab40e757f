version: 1
name: mend
description: Make a failing check pass, within bounds.

inputs:
  test:
    type: string
    description: The command that must pass.
    default: {expr: config.test}
  write:
    type: list
    description: The paths that the repair may change.
    default: {expr: config.write}
  hint:
    type: string
    description: Anything that the fixer should know.
    default: ""

# A check that was made to pass by weakening it proves nothing, so tests and
# whatever configures them open only when `write` names them.
authority:
  write: {expr: inputs.write}
  protect_existing: {expr: test_files(inputs.test)}
  protect:
    - "**/conftest.py"
    - "**/pytest.ini"
    - "**/tox.ini"
    - "**/jest.config.*"
    - "**/vitest.config.*"
    - "**/playwright.config.*"
    - "**/.mocharc*"
    - "**/.rspec"
    - "**/phpunit.xml*"

terminals: {healthy: success, mended: success, gave_up: failure}

stages:
  - id: test
    title: Run the check
    run: {expr: inputs.test}
    next: {passed: healthy, failed: repair}

  - id: repair
    title: Repair
    agent:
      role: fixer
      prompt_file: repair.md
      tools: [read, write, shell]
    artifacts: {report: report.json}
    require:
      - check: result.outcome != "done" || size(artifacts.report.changes) == result.change_count
        message: change_count must equal the number of changes listed in report.json
      - check: result.outcome != "done" || result.change_count == 0 || size(run.changed) > 0
        message: the report lists changes, but git shows that nothing was changed
      - check: >-
          result.outcome != "done" ||
          artifacts.report.changes.all(c, type(c) != map || !has(c.path) || c.path in run.changed)
        message: report.json names a path that git shows was not changed
    retries: 2
    timeout: 20m
    next: {done: retest, cannot: gave_up}

  - id: retest
    title: Run the check on a clean checkout
    run: {expr: inputs.test}
    next: {passed: keep, failed: {to: repair, max: 3}}

  - id: keep
    title: Keep the repair?
    needs: [repair, retest]
    fork:
      question: Keep this repair?
      policy: >-
        Keep the repair if it mends the cause of the failure.
        Drop it if it weakens or evades the check, for instance by special-casing the
        tested values or skipping tests, or if it changes things that the failure does not explain.
      options:
        keep: {description: "The run ends as mended, with the repair on its branch."}
        drop: {description: "The run ends as given up. Its commits stay on its branch, marked as unfinished."}
      rules:
        - when: stages.repair.result.change_count <= 3 && size(stages.repair.changed) <= 3
          choose: keep
      otherwise: operator
    next: {keep: mended, drop: gave_up}
