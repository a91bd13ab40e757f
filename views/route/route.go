// Package route works out how a run's gates stand, and where to draw them.
package route

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// Light is how a gate shows.
type Light string

// The lights. Failed is a verified gate whose evidence says no: it must not look like a pass.
const (
	Pending       Light = "pending"
	Active        Light = "active"
	Waiting       Light = "waiting"
	Verified      Light = "verified"
	Failed        Light = "failed"
	Unverified    Light = "unverified"
	NotApplicable Light = "not_applicable"
)

// Gate is a gate as it stands in one run.
type Gate struct {
	profile.Gate
	Light Light
	// Caption is its outcome, what it is doing, or how far its items are.
	Caption string
	// FanOut says that it runs once for each item of a list.
	FanOut bool
	IsFork bool
	// notes are lines under its name, which its row makes room for.
	notes []string
}

// Name is what people call the gate.
func (g Gate) Name() string {
	if g.Title == "" && len(g.Stages) == 1 {
		return g.Stages[0]
	}
	return cmp.Or(g.Title, g.ID)
}

// Number is the gate's id, when that is short and its name does not say it.
func (g Gate) Number() string {
	if len(g.ID) > maxNumber || g.ID == g.Name() || slices.Contains(g.Stages, g.ID) {
		return ""
	}
	return g.ID
}

const maxNumber = 5

// Link is a way from one gate to another, by their positions in Route.Gates.
type Link struct {
	From, To int
	Outcome  string
	// Loop says that it leads back. Max is its bound, and Passes how often the run has taken it.
	Loop        bool
	Max, Passes int
}

// Route is a run's gates and the ways between them.
type Route struct {
	Gates []Gate
	Links []Link
}

// Of reads a run's route.
func Of(p *profile.Profile, s *state.State) Route {
	b := newBuilder(p)
	for i, g := range p.Gates {
		b.Gates[i] = Standing(p, s, g)
	}
	for _, v := range s.Visits {
		b.countRetries(v.Effort)
	}
	for _, track := range s.Tracks.All() {
		for edge, passes := range track.Passes {
			b.passes[edge] = max(b.passes[edge], passes)
		}
		b.countRetries(track.Item.Effort)
		for _, record := range track.Records {
			b.countRetries(record.Effort)
		}
	}
	b.walk(p.Stages, nil)
	return b.Route
}

type builder struct {
	Route
	profile  *profile.Profile
	position map[string]int
	// passes holds, for each bounded edge and retry edge, the most that any item has used.
	passes map[string]int
}

func newBuilder(p *profile.Profile) *builder {
	b := &builder{profile: p, position: map[string]int{}, passes: map[string]int{}}
	for i, g := range p.Gates {
		b.position[g.ID], b.Gates = i, append(b.Gates, Gate{Gate: g, Light: Pending})
	}
	return b
}

// countRetries finds the retry edges that were taken in what the refused worker was told.
func (b *builder) countRetries(effort state.Effort) {
	taken := map[string]int{}
	for _, told := range effort.Feedback {
		if told.Kind == state.Refusal && len(told.Reasons) > 0 && told.Reasons[0].Cause == runlog.SentBack {
			edge := told.Reasons[0].Subject + "." + told.Reasons[0].Detail
			taken[edge]++
			b.passes[edge] = max(b.passes[edge], taken[edge])
		}
	}
}

func (b *builder) walk(stages []*profile.Stage, list *profile.Stage) {
	for _, stage := range stages {
		gate := &b.Gates[b.position[stage.Gate]]
		gate.FanOut = gate.FanOut || list != nil || stage.Kind == profile.KindList
		nested := len(stage.Body) > 0 && !stage.Repeated()
		if nested {
			b.link(stage, profile.Edge{Outcome: "each item", To: stage.Body[0].ID}, false)
			b.walk(stage.Body, stage)
		}
		if stage.Skip != nil {
			b.link(stage, profile.Edge{Outcome: "does not apply", To: stage.Skip.To}, false)
		}
		for _, edge := range stage.Next {
			to := b.profile.Stage(edge.To)
			switch {
			case edge.To == profile.ItemDone && list != nil:
				onward, _ := list.Edge(profile.All)
				b.link(stage, profile.Edge{Outcome: edge.Outcome, To: onward.To}, false)
			case to == nil, nested && edge.Outcome == profile.All && to.Index > stage.Index:
			default:
				b.link(stage, edge, to.Index <= stage.Index)
			}
		}
	}
}

func (b *builder) link(from *profile.Stage, edge profile.Edge, loop bool) {
	to := b.profile.Stage(edge.To)
	if to == nil {
		return
	}
	link := Link{
		From: b.position[from.Gate], To: b.position[to.Gate], Outcome: edge.Outcome,
		Loop: loop, Max: edge.Max, Passes: b.passes[from.ID+"."+edge.Outcome],
	}
	twin := slices.IndexFunc(b.Links, func(l Link) bool { return l.From == link.From && l.To == link.To })
	switch {
	case link.From == link.To && !loop:
	case twin < 0:
		b.Links = append(b.Links, link)
	case link.Passes > b.Links[twin].Passes:
		b.Links[twin] = link
	}
}

// Standing says how one gate stands.
func Standing(p *profile.Profile, s *state.State, g profile.Gate) Gate {
	gate := Gate{Gate: g, Light: Light(s.GateStatus(g))}
	var latest *state.Record
	var list *state.List
	var last string
	for _, id := range g.Stages {
		gate.IsFork = gate.IsFork || p.Stage(id).Kind == profile.KindFork
		if record := s.Track(state.Root).Records[id]; record != nil && (latest == nil || record.Seq > latest.Seq) {
			latest, list, last = record, record.List, id
		}
	}
	switch {
	case gate.Light == NotApplicable:
		gate.Caption = "not applicable"
	case gate.Light == Pending:
	case latest != nil:
		if latest.Outcome != profile.Passed {
			gate.Caption = runlog.Words(latest.Outcome)
		}
		if lintsFired(p.Stage(last), latest.Outcome) {
			gate.Caption = "lints fired"
		} else if gate.Light == Verified && saysNo(p, g, latest.Outcome) {
			gate.Light = Failed
		}
	default:
		gate.countItems(p, s)
	}
	for _, v := range s.Visits {
		if slices.Contains(g.Stages, v.Stage) && gate.Light != Waiting {
			gate.Light, gate.Caption = doing(v, s.Paused)
			list = v.List
		}
	}
	if list != nil {
		gate.Caption = fmt.Sprintf("%d of %d done", list.Done, len(list.Items))
	}
	if s.Inherited(g) && (gate.Light == Verified || gate.Light == Failed) {
		gate.Caption = strings.TrimSuffix("inherited, "+gate.Caption, ", ")
	}
	return gate
}

// countItems captions a gate that is inside a list.
func (g *Gate) countItems(p *profile.Profile, s *state.State) {
	items, failed := 0, 0
	for _, track := range s.Tracks.All() {
		seen, no := false, false
		for _, id := range g.Stages {
			if record := track.Records[id]; record != nil {
				seen, no = true, no || record.Status == runlog.Unverified || saysNo(p, g.Gate, record.Outcome)
			}
		}
		if seen {
			items++
		}
		if no {
			failed++
		}
	}
	g.Caption = fmt.Sprintf("× %d", items)
	if failed > 0 {
		g.Caption = fmt.Sprintf("%d of %d failed", failed, items)
		if g.Light == Verified {
			g.Light = Failed
		}
	}
}

func saysNo(p *profile.Profile, g profile.Gate, outcome string) bool {
	return slices.ContainsFunc(g.Stages, func(id string) bool { return SaysNo(p, p.Stage(id), outcome) })
}

// lintsFired reports whether the database's lints found something, and the route takes that as a lead and goes on.
func lintsFired(stage *profile.Stage, outcome string) bool {
	failed, _ := stage.Edge(profile.Failed)
	passed, _ := stage.Edge(profile.Passed)
	return outcome == profile.Failed && stage.Use != nil && stage.Use.Action == "surface_lint" && failed.To == passed.To
}

// SaysNo reports whether an outcome is a failure, or leads straight to one.
func SaysNo(p *profile.Profile, stage *profile.Stage, outcome string) bool {
	if lintsFired(stage, outcome) {
		return false
	}
	edge, _ := stage.Edge(outcome)
	short := stage.Kind == profile.KindList && (outcome == profile.None || outcome == profile.Some)
	return outcome == profile.Failed || short || edge.To == profile.ItemFailed || p.IsTerminal(edge.To) && !p.Terminals[edge.To]
}

func doing(v *state.Visit, paused bool) (Light, string) {
	switch {
	case v.Phase == state.Asking:
		return Waiting, "needs you"
	case v.Phase == state.HandedOff:
		return Waiting, "handed off"
	case v.Phase == state.Held:
		return Waiting, "held"
	case paused && v.Phase != state.Running:
		return Waiting, "paused"
	}
	return Active, "working"
}
