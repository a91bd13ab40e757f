// Package rehearsal walks a profile through the reducer with scripted outcomes.
// No model is asked and no command runs. Expressions are evaluated as far as the
// script gives data, and what is assumed in place of the rest is reported.
package rehearsal

import (
	"maps"
	"slices"

	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// RouteKind says what sort of way through a profile a route is.
type RouteKind string

// The kinds of route.
const (
	edgeRoute     RouteKind = "edge"
	optionRoute   RouteKind = "option"
	skipRoute     RouteKind = "skip"
	watchRoute    RouteKind = "watch"
	terminalRoute RouteKind = "terminal"
)

// Route is one thing that a profile declares can happen.
type Route struct {
	Kind    RouteKind `json:"kind"`
	Stage   string    `json:"stage,omitempty"`
	Outcome string    `json:"outcome,omitempty"`
	To      string    `json:"to"`
}

func (r Route) String() string {
	switch r.Kind {
	case terminalRoute:
		return "the terminal " + r.To
	case skipRoute:
		return r.Stage + ": skipped -> " + r.To
	case watchRoute:
		return r.Stage + ": changed while watched -> " + r.To
	}
	return r.Stage + ": " + r.Outcome + " -> " + r.To
}

// stagesOf lists every stage in the order written. A repeated stage comes as its list and then as its body.
func stagesOf(stages []*profile.Stage) (all []*profile.Stage) {
	for _, stage := range stages {
		all = append(append(all, stage), stagesOf(stage.Body)...)
	}
	return all
}

// workOf returns the stage that does the work of that id.
func workOf(stage *profile.Stage) *profile.Stage {
	if stage.Repeated() {
		return stage.Body[0]
	}
	return stage
}

func routeOf(p *profile.Profile, stage, outcome, to string) Route {
	r := Route{Kind: edgeRoute, Stage: stage, Outcome: outcome, To: to}
	if s := p.Stage(stage); s != nil && workOf(s).Fork != nil && slices.Contains(workOf(s).Outcomes(), outcome) {
		r.Kind = optionRoute
	}
	return r
}

// coverage is a profile's routes, and which of them have been taken.
type coverage struct {
	profile *profile.Profile
	routes  []Route
	taken   map[Route]bool
}

func newCoverage(p *profile.Profile) *coverage {
	c := &coverage{profile: p, taken: map[Route]bool{}}
	for _, stage := range stagesOf(p.Stages) {
		if stage.Skip != nil {
			c.add(Route{Kind: skipRoute, Stage: stage.ID, To: stage.Skip.To})
		}
		for _, edge := range stage.Next {
			// The body of a repeated stage has routes for the reserved outcomes that nobody wrote.
			if p.Stage(stage.ID) == stage || !profile.IsReserved(edge.Outcome) {
				c.add(routeOf(p, stage.ID, edge.Outcome, edge.To))
			}
		}
	}
	if p.Watch != nil {
		c.add(Route{Kind: watchRoute, Stage: p.Watch.Stage, To: p.Watch.To})
	}
	for _, terminal := range slices.Sorted(maps.Keys(p.Terminals)) {
		c.add(Route{Kind: terminalRoute, To: terminal})
	}
	return c
}

func (c *coverage) add(r Route) { c.routes, c.taken[r] = append(c.routes, r), false }

func (c *coverage) take(r Route) bool {
	_, declared := c.taken[r]
	if declared {
		c.taken[r] = true
	}
	return declared
}

// note takes the routes in the entries of one event, which was about the visit v.
func (c *coverage) note(v *state.Visit, log []runlog.Sealed) {
	refuser := v.SentBackBy
	for _, e := range log {
		switch e.Kind {
		case runlog.Routed:
			// A stage that was sent back, and has no route for exhausted, takes that of the stage that refused it.
			if !c.take(routeOf(c.profile, e.Stage, e.Outcome, e.To)) && e.Outcome == profile.Exhausted {
				c.take(routeOf(c.profile, refuser, e.Outcome, e.To))
			}
			refuser = e.Stage
		case runlog.StageSkipped:
			c.take(Route{Kind: skipRoute, Stage: e.Stage, To: e.To})
		case runlog.WatchChanged:
			c.take(Route{Kind: watchRoute, Stage: e.Stage, To: e.To})
		case runlog.RunClosed:
			c.take(Route{Kind: terminalRoute, To: e.Outcome})
		}
	}
}

func (c *coverage) where(taken bool) []Route {
	return slices.DeleteFunc(append([]Route{}, c.routes...), func(r Route) bool { return c.taken[r] != taken })
}
