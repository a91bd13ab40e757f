version: 1
name: nested
terminals: {shipped: success, gave_up: failure}
stages:
  - {id: plan, run: "true", flaky: true, next: {passed: services, failed: {to: plan, max: 2}}}
  - id: services
    for_each: {in: [api, billing, web], parallel: 3}
    stages:
      - {id: build, require: ["true"], next: {passed: check, failed: item_failed}}
      - {id: check, require: ['item != "billing"'], next: {passed: item_done, failed: {to: build, max: 1}, exhausted: item_failed}}
    next: {all: release, some: release, none: gave_up}
  - id: release
    fork:
      question: Ship what passed?
      options: {ship: {widens: {write: ["billing/**"], spend: 3}}, hold: {}}
      otherwise: human
    next: {ship: shipped, hold: gave_up}
