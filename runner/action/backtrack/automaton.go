package backtrack

import (
	"cmp"
	"slices"
)

// maxUnrolled is the largest counted repeat that is written out in full.
const maxUnrolled = 10

// route leads to or from a state. Ways counts the engine's distinct paths, up to 2.
type route struct{ state, ways int }

type state struct {
	chars charSet
	// possessive says that the state is left only by a character it cannot take.
	possessive bool
	next       []route // sorted by state
}

// loop is a repeat. The states from, up to but without to, are its body.
type loop struct {
	from, to  int
	text      string
	unbounded bool
}

type automaton struct {
	states  []state
	repeats []loop // inner ones first
	steps   int
}

// fragment is part of an automaton: how it is entered, left, and passed without reading.
type fragment struct {
	first, last []route
	empty       int
}

var nothing = fragment{empty: 1}

// step counts one unit of work, and reports whether there is any left.
func (a *automaton) step() bool {
	a.steps++
	return !a.spent()
}

func (a *automaton) spent() bool { return a.steps > maxSteps || len(a.states) > maxStates }

// next returns the routes from a state to those in a range.
func (a *automaton) next(state, from, to int) []route {
	routes := a.states[state].next
	start, _ := slices.BinarySearchFunc(routes, from, byState)
	end, _ := slices.BinarySearchFunc(routes, to, byState)
	return routes[start:end]
}

func byState(r route, state int) int { return cmp.Compare(r.state, state) }

func (a *automaton) build(n *node) fragment {
	if !a.step() {
		return nothing
	}
	switch n.kind {
	case character:
		only := []route{{len(a.states), 1}}
		a.states = append(a.states, state{chars: n.chars})
		return fragment{first: only, last: only}
	case choice:
		var either fragment
		for _, part := range n.parts {
			f := a.build(part)
			either = fragment{append(either.first, f.first...), append(either.last, f.last...), min(2, either.empty+f.empty)}
		}
		return either
	case lookaround: // analysed by itself, and taken always to succeed
		a.build(n.parts[0])
		return nothing
	case repeat:
		return a.buildRepeat(n)
	default:
		whole := nothing
		for _, part := range n.parts {
			whole = a.join(whole, a.build(part))
		}
		return whole
	}
}

func (a *automaton) buildRepeat(n *node) fragment {
	body := n.parts[0]
	looped := n.most == unlimited || n.most-n.least > maxUnrolled || n.most > maxUnrolled && body.kind != character
	copies := n.least
	if looped {
		copies = min(max(n.least-1, 0), maxUnrolled)
	}
	whole := nothing
	for i := 0; i < copies && !a.spent(); i++ {
		whole = a.join(whole, a.build(body))
	}
	if !looped {
		// x{0,3} is (x(x(x)?)?)?, which has one way to match, and not x?x?x?.
		optional := make([]fragment, n.most-n.least)
		for i := range optional {
			optional[i] = a.build(body)
		}
		rest := nothing
		for _, f := range slices.Backward(optional) {
			rest = a.join(f, rest)
			rest.empty = 1
		}
		return a.join(whole, rest)
	}
	from := len(a.states)
	f := a.build(body)
	a.connect(f.last, f.first)
	if n.possessive && body.kind == character && len(a.states) > from {
		a.states[from].possessive = true
	}
	a.repeats = append(a.repeats, loop{from, len(a.states), n.text, n.most == unlimited})
	if n.least == 0 {
		f.empty = 1
	}
	return a.join(whole, f)
}

func (a *automaton) join(left, right fragment) fragment {
	a.connect(left.last, right.first)
	return fragment{
		first: slices.Concat(left.first, times(right.first, left.empty)),
		last:  slices.Concat(times(left.last, right.empty), right.last),
		empty: min(2, left.empty*right.empty),
	}
}

func times(routes []route, ways int) []route {
	if ways == 0 {
		return nil
	}
	routes = slices.Clone(routes)
	for i := range routes {
		routes[i].ways = min(2, routes[i].ways*ways)
	}
	return routes
}

func (a *automaton) connect(sources, targets []route) {
	for _, source := range sources {
		from := &a.states[source.state]
		for _, target := range targets {
			if !a.step() {
				return
			}
			if from.possessive && from.chars.contains(a.states[target.state].chars) {
				continue
			}
			i, found := slices.BinarySearchFunc(from.next, target.state, byState)
			if !found {
				from.next = slices.Insert(from.next, i, route{state: target.state})
			}
			from.next[i].ways = min(2, from.next[i].ways+source.ways*target.ways)
		}
	}
}

// loops returns the outermost repeats, in the pattern's order. One counts as
// unbounded when any repeat inside it is.
func (a *automaton) loops() []loop {
	var outermost []loop
	for _, l := range a.repeats {
		if l.from == l.to {
			continue
		}
		for len(outermost) > 0 && outermost[len(outermost)-1].from >= l.from {
			l.unbounded = l.unbounded || outermost[len(outermost)-1].unbounded
			outermost = outermost[:len(outermost)-1]
		}
		outermost = append(outermost, l)
	}
	return outermost
}
