package profile

import (
	"slices"

	"chassis/domain/document"
	"chassis/domain/expr"
)

var (
	edgeKeys     = []string{"to", "max", "retry", "items"}
	listOutcomes = []string{All, Some, None}
)

// route is a way out of a stage, and where it is written. A skip has no outcome.
type route struct {
	Edge
	at, itemsAt *node
}

// next reads the routes of a stage. On a repeated stage, work takes those of an item.
func (p *parser) next(d *draft, work *Stage, scope expr.Scope) {
	s, n := d.stage, p.Need(d.fields, d.String(), "next", "{passed: NEXT_STAGE, failed: elevated}")
	var own, ofItem []*node
	for _, entry := range p.Entries(n, "next") {
		outcome := p.name(entry.Key, "An outcome", word)
		switch {
		case outcome == NeedsScope || outcome == NeedsDecision:
			p.Problem(entry.Key, "%s cannot be routed.", outcome).Then("Remove it: Chassis raises the question, then dispatches the stage again.")
		case work != s && !IsReserved(outcome) && !slices.Contains(listOutcomes, outcome):
			work.Next, ofItem = append(work.Next, Edge{Outcome: outcome, To: p.itemEnd(entry)}), append(ofItem, entry.Key)
		default:
			r := p.route(entry.Value, d.level, withResult(scope, s))
			r.Outcome = outcome
			s.Next, d.routes, own = append(s.Next, r.Edge), append(d.routes, r), append(own, entry.Key)
		}
	}
	if !n.Is(document.Map) && !n.Is(document.Null) || d.kind == "" {
		return
	}
	p.checkOutcomes(d, s, own)
	if work == s {
		return
	}
	if len(work.Next) == 0 {
		work.Next = defaultItemRoutes(work)
	}
	p.checkOutcomes(d, work, ofItem)
	for _, outcome := range []string{Error, Exhausted, Expired} {
		work.Next = append(work.Next, Edge{Outcome: outcome, To: ItemFailed})
	}
}

func (p *parser) itemEnd(entry document.Entry) string {
	to := entry.Value
	if len(to.Entries) == 1 && to.Get("to") != nil {
		to = to.Get("to")
	}
	if to.Text != ItemDone && to.Text != ItemFailed {
		p.Problem(to, "On a stage with for_each, %s is an outcome of one item, and must go to item_done or item_failed.", entry.Key.Describe()).
			Then("Route it to one of those, and the whole list with all, some and none.")
	}
	return to.Text
}

func defaultItemRoutes(work *Stage) []Edge {
	switch {
	case work.Kind == KindAgent:
		return []Edge{{Outcome: "done", To: ItemDone}, {Outcome: Failed, To: ItemFailed}}
	case work.Kind == KindRun, work.Kind == KindGate, work.Kind == KindUse && slices.Equal(actions[work.Use.Action].outcomes, verdicts):
		return []Edge{{Outcome: Passed, To: ItemDone}, {Outcome: Failed, To: ItemFailed}}
	}
	return nil
}

func (p *parser) route(n *node, l *level, scope expr.Scope) route {
	if !n.Is(document.Map) {
		return route{Edge: Edge{To: p.target(n, l)}, at: n}
	}
	fields := p.Fields(n, "An edge", edgeKeys)
	r := route{at: fields.Get("retry"), itemsAt: fields.Get("items")}
	switch r.Retry = r.at != nil; {
	case r.Retry && fields.Get("to") != nil:
		p.Problem(n, "The edge has both to and retry.").Then("Keep retry to discard that stage's work, or to to build on it.")
	case !r.Retry:
		if r.at = p.Need(fields, "This edge", "to", "NEXT_STAGE"); r.itemsAt != nil {
			p.Problem(r.itemsAt, "items has an effect only on a retry edge.").Then("Write retry in place of to, or remove items.")
		}
	}
	r.To = p.target(r.at, l)
	if limit := fields.Get("max"); limit != nil {
		r.Max = p.Int(limit, "max", 1, maxPasses, 1)
	}
	r.Items = p.expression(r.itemsAt, "items", scope, expr.List)
	return r
}

// target reads where a stage of the level goes. A misspelt name gives the one
// that was meant, so that the checks of the graph do not repeat the problem.
func (p *parser) target(n *node, l *level) string {
	name := p.Filled(n, "The target")
	nested, stage := l.parent != nil, p.byID[name]
	switch {
	case name == "", stage != nil && stage.level == l:
	case name == ItemDone || name == ItemFailed:
		if !nested {
			p.Problem(n, "%s ends an item, and this route is not inside a list.", name).Then("Name a stage or a terminal.")
		}
	case p.profile.IsTerminal(name):
		if nested && p.profile.Terminals[name] {
			p.Problem(n, "One item cannot end the run in the success %s.", n.Describe()).Then("Route to item_done, and from the list's outcome to the terminal.")
		}
	case stage != nil:
		p.Problem(n, "The stage %s is not beside this one: a route cannot enter or leave a list.", n.Describe()).
			Then("Route to the list itself, or end an item with item_done or item_failed.")
	default:
		valid := p.terminalNames()
		if nested {
			valid = append(valid, ItemDone, ItemFailed)
		}
		valid = slices.Concat(l.visible[len(l.visible)-len(l.drafts):], valid)
		p.Problem(n, "There is no stage or terminal %s.", n.Describe()).Then("%s", document.Suggest(name, valid))
		return document.Nearest(name, valid)
	}
	return name
}

// expectedOutcomes returns the outcomes that s must route, and whether it may have no others.
func expectedOutcomes(s *Stage) (outcomes []string, closed bool) {
	switch s.Kind {
	case KindList:
		return listOutcomes, true
	case KindGate:
		return verdicts, true
	case KindFork:
		return s.Fork.optionNames(), len(s.Fork.Options) > 0
	case KindUse:
		outcomes = actions[s.Use.Action].outcomes
		closed = outcomes != nil
	case KindRun:
		// A slip of one letter, such as faild, is no outcome of the stage's own.
		own := func(outcome string) bool { return !document.Slip(outcome, Passed) && !document.Slip(outcome, Failed) }
		if !slices.ContainsFunc(s.Outcomes(), own) {
			return verdicts, true
		}
	default:
		return nil, false
	}
	if len(s.Require) > 0 && !slices.Contains(outcomes, Failed) {
		outcomes = append(slices.Clone(outcomes), Failed)
	}
	return outcomes, closed
}

// checkOutcomes holds the outcomes of s, which are written at keys, against those of its kind.
func (p *parser) checkOutcomes(d *draft, s *Stage, keys []*node) {
	expected, closed := expectedOutcomes(s)
	routed := s.Outcomes()
	for _, key := range keys {
		if closed && !IsReserved(key.Text) && !slices.Contains(expected, key.Text) {
			p.Problem(key, "%s never has the outcome %s.", d, key.Describe()).Then("%s", document.Suggest(key.Text, expected))
			routed = append(routed, document.Nearest(key.Text, expected))
		}
	}
	example := "TARGET"
	if s != d.stage {
		example = ItemDone + " or " + ItemFailed
	}
	for _, outcome := range expected {
		if !slices.Contains(routed, outcome) {
			p.Problem(d.fields.Get("next"), "%s does not route its outcome %s.", d, document.Quote(outcome)).Then("Add %s: %s to next.", outcome, example)
		}
	}
	if len(expected) == 0 && len(routed) == 0 && s.Kind == KindAgent {
		p.Problem(d.fields.Get("next"), "%s has no outcome that a worker could return.", d).Then("Add one to next, as in done: %s.", example)
	}
}
