version: 1
name: land
description: A push to the default branch, in a race with other runs.
inputs:
  pause: number
from: origin
authority: {deliver: direct_main_required}
terminals: {landed: success, broken: failure}
stages:
  - id: write
    agent: {prompt: Scripted., tools: [write]}
    env: {REFUSALS: "1"}
    require: [{check: result.good, message: The result is not yet good.}]
    next: {done: audit}
  - id: audit
    agent: {prompt: Scripted., role: auditor, certifies: pass}
    next: {pass: push}
  - id: push
    use: push
    next: {pushed: read_back, moved: {to: rebase, max: 50}, refused: broken}
  - id: rebase
    use: rebase
    next: {rebased: audit, conflict: broken}
  - id: read_back
    use: read_back
    next: {contained: landed, absent: broken}
