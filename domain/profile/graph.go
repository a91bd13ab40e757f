package profile

import (
	"slices"
	"strings"

	"chassis/domain/document"
)

// arc is a route between two siblings, by their positions.
type arc struct {
	route
	to int
}

// graph holds the arcs that leave each stage of a level.
type graph [][]arc

// reach says which stages can be reached from one, itself included, over the arcs that follow accepts.
func (g graph) reach(start int, follow func(from int, a arc) bool) []bool {
	seen := make([]bool, len(g))
	seen[start] = true
	for pending := []int{start}; len(pending) > 0; pending = pending[1:] {
		for _, a := range g[pending[0]] {
			if !seen[a.to] && (follow == nil || follow(pending[0], a)) {
				seen[a.to], pending = true, append(pending, a.to)
			}
		}
	}
	return seen
}

// sibling returns the stage of the level that has the id, or nil.
func (p *parser) sibling(l *level, id string) *draft {
	if d := p.byID[id]; d != nil && d.level == l {
		return d
	}
	return nil
}

func (p *parser) graphOf(l *level) graph {
	g := make(graph, len(l.drafts))
	add := func(from int, r route) {
		if to := p.sibling(l, r.To); to != nil {
			g[from] = append(g[from], arc{route: r, to: to.stage.Index})
		}
	}
	for i, d := range l.drafts {
		for _, r := range d.routes {
			add(i, r)
			// When its retries run out, a retry edge leads where the retried stage's exhausted does.
			if retried := p.sibling(l, r.To); r.Retry && retried != nil {
				for _, onward := range retried.routes {
					if onward.Outcome == Exhausted && !onward.Retry {
						add(i, onward)
					}
				}
			}
		}
	}
	if watch := p.profile.Watch; watch != nil && p.sibling(l, watch.Stage) != nil {
		for i, later := range g.reach(p.byID[watch.Stage].stage.Index, nil) {
			if later {
				add(i, route{Edge: Edge{To: watch.To, Max: watch.Max}})
			}
		}
	}
	return g
}

// checkLevel checks the routes among siblings, and then those nested in them.
func (p *parser) checkLevel(l *level) {
	if len(l.drafts) == 0 {
		return
	}
	l.graph = p.graphOf(l)
	reached := l.graph.reach(0, nil)
	p.checkCycles(l)
	for i, d := range l.drafts {
		// A stage whose id is missing or taken has its problem already.
		if !reached[i] && p.byID[d.stage.ID] == d {
			p.Problem(d.at(), "%s can never be reached.", d).Then("Route an outcome to it from a stage that can, or remove it.")
		}
		for _, r := range d.routes {
			if r.Retry && r.To != "" {
				p.checkRetry(d, r)
			}
		}
		for _, need := range d.needs {
			p.checkNeed(d, need)
		}
		if use := d.stage.Use; use != nil && reached[i] {
			if from := p.sibling(l, use.From); from != nil && !canPrecede(from, d) {
				p.Problem(d.fields.Get("use"), "The list %s can never have run before it is combined here.", document.Quote(use.From)).
					Then("Name the list that leads here, as in with: {from: ID}")
			}
		}
		if d.inner != nil {
			p.checkLevel(d.inner)
		}
	}
}

// checkCycles reports each arc that closes a cycle of arcs without a bound.
func (p *parser) checkCycles(l *level) {
	visited := make([]bool, len(l.drafts))
	var trail []int
	var visit func(from int)
	visit = func(from int) {
		visited[from], trail = true, append(trail, from)
		for _, a := range l.graph[from] {
			switch start := slices.Index(trail, a.to); {
			case a.Max > 0 || a.Retry:
			case start >= 0:
				p.reportCycle(l, trail[start:], a)
			case !visited[a.to]:
				visit(a.to)
			}
		}
		trail = trail[:len(trail)-1]
	}
	for i := range l.drafts {
		if !visited[i] {
			visit(i)
		}
	}
}

func (p *parser) reportCycle(l *level, cycle []int, closing arc) {
	const shown = 12
	var ids []string
	for _, i := range cycle[:min(len(cycle), shown)] {
		ids = append(ids, l.drafts[i].stage.ID)
	}
	if len(cycle) > shown {
		ids = append(ids, "…")
	}
	problem := p.Problem(closing.at, "The cycle %s -> %s has no edge with max, so it could go round for ever.", strings.Join(ids, " -> "), closing.To)
	if closing.Outcome == "" {
		problem.Then("Give max to one of its edges, or skip to a later stage.")
	} else {
		problem.Then("Bound one of its edges, as in %s: {to: %s, max: 3}", closing.Outcome, closing.To)
	}
}

func (p *parser) checkRetry(d *draft, r route) {
	retried := p.sibling(d.level, r.To)
	if retried == nil && !p.profile.IsTerminal(r.To) && !isBuiltInTarget(r.To) {
		return
	}
	if retried == nil || retried == d || !retried.isList && retried.kind != KindAgent {
		p.Problem(r.at, "retry must name an earlier agent stage or list, and %s is not one.", document.Quote(r.To)).
			Then("Name the stage whose work is refused, or write {to: %s, max: 3}", r.To)
		return
	}
	through := retried.stage.Index
	if d.level.graph.reach(0, func(from int, _ arc) bool { return from != through })[d.stage.Index] {
		p.Problem(r.at, "%s can be reached without passing %s, whose work it would refuse.", d, document.Quote(r.To)).
			Then("Route every path to it through that stage, or write {to: %s, max: 3}", r.To)
	}
	if r.itemsAt != nil && !retried.isList {
		p.Problem(r.itemsAt, "items picks among the items of a list, and %s is not one.", document.Quote(r.To)).Then("Remove items.")
	}
}

func (p *parser) checkNeed(d *draft, need *node) {
	needed := p.byID[need.Text]
	if needed == nil {
		p.Problem(need, "%s needs %s, and there is no such stage.", d, need.Describe()).Then("%s", document.Suggest(need.Text, d.level.visible))
		return
	}
	// What must come after the needed stage is d, or the list around d that is its sibling.
	later := d
	for later != nil && later.level != needed.level {
		later = later.level.parent
	}
	switch {
	case later == nil:
		p.Problem(need, "%s needs %s, which is inside a list and cannot be seen from here.", d, need.Describe()).Then("Name the list instead.")
	case later.level.graph.reach(0, nil)[later.stage.Index] && !canPrecede(needed, later):
		p.Problem(need, "%s needs %s, which can never have run before it.", d, need.Describe()).Then("Route the run through that stage first, or remove it from needs.")
	}
}

// canPrecede reports whether a run can pass first, and come to its sibling second, before second has done its work.
func canPrecede(first, second *draft) bool {
	g, blocked := first.level.graph, second.stage.Index
	before := g.reach(0, func(from int, a arc) bool { return from != blocked || a.Outcome == "" || a.Outcome == Error })
	return first != second && before[first.stage.Index] && g.reach(first.stage.Index, nil)[blocked]
}
