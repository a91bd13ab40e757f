package runner

import (
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/runner/catalog"
	"chassis/runner/notify"
)

const makesCommands = `
inputs:
  test: {type: string, default: "true"}
  each: {type: list, default: []}
  again: {type: list, default: []}
  suite: {type: list, default: ["true"]}
  size: {type: string, enum: [small, large], default: small}
  word: {type: string, default: ""}
terminals: {finished: success}
stages:
  - {id: test, run: {expr: 'inputs.test + " " + inputs.size'}, env: {WORD: {expr: inputs.word}}, next: {passed: suite, failed: suite}}
  - {id: suite, use: verify, with: {commands: {expr: inputs.suite}}, next: {passed: each, failed: each}}
  - id: each
    for_each: {in: inputs.each}
    stages:
      - {id: one, run: {expr: item}, next: {passed: item_done, failed: item_failed}}
    next: {all: again, some: again, none: again}
  - {id: again, for_each: {in: inputs.again}, run: {expr: item}, next: {all: finished, some: finished, none: finished}}
`

func TestARegisteredRunTakesNoCommandAsAnInput(t *testing.T) {
	t.Parallel()
	w := newWorld(t, makesCommands)
	w.repo.Sh("echo 'lint: make lint' >.chassis/config.yaml && git add -A && git commit -qm Configure")
	r := w.node(Options{})
	w.must(r.db.AddRepository(w.ctx, "shop", w.repo.Dir))
	request := func(input string) Registered {
		name, text, _ := strings.Cut(input, "=")
		return Registered{Repository: "shop", Profile: "sample", By: "test", Inputs: map[string]profile.Given{name: {Text: text}}}
	}
	for _, input := range []string{"test=true", "test=make lint", `suite=["true"]`, "size=large", "word=date"} {
		_, err := r.StartRegistered(w.ctx, request(input))
		w.equal("the error for "+input, err, nil)
	}
	for _, input := range []string{"test=date", "test=make lint; date", `each=["date"]`, `again=["date"]`, `suite=["date"]`} {
		_, err := r.StartRegistered(w.ctx, request(input))
		w.equal("whether "+input+" is forbidden", domain.IsRefusal(err, domain.Forbidden), true)
	}
	_, err := r.AddSchedule(w.ctx, NewSchedule{Name: "nightly", Cron: "@daily", Zone: "UTC", Run: request("test=date")})
	w.equal("whether a schedule is forbidden too", domain.IsRefusal(err, domain.Forbidden), true)

	_, files, err := r.registered(w.ctx, "shop", "")
	w.must(err)
	for name, want := range map[string]string{"mend": "test", "diagnose": "test", "cure-v3": "detectors", "cure-v2": "", "tasks": "", "contract": "", "auto": ""} {
		loaded, err := catalog.Named(name, files)
		w.must(err)
		var names []string
		for _, in := range loaded.Profile.CommandInputs() {
			names = append(names, in.Name)
		}
		w.equal("the inputs that are commands in "+name, strings.Join(names, " "), want)
	}
}

func TestTheSecretKeysFileIsRedacted(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	w := newWorld(t, oneDispatch)
	r := w.node(Options{Home: home})
	_, err := r.Notifier().PushKey()
	w.must(err)
	w.equal("the key as work would print it", string(r.performer.Redact([]byte(notify.StoredKey(home)))), "[redacted]\n")
}
