package reducer

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// Trail reads a closed run's log, and finds the gates that a new run can start from. A rerun
// begins only in a state that the route itself has led to, so it can skip nothing that the route demands.
type Trail struct {
	p      *profile.Profile
	replay *Replay
	// arrivals holds the state in which each gate was entered, oldest first.
	// Going back to a gate forgets those after it, whose work has been called into question.
	arrivals []*state.State
	visit    int
}

// NewTrail begins before a log's first entry. The evidence is as for NewReplay.
func NewTrail(def *Definition, evidence Evidence) *Trail {
	return &Trail{p: def.Profile, replay: NewReplay(def, nil, evidence)}
}

// Next takes the next entry.
func (tr *Trail) Next(e runlog.Sealed) error {
	if err := tr.replay.Next(e); err != nil || !tr.replay.Whole() {
		return err
	}
	s := tr.replay.State()
	if s.Ending != nil || s.Visits[0].ID == tr.visit {
		return nil
	}
	tr.visit = s.Visits[0].ID
	fresh := len(s.Visits) == 1 && !s.Visits[0].Begun
	at := slices.IndexFunc(tr.arrivals, func(earlier *state.State) bool { return tr.gateOf(earlier) == tr.gateOf(s) })
	switch {
	case at >= 0 && (!fresh || at == len(tr.arrivals)-1):
		tr.arrivals = tr.arrivals[:at+1]
	case at >= 0:
		tr.arrivals = append(tr.arrivals[:at], s)
	case fresh && tr.beforeRerun(s):
		tr.arrivals = []*state.State{s}
	case fresh:
		tr.arrivals = append(tr.arrivals, s)
	default:
		// It went back into a gate that it has no arrival at, so none of them is known to come before.
		tr.arrivals = nil
	}
	return nil
}

// beforeRerun reports whether a rerun has gone back past the gate that its way begins at. What came before that is in another log.
func (tr *Trail) beforeRerun(s *state.State) bool {
	return s.FromGate != "" && len(tr.arrivals) > 0 && tr.p.Stage(s.Visits[0].Stage).Index < tr.p.Stage(tr.arrivals[0].Visits[0].Stage).Index
}

func (tr *Trail) gateOf(s *state.State) string { return tr.p.Stage(s.Visits[0].Stage).Gate }

// Opening is a gate on a closed run's last way through its route. Its JSON is part of the API.
type Opening struct {
	Gate string `json:"gate"`
	// Commit is the head that a rerun would start with.
	Commit domain.Commit `json:"commit"`
	// Inherits lists the top-level stages whose evidence it would take over.
	Inherits []string `json:"inherits"`
	// Barred says why no run can start here. It is empty when one can.
	Barred string `json:"barred,omitempty"`
}

// Openings lists the gates in the order in which the run came to them.
func (tr *Trail) Openings() ([]Opening, error) {
	if last := tr.replay.State(); last == nil || !last.Closed() {
		return nil, domain.Refuse(domain.Conflict, "The run is still open, and only a closed one can be rerun.").Then("Carry it on, or cancel it first.")
	}
	openings := []Opening{}
	for _, s := range tr.arrivals {
		o, kept := Opening{Gate: tr.gateOf(s), Commit: s.Commit(), Inherits: []string{}}, stillValid(tr.p, s)
		o.Barred = tr.barred(s, kept)
		for _, stage := range tr.p.Stages {
			if r := kept[stage.ID]; r != nil && r.Status == runlog.Verified && o.Barred == "" {
				o.Inherits = append(o.Inherits, stage.ID)
			}
		}
		openings = append(openings, o)
	}
	return openings, nil
}

// Choose returns the gate if a run can start from it. For "", that is the last such gate.
func (tr *Trail) Choose(gate string) (string, error) {
	openings, err := tr.Openings()
	if err != nil {
		return "", err
	}
	var open []string
	why := "It is no top-level gate on the closed run's last way through its route."
	for _, o := range openings {
		if o.Barred == "" {
			open = append(open, o.Gate)
		} else if o.Gate == gate || gate == "" {
			why = o.Barred
		}
	}
	switch {
	case len(open) == 0:
		return "", domain.Refuse(domain.Conflict, "No run can start from any gate of this one. %s", why).Then("Start a run afresh.")
	case gate == "":
		return open[len(open)-1], nil
	case slices.Contains(open, gate):
		return gate, nil
	}
	return "", domain.Refuse(domain.Conflict, "No run can start from the gate %q. %s", domain.Clip(gate, maxKey), why).
		Then("Start from one of: %s.", strings.Join(open, ", "))
}

// stillValid returns the top-level records that are verified, are about the head, and rest only on others that are.
// With them come the skips that a rerun can decide again.
func stillValid(p *profile.Profile, s *state.State) map[string]*state.Record {
	kept := cloned(s.Track(state.Root).Records)
	for before := -1; before != len(kept); {
		before = len(kept)
		for _, id := range slices.Sorted(maps.Keys(kept)) {
			unfounded := slices.ContainsFunc(slices.Sorted(maps.Keys(kept[id].Read)), func(read string) bool { return kept[read] == nil })
			if unfounded || kept[id].Discarded || !s.Current(p, state.Root, id, s.Commit()) && !skipStands(p.Stage(id), s) {
				delete(kept, id)
			}
		}
	}
	return kept
}

// skipStands reports whether a stage was skipped on a condition that is about nothing which has changed, or which a new run changes.
func skipStands(stage *profile.Stage, s *state.State) bool {
	records := s.Track(state.Root).Records
	r := records[stage.ID]
	if r.Status != runlog.NotApplicable || r.Commit != s.Commit() && !stage.AtBaseline || stage.Skip.When.Uses().Run {
		return false
	}
	return !slices.ContainsFunc(readsOf(stage), func(id string) bool {
		return id != stage.ID && records[id] != nil && records[id].Digest != r.Read[id]
	})
}

// barred says why the way to a gate cannot be taken over, or returns "".
func (tr *Trail) barred(s *state.State, kept map[string]*state.Record) string {
	for _, f := range s.Forks {
		if f.Status == state.Answered && (f.Kind == state.Declared || f.Kind == state.Scope && f.Choice == state.Approve) {
			return fmt.Sprintf("The way there rests on the answer %q at %s, and no answer is inherited.", f.Choice, f.Stage)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.Tallies)) {
		if s.Tallies[id].Unverified > 0 && id != s.Visits[0].Stage {
			return fmt.Sprintf("The stage %s was left unverified on the way there.", id)
		}
	}
	if !reflect.DeepEqual(s.Changes, tr.replay.State().Changes) {
		return "A person changed an input after it, and that change would be lost."
	}
	for _, stage := range tr.p.Stages {
		if s.Track(state.Root).Records[stage.ID] == nil {
			continue
		}
		if ownToItsRun(stage) {
			return fmt.Sprintf("The stage %s delivered or filed something in the closed run's own name.", stage.ID)
		}
		if kept[stage.ID] == nil && tr.missed(s, stage) {
			return fmt.Sprintf("What follows reads the stage %s, which has no verified evidence that is current at commit %s.", stage.ID, s.Commit().Short())
		}
	}
	return ""
}

func ownToItsRun(stage *profile.Stage) bool {
	use := stage.Use
	return use != nil && (use.Adapter != "" && use.Whole || use.Action == "hand_over" || use.Action == "archive")
}

// missed reports whether a rerun could read a stage before running it. It would find no record where
// the closed run had one, and a check such as !has(stages.x) || ... would pass for the wrong reason.
func (tr *Trail) missed(s *state.State, lost *profile.Stage) bool {
	p, ahead := tr.p, []string{s.Visits[0].Stage}
	if ahead[0] == lost.ID {
		return false
	}
	if w := p.Watch; w != nil {
		if w.Stage == lost.ID {
			return true
		}
		ahead = union(ahead, w.Stage, w.To)
	}
	if lost.Use != nil && lost.Use.Action == profile.ContractRead || !s.Authority.Fixed && slices.Contains(p.Authority.Uses().Stages, lost.ID) {
		return true
	}
	for i := 0; i < len(ahead); i++ {
		stage := p.Stage(ahead[i])
		if stage == nil || stage == lost {
			continue
		}
		if slices.Contains(readsOf(stage), lost.ID) || stage.Use != nil && stage.Use.From == lost.ID {
			return true
		}
		for _, edge := range stage.Next {
			ahead = union(ahead, edge.To)
		}
		if stage.Skip != nil {
			ahead = union(ahead, stage.Skip.To)
		}
	}
	return false
}
