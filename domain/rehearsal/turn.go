package rehearsal

import (
	"encoding/json"
	"slices"

	"chassis/domain/bounds"
	"chassis/domain/document"
	"chassis/domain/profile"
)

// turn is what a script says happens next at a stage. The zero turn says nothing.
type turn struct {
	line int
	// outcome may be a reserved one, which is then pursued until the stage takes it.
	outcome string
	// result, artifacts and changed are nil when they are not given.
	result    map[string]any
	artifacts map[string][]byte
	changed   []string
	exit      int

	crash, skip      bool
	operator, person string
	// watch is the outcome with which the watched action has changed by now.
	watch string
	// together and halts are how an exploration has a list run, where that is not known.
	together, halts bool
}

var (
	turnKinds = []string{"outcome", "crash", "skip", "operator", "person", "watch"}
	turnData  = []string{"result", "artifacts", "changed", "exit_code"}
	turnKeys  = slices.Concat(turnKinds, turnData)
	reserved  = []string{profile.Error, profile.Exhausted, profile.Expired}
)

func (r *scriptReader) turns(n *document.Node, stage *profile.Stage) (turns []turn) {
	for _, item := range r.Items(n) {
		turns = append(turns, r.turn(item, stage))
	}
	if turns == nil {
		r.Problem(n, "%s has no turns.", stage.ID).Then("Give it an outcome or a list of them, or leave it out.")
	}
	return turns
}

func (r *scriptReader) turn(n *document.Node, list *profile.Stage) turn {
	stage := workOf(list)
	outcomes := slices.Concat(stage.Outcomes(), reserved)
	if stage.Agent != nil {
		outcomes = append(outcomes, profile.NeedsScope, profile.NeedsDecision)
	}
	what := "The outcome of " + stage.ID
	if !n.Is(document.Map) {
		return turn{line: n.Line, outcome: r.Choice(n, what, outcomes)}
	}
	fields := r.Fields(n, "A turn", turnKeys)
	t := turn{
		line: n.Line, outcome: r.Choice(fields.Get("outcome"), what, outcomes),
		operator: r.Filled(fields.Get("operator"), "operator"), person: r.Filled(fields.Get("person"), "person"),
		crash: r.set(fields, "crash", stage.Kind != profile.KindGate && stage.Kind != profile.KindList, stage.ID+" does no work"),
		skip:  r.set(fields, "skip", list.Skip != nil, stage.ID+" has no skip"),
	}
	if watch := fields.Get("watch"); r.allows(watch, "watch", r.profile.Watch != nil, "the profile watches nothing") {
		t.watch = r.Choice(watch, "watch, which names an outcome of the watched action,", r.profile.Stage(r.profile.Watch.Stage).Outcomes())
	}
	if stage.Fork != nil {
		r.Choice(fields.Get("person"), "A person's answer", stage.Outcomes())
		r.Choice(fields.Get("operator"), "The operator's answer", append(stage.Outcomes(), profile.Escalate))
	}
	kinds := slices.DeleteFunc(slices.Clone(turnKinds), func(key string) bool { return fields.Get(key) == nil })
	if len(kinds) != 1 {
		r.Problem(n, "A turn has exactly one of %s.", document.Either(turnKinds)).Then("Write several turns as a list.")
	}
	r.data(&t, fields, stage)
	return t
}

// allows reports whether a key is there and may be.
func (r *scriptReader) allows(n *document.Node, key string, allowed bool, whyNot string) bool {
	if n != nil && !allowed {
		r.Problem(n, "%s cannot be given here: %s.", key, whyNot).Then("Remove it.")
	}
	return n != nil && allowed
}

// set reads a key that can only be true.
func (r *scriptReader) set(fields *document.Node, key string, allowed bool, whyNot string) bool {
	n := fields.Get(key)
	return r.allows(n, key, allowed, whyNot) && r.allows(n, key, r.Bool(n, key, true), "it can only be true")
}

func (r *scriptReader) data(t *turn, fields *document.Node, stage *profile.Stage) {
	works := stage.Run != nil || stage.Agent != nil || stage.Use != nil
	for _, key := range turnData {
		r.allows(fields.Get(key), key, works && fields.Get("outcome") != nil && !profile.IsReserved(t.outcome),
			"it goes with an outcome that a command, a worker or an action returns")
	}
	if n := fields.Get("result"); n != nil {
		t.result = map[string]any{}
		for _, entry := range r.Entries(n, "result") {
			r.allows(entry.Key, "outcome", entry.Key.Text != "outcome", "the turn's own is added to the result")
			t.result[entry.Key.Text] = entry.Value.JSON()
		}
	}
	if n := fields.Get("artifacts"); n != nil {
		t.artifacts = r.artifacts(n, stage)
	}
	if n := fields.Get("changed"); r.allows(n, "changed", stage.Agent != nil, "only a worker changes files") {
		t.changed = []string{}
		for _, item := range r.Items(n) {
			path := r.Filled(item, "A changed path")
			if err := bounds.CheckPattern(path); path != "" && err != nil {
				r.Problem(item, "The path %v.", err).Then("Write it from the repository's root.")
			}
			t.changed = append(t.changed, path)
		}
	}
	if n := fields.Get("exit_code"); r.allows(n, "exit_code", stage.Run != nil && t.outcome != profile.Passed, "it is for a command that does not pass") {
		t.exit = r.Int(n, "exit_code", 1, 125, 0)
	}
}

// artifacts takes text as a file's content, and writes anything else as JSON.
func (r *scriptReader) artifacts(n *document.Node, stage *profile.Stage) map[string][]byte {
	var names []string
	for _, a := range stage.Artifacts {
		names = append(names, a.Name)
	}
	files := map[string][]byte{}
	for _, entry := range r.Entries(n, "artifacts") {
		content, err := json.Marshal(entry.Value.JSON())
		if text, ok := entry.Value.Value.(string); ok {
			content = []byte(text)
		} else if err != nil {
			r.Problem(entry.Value, "The artifact is not JSON: %v.", err).Then("Correct it.")
		}
		if files[entry.Key.Text] = content; stage.Use == nil {
			r.Choice(entry.Key, "An artifact of "+stage.ID, names)
		}
	}
	return files
}
