# Scripted outcomes for the profile beside this file. No model is asked, and no command runs:
#   chassis rehearse NAME --script .chassis/profiles/NAME/rehearsal.yaml
version: 1
# In place of .chassis/config.yaml.
config: {test: make test}
scenarios:
  - name: a small change is kept by rule
    stages:
      change:
        - {outcome: done, changed: []} # refused
        - {outcome: done, changed: [src/a.txt]}
      check: passed
    expect: kept

  - name: a person drops a large change
    stages:
      change: {outcome: done, changed: [src/a.txt, src/b.txt, src/c.txt]}
      check: passed
      review: {person: drop}
    expect: gave_up

  - name: the check never passes
    stages:
      # The last turn of a stage repeats.
      change: {outcome: done, changed: [src/a.txt]}
      check: failed
    expect: gave_up

  - name: the worker crashes, and then gives up
    stages:
      change: [{crash: true}, {outcome: cannot, changed: []}]
    expect: gave_up
