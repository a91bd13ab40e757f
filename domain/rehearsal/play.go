package rehearsal

import (
	"fmt"
	"slices"
	"strings"

	"chassis/domain/profile"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
)

// maxWalk bounds the events of one scenario.
const maxWalk = 10_000

// Play walks each scenario of a script that was read for the same profile.
func Play(source profile.Source, script *Script) (Report, error) {
	w, err := newWalker(source)
	if err != nil {
		return Report{}, err
	}
	report := Report{Profile: w.p.Name, Scripted: true, OK: true}
	for _, s := range script.scenarios {
		walk := (&player{walker: w, scenario: s, at: map[place]int{}, used: map[*part]int{}}).play()
		report.Scenarios, report.OK = append(report.Scenarios, walk), report.OK && walk.OK
	}
	report.Taken, report.NeverTaken = w.covered.where(true), w.covered.where(false)
	return report, nil
}

type place struct{ stage, item string }

// player hands a scenario's turns to the walker.
type player struct {
	*walker
	scenario
	// at counts the turns used at each place, and used the most of each part.
	at   map[place]int
	used map[*part]int
}

func (p *player) play() Walk {
	walk := Walk{Name: p.name, Expect: p.expect, Steps: []Step{}, Problems: []string{}}
	p.itemsOf = p.namedItems
	s, err := p.start(p.config, p.inputs)
	here := place{stage: p.p.Stages[0].ID}
	for events := 0; err == nil && due(s) != nil && events < maxWalk; events++ {
		v := due(s)
		here = place{v.Stage, s.Track(v.Track).Item.Label}
		var step reducer.Step
		if step, err = p.move(s, v, p.next(here)); err == nil {
			p.spend(here, step.Log)
			s, walk.Steps = step.Next, append(walk.Steps, stepsOf(step.Log)...)
		}
	}
	switch at := runlog.Place(here.stage, here.item); {
	case err != nil:
		walk.Problems = append(walk.Problems, fmt.Sprintf("It stopped at %s: %v", at, err))
	case !s.Closed():
		walk.Problems = append(walk.Problems, fmt.Sprintf("It reached no terminal in %d events, and is at %s.", maxWalk, at))
	default:
		if walk.Terminal = &s.Ending.Terminal; s.Ending.Terminal != p.expect {
			ended := fmt.Sprintf("It ended in %s, and %s was expected.", s.Ending.Terminal, p.expect)
			walk.Problems = append(walk.Problems, strings.Join(append([]string{ended}, runlog.Sentences(s.Ending.Reasons)...), " "))
		}
		walk.Problems = append(walk.Problems, p.unused()...)
	}
	walk.OK, walk.Assumed = len(walk.Problems) == 0, p.assumed
	return walk
}

// partAt returns the part for a place, or nil.
func (p *player) partAt(at place) (general *part) {
	for _, part := range p.parts {
		if part.stage == at.stage && part.item == at.item {
			return part
		} else if part.stage == at.stage && part.item == "" {
			general = part
		}
	}
	return general
}

// next returns the turn that is due at a place. The last one stays, unless it is a change of the watched action.
func (p *player) next(at place) turn {
	part := p.partAt(at)
	if part == nil {
		return turn{}
	}
	t := part.turns[min(p.at[at], len(part.turns)-1)]
	if t.watch != "" && p.at[at] >= len(part.turns) {
		return turn{}
	}
	return t
}

// spend counts the turns that an event has used, or has made come true where no work is done.
func (p *player) spend(here place, log []runlog.Sealed) {
	var spent []place
	if p.spent {
		spent = append(spent, here)
	}
	for _, e := range log {
		at := place{e.Stage, e.Item}
		t, came := p.next(at), false
		switch e.Kind {
		case runlog.StageSkipped:
			came = t.skip
		case runlog.Routed:
			came = t.outcome == e.Outcome && profile.IsReserved(e.Outcome)
		case runlog.StageFinished:
			came = t.outcome != "" && t.outcome == e.Outcome && !profile.IsReserved(e.Outcome)
		}
		if came && !slices.Contains(spent, at) {
			spent = append(spent, at)
		}
	}
	for _, at := range spent {
		p.at[at]++
		p.used[p.partAt(at)] = max(p.used[p.partAt(at)], p.at[at])
	}
}

// unused names the turns that never came, since a scenario that skips them shows less than it seems to.
func (p *player) unused() (problems []string) {
	for _, part := range p.parts {
		if n := p.used[part]; n < len(part.turns) {
			problems = append(problems, fmt.Sprintf("Turn %d of %s, on line %d, never came.", n+1, runlog.Place(part.stage, part.item), part.turns[n].line))
		}
	}
	return problems
}

// namedItems returns the keys that the scenario names for the stages of a list, or else one.
func (p *player) namedItems(list *profile.Stage, within string) (keys []string) {
	if within != "" {
		within += "/"
	}
	for _, part := range p.parts {
		key, inside := strings.CutPrefix(part.item, within)
		isIt := func(stage *profile.Stage) bool { return stage.ID == part.stage }
		if !slices.ContainsFunc(list.Body, func(s *profile.Stage) bool { return isIt(s) && !s.Repeated() }) {
			key, _, _ = strings.Cut(key, "/")
		}
		if inside && key != "" && slices.ContainsFunc(stagesOf(list.Body), isIt) && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return []string{"one"}
	}
	return keys
}
