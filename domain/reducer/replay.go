package reducer

import (
	"bytes"
	"errors"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// Replay rebuilds a state from its log, an entry at a time and in constant
// memory. Every entry must be, byte for byte, what the reducer decides.
type Replay struct {
	def      *Definition
	evidence Evidence
	state    *state.State
	// step is the latest event's, of which matched entries have been seen.
	step    Step
	matched int
}

// NewReplay continues from a state, or from nil at the start of a log. With
// evidence, every logged verdict is also found afresh; with nil they are taken as logged.
func NewReplay(def *Definition, from *state.State, evidence Evidence) *Replay {
	return &Replay{def: def, state: from, evidence: evidence}
}

// Open is runlog.Open for the next entry. One that is just what the step under way has decided needs no decoding.
func (r *Replay) Open(body []byte, hash domain.Digest) (runlog.Sealed, error) {
	if !r.Whole() {
		if want := &r.step.Log[r.matched]; hash == want.Hash && bytes.Equal(body, want.Body) {
			return *want, nil
		}
	}
	return runlog.Open(body, hash)
}

// Next takes the next entry.
func (r *Replay) Next(e runlog.Sealed) error {
	if r.matched == len(r.step.Log) {
		if err := r.reduce(e); err != nil {
			return err
		}
	}
	want := r.step.Log[r.matched]
	switch {
	case e.Seq != want.Seq:
		return domain.Refuse(domain.Broken, "Entry %d is missing: entry %d stands in its place.", want.Seq, e.Seq)
	case e.Prev != want.Prev:
		return domain.Refuse(domain.Broken, "The chain is broken at entry %d: it does not follow the entry before it.", e.Seq)
	case !bytes.Equal(e.Body, want.Body):
		return domain.Refuse(domain.Broken, "Entry %d is not what the reducer decides there (%s).", e.Seq, want.Kind)
	}
	if r.matched++; r.matched == len(r.step.Log) {
		r.state = r.step.Next
	}
	return nil
}

func (r *Replay) reduce(e runlog.Sealed) error {
	if e.Event == nil {
		return domain.Refuse(domain.Broken, "Entry %d (%s) follows from no event.", e.Seq, e.Kind)
	}
	t := &step{def: r.def, p: r.def.Profile, ev: *e.Event, evidence: r.evidence, replaying: true, recorded: e.Verdicts}
	next, err := t.run(r.state)
	var refusal *domain.Refusal
	if errors.As(err, &refusal) && refusal.Code != domain.Unavailable {
		return domain.Refuse(domain.Broken, "Entry %d does not replay: %s", e.Seq, refusal.Reason)
	}
	r.step, r.matched = next, 0
	return err
}

// State is the state after the last whole step. It is nil before the first.
func (r *Replay) State() *state.State { return r.state }

// Whole reports whether the entries so far end where a step ends.
func (r *Replay) Whole() bool { return r.matched == len(r.step.Log) }
