version: 1
name: single
description: One dispatch, for the scenes in which one run changes its owner.
inputs:
  pause: number
terminals: {written: success}
stages:
  - id: write
    agent: {prompt: Scripted., tools: [write]}
    next: {done: written}
