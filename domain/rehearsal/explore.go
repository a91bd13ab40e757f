package rehearsal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chassis/domain/config"
	"chassis/domain/profile"
	"chassis/domain/state"
)

// The bounds on an exploration: the events in all, and those of one visit.
const (
	maxExplored = 50_000
	maxVisit    = 200
)

// maxTogether is the most stages whose histories are minded in every combination.
const maxTogether = 3

// Explore tries every turn at every stage that it can reach. Inputs, the configuration and
// all results are unknown to it, so a condition that reads one is tried both ways.
func Explore(source profile.Source) (Report, error) {
	w, err := newWalker(source)
	if err != nil {
		return Report{}, err
	}
	c, err := config.Parse(config.Path, nil)
	if err != nil {
		return Report{}, err
	}
	// Two items are the fewest of which some can fail.
	w.exploring, w.itemsOf = true, func(*profile.Stage, string) []string { return []string{"one", "two"} }
	first, err := w.start(c, map[string]any{blank: true})
	if err != nil {
		return Report{}, err
	}
	// The first search minds only where a run is. Each later one also minds the history that the routes left depend on.
	x := &search{walker: w, ahead: stagesAhead(w.p), minded: map[string][]string{}}
	for x.from(first); x.mindMore() && w.events < maxExplored; {
		x.from(first)
	}
	left := w.covered.where(false)
	return Report{
		Profile: w.p.Name, Scripted: true, OK: true, Scenarios: []Walk{}, Taken: w.covered.where(true), NeverTaken: left,
		Exploration: &Exploration{Events: w.events, Cut: w.events >= maxExplored && len(left) > 0, Assumed: w.assumed},
	}, nil
}

// search goes on, breadth first, from each state that has something new about it.
type search struct {
	*walker
	// ahead holds the stages that can follow each stage, and minded those whose history counts
	// there: each by its id, or several together with spaces between them.
	ahead  map[string]map[string]bool
	minded map[string][]string
	// looping holds the stages whose budgets count, because a route needs one of them used up.
	looping []string
	seen    map[string]bool
}

func stagesAhead(p *profile.Profile) map[string]map[string]bool {
	next, ahead := map[string][]string{}, map[string]map[string]bool{}
	for _, stage := range stagesOf(p.Stages) {
		for _, edge := range stage.Next {
			next[stage.ID] = append(next[stage.ID], edge.To)
		}
		if stage.Skip != nil {
			next[stage.ID] = append(next[stage.ID], stage.Skip.To)
		}
		for _, nested := range stage.Body {
			next[stage.ID], next[nested.ID] = append(next[stage.ID], nested.ID), append(next[nested.ID], stage.ID)
		}
	}
	for id := range next {
		ahead[id] = map[string]bool{}
		for queue := []string{id}; len(queue) > 0; queue = queue[1:] {
			if !ahead[id][queue[0]] {
				ahead[id][queue[0]], queue = true, append(queue, next[queue[0]]...)
			}
		}
	}
	return ahead
}

// mindMore adds the history that could open a route not yet taken, and reports whether there was any.
func (x *search) mindMore() (more bool) {
	add := func(ids []string, id string) []string {
		if slices.Contains(ids, id) {
			return ids
		}
		more = true
		return append(ids, id)
	}
	for _, r := range x.covered.where(false) {
		if r.Stage == "" {
			continue
		}
		stage := x.p.Stage(r.Stage)
		ids := slices.Concat(stage.Reads, workOf(stage).Reads)
		if len(stage.Reads) > 1 && len(stage.Reads) <= maxTogether {
			ids = append(ids, strings.Join(stage.Reads, " "))
		}
		if r.Outcome == profile.Exhausted {
			spent := []string{stage.ID}
			for _, edge := range stage.Next {
				if edge.Retry {
					spent = append(spent, edge.To)
				}
			}
			for _, id := range spent {
				ids, x.looping = append(ids, id), add(x.looping, id)
			}
		}
		for from, ahead := range x.ahead {
			for i := 0; ahead[r.Stage] && i < len(ids); i++ {
				x.minded[from] = add(x.minded[from], ids[i])
			}
		}
	}
	return more
}

// worthwhile reports whether a route that has not been taken lies ahead of a state.
func (x *search) worthwhile(s *state.State) bool {
	v := due(s)
	return v != nil && slices.ContainsFunc(x.covered.routes, func(r Route) bool {
		return !x.covered.taken[r] && (r.Kind == watchRoute || x.ahead[v.Stage][cmp.Or(r.Stage, r.To)])
	})
}

func (x *search) from(first *state.State) {
	x.seen = map[string]bool{}
	for queue := []*state.State{first}; len(queue) > 0 && x.events < maxExplored; queue = queue[1:] {
		s := queue[0]
		if queue[0] = nil; !x.worthwhile(s) {
			continue
		}
		for _, t := range x.turnsAt(s, due(s)) {
			if next := x.take(s, t); next != nil && x.isNew(next) {
				queue = append(queue, next)
			}
		}
	}
}

func (x *search) turnsAt(s *state.State, v *state.Visit) (turns []turn) {
	stage := s.StageIn(x.p, v.Track, v.Stage)
	if stage.Kind == profile.KindList {
		turns = append(turns, turn{}, turn{together: true}, turn{halts: true})
	}
	for _, edge := range stage.Next {
		if stage.Kind != profile.KindList || edge.Outcome == profile.Error {
			turns = append(turns, turn{outcome: edge.Outcome})
		}
	}
	if stage.Skip != nil {
		turns = append(turns, turn{skip: true})
	}
	if watch := x.p.Watch; watch != nil && !x.covered.taken[Route{Kind: watchRoute, Stage: watch.Stage, To: watch.To}] {
		turns = append(turns, turn{watch: x.p.Stage(watch.Stage).Outcomes()[0]})
	}
	return turns
}

// take keeps to one turn until another stage's visit is due. It returns nil if the turn leads nowhere.
func (x *search) take(s *state.State, t turn) *state.State {
	id := due(s).ID
	for range maxVisit {
		v := due(s)
		if v == nil || v.ID != id && v.Stage != "" {
			return s
		}
		step, err := x.move(s, v, t)
		if err != nil {
			return nil
		}
		s = step.Next
	}
	return nil
}

// isNew reports whether a state is the first to have one of its traits at its place.
func (x *search) isNew(s *state.State) (isNew bool) {
	v := due(s)
	if v == nil {
		return false
	}
	var at strings.Builder
	for _, other := range s.Visits {
		if list := other.List; list != nil {
			fmt.Fprint(&at, other.Stage, list.Done+list.Failed, list.Done > 0, list.Failed > 0, list.Parallel, list.Halts)
		}
	}
	fmt.Fprint(&at, v.Stage, " ", v.SentBackBy)
	track, unverified := s.Track(v.Track), false
	for _, tally := range s.Tallies {
		unverified = unverified || tally.Unverified > 0
	}
	traits := []string{
		x.evidence(s, v, s.StageIn(x.p, v.Track, v.Stage).Reads),
		fmt.Sprint(track.Head != s.Baseline, track.Base != s.Commit(), s.Commit() != s.Baseline, unverified),
	}
	for _, group := range x.minded[v.Stage] {
		if traits = append(traits, x.evidence(s, v, strings.Fields(group))); slices.Contains(x.looping, group) {
			traits = append(traits, x.budgets(s, v, group))
		}
	}
	for _, trait := range traits {
		key := at.String() + " " + trait
		isNew, x.seen[key] = isNew || !x.seen[key], true
	}
	return isNew
}

// evidence is what an expression or a need can learn of some stages.
func (x *search) evidence(s *state.State, v *state.Visit, ids []string) string {
	var text strings.Builder
	for _, id := range ids {
		text.WriteString(id + " ")
		if record, _ := s.Find(v.Track, id); record != nil {
			halted := record.List != nil && record.List.Done+record.List.Failed < len(record.List.Items)
			fmt.Fprintln(&text, record.Status, record.Outcome, halted, s.Current(x.p, v.Track, id, s.Track(v.Track).Head))
		}
	}
	return text.String()
}

// budgets is how much of a stage's retries and bounded edges has been used.
func (x *search) budgets(s *state.State, v *state.Visit, id string) string {
	record, holder := s.Find(v.Track, id)
	refusals, passes := 0, []int{}
	for _, edge := range x.p.Stage(id).Next {
		passes = append(passes, s.Track(holder).Passes[id+"."+edge.Outcome])
	}
	var list *state.List
	if record != nil {
		refusals, list = record.Effort.Refusals, record.List
	}
	for _, other := range s.Visits {
		if other.Stage == id {
			if refusals = max(refusals, other.Effort.Refusals); other.List != nil {
				list = other.List
			}
		}
	}
	spent := list != nil
	for i := 0; list != nil && i < len(list.Items); i++ {
		item := s.Track(list.Items[i]).Item
		refusals, spent = max(refusals, item.Effort.Refusals), spent && item.Outcome == profile.Exhausted
	}
	return fmt.Sprintln(id, refusals, passes, spent)
}
