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

// step is one event being applied. Its state is a copy that shares with the
// original whatever has not been edited.
type step struct {
	def      *Definition
	p        *profile.Profile
	ev       runlog.Event
	evidence Evidence

	s *state.State
	// edited holds the tracks that have been copied, and may be changed in place.
	edited map[state.TrackID]bool

	log      []runlog.Entry
	verdicts []runlog.Verdict
	blobs    []domain.Blob
	err      error

	replaying bool
	recorded  []runlog.Verdict
}

// open makes the working copy and the event's entry.
func (t *step) open(before *state.State) error {
	t.ev.At = t.ev.At.UTC().Truncate(time.Microsecond)
	t.ev.By, t.ev.Note = domain.Clip(t.ev.By, MaxNote), domain.Clip(t.ev.Note, MaxNote)
	starting := t.ev.Kind == runlog.RunStarted
	switch {
	case starting && (before != nil || t.ev.Start == nil), !starting && before == nil:
		return stale("A run starts once, with its first event.")
	case starting:
		before = &state.State{Start: *t.ev.Start, Head: runlog.Genesis}
	}
	if before.Rules != Rules {
		return domain.Refuse(domain.Unavailable, "The run %s follows version %d of the rules, and this release knows version %d.",
			before.Run, before.Rules, Rules).Then("Use a newer release of Chassis.")
	}
	s := *before
	s.Tallies, s.Forks = cloned(s.Tallies), slices.Clone(s.Forks)
	s.Visits = make([]*state.Visit, len(before.Visits))
	for i, v := range before.Visits {
		s.Visits[i] = new(*v)
		if v.List != nil {
			s.Visits[i].List = new(*v.List)
		}
	}
	t.s, t.edited = &s, map[state.TrackID]bool{}
	t.log = append(make([]runlog.Entry, 0, 4), runlog.Entry{Kind: t.ev.Kind, Event: &t.ev})
	return nil
}

// seal numbers and chains the entries.
func (t *step) seal() (Step, error) {
	t.log[0].Verdicts = t.verdicts
	sealed := make([]runlog.Sealed, len(t.log))
	for i, e := range t.log {
		e.Seq, e.Prev, e.At = t.s.Seq+1, t.s.Head, t.ev.At
		var err error
		if sealed[i], err = runlog.Seal(e); err != nil {
			return Step{}, err
		}
		t.s.Seq, t.s.Head = e.Seq, sealed[i].Hash
	}
	t.s.UpdatedAt = t.ev.At
	return Step{Next: t.s, Log: sealed, Evidence: t.blobs, Effects: t.s.Effects()}, nil
}

func (t *step) abort(err error) {
	if t.err == nil {
		t.err = err
	}
}

// seq is the number of the latest entry.
func (t *step) seq() int64 { return t.s.Seq + int64(len(t.log)) }

// write adds an entry, and counts it if it is a decision.
func (t *step) write(e runlog.Entry) {
	switch e.DecidedBy {
	case runlog.Rule:
		t.s.Counts.ByRule++
	case runlog.Operator:
		t.s.Counts.ByOperator++
	case runlog.Human:
		t.s.Counts.ByHuman++
	}
	t.log = append(t.log, e)
}

// writeAt adds an entry about a visit.
func (t *step) writeAt(v *state.Visit, e runlog.Entry) { t.write(t.placed(v, e)) }

func (t *step) placed(v *state.Visit, e runlog.Entry) runlog.Entry {
	e.Stage, e.Item = v.Stage, t.s.Track(v.Track).Item.Label
	return e
}

// about says which visit, and which work, the event concerns.
func (t *step) about(v *state.Visit) {
	e := t.placed(v, t.log[0])
	if w := v.Work; w != nil {
		e.Work, e.WorkKind, e.Role, e.Attempt, e.Commit = w.ID, w.Kind, w.Role, w.Attempt, w.Commit
	}
	t.log[0] = e
}

// track returns a track that may be changed.
func (t *step) track(id state.TrackID) *state.Track {
	if !t.edited[id] {
		track := state.Track{ID: id}
		if old := t.s.Track(id); old != nil {
			track = *old
		}
		track.Records = cloned(track.Records)
		t.s.Tracks, t.edited[id] = t.s.Tracks.With(&track), true
	}
	return t.s.Track(id)
}

// fork returns a fork instance that may be changed.
func (t *step) fork(id string) *state.Fork {
	i := slices.IndexFunc(t.s.Forks, func(f *state.Fork) bool { return f.ID == id })
	t.s.Forks[i] = new(*t.s.Forks[i])
	return t.s.Forks[i]
}

func (t *step) stage(v *state.Visit) *profile.Stage { return t.s.StageIn(t.p, v.Track, v.Stage) }

// commit is what a visit works on.
func (t *step) commit(v *state.Visit) domain.Commit {
	if v.Stage != "" && t.stage(v).AtBaseline {
		return t.s.Baseline
	}
	return t.s.Track(v.Track).Head
}

// visits returns the visits under way that match. Acting on one may end others,
// so each is checked again when its turn comes.
func (t *step) visits(match func(*state.Visit) bool) func(func(*state.Visit) bool) {
	return func(yield func(*state.Visit) bool) {
		for _, v := range slices.Clone(t.s.Visits) {
			if t.s.Visit(v.ID) != nil && match(v) && !yield(v) {
				return
			}
		}
	}
}

func cloned[K comparable, V any](m map[K]V) map[K]V {
	if m == nil {
		return map[K]V{}
	}
	return maps.Clone(m)
}

// with returns a copy of a map with one entry set.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	m = cloned(m)
	m[key] = value
	return m
}

// plus appends without writing into an array that an earlier state shares.
func plus[T any](list []T, more ...T) []T { return append(slices.Clip(list), more...) }

// union appends what the list lacks.
func union[T comparable](list []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = plus(list, item)
		}
	}
	return list
}
