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

// vars gathers what an expression reads at a visit, and nothing else. The
// record is the work being judged, and may be nil.
func (t *step) vars(v *state.Visit, judged *state.Record, uses expr.Uses) expr.Vars {
	vars := expr.Vars{Inputs: t.def.Inputs, Config: t.def.configValue}
	if item := t.s.Tracks[v.Track].Item; uses.Item && item.Value != "" {
		vars.Item = t.document(item.Value).Value
	}
	if uses.Run {
		vars.Run = t.runValue(v, judged)
	}
	if judged != nil && uses.Result {
		vars.Result = t.resultValue(t.stage(v), judged)
	}
	if judged != nil && (uses.AllArtifacts || len(uses.Artifacts) > 0) {
		vars.Artifacts = t.artifactsValue(judged)
	}
	vars.Stages = make(map[string]any, len(uses.Stages))
	for _, id := range uses.Stages {
		if record, holder := t.s.Find(v.Track, id); record != nil {
			value := t.stageValue(holder, id, record)
			value["current"] = t.current(v, id)
			vars.Stages[id] = value
		}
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
		"attempt": int64(t.s.Tracks[v.Track].Attempts[v.Stage] + 1), "dispatches": int64(t.s.Counts.Dispatches),
	}
	if v.Work != nil {
		run["attempt"] = int64(v.Work.Attempt)
	}
	if judged != nil {
		run["commit"], run["changed"] = string(judged.Commit), t.changedValue(judged)
	}
	return run
}

func (t *step) resultValue(stage *profile.Stage, r *state.Record) map[string]any {
	result := map[string]any{}
	if r.Result != "" {
		object, _ := t.document(r.Result).Value.(map[string]any)
		maps.Copy(result, object)
	}
	result["outcome"] = r.Outcome
	if stage.Kind == profile.KindRun && r.Status == runlog.Verified {
		result["exit_code"] = int64(r.Exit)
	}
	return result
}

func (t *step) artifactsValue(r *state.Record) map[string]any {
	artifacts := make(map[string]any, len(r.Artifacts))
	for _, name := range slices.Sorted(maps.Keys(r.Artifacts)) {
		doc := t.document(r.Artifacts[name])
		artifacts[name] = doc.Value
		if doc.NotJSON != nil {
			artifacts[name] = domain.Clip(string(doc.Content), len(doc.Content)*3)
		}
	}
	return artifacts
}

func (t *step) changedValue(r *state.Record) []any {
	paths := []any{}
	for _, change := range t.changes(r.Changes) {
		paths = append(paths, change.Path)
	}
	return paths
}

func (t *step) stageValue(holder state.TrackID, id string, r *state.Record) map[string]any {
	value := map[string]any{
		"outcome": r.Outcome, "status": string(r.Status), "commit": string(r.Commit),
		"result":    t.resultValue(t.s.StageIn(t.p, holder, id), r),
		"artifacts": t.artifactsValue(r), "changed": t.changedValue(r),
	}
	if r.List == nil {
		return value
	}
	items, done, failed := make(map[string]any, len(r.List.Items)), []any{}, []any{}
	for _, id := range r.List.Items {
		track := t.s.Tracks[id]
		items[track.Item.Key] = t.itemValue(track)
		if track.Item.Status == state.ItemDone {
			done = append(done, track.Item.Key)
		} else {
			failed = append(failed, track.Item.Key)
		}
	}
	value["items"], value["done"], value["failed"] = items, done, failed
	return value
}

// itemValue shows an item through the stage at which it settled, with all its stages beside that.
func (t *step) itemValue(track *state.Track) map[string]any {
	stages := make(map[string]any, len(track.Records))
	value := map[string]any{"result": map[string]any{}, "artifacts": map[string]any{}}
	var changed []any
	for _, id := range slices.Sorted(maps.Keys(track.Records)) {
		stage := t.stageValue(track.ID, id, track.Records[id])
		stage["current"] = t.s.Current(t.p, track.ID, id, track.Head)
		stages[id] = stage
		changed = union(changed, stage["changed"].([]any)...)
		if id == track.Item.Last {
			value["result"], value["artifacts"] = stage["result"], stage["artifacts"]
		}
	}
	value["key"], value["item"] = track.Item.Key, t.document(track.Item.Value).Value
	value["status"], value["outcome"] = string(track.Item.Status), track.Item.Outcome
	value["commit"], value["changed"], value["stages"] = string(track.Head), append([]any{}, changed...), stages
	return value
}

func listOf(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}
