package reducer

import (
	"fmt"
	"maps"
	"slices"

	"chassis/domain"
	"chassis/domain/expr"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// maxWeight bounds the memory that the evidence of one expression takes.
const maxWeight = 64 << 20

var errTooHeavy = fmt.Errorf("the results and artifacts that it reads take more than %d MB of memory; read fewer, or make them smaller", maxWeight>>20)

// gathering turns evidence into the values of one expression.
type gathering struct {
	*step
	ofItems expr.Parts
	weight  int
}

// document reads no more once the expression has too much.
func (g *gathering) document(digest domain.Digest) *Document {
	if g.weight > maxWeight {
		return &Document{}
	}
	doc := g.step.document(digest)
	g.weight += doc.Weight()
	return doc
}

func (g *gathering) resultValue(stage *profile.Stage, r *state.Record) map[string]any {
	result := map[string]any{}
	if r.Result != "" {
		object, _ := g.document(r.Result).Value.(map[string]any)
		maps.Copy(result, object)
	}
	result["outcome"] = r.Outcome
	if stage.Kind == profile.KindRun && r.Status == runlog.Verified {
		result["exit_code"] = int64(r.Exit)
	}
	return result
}

func (g *gathering) artifactsValue(r *state.Record) map[string]any {
	artifacts := make(map[string]any, len(r.Artifacts))
	for _, name := range slices.Sorted(maps.Keys(r.Artifacts)) {
		doc := g.document(r.Artifacts[name])
		artifacts[name] = doc.Value
		if doc.NotJSON != nil {
			artifacts[name] = domain.Clip(string(doc.Content), len(doc.Content)*3)
		}
	}
	return artifacts
}

// stageValue leaves empty the parts that are not read.
func (g *gathering) stageValue(holder state.TrackID, id string, r *state.Record, read expr.Parts) map[string]any {
	value := map[string]any{
		"outcome": r.Outcome, "status": string(r.Status), "commit": string(r.Commit),
		"result": map[string]any{}, "artifacts": map[string]any{}, "changed": []any{},
	}
	if read&expr.ResultPart != 0 {
		value["result"] = g.resultValue(g.s.StageIn(g.p, holder, id), r)
	}
	if read&expr.ArtifactsPart != 0 {
		value["artifacts"] = g.artifactsValue(r)
	}
	if read&expr.ChangedPart != 0 {
		value["changed"] = g.changedValue(r)
	}
	if r.List == nil {
		return value
	}
	items, done, failed := make(map[string]any, len(r.List.Items)), []any{}, []any{}
	for _, id := range r.List.Items {
		track := g.s.Track(id)
		items[track.Item.Key] = g.itemValue(track)
		if track.Item.Status == state.ItemDone {
			done = append(done, track.Item.Key)
		} else if track.Item.Status != state.ItemWaiting {
			failed = append(failed, track.Item.Key)
		}
	}
	value["items"], value["done"], value["failed"] = items, done, failed
	return value
}

// itemValue shows an item through the stage at which it settled, with all its stages beside that.
func (g *gathering) itemValue(track *state.Track) map[string]any {
	stages := make(map[string]any, len(track.Records))
	value := map[string]any{"result": map[string]any{}, "artifacts": map[string]any{}}
	var changed []any
	for _, id := range slices.Sorted(maps.Keys(track.Records)) {
		stage := g.stageValue(track.ID, id, track.Records[id], g.ofItems)
		stage["current"] = g.s.Current(g.p, track.ID, id, track.Head)
		stages[id] = stage
		changed = union(changed, stage["changed"].([]any)...)
		if id == track.Item.Last {
			value["result"], value["artifacts"] = stage["result"], stage["artifacts"]
		}
	}
	if g.ofItems&expr.ItemPart != 0 {
		value["item"] = g.document(track.Item.Value).Value
	}
	value["key"], value["status"], value["outcome"] = track.Item.Key, string(track.Item.Status), track.Item.Outcome
	value["commit"], value["changed"], value["stages"] = string(track.Head), append([]any{}, changed...), stages
	return value
}
