version: 1
name: cure-v2
description: Audit a repository, repair what is confirmed, and certify the result through 49 gates.

inputs:
  paths: {type: list, default: ["**"], description: What to audit.}
  lenses: {type: list, default: [], description: 'The lenses to use. With none named, the scoper may use all.'}
  repair: {type: boolean, default: true, description: Whether to go on to repairs after the audit.}
  production: {type: boolean, default: true, description: Whether to hold the migrations against the production database.}
  write: {type: list, default: {expr: config.write}, description: The paths that repairs may change.}
  focus: {type: string, default: "", description: Anything that the workers should know.}
  investigations: {type: integer, default: 40, description: The most investigators to dispatch.}
  pack_bytes: {type: integer, default: 200000, description: The most bytes that one investigator is given to read.}
  repairs: {type: integer, default: 40, description: The most findings to repair in one round.}
  rounds: {type: integer, default: 2, description: The most rounds of repair.}
  parallel: {type: integer, default: 4, description: How many workers run at once.}

# Existing tests, and whatever configures tests, open only when `write` or a person names them.
authority:
  write: {expr: 'inputs.repair ? inputs.write : []'}
  protect_existing: {expr: test_files(config.test)}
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

terminals: {clean_certified: success, closed_uncertified: failure}

# Once there is something to report, whatever stops the run leads to `score`. It
# counts every gate that was not reached, so none of those ways can certify.
stages:
  # Preflight

  - id: baseline
    gate: "0.1"
    phase: Preflight
    title: The baseline commit is pinned
    at: baseline
    use: capacity
    with: {max_files: 1000000}
    require:
      - {check: result.files > 0, message: the starting commit holds no files}
    next: {passed: settings, failed: elevated}

  - id: settings
    gate: "0.2"
    phase: Preflight
    title: Configuration and scope are valid
    require:
      - {check: size(inputs.paths) > 0, message: the input paths is empty}
      - {check: '!inputs.repair || size(run.write) > 0', message: 'nothing may be written; give --input write=PATHS, or repair=false'}
      - {check: inputs.investigations >= 1 && inputs.investigations <= 500, message: investigations must be from 1 to 500}
      - {check: inputs.pack_bytes >= 10000 && inputs.pack_bytes <= 4000000, message: 'pack_bytes must be from 10,000 to 4,000,000'}
      - {check: inputs.repairs >= 1 && inputs.repairs <= 200, message: repairs must be from 1 to 200}
      - {check: inputs.rounds >= 1 && inputs.rounds <= 10, message: rounds must be from 1 to 10}
      - {check: inputs.parallel >= 1 && inputs.parallel <= 64, message: parallel must be from 1 to 64}
    next: {passed: lenses, failed: elevated}

  - id: lenses
    gate: "0.2"
    at: baseline
    use: audit_lenses
    with:
      only: {expr: inputs.lenses}
      folder: .chassis/lenses
      lenses:
        authorisation: {from_file: lenses/authorisation.md}
        concurrency: {from_file: lenses/concurrency.md}
        correctness: {from_file: lenses/correctness.md}
        data-integrity: {from_file: lenses/data-integrity.md}
        dependencies: {from_file: lenses/dependencies.md}
        error-handling: {from_file: lenses/error-handling.md}
        injection: {from_file: lenses/injection.md}
        secrets: {from_file: lenses/secrets.md}
        tests: {from_file: lenses/tests.md}
    next: {passed: providers, failed: elevated}

  - id: providers
    gate: "0.3"
    phase: Preflight
    title: Providers are usable, and the sandbox is as configured
    use: providers
    with:
      roles: {expr: '["scoper", "investigator", "aggregator", "finding_auditor"] + (inputs.repair ? ["fixer"] : [])'}
    next: {passed: workspace, failed: elevated}

  - id: workspace
    gate: "0.4"
    phase: Preflight
    title: The disposable workspace is set up
    at: baseline
    run: &own_checkout test "$(git rev-parse HEAD)" = "$CHASSIS_COMMIT" && test -z "$(git remote)"
    next: {passed: baseline_tests, failed: elevated}

  - id: baseline_tests
    gate: "0.5"
    phase: Preflight
    title: Baseline build and test results are recorded
    at: baseline
    skip: {when: config.test == "", reason: No test command is configured, to: clone}
    use: run_tests
    with: &suite {command: {expr: config.test}, build: {expr: config.build}}
    next: {passed: clone, failed: baseline_red, broken: baseline_red}

  - id: baseline_red
    gate: "0.5"
    fork:
      question: The build or the tests fail before any change. Go on?
      policy: >-
        Go on unless the failure shows that the checkout itself is unusable. The audit does not
        need the tests, but without results for each test the run cannot be certified.
      options:
        proceed: {description: Audit anyway. Repairs are held against these results.}
        stop: {description: Hand the run back before any worker is paid.}
      rules:
        - {when: 'stages.baseline_tests.outcome == "failed" && stages.baseline_tests.result.per_test', choose: proceed}
      otherwise: operator
    next: {proceed: baseline_known, stop: elevated}

  - id: baseline_known
    gate: "0.5"
    at: baseline
    require:
      - check: stages.baseline_tests.outcome == "failed" && stages.baseline_tests.result.per_test
        message: the build or the tests could not run, or they fail with no result for each test
    unverified: [failed]
    next: {passed: clone, failed: clone}

  - id: clone
    gate: "0.6"
    phase: Preflight
    title: The clone is built from the committed migrations
    at: baseline
    skip: {when: '!config.database.configured', reason: No database is configured, to: production}
    use: clone_build
    unverified: [failed, incomplete]
    next: {built: production, failed: production, incomplete: production, error: production}

  - id: production
    gate: "0.7"
    phase: Preflight
    title: Production is captured, read-only
    at: baseline
    skip: &no_production
      when: '!config.database.configured || !inputs.production'
      reason: No database is configured, or production was left out of this run
      to: inventory
    use: production_capture
    unverified: [unavailable]
    next: {captured: inventory, unavailable: surface_unavailable, error: surface_unavailable}

  - id: surface_unavailable
    gate: "0.7"
    fork:
      question: Production cannot be read. Go on without it?
      policy: >-
        Go on: the source can still be audited and repaired, though the run cannot be certified.
        Stop only if the repository holds little but its database.
      options:
        proceed: {description: Audit the source alone. The run will close uncertified.}
        stop: {description: Hand the run back before any worker is paid.}
      otherwise: operator
    next: {proceed: inventory, stop: elevated}

  # Scope

  - id: inventory
    gate: "1.1"
    phase: Scope
    title: The files are inventoried
    at: baseline
    use: audit_inventory
    with: {paths: {expr: inputs.paths}}
    next: {passed: compare, failed: elevated}

  - id: compare
    gate: "1.2"
    phase: Scope
    title: The surfaces are compared
    at: baseline
    skip: {<<: *no_production, to: scope}
    needs: [clone, production]
    use: surface_compare
    with:
      clone: &clone {expr: stages.clone.result.surfaces.clone}
      production: {expr: stages.production.result.surfaces.production}
    require: &compared_whole
      - {check: size(result.incomplete) == 0, message: 'a surface is incomplete, so there may be more drift'}
    unverified: [failed]
    next: {same: scope, drift: drift_found, failed: drift_found, error: scope}

  - id: drift_found
    gate: "1.2"
    fork:
      question: Production differs from the migrations. Go on, with the drift as findings?
      policy: >-
        Go on when production is recognisably this application's database.
        Stop when so much differs that it must be another one.
      options:
        proceed: {description: Each difference is audited like any other finding.}
        stop: {description: Hand the run back.}
      rules:
        - {when: stages.compare.result.widening == 0 && stages.compare.result.total <= 20, choose: proceed}
      otherwise: operator
    next: {proceed: scope, stop: elevated}

  - id: scope
    gate: "1.3"
    phase: Scope
    title: The scoper has divided the application into areas
    at: baseline
    agent:
      role: scoper
      prompt_file: prompts/scoper.md
      returns: schemas/scoper.json
      context:
        inventory: {expr: stages.inventory.result}
        lenses: {expr: stages.lenses.result.summaries}
        left_out_last_time: {expr: 'stages.?coverage.result.?missing_files.orValue([])'}
    next: {scoped: areas, cannot: score, exhausted: score, error: score}

  - id: areas
    gate: "1.4"
    phase: Scope
    title: Each area's paths exist, within the audit's scope
    at: baseline
    use: audit_areas
    with: &division
      paths: {expr: inputs.paths}
      lenses: {expr: stages.lenses.result.names}
      areas: {expr: stages.scope.result.areas}
      excluded: {expr: 'stages.scope.result.?excluded.orValue([])'}
    require:
      - check: inputs.lenses.all(lens, stages.scope.result.areas.exists(area, lens in area.lenses))
        message: each lens that the input lenses names must be given to at least one area
    next: {passed: coverage, failed: {retry: scope}, error: score}

  - id: coverage
    gate: "1.5"
    phase: Scope
    title: Each source file is in an area, or excluded with a reason
    at: baseline
    use: audit_coverage
    with: *division
    next: {passed: plan, failed: coverage_gap, error: score}

  - id: coverage_gap
    gate: "1.5"
    fork:
      question: The areas leave much of the source out. Have it scoped again?
      policy: >-
        Accept only if the excluded files really are not this application's own logic,
        such as fixtures, generated code or copies of other projects.
      options:
        rescope: {description: The scoper is told what it left out.}
        accept: {description: Go on. The report lists what was left out.}
      rules:
        - {when: stages.coverage.result.missing > 0, choose: rescope}
      otherwise: operator
    next: {rescope: {to: scope, max: 2}, accept: plan, exhausted: gap_left}

  - id: gap_left
    gate: "1.5"
    at: baseline
    require:
      - {check: stages.coverage_gap.outcome == "accept", message: 'the scoper still leaves source out, and nobody accepted that'}
    unverified: [failed]
    next: {passed: plan, failed: plan}

  - id: plan
    gate: "1.6"
    phase: Scope
    title: The plan fits the budget
    at: baseline
    use: audit_plan
    with: {<<: *division, budget: {expr: inputs.investigations}, pack_bytes: {expr: inputs.pack_bytes}}
    require:
      - {check: size(result.investigations) <= inputs.investigations, message: the plan has more investigations than the budget}
    next: {passed: lint, failed: score, error: score}

  # Investigate

  - id: lint
    gate: "2.1"
    phase: Investigate
    title: The linters and the database lints have run
    at: baseline
    skip: {when: 'config.lint == "" && size(config.detectors) == 0', reason: No linter is configured, to: database_lint}
    use: detect
    with: &linters
      commands: {expr: 'size(config.detectors) > 0 ? config.detectors : [config.lint]'}
      tolerant: {expr: size(config.detectors) == 0}
    next: {clean: database_lint, found: lint_read, error: database_lint}

  - id: lint_read
    gate: "2.1"
    at: baseline
    require:
      - check: '!stages.lint.result.defects.exists(d, d.rule == "unparsed")'
        message: 'the linter fails and names no defect, so it may not have run; mend it, or have it print lines like file:line: message'
    unverified: [failed]
    next: {passed: database_lint, failed: database_lint, error: database_lint}

  - id: database_lint
    gate: "2.1"
    at: baseline
    skip: {when: '!config.database.configured', reason: No database is configured, to: packs}
    needs: [clone]
    use: surface_lint
    with:
      clone: *clone
      production: {expr: 'stages.production.result.?surfaces.?production.orValue("")'}
    next: {passed: packs, failed: packs, error: packs}

  - id: packs
    gate: "2.2"
    phase: Investigate
    title: Each evidence pack fits its limit
    at: baseline
    use: audit_packs
    with:
      investigations: {expr: stages.plan.result.investigations}
      lenses: {expr: stages.lenses.result.lenses}
      leads: {expr: 'stages.lint.result.?defects.orValue([])'}
      database: {expr: 'stages.database_lint.result.?lints.orValue([]).map(l, l.sentence)'}
      pack_bytes: {expr: inputs.pack_bytes}
    next: {passed: investigate, failed: score, error: score}

  - id: investigate
    gate: "2.3"
    phase: Investigate
    title: The investigators have run, read-only
    at: baseline
    for_each: {in: stages.packs.result.packs, key: item.key, parallel: &parallel {expr: inputs.parallel}}
    agent:
      role: investigator
      prompt_file: prompts/investigator.md
      returns: schemas/investigator.json
    artifacts: {findings: findings.json}
    require:
      - {check: '!has(artifacts.findings) || type(artifacts.findings) == map', message: findings.json must hold one JSON object}
    next:
      found: item_done
      clean: item_done
      cannot: item_failed
      all: returned
      some: returned
      none: returned
      # Only the fork of gate 2.4 can run out, and it comes after what did return has been checked.
      exhausted: merge
      error: score

  - id: returned
    gate: "2.4"
    phase: Investigate
    title: Every planned investigation has returned
    at: baseline
    require:
      - check: size(stages.investigate.done) == size(stages.plan.result.investigations)
        message: some investigations did not return
    unverified: [failed]
    next: {passed: counts, failed: counts}

  - id: counts
    gate: "2.5"
    phase: Investigate
    title: Each return's status and counts equal its artifact
    at: baseline
    use: audit_counts
    with:
      returns: &returns
        expr: >-
          stages.investigate.done.map(key, {
            "key": key,
            "result": stages.investigate.items[key].result,
            "saved": stages.investigate.items[key].artifacts.?findings.orValue({})})
    next: {passed: cited, failed: {retry: investigate, items: result.refused}, exhausted: score, error: score}

  - id: cited
    gate: "2.6"
    phase: Investigate
    title: Every citation resolves at the pinned commit
    at: baseline
    use: audit_collect
    with:
      returns: *returns
      paths: {expr: inputs.paths}
      drift: {expr: stages.compare.result}
    next: {passed: investigation_incomplete, failed: {retry: investigate, items: result.refused}, exhausted: score, error: score}

  - id: investigation_incomplete
    gate: "2.4"
    skip: {when: stages.returned.outcome == "passed", reason: Every investigation returned, to: merge}
    fork:
      question:
        expr: >-
          cel.bind(failed, stages.investigate.failed, "Some investigations did not return (" +
            failed.slice(0, math.least(size(failed), 5)).map(key, key + ": " + stages.investigate.items[key].outcome).join(", ") +
            (size(failed) > 5 ? ", and more" : "") + "). Dispatch those again?")
      policy: Try again after an error, which may pass. An investigator that says cannot will probably say so again.
      options:
        again: {description: Only those that did not return are dispatched.}
        proceed: {description: 'Go on without them. The report names them, and the run will close uncertified.'}
      rules:
        - {when: 'stages.investigate.failed.all(key, stages.investigate.items[key].outcome == "exhausted")', choose: proceed}
      otherwise: operator
    next: {again: {retry: investigate, items: stages.investigate.failed}, proceed: merge, error: merge}

  - id: merge
    gate: "2.7"
    phase: Investigate
    title: The aggregator has merged duplicates
    at: baseline
    skip: &nothing_found {when: size(stages.cited.result.ledger.findings) == 0, reason: Nothing was found, to: mapped}
    for_each: {in: stages.cited.result.batches, key: item.key, parallel: *parallel}
    agent:
      role: aggregator
      prompt_file: prompts/merge.md
      returns: schemas/merge.json
      context: {findings: {expr: 'stages.cited.result.ledger.findings.slice(item.from, item.to)'}}
    next: {merged: item_done, cannot: item_failed, all: mapped, some: mapped, none: mapped, exhausted: score, error: score}

  - id: mapped
    gate: "2.8"
    phase: Investigate
    title: No finding is lost or invented
    at: baseline
    skip: {<<: *nothing_found, to: audit}
    use: audit_merge
    with:
      ledger: {expr: stages.cited.result.ledger}
      batches: {expr: stages.cited.result.batches}
      returns: {expr: 'stages.merge.done.map(key, {"key": key, "result": stages.merge.items[key].result})'}
    unverified: [incomplete]
    next: {passed: audit, incomplete: audit, failed: {retry: merge, items: result.refused}, error: score}

  - id: audit
    gate: "2.9"
    phase: Investigate
    title: The finding auditor has judged each finding
    at: baseline
    skip: {<<: *nothing_found, to: claims}
    for_each: {in: stages.mapped.result.batches, key: item.key, parallel: *parallel}
    agent:
      role: finding_auditor
      prompt_file: prompts/auditor.md
      returns: schemas/auditor.json
      context:
        findings: {expr: 'stages.mapped.result.ledger.findings.slice(item.from, item.to)'}
        drift: {expr: 'stages.compare.result.?differences.orValue([])'}
        database_lints: {expr: 'stages.database_lint.result.?lints.orValue([])'}
    next: {audited: item_done, cannot: item_failed, all: verdicts, some: verdicts, none: verdicts, exhausted: score, error: score}

  - id: verdicts
    gate: "2.9"
    at: baseline
    use: audit_verdicts
    with:
      ledger: {expr: stages.mapped.result.ledger}
      batches: {expr: stages.mapped.result.batches}
      returns: {expr: 'stages.audit.done.map(key, {"key": key, "result": stages.audit.items[key].result})'}
      restore: {expr: 'stages.?finding_disputed.outcome.orValue("") == "restore"'}
    unverified: [incomplete]
    next:
      passed: claims
      incomplete: claims
      disputed: finding_disputed
      failed: {retry: audit, items: result.refused}
      error: score

  - id: finding_disputed
    gate: "2.9"
    fork:
      question: The auditor dismissed findings that were reported as critical or high. Does that stand?
      policy: >-
        Read the cited source for each disputed finding. Uphold only if every one of the
        auditor's reasons holds there. When in doubt, restore: a repair must still prove itself.
      options:
        uphold: {description: They are not repaired. The report lists them with the auditor's reasons.}
        restore: {description: They count as confirmed.}
      rules:
        - {when: size(stages.verdicts.result.disputed) > 50, choose: restore}
      otherwise: operator
    next: {uphold: claims, restore: {to: verdicts, max: 1}, exhausted: score}

  - id: claims
    gate: "2.10"
    phase: Investigate
    title: Verdicts on access agree with production
    at: baseline
    skip:
      when: '!config.database.configured || !inputs.production || size(stages.?verdicts.result.?claims.orValue([])) == 0'
      reason: No finding is about access to a production database
      to: agenda
    needs: [clone, production]
    use: surface_claims
    with:
      clone: *clone
      production: {expr: stages.production.result.surfaces.production}
      claims: {expr: stages.verdicts.result.claims}
    next: {passed: reach, failed: reach, error: agenda}

  - id: reach
    gate: "2.10"
    at: baseline
    use: audit_reach
    with: {ledger: {expr: stages.verdicts.result.ledger}, claims: {expr: stages.claims.result.claims}}
    unverified: [incomplete]
    next: {passed: agenda, incomplete: agenda, error: score}

  - id: agenda
    gate: "2.11"
    phase: Investigate
    title: The aggregator has grouped the findings for repair
    skip:
      when: >-
        !inputs.repair || !stages.?reach.result.?ledger.or(stages.?verdicts.result.?ledger).orValue({"findings": []})
          .findings.exists(f, f.status == "open" && f.verdict != "unaudited")
      reason: No confirmed finding is open, or repair was not asked for
      to: group
    use: audit_agenda
    with:
      limit: {expr: inputs.repairs}
      ledger: &ledger
        expr: >-
          stages.?reach_again.result.?ledger.or(stages.?classify.result.?ledger).or(stages.?reach.result.?ledger)
            .or(stages.?verdicts.result.?ledger).or(stages.?mapped.result.?ledger).or(stages.?cited.result.?ledger).orValue({})
    next: {passed: group, failed: score, error: score}

  - id: group
    gate: "2.11"
    skip: &no_repair {when: stages.agenda.status == "not_applicable", reason: There is nothing to repair, to: clusters}
    agent:
      role: aggregator
      prompt_file: prompts/group.md
      returns: schemas/group.json
      context:
        findings: {expr: stages.agenda.result.findings}
        migrations: {expr: config.database.migrations}
        test_command: {expr: config.test}
    next: {grouped: clusters, cannot: score, exhausted: score, error: score}

  # Repair

  - id: clusters
    gate: "3.1"
    phase: Repair
    title: Clusters cover the findings, and their paths are disjoint
    skip: {<<: *no_repair, to: merge_or_elevate}
    use: audit_clusters
    with:
      findings: {expr: stages.agenda.result.findings}
      clusters: {expr: stages.group.result.clusters}
      proof_files: {expr: stages.agenda.result.proof_files}
    next: {passed: merge_or_elevate, failed: {retry: group}, error: score}

  - id: merge_or_elevate
    gate: "3.2"
    phase: Repair
    title: Repair goes ahead, or is handed back
    skip: {<<: *no_repair, to: authority}
    fork:
      question: Go ahead with these repairs, on a branch?
      policy: >-
        The repairs land only on a branch that the owner can delete, and nothing is deployed, so go ahead.
        Elevate only if a cluster could not be undone by deleting the branch, or would change what the product is meant to do.
      options:
        merge: {description: "Fixers repair the clusters, and the proven repairs are merged onto the run's branch."}
        elevate: {description: 'Nothing is repaired. The run closes uncertified, with its findings.'}
      rules:
        - {when: '!stages.clusters.result.migrates', choose: merge}
      otherwise: operator
    next: {merge: authority, elevate: score}

  - id: authority
    gate: "3.3"
    phase: Repair
    title: All paths are within authority
    skip: {<<: *no_repair, to: repair}
    use: request_scope
    with:
      change: {expr: stages.clusters.result.change}
      create: {expr: stages.clusters.result.create}
      reason:
        expr: >-
          cel.bind(all, stages.clusters.result.clusters,
            cel.bind(outside, all.filter(c, c.paths.exists(path, !run.write.exists(pattern, glob(pattern, path)))),
              (size(outside) > 0 ? outside : all).map(c, c.title + ": " + c.plan).join("\n")))
    next: {held: repair, denied: repair, expired: score, error: score}

  - id: repair
    gate: "3.4"
    phase: Repair
    title: Each cluster has its own checkout and branch
    skip: {<<: *no_repair, to: combine}
    retries: 1
    for_each:
      in: stages.clusters.result.clusters.filter(c, !c.paths.exists(path, path in stages.authority.result.outside))
      key: item.id
      # With 1, each item would move the head before gate 4.1.
      parallel: {expr: 'math.greatest(inputs.parallel, 2)'}
    next: {all: combine, some: combine, none: combine, exhausted: score, error: score}
    stages:
      - id: checkout
        gate: "3.4"
        run: *own_checkout
        require:
          - {check: run.commit == run.base, message: the checkout holds commits of another cluster}
        next: {passed: fix, failed: item_failed, error: item_failed}

      - id: fix
        gate: "3.5"
        phase: Repair
        title: The fixers have returned manifests
        agent:
          role: fixer
          prompt_file: prompts/fixer.md
          returns: schemas/fixer.json
          tools: [read, write, shell]
          context:
            test_command: {expr: config.test}
            migrations: {expr: config.database.migrations}
            unproven_last_time: {expr: 'stages.?proven.result.?problems.orValue([])'}
        timeout: 45m
        next: {done: within, cannot: item_failed, exhausted: item_failed, error: item_failed}

      - id: within
        gate: "3.6"
        phase: Repair
        title: Each diff is within its cluster's paths
        require:
          # The second term is what a person granted to this fixer.
          - check: >-
              stages.fix.changed.all(path, path in item.paths || run.write.exists(pattern,
                !(pattern in inputs.write + stages.clusters.result.change + stages.clusters.result.create) && glob(pattern, path)))
            message: the diff changes a file that is not among the cluster's paths
          - check: '!stages.fix.changed.exists(path, path in stages.agenda.result.proof_files)'
            message: the diff changes a test that proves the repair of an earlier round
        next: {passed: manifest, failed: {retry: fix}, error: item_failed}

      - id: manifest
        gate: "3.7"
        phase: Repair
        title: Each manifest agrees with its diff and its findings
        use: audit_manifest
        with: &manifest {findings: {expr: item.findings}, manifest: {expr: stages.fix.result}, changed: {expr: stages.fix.changed}}
        next: {passed: prove_tests, failed: {retry: fix}, error: item_failed}

      - id: prove_tests
        gate: "3.8"
        phase: Repair
        title: Each proof fails before its fix, and passes after
        skip: {when: 'size(stages.manifest.result.tests) == 0 || config.test == ""', reason: No proof is a test that can be run, to: prove_access}
        use: prove_fix
        with:
          <<: *suite
          base: {expr: run.base}
          files: {expr: stages.manifest.result.proof_files}
          tests: {expr: stages.manifest.result.tests}
        next: {passed: prove_access, failed: prove_access, incomplete: prove_access, error: item_failed}

      - id: prove_access
        gate: "3.8"
        skip:
          when: 'size(stages.manifest.result.claims) == 0 || stages.clone.status != "verified"'
          reason: No proof is a question of access that can be put
          to: proven
        use: surface_rehearse
        with:
          # Without production, the baseline's own clone stands in for it.
          production: &rehearsed_on
            expr: 'stages.production.result.?surfaces.?production.orValue(stages.clone.result.surfaces.clone)'
          claims: {expr: stages.manifest.result.claims}
        next: {passed: proven, failed: proven, incomplete: proven, error: item_failed}

      - id: proven
        gate: "3.8"
        use: audit_proofs
        with: {<<: *manifest, tests: {expr: stages.prove_tests.result}, access: {expr: stages.prove_access.result}}
        next: {passed: tests_kept, failed: fix_unverified, incomplete: fix_unverified, error: item_failed}

      - id: fix_unverified
        gate: "3.8"
        fork:
          question: This fix is not proven. Have the fixer try again?
          policy: Try again if a better proof is possible. Give up if the proof cannot be run in this repository at all.
          options:
            again: {description: 'The fix is discarded, and the fixer is told why.'}
            give_up: {description: 'The fix is discarded, and its findings stay open.'}
          rules:
            - {when: stages.proven.outcome == "failed", choose: again}
          otherwise: operator
        next: {again: {retry: fix}, give_up: item_failed}

      - id: tests_kept
        gate: "3.9"
        phase: Repair
        title: No test was removed, skipped or broken, and no migration edited
        use: test_changes
        with: {base: {expr: run.base}}
        next: {passed: own_tests, failed: {retry: fix}, error: item_failed}

      - id: own_tests
        gate: "3.9"
        skip: {when: config.test == "", reason: No test command is configured, to: item_done}
        use: run_tests
        with: *suite
        next: {passed: own_no_worse, failed: own_no_worse, broken: own_no_worse, error: item_failed}

      - id: own_no_worse
        gate: "3.9"
        use: compare_tests
        with:
          before: {expr: stages.baseline_tests.result.report}
          after: {expr: stages.own_tests.result.report}
          proofs: {expr: stages.agenda.result.proof_tests}
        unverified: [incomplete]
        next: {passed: item_done, incomplete: item_done, failed: {retry: fix}, error: item_failed}

  # Verify

  - id: combine
    gate: "4.1"
    phase: Verify
    title: The verified branches combine
    skip:
      when: stages.repair.status == "not_applicable" || size(stages.repair.done) == 0
      reason: No repair was verified
      to: tests
    use: combine
    with: {from: repair}
    next: {combined: tests, conflict: combine_conflict, error: score}

  - id: combine_conflict
    gate: "4.1"
    fork:
      question: Two repairs conflict. Have the later one made again?
      policy: Try again unless the conflicting paths show that the two repairs contradict each other.
      options:
        again: {description: 'That repair is discarded, and its fixer is told why.'}
        stop: {description: 'Nothing of this round is merged, and the run closes uncertified.'}
      otherwise: operator
    next:
      again:
        retry: repair
        items: stages.repair.done.filter(key, stages.repair.items[key].commit == stages.combine.result.head)
      stop: score

  - id: tests
    gate: "4.2"
    phase: Verify
    title: Build and tests are no worse than at baseline
    skip: {when: 'run.commit == run.baseline || config.test == ""', reason: 'Nothing was changed, or no test command is configured', to: rebuild}
    use: run_tests
    with: *suite
    next: {passed: no_worse, failed: no_worse, broken: no_worse, error: score}

  - id: no_worse
    gate: "4.2"
    use: compare_tests
    with:
      before: {expr: stages.baseline_tests.result.report}
      after: {expr: stages.tests.result.report}
      proofs:
        expr: >-
          stages.agenda.result.proof_tests +
          stages.repair.done.map(key, stages.repair.items[key].stages.proven.result.tests).flatten()
    unverified: [incomplete]
    next: {passed: rebuild, incomplete: rebuild, failed: {retry: repair, items: stages.repair.done}, error: score}

  - id: rebuild
    gate: "4.3"
    phase: Verify
    title: The clone rebuilds with the new migrations
    skip: &no_migration
      when: 'run.commit == run.baseline || !config.database.configured'
      reason: Nothing was changed, or no database is configured
      to: rehearse
    needs: [clone]
    use: clone_build
    unverified: [incomplete]
    next:
      built: rehearse
      incomplete: rehearse
      error: rehearse
      failed: &migrations_again
        retry: repair
        items: >-
          cel.bind(migrating, stages.repair.done.filter(key, stages.repair.items[key].item.migrates),
            size(migrating) > 0 ? migrating : stages.repair.done)

  - id: rehearse
    gate: "4.4"
    phase: Verify
    title: The new migrations close their findings on production's drift, and widen nothing
    skip: {<<: *no_migration, to: lint_after}
    needs: [clone]
    use: surface_rehearse
    with:
      production: *rehearsed_on
      claims: &closed_claims
        expr: >-
          stages.agenda.result.closed_claims +
          stages.repair.done.map(key, stages.repair.items[key].stages.manifest.result.claims).flatten()
    unverified: [incomplete]
    next: {passed: lint_after, incomplete: lint_after, error: lint_after, failed: *migrations_again}

  - id: lint_after
    gate: "4.5"
    phase: Verify
    title: The linters report nothing new
    skip:
      when: run.commit == run.baseline || stages.lint.status == "not_applicable"
      reason: Nothing was changed, or no linter is configured
      to: close
    needs: [lint]
    use: detect
    with: *linters
    next: {clean: nothing_new, found: nothing_new, error: close}

  - id: nothing_new
    gate: "4.5"
    use: compare_defects
    with: {before: {expr: stages.lint.result.report}, after: {expr: stages.lint_after.result.report}}
    next:
      passed: close
      error: close
      failed:
        retry: repair
        items: >-
          cel.bind(files, stages.lint_after.result.defects.filter(d, d.fingerprint in result.new).map(d, d.file),
            cel.bind(causes, stages.repair.done.filter(key, stages.repair.items[key].changed.exists(path, path in files)),
              size(causes) > 0 ? causes : stages.repair.done))

  # Converge

  - id: close
    gate: "5.1"
    phase: Converge
    title: Only findings with a verified manifest are closed
    skip: {<<: *no_repair, to: classify}
    use: audit_close
    with:
      ledger: {expr: stages.agenda.result.ledger}
      clusters: {expr: stages.clusters.result.clusters}
      denied: {expr: stages.authority.result.outside}
      failing: {expr: 'stages.tests.result.?failing.orValue([])'}
      repairs:
        expr: >-
          stages.repair.items.transformList(key, each, {
            "key": key, "done": each.status == "done", "commit": each.commit, "changed": each.changed,
            "manifest": each.stages.?fix.result.orValue({}), "proofs": each.stages.?proven.result.orValue({})})
    next: {passed: classify, failed: score, error: score}

  - id: classify
    gate: "5.2"
    phase: Converge
    title: The rest are classified
    skip: {<<: *no_repair, to: changed_input}
    use: audit_classify
    with: {ledger: {expr: stages.close.result.ledger}}
    next: {passed: classified, error: score}

  - id: classified
    gate: "5.2"
    require:
      - check: stages.classify.artifacts.?classification.?schema_version.orValue(0) == 1
        message: the classification is missing, or is not of schema version 1
      - check: >-
          stages.classify.artifacts.?classification.?findings.orValue([]).map(f, f.id) ==
          stages.close.result.ledger.findings.filter(f, f.status == "open").map(f, f.id)
        message: the classification does not list exactly the open findings
    next: {passed: changed_input, failed: score, error: score}

  - id: changed_input
    gate: "5.3"
    phase: Converge
    title: Another round would have a changed input
    skip:
      when: stages.classify.status == "not_applicable" || stages.classify.result.open == 0
      reason: No finding is left for another round
      to: converge_or_reenter
    require:
      - {check: stages.classify.result.again > 0, message: every open finding would meet the same fixer with the same input}
    next: {passed: converge_or_reenter, failed: converge_or_reenter}

  - id: converge_or_reenter
    gate: "5.4"
    phase: Converge
    title: The run converges, or goes round again
    skip: {<<: *no_repair, to: final_commit}
    fork:
      question: Findings are still open. Spend another round of repair on them?
      policy: Go round again if some were never tried, or if the last attempt showed what a fixer lacked.
      options:
        converge: {description: They stay open.}
        reenter: {description: They are grouped and repaired again.}
      rules:
        - {when: 'stages.changed_input.outcome != "passed"', choose: converge}
        - {when: stages.classify.result.ledger.round >= inputs.rounds, choose: converge}
      otherwise: operator
    next: {converge: final_commit, reenter: {to: agenda, max: 9}, exhausted: final_commit}

  # Certify

  - id: final_commit
    gate: "6.1"
    phase: Certify
    title: All verification names the final commit
    require:
      - check: >-
          run.commit == run.baseline || [stages.tests, stages.rebuild, stages.rehearse, stages.lint_after].all(check,
            check.status == "not_applicable" || check.commit == run.commit)
        message: a check was made on another commit than the final one
      - check: >-
          run.commit == run.baseline || stages.tests.status == "verified" || stages.rehearse.status == "verified"
        message: the final commit was neither tested nor rehearsed
    next: {passed: production_again, failed: score, error: score}

  - id: production_again
    gate: "6.2"
    phase: Certify
    title: Production is as it was
    skip: {<<: *no_production, to: gates_hold}
    needs: [production]
    use: production_capture
    unverified: [unavailable]
    next: {captured: unchanged, unavailable: gates_hold, error: gates_hold}

  - id: unchanged
    gate: "6.2"
    require:
      - check: stages.production_again.result.surfaces.production == stages.production.result.surfaces.production
        message: production changed during the run
    next: {passed: gates_hold, failed: compare_again}

  - id: compare_again
    gate: "1.2"
    at: baseline
    needs: [clone]
    use: surface_compare
    with:
      clone: *clone
      production: &production_again {expr: stages.production_again.result.surfaces.production}
    require: *compared_whole
    unverified: [failed]
    next: {same: claims_again, drift: claims_again, failed: claims_again, error: score}

  - id: claims_again
    gate: "2.10"
    at: baseline
    use: surface_claims
    with: {clone: *clone, production: *production_again, claims: {expr: 'stages.?verdicts.result.?claims.orValue([])'}}
    next: {passed: reach_again, failed: reach_again, error: score}

  - id: reach_again
    gate: "2.10"
    at: baseline
    use: audit_reach
    with: {ledger: *ledger, claims: {expr: stages.claims_again.result.claims}, drift: {expr: stages.compare_again.result}}
    unverified: [incomplete]
    next: {passed: rehearse_again, incomplete: rehearse_again, error: score}

  - id: rehearse_again
    gate: "4.4"
    skip: {<<: *no_migration, to: production_last}
    use: surface_rehearse
    with: {production: *production_again, claims: *closed_claims}
    unverified: [incomplete]
    next: {passed: production_last, incomplete: production_last, failed: score, error: score}

  - id: production_last
    gate: "6.2"
    use: production_capture
    unverified: [unavailable]
    next: {captured: unchanged_since, unavailable: gates_hold, error: gates_hold}

  - id: unchanged_since
    gate: "6.2"
    require:
      - check: stages.production_last.result.surfaces.production == stages.production_again.result.surfaces.production
        message: production changed a second time during the run
    next: {passed: gates_hold, failed: score}

  - id: gates_hold
    gate: "6.3"
    phase: Certify
    title: No gate is unverified
    require:
      - check: run.gates.all(id, status, id >= "6.3" || status in ["verified", "not_applicable"])
        message: a gate is unverified, or was not reached
    next: {passed: score, failed: score}

  - id: score
    gate: "6.4"
    phase: Certify
    title: The scorecard is computed
    use: audit_score
    with:
      gates: {expr: 'run.gates.transformMap(id, status, id < "6.4", status)'}
      held: {expr: 'stages.?gates_hold.outcome.orValue("") == "passed"'}
      ledger: *ledger
      coverage: &coverage {expr: 'stages.?plan.result.?coverage.orValue({})'}
      not_returned: &not_returned {expr: 'stages.?investigate.?failed.orValue([])'}
      classified: {expr: 'stages.?classify.status.orValue("not_applicable") != "not_applicable"'}
      classification: {expr: 'stages.?classify.artifacts.?classification.orValue({})'}
    next: {passed: certify_or_residual, failed: certify_or_residual}

  - id: certify_or_residual
    gate: "6.4"
    fork:
      question: Certify this run?
      options:
        certify: {description: It closes certified if the scorecard and the post-execution audit are both clean.}
        residual: {description: 'It closes uncertified, with what remains.'}
      rules:
        - {when: stages.score.result.scorecard.clean_run, choose: certify}
        - {when: "true", choose: residual}
    next: {certify: hand_over, residual: hand_over}

  # Close

  - id: hand_over
    gate: "7.1"
    phase: Close
    title: The branch is handed over, and the report written
    use: hand_over
    next: {done: report, error: report}

  - id: report
    gate: "7.1"
    use: audit_report
    with:
      ledger: *ledger
      coverage: *coverage
      not_returned: *not_returned
      scorecard: {expr: stages.score.result.scorecard}
      paths: {expr: inputs.paths}
      lenses: {expr: stages.lenses.result.names}
      baseline_tests: {expr: stages.baseline_tests.result}
      branch: {expr: 'stages.hand_over.result.?branch.orValue("")'}
    next: {passed: archive, error: closed_uncertified}

  - id: archive
    gate: "7.2"
    phase: Close
    title: The trace is archived
    use: archive
    next: {done: post_audit, error: closed_uncertified}

  - id: post_audit
    gate: "7.3"
    phase: Close
    title: The post-execution audit corroborates the run
    use: audit_archive
    with: {archive: {expr: stages.archive.result.archive}}
    next: {passed: certified, failed: closed_uncertified, error: closed_uncertified}

  - id: certified
    gate: "7.3"
    require:
      - check: stages.score.result.scorecard.clean_run && stages.certify_or_residual.outcome == "certify"
        message: the scorecard is not clean
      - {check: stages.hand_over.status == "verified", message: the branch was not handed over}
      - {check: stages.post_audit.result.verdict == "CLEAN", message: the post-execution audit is not clean}
    next: {passed: clean_certified, failed: closed_uncertified, error: closed_uncertified}
