package reducer

import (
	"slices"

	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// end reaches a terminal. A run that has commits closes only once they have
// been handed over as its branch: intended here, done by the runner, read back.
func (t *step) end(terminal, stage string, reasons []runlog.Reason) {
	for _, v := range t.s.Visits {
		v.Begun = v.Begun || t.partlyVerified(v)
	}
	t.abandonAll(because(runlog.RunEnded, "", ""))
	t.s.Paused = false
	if t.p.Terminals[terminal] {
		reasons = plus(reasons, t.uncombined(t.s.Track(state.Root))...)
	}
	t.s.Ending = &state.Ending{Terminal: terminal, Success: t.p.Terminals[terminal], Stage: stage, Reasons: reasons}
	if t.s.Commit() == t.s.Baseline {
		t.close()
		return
	}
	t.write(runlog.Entry{Kind: runlog.BranchIntended, Commit: t.s.Commit(), To: t.s.Branch()})
	t.enter(state.Root, "")
}

// partlyVerified reports whether a visit's gate would read as verified if the visit left no record.
func (t *step) partlyVerified(v *state.Visit) bool {
	gate := t.p.Gates[slices.IndexFunc(t.p.Gates, func(g profile.Gate) bool { return g.ID == t.stage(v).Gate })]
	return slices.ContainsFunc(gate.Stages, func(id string) bool { return t.s.Tallies[id].Verified > 0 })
}

// abandonAll gives up every visit. One that had begun is left unverified.
func (t *step) abandonAll(why []runlog.Reason) {
	for _, f := range t.s.OpenForks() {
		t.void(f.ID, why)
	}
	// Items come after their list, and are given up before it.
	for _, v := range slices.Backward(t.s.Visits) {
		if v.Work != nil && t.ev.Work == v.Work.ID && t.ev.Kind == runlog.WorkFinished {
			// This is the work whose report is being applied.
			v.Work = nil
		}
		t.abandonWork(v)
		if v.Begun && !v.Recorded {
			t.record(v, &state.Record{Status: runlog.Unverified, Reasons: why, Commit: t.commit(v), List: v.List})
		}
	}
	t.s.Visits = nil
}

func (t *step) handedOver(v *state.Visit) {
	t.leave(v)
	t.s.Ending = new(*t.s.Ending)
	t.s.Ending.HandedOver = true
	t.close()
}

// notHandedOver closes a run whose result did not arrive. That is never a success.
func (t *step) notHandedOver(v *state.Visit, reasons []runlog.Reason) {
	t.leave(v)
	ending := *t.s.Ending
	ending.Reasons = slices.Concat(ending.Reasons, because(runlog.BranchFailed, t.s.Branch(), ""), reasons)
	if ending.Success {
		ending.Terminal, ending.Success = profile.Elevated, false
	}
	t.s.Ending = &ending
	t.close()
}

func (t *step) close() {
	t.s.Ending.Closed = true
	t.write(runlog.Entry{Kind: runlog.RunClosed, Outcome: t.s.Ending.Terminal, Commit: t.s.Commit(), Reasons: t.s.Ending.Reasons})
}
