package reducer

import (
	"maps"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

func (t *step) beginList(v *state.Visit) {
	if v.List != nil {
		t.advance(v)
		return
	}
	each := t.stage(v).ForEach
	parallel, reasons := t.count(v, "for_each.parallel", each.Parallel, 1, profile.MaxParallel)
	var halts bool
	if reasons == nil {
		halts, reasons = t.halts(v, each)
	}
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
	v.List = &state.List{Items: make([]state.TrackID, len(plan)), Parallel: parallel, Halts: halts}
	for i, p := range plan {
		v.List.Items[i] = t.addItem(v, p)
		t.track(v.List.Items[i]).Handed = parent.Handed
	}
	parent.Handed = nil
	t.advance(v)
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
	item.MovedFrom, item.Combined, item.StartedAt, item.SettledAt = "", 0, time.Time{}, time.Time{}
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

// lookAhead is how many waiting items a list passes over, while others are active, in search of one that can start.
const lookAhead = 128

// startItems starts the items that can start, first in, first out.
func (t *step) startItems(v *state.Visit) {
	list, taken, passed := v.List, t.activePaths(v), 0
	for i := list.Open; i < len(list.Items) && list.Active < list.Parallel && (passed < lookAhead || list.Active == 0); i++ {
		track := t.s.Track(list.Items[i])
		switch {
		case track.Item.Status != state.ItemWaiting:
		case t.failsAfter(v, track):
			// An earlier item may have been waiting for the one that has just failed.
			i, taken, passed = list.Open-1, t.activePaths(v), 0
			continue
		case t.mayStart(track.Item):
			if !overlap(taken, track.Item.Paths) {
				t.startItem(v, track.ID)
			}
			// One that waits for its paths is not overtaken on them.
			taken = union(taken, track.Item.Paths...)
		}
		if t.s.Track(track.ID).Item.Status == state.ItemWaiting {
			passed++
		} else if i == list.Open {
			list.Open++
		}
	}
}

func (t *step) activePaths(list *state.Visit) (paths []string) {
	for _, v := range t.s.Visits {
		if item := t.s.Track(v.Track).Item; item.Parent == list.Track && item.List == list.Stage {
			paths = append(paths, item.Paths...)
		}
	}
	return paths
}

// advance starts what it can, and concludes the list when nothing is active and nothing more will start.
func (t *step) advance(v *state.Visit) {
	v.Phase = state.Listing
	list := v.List
	if !list.Halts || list.Failed == 0 {
		t.startItems(v)
	}
	if list.Active > 0 {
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

// failsAfter fails a waiting item if one that it comes after has failed.
func (t *step) failsAfter(v *state.Visit, waiting *state.Track) bool {
	key := t.s.FailedBefore(waiting.Item)
	if key == "" {
		return false
	}
	t.writeAt(&state.Visit{Track: waiting.ID, Stage: v.Stage}, runlog.Entry{
		Kind: runlog.ItemSettled, Outcome: string(state.ItemFailed), Reasons: because(runlog.DependencyFailed, key, ""),
	})
	item := &t.track(waiting.ID).Item
	item.Status, item.Blocked, item.Settled = state.ItemFailed, true, t.seq()
	v.List.Failed++
	return true
}

// mayStart reports whether all that an item comes after are done.
func (t *step) mayStart(item state.Item) bool {
	return !slices.ContainsFunc(item.After, func(key string) bool {
		return t.s.Track(state.ItemTrack(item.Parent, item.List, key)).Item.Status != state.ItemDone
	})
}

func (t *step) startItem(v *state.Visit, id state.TrackID) {
	t.writeAt(&state.Visit{Track: id, Stage: v.Stage}, runlog.Entry{Kind: runlog.ItemStarted})
	track, stage := t.track(id), t.stage(v)
	track.Base, track.Item.Status, track.Item.StartedAt = t.commit(v), state.ItemActive, t.ev.At
	track.Head = track.Base
	v.List.Active++
	first := t.enter(track.ID, stage.Body[0].ID)
	if stage.Repeated() {
		first.Effort = track.Item.Effort
	} else {
		track.Handed = plus(track.Handed, track.Item.Effort.Feedback...)
	}
}

// itemEnded settles an item. The commits of a done one move the head if it ran
// alone or has combined; all others stay on the item's own track.
func (t *step) itemEnded(last *state.Visit, status state.ItemStatus) {
	track := t.track(last.Track)
	item, record := &track.Item, track.Records[last.Stage]
	v := t.s.ListVisit(*item)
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
	item.SettledAt = t.ev.At
	v.List.Active--
	if status == state.ItemFailed {
		v.List.Failed++
	} else {
		v.List.Done++
		v.List.Recent = plus(v.List.Recent[max(len(v.List.Recent)-profile.MaxRecap+1, 0):], track.ID)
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
