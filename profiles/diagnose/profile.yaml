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
