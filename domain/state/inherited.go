package state

import (
	"slices"

	"chassis/domain/profile"
)

// Inherited reports whether any of a gate's present evidence was made by an earlier run.
func (s *State) Inherited(g profile.Gate) bool {
	if s.FromGate == "" {
		return false
	}
	records := s.Track(Root).Records
	inherited := func(stage string) bool { return records[stage] != nil && records[stage].Inherited }
	return slices.ContainsFunc(g.Stages, func(stage string) bool {
		return inherited(stage) || inherited(g.Within) && s.Tallies[stage] != Tally{}
	})
}

// Lineage is what a run has from the closed run that it goes on from.
type Lineage struct {
	Run string `json:"run"`
	// Gate is where it began, and is empty unless it is a rerun. Inherited lists the gates whose evidence is not its own.
	Gate      string   `json:"gate,omitempty"`
	Inherited []string `json:"inherited"`
}

func (s *State) lineage(p *profile.Profile) *Lineage {
	if s.Follows == "" {
		return nil
	}
	l := &Lineage{Run: s.Follows, Gate: s.FromGate, Inherited: []string{}}
	for _, g := range p.Gates {
		if s.Inherited(g) {
			l.Inherited = append(l.Inherited, g.ID)
		}
	}
	return l
}
