version: 1
name: propose
description: An issue, a request for scope, a pushed branch and a pull request.
inputs:
  pause: number
authority: {deliver: pull_request_required}
terminals: {proposed: success, broken: failure}
stages:
  - id: issue
    use: issue_create
    with:
      title: {expr: run.id}
      body: Scripted.
      key: {expr: run.id}
      resend: {expr: 'has(stages.issue_unclear) ? stages.issue.result.?sends.orValue(0) : 0'}
    next: {created: write, unclear: {to: issue_unclear, max: 5}, refused: broken}
  - id: issue_unclear
    fork: {question: "Send it again?", options: [send_again, give_up]}
    next: {send_again: issue, give_up: broken}
  - id: write
    agent: {prompt: Scripted., tools: [write]}
    env: {NEEDS: more}
    next: {done: audit}
  - id: audit
    agent: {prompt: Scripted., role: auditor, certifies: pass}
    next: {pass: push}
  - id: push
    use: push_branch
    next: {pushed: pull, refused: broken}
  - id: pull
    use: pull_open
    with:
      branch: {expr: stages.push.result.branch}
      commit: {expr: run.commit}
      title: {expr: run.id}
      body: Scripted.
      resend: {expr: 'has(stages.pull_unclear) ? stages.pull.result.?sends.orValue(0) : 0'}
    next: {opened: proposed, unclear: {to: pull_unclear, max: 5}, refused: broken}
  - id: pull_unclear
    fork: {question: "Send it again?", options: [send_again, give_up]}
    next: {send_again: pull, give_up: broken}
