// Package backtrack finds the regular expressions on which a backtracking
// engine can take very long. It builds an automaton with one state for each
// character of the pattern, and looks for text that can be matched in many ways.
package backtrack

import (
	"errors"
	"fmt"
	"slices"
)

const (
	maxPatternBytes = 4096
	maxNesting      = 100
	maxStates       = 2000
	maxSteps        = 2_000_000
)

var errTooComplex = errors.New("is too large or intricate to analyse; split it into simpler patterns")

// Check returns nil for a pattern in which it finds no fault. The error's text
// continues a sentence that starts by naming the pattern.
func Check(pattern string) error {
	if len(pattern) > maxPatternBytes {
		return errTooComplex
	}
	tree, err := parse(pattern)
	if err != nil {
		return fmt.Errorf("does not parse: %w", err)
	}
	a := &automaton{}
	a.build(tree)
	loops := a.loops()
	for _, l := range loops {
		if a.ambiguous(l) {
			return fmt.Errorf("can take exponential time: %s can match the same text in more than one way", l.text)
		}
	}
	if err := a.checkOverlaps(slices.DeleteFunc(loops, func(l loop) bool { return !l.unbounded })); err != nil {
		return err
	}
	if a.spent() {
		return errTooComplex
	}
	return nil
}

// pair is where two attempts stand after reading the same text.
type pair struct{ a, b int }

// ambiguous reports whether some text leads from a state of the loop back to it
// by two routes. Each repetition of that text then doubles the engine's work.
func (a *automaton) ambiguous(l loop) bool {
	var queue []pair
	seen := map[pair]bool{}
	for state := l.from; state < l.to; state++ {
		queue = append(queue, pair{state, state})
	}
	// Every state of a loop leads to every other, so it is enough that two routes part and meet again.
	for ; len(queue) > 0 && !a.spent(); queue = queue[1:] {
		at := queue[0]
		for _, x := range a.next(at.a, l.from, l.to) {
			for _, y := range a.next(at.b, l.from, l.to) {
				to := pair{x.state, y.state}
				switch {
				case !a.step():
					return false
				case to.a == to.b && (at.a != at.b || x.ways > 1):
					return true
				case to.a < to.b || to.a > to.b && at.a != at.b:
					if !seen[to] && a.states[to.a].chars.overlaps(a.states[to.b].chars) {
						seen[to] = true
						queue = append(queue, to)
					}
				}
			}
		}
	}
	return false
}

// checkOverlaps refuses two overlapping repeats side by side, and three in a
// chain. Two with other text between them are common, and at worst quadratic.
func (a *automaton) checkOverlaps(loops []loop) error {
	fedBy := make([]*loop, len(loops))
	for i, first := range loops {
		for j := i + 1; j < len(loops); j++ {
			second := loops[j]
			if !a.overlap(first, second) {
				continue
			}
			if fedBy[i] != nil {
				return fmt.Errorf("can take cubic time or worse: %s, %s and %s can share out the same text in many ways", fedBy[i].text, first.text, second.text)
			}
			if a.adjacent(first, second) {
				return fmt.Errorf("can take quadratic time or worse: %s and %s can share out the same text in many ways", first.text, second.text)
			}
			fedBy[j] = &loops[i]
		}
	}
	return nil
}

func (a *automaton) adjacent(first, second loop) bool {
	for state := first.from; state < first.to; state++ {
		if len(a.next(state, second.from, second.to)) > 0 {
			return true
		}
	}
	return false
}

// triple is where three attempts stand after reading the same text: one that
// stays in the first loop, one that crosses over, one that stays in the second.
type triple struct{ stay, cross, after int }

// overlap reports whether one text can circle the first loop, lead from it to
// the second, and circle the second.
func (a *automaton) overlap(first, second loop) bool {
	for p := first.from; p < first.to; p++ {
		for q := second.from; q < second.to && a.step(); q++ {
			if a.states[p].chars.overlaps(a.states[q].chars) && a.leads(triple{p, p, q}, triple{p, q, q}, first, second) {
				return true
			}
		}
	}
	return false
}

func (a *automaton) leads(start, goal triple, first, second loop) bool {
	seen := map[triple]bool{start: true}
	for queue := []triple{start}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		for _, x := range a.next(at.stay, first.from, first.to) {
			for _, z := range a.next(at.after, second.from, second.to) {
				common := a.states[x.state].chars.intersect(a.states[z.state].chars)
				for _, y := range a.next(at.cross, first.from, second.to) {
					to := triple{x.state, y.state, z.state}
					switch {
					case !a.step():
						return false
					case seen[to] || !common.overlaps(a.states[y.state].chars):
					case to == goal:
						return true
					default:
						seen[to] = true
						queue = append(queue, to)
					}
				}
			}
		}
	}
	return false
}
