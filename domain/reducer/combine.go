package reducer

import (
	"maps"
	"slices"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// Combine is the one action that moves a head, which it does with the outcome Combined.
const (
	Combine  = "combine"
	Combined = "combined"
)

// queueCombine merges a list's done items into the head. Inside an item it
// merges that item with the head instead, one item at a time: the item keeps
// its turn until it settles, so what it goes on to check is what the head becomes.
func (t *step) queueCombine(v *state.Visit) {
	track, from := t.s.Track(v.Track), t.stage(v).Use.From
	w := &state.Work{Kind: runlog.Action, Commit: track.Head}
	if from == "" {
		list := t.s.ListVisit(track.Item).List
		if list.Turn != "" && list.Turn != v.Track {
			v.Phase = state.Yielding
			return
		}
		list.Turn = v.Track
		w.Commit, w.Heads = t.s.Track(track.Item.Parent).Head, []domain.Commit{track.Head}
		t.queue(v, w)
		return
	}
	record, _ := t.s.Find(v.Track, from)
	if record == nil || record.Status != runlog.Verified || record.Discarded {
		t.control(v, profile.PrerequisiteMissing, because(runlog.NeedMissing, from, ""))
		return
	}
	for _, id := range record.List.Items {
		if item := t.s.Track(id); item.Item.Status == state.ItemDone && item.Head != item.Base {
			w.Heads = append(w.Heads, item.Head)
		}
	}
	t.queue(v, w)
}

// combined moves the head to a combination, or leaves it where it was.
func (t *step) combined(v *state.Visit, record *state.Record) {
	track, inItem := t.track(v.Track), t.stage(v).Use.From == ""
	if record.Outcome != Combined {
		record.Commit = track.Head
		if inItem {
			t.passTurn(v.Track)
		}
		return
	}
	track.Head = record.Commit
	if inItem {
		track.Item.Combined = t.seq()
	}
}

// passTurn ends an item's turn at combining, if it has it.
func (t *step) passTurn(id state.TrackID) {
	t.track(id).Item.Combined = 0
	if list := t.s.ListVisit(t.s.Track(id).Item).List; list.Turn == id {
		list.Turn = ""
		t.wakeYielding()
	}
}

// uncombined names the lists whose done items made commits that never reached
// the head, so that a success does not pass for holding them.
func (t *step) uncombined(track *state.Track) []runlog.Reason {
	var reasons []runlog.Reason
	for _, id := range slices.Sorted(maps.Keys(track.Records)) {
		list := track.Records[id]
		if list.List == nil {
			continue
		}
		left := false
		for _, item := range list.List.Items {
			if item := t.s.Track(item); item.Item.Status == state.ItemDone {
				left = left || item.Head != item.Base && item.Item.MovedFrom == "" && item.Head != list.Commit
				reasons = union(reasons, t.uncombined(item)...)
			}
		}
		if left && !t.combinedSince(track, id, list) {
			reasons = union(reasons, runlog.Because(runlog.NotCombined, id, ""))
		}
	}
	return reasons
}

func (t *step) combinedSince(track *state.Track, id string, list *state.Record) bool {
	return slices.ContainsFunc(slices.Sorted(maps.Keys(track.Records)), func(stage string) bool {
		use, r := t.s.StageIn(t.p, track.ID, stage).Use, track.Records[stage]
		return use != nil && use.From == id && r.Outcome == Combined && r.Seq > list.Seq && !r.Discarded
	})
}
