//go:build agents

package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"chassis/cmd/chassis/demo"
	"chassis/domain/runlog"
	"chassis/runner/provider/modeltest"
	"chassis/runner/workspace/gittest"
	"chassis/storage/cluster"
	"chassis/web/browsertest"
)

// auditModel is a scripted model that plays the demo's parts with the CLI's own tools.
func auditModel(t *testing.T) *modeltest.Server {
	var parts sync.Map
	return modeltest.Serve(t, func(turn modeltest.Turn) modeltest.Reply {
		out, checkout := outInPrompt.FindStringSubmatch(turn.Prompt), checkoutInPrompt.FindStringSubmatch(turn.Prompt)
		if out == nil || checkout == nil {
			t.Errorf("the prompt does not say where to work:\n%s", turn.Prompt)
			return modeltest.Say("Where?")
		}
		// The checkout changes as the model works, so each dispatch's steps are worked out once.
		if turn.Step == 0 {
			steps, err := stepsOf(out[1], checkout[1])
			if err != nil {
				t.Error(err)
				return modeltest.Say("I cannot.")
			}
			parts.Store(out[1], modeltest.Steps(steps...))
		}
		script, _ := parts.Load(out[1])
		return script.(func(modeltest.Turn) modeltest.Reply)(turn)
	})
}

func stepsOf(out, checkout string) (steps []modeltest.Reply, err error) {
	task, err := os.ReadFile(filepath.Join(filepath.Dir(out), "task.json"))
	if err != nil {
		return nil, err
	}
	part, err := demo.Play(task, os.DirFS(checkout))
	for _, name := range slices.Sorted(maps.Keys(part.Changes)) {
		path := filepath.Join(checkout, name)
		if _, err := os.Stat(path); err == nil {
			steps = append(steps, modeltest.ReadFile(path))
		}
		steps = append(steps, modeltest.WriteFile(path, string(part.Changes[name])))
	}
	for _, name := range slices.Sorted(maps.Keys(part.Out)) {
		steps = append(steps, modeltest.WriteFile(filepath.Join(out, name), string(part.Out[name])))
	}
	return append(steps, modeltest.Say(part.Says)), err
}

// TestAgentsProofRun takes the demo's sample through the real Claude Code. It shows the integration, and nothing of a model's judgement.
func TestAgentsProofRun(t *testing.T) {
	t.Parallel()
	shop := gittest.At(t, t.TempDir())
	must(t, demo.Create(t.Context(), shop.Dir))
	production, err := cluster.JoinTemporary(t.Context())
	must(t, err)
	t.Cleanup(production.Leave)
	must(t, demo.Deploy(t.Context(), production.URL()))

	term := newTerminal(t, shop.Dir).with(auditModel(t).Environment(t)...).with(demo.ProductionVariable + "=" + production.URL())
	term.addUser("lead", "approver")
	running := term.start("run", demo.Profile, "--id", "proof", "--provider", "claude")
	running.awaitSlow("or run: chassis answer")
	phone := browsertest.Launch(t, 390, 844)
	phone.Open(running.await(`Open (\S+/e/\S+)\n`))
	phone.SignIn("lead", testPassword)
	phone.Follow(`[name="choice"][value="approve"]`)
	running.awaitSlow("Post-execution audit")
	running.wait(0)

	var log []runlog.Entry
	for line := range strings.Lines(term.run(0, "log", "proof", "--json")) {
		entry, err := runlog.OpenLine([]byte(strings.TrimSpace(line)))
		must(t, err)
		log = append(log, entry.Entry)
	}
	wantTheProof(t, log, term.run(0, "report", "proof", "--format", "json"))
	wantRepaired(t, shop, "chassis/proof")
	term.run(0, "verify", "proof")
	if s := term.summary("proof"); s.Scripted || s.Unconfined || s.Cost.USD == nil || s.Cost.Unknown != 0 {
		t.Errorf("want a confined run, with the cost of every dispatch: %+v", s)
	}
}
