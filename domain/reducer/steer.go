package reducer

import (
	"maps"
	"slices"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// maxNotes is how many of an item's latest notes its workers read.
const maxNotes = 5

// changed takes a person's change to an input or an item. None of them touches the run's authority.
func (t *step) changed() error {
	switch {
	case t.ev.Change == nil || t.ev.By == "":
		return domain.Refuse(domain.Invalid, "The event %s must say who changes what.", t.ev.Kind)
	case t.s.Ending != nil:
		return domain.Refuse(domain.RunClosed, "The run %s has reached %s, and is handing its commits over.", t.s.Run, t.s.Ending.Terminal).
			Then("To go on, start a new run.")
	case t.ev.Kind == runlog.InputChanged:
		return t.inputChanged()
	case t.ev.Kind == runlog.ItemsAdded:
		return t.itemsAdded()
	}
	return t.itemUnblocked()
}

// top returns the visit under way at the top level.
func (t *step) top() *state.Visit {
	return t.s.Visits[slices.IndexFunc(t.s.Visits, func(v *state.Visit) bool { return v.Track == state.Root })]
}

// steerable returns the progress of a top-level list that may still take work, or nil when it has yet to begin.
// Only a list over a changeable input is returned to, since only its profile expects later stages to run again.
func (t *step) steerable(stage *profile.Stage) (*state.List, error) {
	top, record := t.top(), t.s.Track(state.Root).Records[stage.ID]
	in, _ := t.p.Input(stage.ForEach.Input)
	switch here, behind := top.Stage == stage.ID && !top.Recorded, t.stage(top).Index >= stage.Index; {
	case here:
		return top.List, nil
	case record == nil && !behind:
		return nil, nil //nolint:nilnil // the list has no progress yet
	case record != nil && behind && in.Changeable != nil && record.Status == runlog.Verified && !record.Discarded:
		return record.List, nil
	}
	return nil, domain.Refuse(domain.Conflict, "The run has left the list %s, and cannot go back to it from %s.", stage.ID, top.Stage).
		Then("Start a new run for this work.")
}

// resumeList returns the visit of a steerable list that has begun, going back to it if it has ended.
func (t *step) resumeList(stage *profile.Stage) *state.Visit {
	if top := t.top(); top.Stage == stage.ID && !top.Recorded {
		return top
	}
	record := t.s.Track(state.Root).Records[stage.ID]
	v := t.goBack(stage)
	t.setRecord(state.Root, stage.ID, nil)
	v.Effort, v.Before, v.List, v.Begun = record.Effort, record.Before, new(*record.List), true
	return v
}

// goBack gives up what is under way, and enters a top-level stage again. What
// the stages after it found no longer counts. Commits are kept.
func (t *step) goBack(stage *profile.Stage) *state.Visit {
	why := because(runlog.FactsChanged, "", "")
	t.abandonAll(why)
	for _, later := range t.p.Stages[stage.Index+1:] {
		if t.p.Watch == nil || t.p.Watch.Stage != later.ID {
			t.dropRecord(state.Root, later.ID)
		}
	}
	t.write(runlog.Entry{Kind: runlog.StageReopened, Stage: stage.ID, To: stage.ID})
	return t.enter(state.Root, stage.ID)
}

// advanceSteered leaves alone a list that waits to begin again, or for an answer.
func (t *step) advanceSteered(v *state.Visit) {
	if v.Phase == state.Listing {
		t.advance(v)
	}
}

// itemUnblocked queues a failed item again with fresh retries, and with it the items that failed only because it did.
func (t *step) itemUnblocked() error {
	c := t.ev.Change
	stage, id := t.p.Stage(c.List), state.ItemTrack(state.Root, c.List, c.Key)
	missing := domain.Refuse(domain.NotFound, "The run has no item %q.", domain.Clip(c.Key, maxKey)).Then("chassis log %s names those that have failed.", t.s.Run)
	if t.s.Track(id) == nil {
		return missing
	}
	list, err := t.steerable(stage)
	switch item := t.s.Track(id).Item; {
	case err != nil:
		return err
	case list == nil || !slices.Contains(list.Items, id):
		return missing
	case item.Status != state.ItemFailed:
		return domain.Refuse(domain.Conflict, "The item %s is %s, and not blocked.", item.Key, item.Status).Then("Only an item that has failed can be unblocked.")
	case item.Blocked:
		return domain.Refuse(domain.Conflict, "The item %s never ran, because it comes after %s, which failed.", item.Key, t.s.FailedBefore(item)).
			Then("Unblock that one, which frees this one too.")
	}
	t.about(&state.Visit{Track: id, Stage: stage.ID})
	v := t.resumeList(stage)
	told := t.lastWord(t.s.Track(id))
	t.requeue(id)
	track := t.track(id)
	track.Passes, track.Failed = nil, nil
	track.Item.Effort = state.Effort{Retries: v.Effort.Retries, Feedback: told}
	if t.ev.Note != "" {
		notes := track.Item.Notes
		track.Item.Notes = plus(notes[max(len(notes)-maxNotes+1, 0):], state.Note{By: t.ev.By, Text: t.ev.Note})
	}
	t.freeDependants(v.List)
	t.recount(v)
	t.advanceSteered(v)
	return nil
}

// lastWord is the latest result of an item's stages, which says what it failed on.
func (t *step) lastWord(track *state.Track) []state.Feedback {
	var told []state.Feedback
	var latest int64
	for _, stage := range slices.Sorted(maps.Keys(track.Records)) {
		if r := track.Records[stage]; r.Seq > latest && r.Fork == "" && (r.Result != "" || r.Output != "") {
			latest, told = r.Seq, []state.Feedback{t.evidenceOf(&state.Visit{Track: track.ID, Stage: stage})}
		}
	}
	return told
}

func (t *step) requeue(id state.TrackID) {
	t.resetItem(id)
	t.writeAt(&state.Visit{Track: id, Stage: t.s.Track(id).Item.List}, runlog.Entry{Kind: runlog.ItemQueued})
}

func (t *step) freeDependants(list *state.List) {
	for again := true; again; {
		again = false
		for _, id := range list.Items {
			if item := t.s.Track(id).Item; item.Blocked && t.s.FailedBefore(item) == "" {
				t.requeue(id)
				again = true
			}
		}
	}
}
