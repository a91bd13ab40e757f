package reducer

import (
	"maps"
	"slices"

	"chassis/domain"
	"chassis/domain/expr"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// maxChange is the most JSON, in bytes, that one change of an input may hold.
const maxChange = 256 << 10

// Input returns an input as it stands, with what people have changed and added.
func (d *Definition) Input(s *state.State, name string, evidence Evidence) (any, error) {
	value := d.Inputs[name]
	for _, digest := range s.Changes[name] {
		doc, err := evidence(digest)
		if err != nil {
			return nil, err
		}
		if list, grows := value.([]any); grows {
			added, _ := doc.Value.([]any)
			value = plus(list, added...)
		} else {
			value = doc.Value
		}
	}
	return value, nil
}

// inputs is the value of inputs for an expression. A changed input that it does not read stays as it was frozen.
func (t *step) inputs(uses expr.Uses) map[string]any {
	if len(t.s.Changes) == 0 {
		return t.def.Inputs
	}
	inputs := maps.Clone(t.def.Inputs)
	for _, in := range t.p.Inputs {
		if uses.AllInputs || slices.Contains(uses.InputNames, in.Name) {
			inputs[in.Name] = t.input(in.Name)
		}
	}
	return inputs
}

func (t *step) input(name string) any {
	value, err := t.def.Input(t.s, name, t.evidence)
	t.abort(err)
	return value
}

// Changeable returns an input that a person may replace, or, when adding, add items to.
func (d *Definition) Changeable(name string, adding bool) (profile.Input, error) {
	in, known := d.Profile.Input(name)
	switch {
	case !known:
		return in, domain.Refuse(domain.NotFound, "The profile %s has no input %q.", d.Profile.Name, domain.Clip(name, maxKey)).Then("Check its name.")
	case in.Changeable == nil:
		return in, domain.Refuse(domain.Invalid, "The input %s is not changeable.", name).Then("Start a new run with the other value.")
	case adding && !in.Type.IsList():
		return in, domain.Refuse(domain.Invalid, "The input %s is no list, so nothing can be added to it.", name).Then("Set it to a new value.")
	case !adding && in.Type.IsList():
		return in, domain.Refuse(domain.Invalid, "The input %s is a list, which can only grow.", name).Then("Add items to it.")
	}
	return in, nil
}

// broughtValue checks the value that the event brings. A replay without evidence takes it as logged.
func (t *step) broughtValue(in profile.Input) (any, error) {
	content := t.ev.Change.Value
	value, err := expr.DecodeJSON(content)
	items, _ := value.([]any)
	switch {
	case len(content) > maxChange:
		return nil, domain.Refuse(domain.TooLarge, "The change is larger than %d KiB.", maxChange>>10).Then("Make it smaller, or add the items in parts.")
	case err != nil, in.Type.IsList() && len(items) == 0:
		return nil, domain.Refuse(domain.Invalid, "The change brings nothing for the input %s.", in.Name).Then("Give a value, or at least one item.")
	case !t.s.Authority.Fixed:
		return nil, domain.Refuse(domain.Conflict, "The run's authority is not fixed yet, and a changed input may not shape it.").
			Then("Try again once the run has said what it may change.")
	case t.evidence == nil:
		return value, nil
	}
	bound, err := in.Bind(profile.Given{Value: value, Typed: true}, t.input(in.Name))
	if err == nil && t.digest(bound) != t.digest(value) {
		err = domain.Refuse(domain.Invalid, "The value for the input %s lacks its defaults.", in.Name)
	}
	return value, err
}

// inputChanged replaces an input. Work under way goes on, unless the run goes back to before it.
func (t *step) inputChanged() error {
	in, err := t.def.Changeable(t.ev.Change.Input, false)
	if err != nil {
		return err
	}
	value, err := t.broughtValue(in)
	if err != nil {
		return err
	}
	if t.evidence != nil && t.digest(value) == t.digest(t.input(in.Name)) {
		return stale("The input %s has that value already.", in.Name)
	}
	t.s.Changes = with(t.s.Changes, in.Name, []domain.Digest{t.keep(value)})
	back, top := t.p.Stage(in.Changeable.BackTo), t.top()
	if back != nil && (top.Stage == back.ID || t.stage(top).Index > back.Index && t.s.Track(state.Root).Records[back.ID] != nil) {
		t.goBack(back)
		t.dropRecord(state.Root, back.ID)
	}
	return nil
}

// itemsAdded appends to a list input, and to the list that takes its items if that has begun.
func (t *step) itemsAdded() error {
	in, err := t.def.Changeable(t.ev.Change.Input, true)
	if err != nil {
		return err
	}
	value, err := t.broughtValue(in)
	if err != nil {
		return err
	}
	items, stage := value.([]any), t.p.Stage(in.Changeable.List)
	list, err := t.steerable(stage)
	if err != nil {
		return err
	}
	plan, reasons := verdict(t, "for_each", func() ([]planned, []runlog.Reason) { return t.planAdded(stage, list, items) })
	if reasons != nil {
		return domain.Refuse(domain.Invalid, "The items cannot be added: %s.", reasons[0].Detail).Then("Correct them, and add them again.")
	}
	t.s.Changes = with(t.s.Changes, in.Name, plus(t.s.Changes[in.Name], t.keep(items)))
	if list == nil {
		return nil
	}
	v := t.resumeList(stage)
	for _, p := range plan {
		id := t.addItem(v, p)
		v.List.Items = plus(v.List.Items, id)
		t.writeAt(&state.Visit{Track: id, Stage: stage.ID}, runlog.Entry{Kind: runlog.ItemQueued})
	}
	t.advanceSteered(v)
	return nil
}

// planAdded plans new items behind a list's others. Before the list has begun, it only checks that they will fit.
func (t *step) planAdded(stage *profile.Stage, list *state.List, items []any) ([]planned, []runlog.Reason) {
	at, kept := &state.Visit{Stage: stage.ID}, len(t.blobs)
	var earlier []planned
	var err error
	if list == nil {
		earlier, err = t.plan(at, stage.ForEach)
		t.blobs = t.blobs[:kept]
	}
	for i := 0; list != nil && i < len(list.Items); i++ {
		earlier = append(earlier, planned{Key: t.s.Track(list.Items[i]).Item.Key})
	}
	var plan []planned
	if err == nil {
		plan, err = t.planItems(at, stage.ForEach, items, earlier)
	}
	if err != nil {
		return nil, notEvaluable("for_each", err)
	}
	return plan, nil
}
