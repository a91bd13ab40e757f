package reducer

import (
	"cmp"

	"chassis/domain/expr"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// vars gathers what an expression reads at a visit, and nothing else. The
// record is the work being judged, and may be nil.
func (t *step) vars(v *state.Visit, judged *state.Record, uses expr.Uses) expr.Vars {
	vars := expr.Vars{Inputs: t.inputs(uses), Config: t.def.configValue}
	g := &gathering{step: t, ofItems: uses.OfItems}
	if item := t.s.Track(v.Track).Item; uses.Item && item.Value != "" {
		vars.Item = g.document(item.Value).Value
	}
	if uses.Run {
		vars.Run = t.runValue(v, judged)
	}
	if judged != nil && uses.Result {
		vars.Result = g.resultValue(t.stage(v), judged)
	}
	if judged != nil && (uses.AllArtifacts || len(uses.Artifacts) > 0) {
		vars.Artifacts = g.artifactsValue(judged)
	}
	vars.Stages = make(map[string]any, len(uses.Stages))
	for _, id := range uses.Stages {
		if record, holder := t.s.Find(v.Track, id); record != nil {
			value := g.stageValue(holder, id, record, uses.OfStages)
			value["current"] = t.current(v, id)
			vars.Stages[id] = value
		}
	}
	if g.weight > maxWeight {
		return expr.Vars{Err: errTooHeavy}
	}
	return vars
}

func (t *step) eval(v *state.Visit, value *expr.Value) (any, error) {
	return value.Eval(t.vars(v, nil, value.Uses()))
}

// holds evaluates a condition of the profile's.
func (t *step) holds(v *state.Visit, of string, condition *expr.Expr) (bool, []runlog.Reason) {
	return verdict(t, of, func() (bool, []runlog.Reason) {
		ok, err := condition.Bool(t.vars(v, nil, condition.Uses()))
		if err != nil {
			return false, notEvaluable(condition.Source(), err)
		}
		return ok, nil
	})
}

func (t *step) runValue(v *state.Visit, judged *state.Record) map[string]any {
	run := map[string]any{
		"id": t.s.Run, "profile": t.s.Profile, "baseline": string(t.s.Baseline), "commit": string(t.commit(v)),
		"write": listOf(t.s.Authority.Write), "deliver": t.s.Authority.Deliver, "changed": []any{},
		"base": string(t.s.Track(v.Track).Base), "gates": t.gatesValue(), "first_baseline": string(cmp.Or(t.s.FirstBaseline, t.s.Baseline)),
		"attempt": int64(t.s.Track(v.Track).Attempts[v.Stage] + 1), "dispatches": int64(t.s.Counts.Dispatches),
	}
	if v.Work != nil {
		run["attempt"] = int64(v.Work.Attempt)
	}
	if judged != nil {
		run["commit"], run["changed"] = string(judged.Commit), t.changedValue(judged)
	}
	return run
}

func (t *step) gatesValue() map[string]any {
	gates := make(map[string]any, len(t.p.Gates))
	for _, gate := range t.p.Gates {
		gates[gate.ID] = string(t.s.GateStatus(gate))
	}
	return gates
}

func (t *step) changedValue(r *state.Record) []any {
	paths := []any{}
	for _, change := range t.changes(r.Changes) {
		paths = append(paths, change.Path)
	}
	return paths
}

func listOf(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}
