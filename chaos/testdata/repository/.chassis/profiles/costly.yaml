version: 1
name: costly
description: The third refused result passes the run's cap, and the fourth would be good.
inputs:
  pause: number
authority: {spend: 0.25}
terminals: {out_of_money: failure, refilled: success}
stages:
  - id: write
    agent: {prompt: Scripted., tools: [write]}
    env: {REFUSALS: "3"}
    retries: 10
    require: [{check: result.good, message: The result is not yet good.}]
    next: {done: refilled, exhausted: out_of_money}
