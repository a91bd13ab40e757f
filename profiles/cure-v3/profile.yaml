version: 1
name: cure-v3
description: Find what is newly wrong, repair what is worth it, and remember the rest.

inputs:
  detectors:
    type: list
    description: The commands that find defects. By default the configured detectors, or else lint and test.
    default:
      expr: >-
        size(config.detectors) > 0 ? config.detectors : [
          {"name": "lint", "run": config.lint},
          config.test_report == "" ? {"name": "test", "run": config.test} : {"name": "test", "run": config.test, "report": config.test_report}
        ].filter(d, d.run != "")
  from: {type: string, default: "", description: A closed audit of this repository whose open findings to take as well.}
  fix: {type: string, enum: [critical, high, medium, low], default: medium, description: The least severity that is repaired by rule.}
  rest: {type: string, enum: [operator, defer, ignore], default: operator, description: What becomes of lesser defects.}
  ignore: {type: list, default: ["**/vendor/**", "**/node_modules/**"], description: The paths whose defects are left alone.}
  limit: {type: integer, default: 20, description: The most new defects that one pass takes up.}
  write: {type: list, default: {expr: config.write}, description: The paths that repairs may change.}
  hint: {type: string, default: "", description: Anything that the workers should know.}

exclusive: cure-v3
# An open question would keep every later pass from starting.
expires: 12h

# A detector that was blinded proves nothing, so tests and whatever
# configures them or a linter open only when `write` names them.
authority:
  write: {expr: inputs.write}
  protect_existing:
    expr: >-
      test_files(([config.test] + inputs.detectors.map(d, type(d) == map ? string(d.?run.orValue("")) : string(d))).join(";"))
  protect:
    - "**/{conftest.py,pytest.ini,tox.ini,.rspec}"
    - "**/{jest,vitest,playwright,eslint}.config.*"
    - "**/{.mocharc,phpunit.xml,.eslintrc,.golangci,.semgrep,.rubocop,tsconfig}*"
    - "**/{.eslintignore,.flake8,.pylintrc,.shellcheckrc,mypy.ini,ruff.toml,.ruff.toml,clippy.toml,staticcheck.conf,biome.json}"

terminals: {clean: success, nothing_new: success, disposed: success, repaired: success, unfinished: failure}

stages:
  - id: settings
    phase: Detect
    title: There is something to look for
    require:
      - check: size(inputs.detectors) > 0 || inputs.from != ""
        message: there is no detector; set detectors, lint or test in .chassis/config.yaml, or give --input from=RUN
      - {check: inputs.limit >= 1 && inputs.limit <= 100, message: limit must be from 1 to 100}
    next: {passed: detect, failed: elevated}

  - id: detect
    phase: Detect
    title: Run the detectors
    at: baseline
    use: detect
    with: &detectors {commands: {expr: inputs.detectors}}
    next: {clean: recall, found: recall}

  - id: recall
    phase: Detect
    title: Set aside what earlier passes settled
    at: baseline
    use: recall_defects
    with:
      report: {expr: stages.detect.result.report}
      from: {expr: inputs.from}
      ignore: {expr: inputs.ignore}
      limit: {expr: inputs.limit}
    next: {new: dispose, nothing_new: dispose}

  - id: dispose
    phase: Dispose
    title: Fix, defer or ignore each new defect
    for_each: {in: stages.recall.result.defects, key: item.fingerprint, parallel: 4}
    fork:
      question: What is to be done about this defect?
      policy_file: dispose.md
      options:
        fix: {description: A fixer repairs it in this pass.}
        defer: {description: 'It is real, and stays in the reports. No pass takes it up until a person asks.'}
        ignore: {description: 'It is no fault, and later passes only count it.'}
      rules:
        # Only a test can prove the repair of a finding, and none sees drift, which has no file.
        - {when: 'item.from != "" && (config.test == "" || item.file == "")', choose: defer}
        # A failing test is repaired elsewhere than where it stands. Any other defect needs its own file.
        - when: item.from == "" && item.rule != "test" && item.file != "" && !inputs.write.exists(pattern, glob(pattern, item.file))
          choose: defer
        - when: 'cel.bind(rank, {"low": 0, "medium": 1, "high": 2, "critical": 3}, rank[item.severity] >= rank[inputs.fix])'
          choose: fix
        - {when: inputs.rest == "defer", choose: defer}
        - {when: inputs.rest == "ignore", choose: ignore}
      otherwise: operator
    next: {fix: item_done, defer: item_done, ignore: item_done, all: tests_before, some: tests_before, none: tests_before}

  - id: tests_before
    phase: Dispatch
    title: Record the tests before any repair
    skip:
      when: config.test == "" || !stages.dispose.items.exists(key, each, each.outcome == "fix")
      reason: There is no test command, or nothing to repair
      to: dispatch
    at: baseline
    use: run_tests
    with: &suite {command: {expr: config.test}, build: {expr: config.build}}
    next: {passed: dispatch, failed: dispatch, broken: dispatch}

  # One group after another, so each repair is checked together with all before it.
  - id: dispatch
    phase: Dispatch
    title: Repair, a file at a time
    for_each:
      in: >-
        cel.bind(chosen, stages.recall.result.defects.filter(d, stages.dispose.items[d.fingerprint].outcome == "fix"),
          chosen.map(d, d.group).distinct().map(group, {"group": group, "defects": chosen.filter(d, d.group == group)}))
      key: item.group
    next: {all: detect_after, some: detect_after, none: detect_after}
    stages:
      - id: look
        gate: still_there
        title: See what the earlier repairs have left
        skip: {when: run.base == run.baseline, reason: Nothing has been repaired yet, to: fix}
        use: detect
        with: *detectors
        next: {clean: still_there, found: still_there, error: item_failed}

      - id: still_there
        use: compare_defects
        with: {before: {expr: stages.detect.result.report}, after: {expr: stages.look.result.report}}
        next: {passed: fix, failed: fix}

      - id: fix
        title: Repair
        skip:
          when: has(stages.still_there) && item.defects.all(d, d.fingerprint in stages.still_there.result.gone)
          reason: An earlier repair closed these too
          to: item_done
        agent:
          role: fixer
          prompt_file: fix.md
          tools: [read, write, shell]
          returns: fix.schema.json
          context: {test_command: {expr: config.test}}
        require:
          - check: result.outcome != "done" || size(run.changed) > 0
            message: git shows that nothing was changed
          - check: result.outcome != "done" || size(result.?fixed.orValue([])) > 0 && sets.contains(item.defects.map(d, d.fingerprint), result.fixed)
            message: fixed must list one or more of the fingerprints in your item, and no others
        timeout: 20m
        next: {done: tests_kept, cannot: item_failed, exhausted: item_failed, expired: item_failed, error: item_failed}

      - id: tests_kept
        title: No test was removed or skipped, and no migration edited
        use: test_changes
        with: &since {base: {expr: run.base}}
        next: {passed: not_silenced, failed: {retry: fix}, error: item_failed}

      - id: not_silenced
        title: No detector was told to look away
        use: suppressions
        with: *since
        next: {passed: detect_again, failed: {retry: fix}, error: item_failed}

      - id: detect_again
        gate: closed
        title: The detectors no longer find these defects, and find nothing new
        use: detect
        with: *detectors
        next: {clean: closed, found: closed, error: {retry: fix}}

      - id: closed
        use: compare_defects
        with: {before: {expr: stages.detect.result.report}, after: {expr: stages.detect_again.result.report}}
        require:
          - check: item.defects.all(d, d.from != "" || !(d.fingerprint in stages.fix.result.fixed) || d.fingerprint in result.gone)
            message: a defect that is listed as fixed is still detected, or its test did not pass
          - check: '!has(stages.still_there) || sets.contains(result.gone, stages.still_there.result.gone)'
            message: a defect that an earlier repair closed is back
          - check: >-
              !has(stages.still_there) || item.defects.exists(d, d.from != "" || d.fingerprint in result.gone && !(d.fingerprint in stages.still_there.result.gone))
            message: the change closes nothing that was still open
        next: {passed: proven, failed: {retry: fix}, error: item_failed}

      - id: proven
        title: A finding's test fails before its fix, and passes after
        skip: {when: 'item.defects.all(d, d.from == "")', reason: A detector proves this repair, to: tests_after}
        use: prove_fix
        with:
          <<: [*suite, *since]
          files: {expr: 'stages.fix.result.?proof_files.orValue([])'}
        unverified: [incomplete]
        next: {passed: tests_after, failed: {retry: fix}, incomplete: item_failed, error: item_failed}

      - id: tests_after
        gate: no_worse
        title: The tests are no worse, test by test
        skip: {when: config.test == "", reason: There is no test command, to: item_done}
        use: run_tests
        with: *suite
        next: {passed: no_worse, failed: no_worse, broken: no_worse, error: {retry: fix}}

      - id: no_worse
        use: compare_tests
        with: {before: {expr: stages.tests_before.result.report}, after: {expr: stages.tests_after.result.report}}
        next: {passed: item_done, failed: {retry: fix}, incomplete: tests_tell, error: item_failed}

      - id: tests_tell
        gate: no_worse
        require:
          - check: stages.no_worse.result.compared || stages.tests_after.outcome == "passed"
            message: the tests do not pass, and cannot be compared test by test
        unverified: [failed]
        next: {passed: item_done, failed: item_failed}

  - id: detect_after
    phase: Finish
    title: Run the detectors on all the repairs together
    skip: {when: run.commit == run.baseline, reason: Nothing was repaired, to: finish}
    use: detect
    with: *detectors
    next: {clean: finish, found: finish}

  - id: finish
    phase: Finish
    title: Remember each defect, and report what remains
    use: remember_defects
    with:
      agenda: {expr: stages.recall.result.agenda}
      before: {expr: stages.detect.result.report}
      after: {expr: 'run.commit == run.baseline ? stages.detect.result.report : stages.detect_after.result.report'}
      decisions:
        expr: >-
          stages.dispose.items.transformMap(key, each,
            each.outcome != "fix" ?
              dyn({"choice": each.outcome, "reason": each.result.?reason.orValue("decided by a rule or a person")}) :
              cel.bind(repair, stages.dispatch.items[each.item.group], dyn({
                "choice": "fix",
                "tried": repair.outcome != "error",
                "proven": repair.status == "done" && repair.stages.?proven.outcome.orValue("") == "passed",
                "reason": repair.stages.?fix.result.reason.orValue(
                  repair.status == "done" ? "the fixer left it" : "no repair got through the gates")})))
    next: {clean: clean, nothing_new: nothing_new, disposed: disposed, repaired: repaired, unfinished: unfinished}
