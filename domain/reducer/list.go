package reducer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// planned is one item of an evaluated list.
type planned struct {
	Key   string        `json:"key"`
	Value domain.Digest `json:"value"`
	After []string      `json:"after,omitempty"`
}

func (t *step) beginList(v *state.Visit) {
	if v.List != nil {
		t.advance(v)
		return
	}
	each := t.stage(v).ForEach
	parallel, reasons := t.count(v, "for_each.parallel", each.Parallel, 1, profile.MaxParallel)
	var plan []planned
	if reasons == nil {
		plan, reasons = verdict(t, "for_each", func() ([]planned, []runlog.Reason) {
			plan, err := t.plan(v, each)
			if err != nil {
				return nil, notEvaluable("for_each", err)
			}
			return plan, nil
		})
	}
	if reasons != nil {
		t.giveUp(v, profile.Error, reasons)
		return
	}
	t.dropRecord(v.Track, v.Stage)
	parent := t.track(v.Track)
	v.List = &state.List{Items: make([]state.TrackID, len(plan)), Parallel: parallel}
	for i, p := range plan {
		id := state.ItemTrack(v.Track, v.Stage, p.Key)
		t.resetItem(id)
		track := t.track(id)
		track.Handed = parent.Handed
		track.Item = state.Item{
			Parent: v.Track, List: v.Stage, Key: p.Key, Label: p.Key, Value: p.Value, After: p.After,
			Status: state.ItemWaiting, Effort: state.Effort{Retries: v.Effort.Retries},
		}
		if v.Track != state.Root {
			track.Item.Label = parent.Item.Label + "/" + p.Key
		}
		v.List.Items[i] = id
	}
	parent.Handed = nil
	t.advance(v)
}

func (t *step) plan(v *state.Visit, each *profile.ForEach) ([]planned, error) {
	value, err := t.eval(v, each.In)
	if err != nil {
		return nil, err
	}
	items, ok := value.([]any)
	if !ok || len(items) > maxItems {
		return nil, fmt.Errorf("in must give a list of at most %d items", maxItems)
	}
	vars := t.vars(v, nil, each.Key.Uses().With(each.After.Uses()))
	plan := make([]planned, len(items))
	for i, item := range items {
		vars.Item = item
		var key, after any = item, nil
		if _, err := keyOf(item); err != nil {
			key = strconv.Itoa(i)
		}
		if each.Key != nil {
			key, err = each.Key.Eval(vars)
		}
		if err == nil {
			plan[i].Key, err = keyOf(key)
		}
		if err == nil && each.After != nil {
			after, err = each.After.Eval(vars)
		}
		if err == nil {
			plan[i].After, err = keysOf(after)
		}
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
		plan[i].Value = t.keep(item)
	}
	return plan, checkOrder(plan)
}

// checkOrder refuses keys that repeat, and waits that could never end.
func checkOrder(plan []planned) error {
	waits, dependants := map[string]int{}, map[string][]string{}
	var free []string
	for _, p := range plan {
		if _, twice := waits[p.Key]; twice {
			return fmt.Errorf("two items have the key %q", p.Key)
		}
		if waits[p.Key] = len(p.After); len(p.After) == 0 {
			free = append(free, p.Key)
		}
	}
	for _, p := range plan {
		for _, key := range p.After {
			if _, known := waits[key]; !known {
				return fmt.Errorf("item %q comes after %q, which is not in the list", p.Key, key)
			}
			dependants[key] = append(dependants[key], p.Key)
		}
	}
	for i := 0; i < len(free); i++ {
		for _, key := range dependants[free[i]] {
			if waits[key]--; waits[key] == 0 {
				free = append(free, key)
			}
		}
	}
	if len(free) < len(plan) {
		return errors.New("some items come after each other in a circle")
	}
	return nil
}

// dropRecord removes a stage's record, with those of its items.
func (t *step) dropRecord(id state.TrackID, stage string) {
	record := t.s.Track(id).Records[stage]
	if record == nil {
		return
	}
	if record.List != nil {
		for _, item := range record.List.Items {
			t.resetItem(item)
		}
	}
	t.setRecord(id, stage, nil)
}

// resetItem forgets an item's evidence and commits, and keeps its budgets.
func (t *step) resetItem(id state.TrackID) {
	track := t.track(id)
	for _, stage := range slices.Sorted(maps.Keys(track.Records)) {
		t.dropRecord(id, stage)
	}
	track.Base, track.Head, track.Handed = "", "", nil
	item := &track.Item
	item.Status, item.Last, item.Outcome, item.Settled, item.Blocked = state.ItemWaiting, "", "", 0, false
	item.MovedFrom, item.Combined = "", 0
}

func (t *step) recount(v *state.Visit) {
	list := v.List
	list.Open, list.Done, list.Failed = 0, 0, 0
	for _, id := range list.Items {
		switch t.s.Track(id).Item.Status {
		case state.ItemDone:
			list.Done++
		case state.ItemFailed:
			list.Failed++
		}
	}
}

// advance starts the items that can start, first in, first out, and concludes the list when all have settled.
func (t *step) advance(v *state.Visit) {
	v.Phase = state.Listing
	list := v.List
	for i := list.Open; i < len(list.Items) && list.Active < list.Parallel; i++ {
		track := t.s.Track(list.Items[i])
		if track.Item.Status == state.ItemWaiting && t.tryItem(v, track) {
			// An earlier item may have been waiting for the one that has just failed.
			i = list.Open - 1
		} else if i == list.Open && t.s.Track(track.ID).Item.Status != state.ItemWaiting {
			list.Open++
		}
	}
	if list.Done+list.Failed < len(list.Items) {
		return
	}
	outcome := profile.Some
	if list.Failed == 0 {
		outcome = profile.All
	} else if list.Done == 0 {
		outcome = profile.None
	}
	v.List = nil
	t.conclude(v, &state.Record{Outcome: outcome, Commit: t.commit(v), List: list})
}

// tryItem starts a waiting item if all that it comes after are done. It reports
// whether the item failed instead, because one of them did.
func (t *step) tryItem(v *state.Visit, waiting *state.Track) (failed bool) {
	ready := true
	at := &state.Visit{Track: waiting.ID, Stage: v.Stage}
	for _, key := range waiting.Item.After {
		status := t.s.Track(state.ItemTrack(v.Track, v.Stage, key)).Item.Status
		if status == state.ItemFailed {
			t.writeAt(at, runlog.Entry{Kind: runlog.ItemSettled, Outcome: string(status), Reasons: because(runlog.DependencyFailed, key, "")})
			item := &t.track(waiting.ID).Item
			item.Status, item.Blocked, item.Settled = status, true, t.seq()
			v.List.Failed++
			return true
		}
		ready = ready && status == state.ItemDone
	}
	if !ready {
		return false
	}
	t.writeAt(at, runlog.Entry{Kind: runlog.ItemStarted})
	track, stage := t.track(waiting.ID), t.stage(v)
	track.Base, track.Item.Status = t.commit(v), state.ItemActive
	track.Head = track.Base
	v.List.Active++
	first := t.enter(track.ID, stage.Body[0].ID)
	if stage.Repeated() {
		first.Effort = track.Item.Effort
	} else {
		track.Handed = plus(track.Handed, track.Item.Effort.Feedback...)
	}
	return false
}

// listVisit returns the visit of the list that an item belongs to.
func (t *step) listVisit(item state.Item) *state.Visit {
	i := slices.IndexFunc(t.s.Visits, func(v *state.Visit) bool { return v.Track == item.Parent && v.Stage == item.List })
	return t.s.Visits[i]
}

// itemEnded settles an item. The commits of a done one move the head if it ran
// alone or has combined; all others stay on the item's own track.
func (t *step) itemEnded(last *state.Visit, status state.ItemStatus) {
	track := t.track(last.Track)
	item, record := &track.Item, track.Records[last.Stage]
	v := t.listVisit(*item)
	t.writeAt(&state.Visit{Track: track.ID, Stage: item.List}, runlog.Entry{Kind: runlog.ItemSettled, Outcome: string(status), Commit: track.Head})
	item.Status, item.Last, item.Outcome, item.Settled = status, last.Stage, record.Outcome, t.seq()
	if t.stage(v).Repeated() && t.stage(last).Agent != nil {
		item.Effort = record.Effort
		item.Effort.Crashes = 0
	} else {
		item.Effort.Last = t.workDigest(track)
	}
	if record.Status != runlog.Verified {
		item.Effort.Last = ""
	}
	v.List.Active--
	if status == state.ItemFailed {
		v.List.Failed++
	} else {
		v.List.Done++
		inLine := v.List.Parallel == 1 || item.Combined > 0
		if parent := t.s.Track(v.Track); inLine && track.Head != parent.Head {
			item.MovedFrom = parent.Head
			t.track(v.Track).Head = track.Head
		}
	}
	t.passTurn(track.ID)
	t.advance(v)
}

// workDigest is the same when an item's workers returned the same, and empty when it has none.
func (t *step) workDigest(track *state.Track) domain.Digest {
	var results []any
	for _, stage := range slices.Sorted(maps.Keys(track.Records)) {
		record := track.Records[stage]
		if record.Effort.Last != "" {
			results = append(results, record.Effort.Last)
		}
		for i := 0; record.List != nil && i < len(record.List.Items); i++ {
			if last := t.s.Track(record.List.Items[i]).Item.Effort.Last; last != "" {
				results = append(results, last)
			}
		}
	}
	if results == nil {
		return ""
	}
	return t.digest(results...)
}

func (t *step) itemDigest(track *state.Track) domain.Digest {
	parts := []any{track.Item.Key, track.Item.Value, track.Item.Status}
	for _, stage := range slices.Sorted(maps.Keys(track.Records)) {
		parts = append(parts, track.Records[stage].Digest)
	}
	return t.digest(parts...)
}
