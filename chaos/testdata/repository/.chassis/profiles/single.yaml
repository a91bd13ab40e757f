version: 1
name: single
description: One stage, whose first worker never ends, for the scenes in which a run changes its owner.
inputs:
  pause: number
terminals: {written: success}
stages:
  - id: write
    agent: {prompt: Scripted., tools: [write]}
    env: {FIRST_HANGS: "true"}
    next: {done: written}
