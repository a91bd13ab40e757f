version: 1
name: survey
terminals: {over: failure}
stages:
  - id: look
    run: cp findings.json "$CHASSIS_OUT"
    artifacts: {findings: findings.json}
    next: {passed: go_on, failed: over}
  - {id: go_on, fork: {question: "Collect them?", options: {go: {}, stop: {}}, otherwise: human}, next: {go: collect, stop: over}}
  - id: collect
    use: audit_collect
    with:
      paths: ["**"]
      returns: {expr: '[{"key": "all.secrets", "result": {}, "saved": stages.look.artifacts.findings}]'}
    next: {passed: score, failed: over}
  - id: score
    use: audit_score
    with:
      gates: {look: verified, go_on: unverified}
      ledger: {expr: stages.collect.result.ledger}
      held: false
      coverage: {}
      not_returned: []
      classified: false
      classification: {}
    next: {passed: over, failed: over}
