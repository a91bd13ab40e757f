package reducer

import (
	"slices"
	"strconv"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// conclude records a stage's evidenced outcome, and follows its route.
func (t *step) conclude(v *state.Visit, record *state.Record) {
	record.Status = runlog.Verified
	if slices.Contains(t.stage(v).Unverified, record.Outcome) {
		record.Status = runlog.Unverified
	}
	t.record(v, record)
	t.route(v, record.Outcome, record.Reasons)
}

// giveUp leaves a stage with a reserved outcome. Unless it has its evidence already, it is unverified.
func (t *step) giveUp(v *state.Visit, outcome string, reasons []runlog.Reason) {
	if !v.Recorded {
		t.record(v, &state.Record{Status: runlog.Unverified, Outcome: outcome, Reasons: reasons, Commit: t.commit(v), List: v.List})
	}
	t.route(v, outcome, reasons)
}

func (t *step) skip(v *state.Visit, skip *profile.Skip) {
	reasons := because(runlog.Inapplicable, skip.Reason, "")
	t.writeAt(v, runlog.Entry{Kind: runlog.StageSkipped, Status: runlog.NotApplicable, To: skip.To, DecidedBy: runlog.Rule, Reasons: reasons})
	t.store(v, &state.Record{Status: runlog.NotApplicable, Reasons: reasons, Commit: t.commit(v)})
	t.goTo(v, skip.To, nil)
}

func (t *step) record(v *state.Visit, record *state.Record) {
	t.writeAt(v, runlog.Entry{
		Kind: runlog.StageFinished, Work: record.Work, Outcome: record.Outcome,
		Status: record.Status, Commit: record.Commit, Reasons: record.Reasons,
	})
	t.store(v, record)
}

// store makes a record the stage's latest visit.
func (t *step) store(v *state.Visit, r *state.Record) {
	r.Seq, r.Before, r.Read, r.Effort = t.seq(), v.Before, t.read(v), v.Effort
	r.Digest = t.digestOf(r)
	v.Recorded = true
	if r.List == nil {
		t.dropRecord(v.Track, v.Stage)
	}
	t.setRecord(v.Track, v.Stage, r)
}

func (t *step) digestOf(r *state.Record) domain.Digest {
	parts := []any{r.Status, r.Outcome, r.Commit, r.Result, r.Artifacts}
	if r.List != nil {
		for _, id := range r.List.Items {
			parts = append(parts, t.itemDigest(t.s.Track(id)))
		}
	}
	return t.digest(parts...)
}

// readsOf lists what a stage reads, with what the stages nested in it do.
func readsOf(stage *profile.Stage) []string {
	ids := stage.Reads
	for _, nested := range stage.Body {
		ids = union(ids, readsOf(nested)...)
	}
	return ids
}

// read notes the evidence that a visit's expressions can see.
func (t *step) read(v *state.Visit) map[string]domain.Digest {
	var read map[string]domain.Digest
	for _, id := range readsOf(t.stage(v)) {
		if record, _ := t.s.Find(v.Track, id); record != nil && id != v.Stage {
			read = with(read, id, record.Digest)
		}
	}
	return read
}

// setRecord replaces a stage's record on a track, or removes it, and keeps the tallies true.
func (t *step) setRecord(id state.TrackID, stage string, r *state.Record) {
	track, tally := t.track(id), t.s.Tallies[stage]
	add := func(r *state.Record, n int) {
		switch {
		case r == nil:
		case r.Status == runlog.Verified:
			tally.Verified += n
		case r.Status == runlog.NotApplicable:
			tally.NotApplicable += n
		default:
			tally.Unverified += n
		}
	}
	add(track.Records[stage], -1)
	add(r, 1)
	t.s.Tallies[stage], track.Records[stage] = tally, r
	if r == nil {
		delete(track.Records, stage)
	}
}

// route follows the edge of an outcome. An outcome with no edge hands the run back.
func (t *step) route(v *state.Visit, outcome string, reasons []runlog.Reason) {
	from := t.stage(v)
	edge, ok := from.Edge(outcome)
	if !ok && outcome == profile.Exhausted && v.SentBackBy != "" {
		from = t.p.Stage(v.SentBackBy)
		edge, ok = from.Edge(outcome)
		ok = ok && !edge.Retry
	}
	if !ok {
		t.handBack(v, outcome, plus(reasons, runlog.Because(runlog.NoRoute, v.Stage, outcome)))
		return
	}
	if edge.Max > 0 {
		key, track := from.ID+"."+outcome, t.track(v.Track)
		if track.Passes[key] >= edge.Max {
			t.runOut(v, outcome, plus(reasons, runlog.Because(runlog.PassesUsed, outcome+" at "+from.ID, strconv.Itoa(edge.Max))))
			return
		}
		track.Passes = with(track.Passes, key, track.Passes[key]+1)
	}
	if edge.Retry {
		t.sendBack(v, edge)
		return
	}
	t.routed(v, outcome, edge.To)
	t.handOn(v, edge)
	t.goTo(v, edge.To, reasons)
}

func (t *step) routed(v *state.Visit, outcome, to string) {
	e := runlog.Entry{Kind: runlog.Routed, Outcome: outcome, To: to, DecidedBy: runlog.Rule}
	if t.stage(v).Fork != nil && !profile.IsReserved(outcome) {
		// The fork's own entry is the decision.
		e.DecidedBy = ""
	}
	t.writeAt(v, e)
}

// runOut follows an edge that may not be taken again.
func (t *step) runOut(v *state.Visit, outcome string, reasons []runlog.Reason) {
	// Asking again after silence would only expire again.
	_, asks := t.p.Control[profile.RetriesExhausted]
	asks = asks || t.s.IsOff(state.SwitchFork+string(profile.RetriesExhausted))
	if outcome == profile.Exhausted || outcome == profile.Expired && asks {
		t.handBack(v, outcome, reasons)
		return
	}
	t.control(v, profile.RetriesExhausted, reasons)
}

func (t *step) handBack(v *state.Visit, outcome string, reasons []runlog.Reason) {
	t.routed(v, outcome, profile.Elevated)
	t.goTo(v, profile.Elevated, reasons)
}

// handOn gives a stage's evidence to the next worker, when the edge leads back,
// a check has failed or a person's answer has a note. Otherwise a worker sees only what its stage asks for.
func (t *step) handOn(v *state.Visit, edge profile.Edge) {
	from, to := t.stage(v), t.p.Stage(edge.To)
	if to == nil {
		return
	}
	failedCheck := from.Agent == nil && edge.Outcome == profile.Failed && (to.Agent != nil || to.ForEach != nil || to.Fork != nil)
	if to.Index <= from.Index || failedCheck || t.answeredWithNote(v) {
		track := t.track(v.Track)
		track.Handed = plus(track.Handed[max(len(track.Handed)-2, 0):], t.evidenceOf(v))
	}
}

func (t *step) evidenceOf(v *state.Visit) state.Feedback {
	r := t.s.Track(v.Track).Records[v.Stage]
	return state.Feedback{
		Kind: state.Handed, Stage: v.Stage, Outcome: r.Outcome, Reasons: r.Reasons,
		Result: r.Result, Output: r.Output, Fork: r.Fork,
	}
}

// goTo ends a visit, and moves its track on.
func (t *step) goTo(v *state.Visit, to string, reasons []runlog.Reason) {
	if t.p.Terminals[to] && t.p.Watch != nil && v.Stage != t.p.Watch.Stage {
		v.Leaving, v.Watched, v.Phase = to, false, state.Ready
		return
	}
	t.leave(v)
	switch {
	case to == profile.ItemDone:
		t.itemEnded(v, state.ItemDone)
	case to == profile.ItemFailed:
		t.itemEnded(v, state.ItemFailed)
	case t.p.IsTerminal(to):
		t.end(to, v.Stage, reasons)
	default:
		t.enter(v.Track, to)
	}
}
