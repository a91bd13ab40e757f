package reducer

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// inheritance is all that a rerun takes from a closed run. It holds no fork instance, grant, note or budget.
type inheritance struct {
	// Stage is where the rerun begins.
	Stage string `json:"stage"`
	// Tracks holds the top level, and the items of the lists that it has records of.
	Tracks []*state.Track `json:"tracks"`
	// Authority is as it was first fixed, so that evidence which changed since cannot widen it.
	Authority *state.Authority           `json:"authority,omitempty"`
	Changes   map[string][]domain.Digest `json:"changes,omitempty"`
	// The rest says who made the commits, and under what confinement.
	Writers   []string `json:"writers,omitempty"`
	Operated  bool     `json:"operated,omitempty"`
	Sandboxes []string `json:"sandboxes,omitempty"`
}

// inherit takes over what is still valid of the run that this one follows, and returns the stage to begin at.
func (t *step) inherit() (string, error) {
	in, _ := verdict(t, "inheritance", func() (inheritance, []runlog.Reason) {
		in, err := t.readInheritance()
		t.abort(err)
		return in, nil
	})
	if t.err != nil {
		return "", t.err
	}
	t.s.Changes, t.s.Writers, t.s.Operated, t.s.Sandboxes = in.Changes, in.Writers, in.Operated, in.Sandboxes
	t.takeTracks(in.Tracks)
	if in.Authority != nil {
		t.s.Authority = *in.Authority
		t.write(runlog.Entry{Kind: runlog.AuthorityFixed, Paths: in.Authority.Write})
	}
	return in.Stage, t.skipAgain()
}

// skipAgain holds each skip on the way to the gate against its condition, since a skip is no evidence and is never inherited.
func (t *step) skipAgain() error {
	for _, stage := range t.p.Stages {
		if r := t.s.Track(state.Root).Records[stage.ID]; r == nil || r.Status != runlog.NotApplicable {
			continue
		}
		if skip, _ := t.holds(&state.Visit{Stage: stage.ID}, "skip", stage.Skip.When); !skip {
			return domain.Refuse(domain.Conflict, "The closed run skipped the stage %s, which now applies.", stage.ID).
				Then("Start from the gate %s, or an earlier one.", stage.Gate)
		}
	}
	return nil
}

// readInheritance replays the closed run's log against its evidence, so nothing is inherited that would not verify.
func (t *step) readInheritance() (inheritance, error) {
	trail := NewTrail(t.def, t.evidence)
	for line := range bytes.Lines(t.document(t.s.FromLog).Content) {
		e, err := runlog.OpenLine(bytes.TrimSuffix(line, []byte("\n")))
		if err == nil {
			err = trail.Next(e)
		}
		if err != nil {
			return inheritance{}, err
		}
	}
	if _, err := trail.Choose(t.s.FromGate); err != nil {
		return inheritance{}, err
	}
	last := trail.replay.State()
	if t.s.Start != RerunOf(last.Start, t.s.Run, t.s.FromGate, t.s.FromLog) {
		return inheritance{}, domain.Refuse(domain.Invalid, "A rerun must have all that was frozen into the run %s.", last.Run).Then("Start a run afresh.")
	}
	s := trail.arrivals[slices.IndexFunc(trail.arrivals, func(s *state.State) bool { return trail.gateOf(s) == t.s.FromGate })]
	root := *s.Track(state.Root)
	root.Records = stillValid(t.p, s)
	in := inheritance{
		Stage: s.Visits[0].Stage, Tracks: bare(s, &root), Changes: s.Changes,
		Writers: last.Writers, Operated: last.Operated || last.Operator != nil, Sandboxes: s.Sandboxes,
	}
	// An answer that widens paths or delivery bars the gate, so only the spending can have been raised.
	if a := s.Authority; a.Fixed {
		in.Authority = &state.Authority{
			Fixed: true, Write: a.Write, Protect: a.Protect, ProtectExisting: a.ProtectExisting, Deliver: a.Deliver, Spend: a.FirstSpend, FirstSpend: a.FirstSpend,
		}
	}
	return in, nil
}

// RerunOf is the start of a run that goes on from a closed one's gate. The digest addresses that run's log, an entry a line.
func RerunOf(closed runlog.Start, run, gate string, log domain.Digest) runlog.Start {
	closed.Follows, closed.Run, closed.FromGate, closed.FromLog = closed.Run, run, gate, log
	return closed
}

// bare returns a track and those of its items with their evidence and commits, and nothing that was spent, granted or said.
func bare(s *state.State, old *state.Track) []*state.Track {
	track := &state.Track{ID: old.ID, Base: old.Base, Head: old.Head, Item: old.Item, Records: map[string]*state.Record{}}
	if old.ID == state.Root {
		track.Handed = old.Handed
	}
	item := &track.Item
	item.Notes, item.Spent, item.Combined, item.Effort = nil, state.Spent{}, 0, state.Effort{Retries: item.Effort.Retries}
	tracks := []*state.Track{track}
	for _, id := range slices.Sorted(maps.Keys(old.Records)) {
		r := *old.Records[id]
		r.Inherited, r.Work, r.Effort = r.Status == runlog.Verified || old.ID != state.Root, 0, state.Effort{Retries: r.Effort.Retries, Last: r.Effort.Last}
		track.Records[id] = &r
		for i := 0; r.List != nil && i < len(r.List.Items); i++ {
			tracks = append(tracks, bare(s, s.Track(r.List.Items[i]))...)
		}
	}
	return tracks
}

// takeTracks logs each record and settled item in the order in which it came about, which later rules depend on.
func (t *step) takeTracks(tracks []*state.Track) {
	type moment struct {
		seq   *int64
		entry runlog.Entry
	}
	var moments []moment
	for _, from := range tracks {
		track, records := t.track(from.ID), from.Records
		*track = *from
		track.Records = map[string]*state.Record{}
		item := &track.Item
		for _, id := range slices.Sorted(maps.Keys(records)) {
			r := records[id]
			t.setRecord(track.ID, id, r)
			e := runlog.Entry{Kind: runlog.StageInherited, Stage: id, Item: item.Label, Outcome: r.Outcome, Status: r.Status, Commit: r.Commit}
			if !r.Inherited {
				e = runlog.Entry{Kind: runlog.StageSkipped, Stage: id, Status: r.Status, To: t.p.Stage(id).Skip.To, DecidedBy: runlog.Rule, Reasons: r.Reasons}
			}
			moments = append(moments, moment{&r.Seq, e})
		}
		if item.Settled != 0 {
			moments = append(moments, moment{&item.Settled, runlog.Entry{Kind: runlog.ItemInherited, Stage: item.List, Item: item.Label, Outcome: string(item.Status)}})
		}
	}
	slices.SortStableFunc(moments, func(a, b moment) int { return cmp.Compare(*a.seq, *b.seq) })
	for _, m := range moments {
		t.write(m.entry)
		*m.seq = t.seq()
	}
}
