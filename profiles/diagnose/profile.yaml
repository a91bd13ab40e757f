version: 1
name: diagnose
description: Explain why a check fails, with citations that are verified. Changes nothing.

inputs:
  test:
    type: string
    description: The command that fails.
    default: {expr: config.test}
  question:
    type: string
    description: What to find out.
    default: Why does the check fail?
  paths:
    type: list
    description: Where to look.
    default: ["**"]
  max_files:
    type: integer
    description: The most files that paths may hold.
    default: 200000
  symbols:
    type: list
    description: Functions or types under suspicion. They must exist in paths.
    default: []
  pattern:
    type: string
    description: A regular expression for the lines of output that matter.
    default: ""
  version:
    type: string
    description: The version that the failure was reported against.
    default: ""
  supported:
    type: string
    description: The versions that are worth a diagnosis, such as ">= 2.0".
    default: "*"

authority:
  write: []

terminals: {healthy: success, diagnosed: success}

stages:
  - id: inspect
    title: Inspect the input
    require:
      - check: inputs.question.trim() != ""
        message: the input question is empty
      - check: size(inputs.question) <= 10000
        message: the input question is longer than 10,000 characters
    next: {passed: prerequisites, failed: elevated}

  - id: prerequisites
    title: Check the prerequisites
    require:
      - check: inputs.test.trim() != ""
        message: there is no command to run; give --input test=COMMAND, or set test in .chassis/config.yaml
    next: {passed: capacity, failed: elevated}

  # These share that gate. Each catches, for nothing, an input that would waste a dispatch.
  - id: capacity
    gate: prerequisites
    use: capacity
    with: {paths: {expr: inputs.paths}, max_files: {expr: inputs.max_files}}
    next: {passed: symbols, failed: elevated}

  - id: symbols
    gate: prerequisites
    skip: {when: size(inputs.symbols) == 0, reason: No symbols were given, to: pattern}
    use: structure
    with: {paths: {expr: inputs.paths}, symbols: {expr: inputs.symbols}}
    next: {passed: pattern, failed: elevated}

  - id: pattern
    gate: prerequisites
    skip: {when: inputs.pattern == "", reason: No pattern was given, to: version}
    use: regex_safety
    with: {patterns: [{expr: inputs.pattern}]}
    next: {passed: version, failed: elevated}

  - id: version
    gate: prerequisites
    skip: {when: inputs.version == "", reason: No version was given, to: checks}
    use: semver
    with: {version: {expr: inputs.version}, constraint: {expr: inputs.supported}}
    next: {passed: checks, failed: elevated}

  - id: checks
    title: Run the checks
    run: {expr: inputs.test}
    next: {passed: healthy, failed: diagnose}

  - id: diagnose
    title: Ask for one diagnosis
    needs: [checks]
    agent:
      role: diagnostician
      prompt_file: diagnose.md
      returns: diagnosis.schema.json
    require:
      - check: result.outcome != "diagnosed" || size(result.?citations.orValue([])) > 0
        message: a diagnosis needs at least one citation, however confident it is
    retries: 2
    timeout: 20m
    next: {diagnosed: citations, cannot: elevated}

  - id: citations
    title: Verify the citations
    needs: [diagnose]
    use: citations
    with:
      citations: {expr: stages.diagnose.result.citations}
    next: {passed: diagnosed, failed: {retry: diagnose}}
