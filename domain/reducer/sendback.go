package reducer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// sendBack follows a retry edge: a later gate refuses earlier work. The work's
// result and commits are discarded, and its own retries are spent.
func (t *step) sendBack(gate *state.Visit, edge profile.Edge) {
	record := t.s.Track(gate.Track).Records[edge.To]
	if record == nil || record.Status != runlog.Verified || record.Discarded {
		t.runOut(gate, edge.Outcome, because(runlog.NothingToRetry, edge.To, ""))
		return
	}
	if record.List != nil {
		t.sendItemsBack(gate, edge, record)
		return
	}
	evidence, reasons := t.evidenceOf(gate), sentBack(gate, edge)
	t.routed(gate, edge.Outcome, edge.To)
	t.rewind(gate.Track, record, record.Before)
	t.discardLater(gate.Track, record.Seq)
	t.rebranch(gate.Track)
	v := t.reopen(gate, edge, record)
	t.writeAt(v, runlog.Entry{Kind: runlog.WorkDiscarded, Work: record.Work, Commit: record.Commit, Reasons: reasons})
	tellSentBack(&v.Effort, reasons, evidence, t.s.Track(v.Track).Attempts[v.Stage])
	t.retry(v, profile.EvidenceRefused, reasons)
}

func sentBack(gate *state.Visit, edge profile.Edge) []runlog.Reason {
	return because(runlog.SentBack, gate.Stage, edge.Outcome)
}

func tellSentBack(effort *state.Effort, reasons []runlog.Reason, evidence state.Feedback, attempt int) {
	tell(effort, state.Feedback{Kind: state.Refusal, Attempt: attempt, Reasons: slices.Concat(reasons, evidence.Reasons)})
	tell(effort, evidence)
}

// rewind moves a track's head back to a commit from the time of a record. An
// item that had combined since then no longer has.
func (t *step) rewind(id state.TrackID, record *state.Record, to domain.Commit) {
	track := t.track(id)
	track.Head = to
	if id != state.Root && record.Seq <= track.Item.Combined {
		t.passTurn(id)
	}
}

// discardLater marks the records that came after refused work and name a commit
// that has left the head, so that no combine or retry edge brings that commit back.
func (t *step) discardLater(id state.TrackID, since int64) {
	track := t.track(id)
	for _, stage := range slices.Sorted(maps.Keys(track.Records)) {
		r := track.Records[stage]
		moved := r.Commit != track.Head && !t.s.StageIn(t.p, id, stage).AtBaseline
		if r.Seq > since && (r.Before != track.Head || moved) {
			r = new(*r)
			r.Discarded, track.Records[stage] = true, r
		}
	}
}

// rebranch starts an item that has no commits left from the present head of its list.
func (t *step) rebranch(id state.TrackID) {
	if track := t.track(id); id != state.Root && track.Head == track.Base {
		track.Base = t.commit(t.s.ListVisit(track.Item))
		track.Head = track.Base
	}
}

// reopen replaces the gate's visit with one that continues the retried stage's last.
func (t *step) reopen(gate *state.Visit, edge profile.Edge, record *state.Record) *state.Visit {
	t.leave(gate)
	t.setRecord(gate.Track, edge.To, nil)
	v := t.enter(gate.Track, edge.To)
	v.Effort, v.SentBackBy, v.Begun = record.Effort, gate.Stage, true
	return v
}

func (t *step) refusedKeys(gate *state.Visit, edge profile.Edge, list *state.List) ([]string, []runlog.Reason) {
	var all []string
	for _, id := range list.Items {
		all = append(all, t.s.Track(id).Item.Key)
	}
	if edge.Items == nil {
		return all, nil
	}
	return verdict(t, "items", func() ([]string, []runlog.Reason) {
		value, err := edge.Items.Eval(t.vars(gate, t.s.Track(gate.Track).Records[gate.Stage], edge.Items.Uses()))
		var keys []string
		if err == nil {
			keys, err = keysOf(value)
		}
		if err == nil && len(keys) == 0 {
			err = errors.New("it names no item")
		}
		for _, key := range keys {
			if !slices.Contains(all, key) {
				err = fmt.Errorf("%s has no item %q", edge.To, key)
			}
		}
		if err != nil {
			return nil, notEvaluable(edge.Items.Source(), err)
		}
		return keys, nil
	})
}

// sendItemsBack refuses some items of a list. The others keep their results,
// unless they were built on what is discarded.
func (t *step) sendItemsBack(gate *state.Visit, edge profile.Edge, record *state.Record) {
	keys, reasons := t.refusedKeys(gate, edge, record.List)
	if reasons != nil && profile.IsReserved(edge.Outcome) {
		t.handBack(gate, edge.Outcome, reasons)
		return
	} else if reasons != nil {
		t.giveUp(gate, profile.Error, reasons)
		return
	}
	evidence, reasons := t.evidenceOf(gate), sentBack(gate, edge)
	t.routed(gate, edge.Outcome, edge.To)
	t.rewind(gate.Track, record, record.Commit)
	v := t.reopen(gate, edge, record)
	v.Before, v.List = record.Before, new(*record.List)

	var discarded []state.Item
	for _, key := range keys {
		id := state.ItemTrack(v.Track, v.Stage, key)
		if was := t.s.Track(id).Item; t.refuseItem(id, reasons, evidence) {
			discarded = append(discarded, was)
		}
	}
	t.discardLater(v.Track, cmp.Or(t.discardBuiltOn(v, discarded), record.Seq))
	if len(discarded) == 0 {
		t.control(v, profile.RetriesExhausted, plus(reasons, runlog.Because(runlog.NothingToRetry, edge.To, "")))
		return
	}
	t.recount(v)
	t.control(v, profile.EvidenceRefused, reasons)
}

// refuseItem spends a retry of one item, or fails it. It reports whether anything changed.
func (t *step) refuseItem(id state.TrackID, reasons []runlog.Reason, evidence state.Feedback) bool {
	if t.s.Track(id).Item.Blocked {
		return false
	}
	track := t.track(id)
	item := &track.Item
	spent, why := spendRetry(&item.Effort)
	if spent != "" && item.Status == state.ItemFailed {
		return false
	}
	at := &state.Visit{Track: id, Stage: item.List}
	t.writeAt(at, runlog.Entry{Kind: runlog.WorkDiscarded, Commit: track.Head, Reasons: reasons})
	t.resetItem(id)
	if spent == "" {
		tellSentBack(&item.Effort, reasons, evidence, track.Attempts[item.List])
		return true
	}
	t.decidedByRule(at, string(spent), profile.Exhausted, []runlog.Reason{why})
	item.Status, item.Outcome, item.Settled = state.ItemFailed, profile.Exhausted, t.seq()
	t.writeAt(at, runlog.Entry{Kind: runlog.ItemSettled, Outcome: string(state.ItemFailed)})
	return true
}

// discardBuiltOn takes discarded commits out of the head, and starts again, at
// no cost to them, the items that came after the discarded ones or may hold their commits.
// It returns when the first of those commits entered the head, or zero if none had.
func (t *step) discardBuiltOn(v *state.Visit, discarded []state.Item) (since int64) {
	gone := map[string]bool{}
	for _, item := range discarded {
		gone[item.Key] = true
		if item.MovedFrom != "" && (since == 0 || item.Settled < since) {
			since, t.track(v.Track).Head = item.Settled, item.MovedFrom
		}
	}
	for again := true; again; {
		again = false
		for _, id := range v.List.Items {
			item := t.s.Track(id).Item
			built := since > 0 && item.Settled > since || slices.ContainsFunc(item.After, func(key string) bool { return gone[key] })
			if gone[item.Key] || !built || item.Status != state.ItemDone && !item.Blocked {
				continue
			}
			if item.MovedFrom != "" && (since == 0 || item.Settled < since) {
				since, t.track(v.Track).Head = item.Settled, item.MovedFrom
			}
			t.writeAt(&state.Visit{Track: id, Stage: v.Stage}, runlog.Entry{Kind: runlog.WorkDiscarded, Commit: t.s.Track(id).Head})
			t.resetItem(id)
			gone[item.Key], again = true, true
		}
	}
	return since
}
