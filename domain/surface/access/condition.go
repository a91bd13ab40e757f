package access

import (
	"bytes"
	"crypto/sha256"
	"slices"
)

type operator byte

const (
	opaque operator = iota
	and
	or
)

// condition says which rows a way leads to. Only AND and OR are understood:
// any other expression is opaque, and equal to itself alone.
type condition struct {
	op    operator
	id    [sha256.Size]byte
	parts []*condition
}

var (
	always = &condition{op: and, id: [sha256.Size]byte{1}}
	never  = &condition{op: or, id: [sha256.Size]byte{2}}
)

func opaqueCondition(text string) *condition { return &condition{id: sha256.Sum256([]byte(text))} }

func allOf(parts ...*condition) *condition { return join(always, never, parts) }
func anyOf(parts ...*condition) *condition { return join(never, always, parts) }

func byID(a, b *condition) int { return bytes.Compare(a.id[:], b.id[:]) }

func join(neutral, deciding *condition, parts []*condition) *condition {
	if len(parts) == 1 {
		return parts[0]
	}
	var kept []*condition
	for _, part := range parts {
		switch {
		case part == deciding:
			return deciding
		case part.op == neutral.op:
			kept = append(kept, part.parts...)
		default:
			kept = append(kept, part)
		}
	}
	slices.SortFunc(kept, byID)
	switch kept = slices.CompactFunc(kept, func(a, b *condition) bool { return a.id == b.id }); len(kept) {
	case 0:
		return neutral
	case 1:
		return kept[0]
	}
	ids := []byte{byte(neutral.op)}
	for _, part := range kept {
		ids = append(ids, part.id[:]...)
	}
	return &condition{op: neutral.op, id: sha256.Sum256(ids), parts: kept}
}

func (c *condition) rows() Rows {
	switch c {
	case always:
		return AllRows
	case never:
		return NoRow
	}
	return SomeRows
}

// proofSteps bounds the search for one proof. What is not proved counts as a difference.
const proofSteps = 50_000

// within reports whether every row that meets c provably meets wider.
func (c *condition) within(wider *condition) bool {
	steps := proofSteps
	return implies(c, wider, &steps)
}

func implies(c, wider *condition, steps *int) bool {
	if c.id == wider.id || c == never || wider == always {
		return true
	}
	if *steps--; *steps < 0 {
		return false
	}
	switch {
	case c.op == or:
		return !slices.ContainsFunc(c.parts, func(part *condition) bool { return !implies(part, wider, steps) })
	case wider.op == and:
		return !slices.ContainsFunc(wider.parts, func(part *condition) bool { return !implies(c, part, steps) })
	case wider.op == or:
		if _, listed := slices.BinarySearchFunc(wider.parts, c, byID); listed ||
			slices.ContainsFunc(wider.parts, func(part *condition) bool { return implies(c, part, steps) }) {
			return true
		}
	}
	return slices.ContainsFunc(c.parts, func(part *condition) bool { return implies(part, wider, steps) })
}

// clause is a policy's expression, as a test of the rows that exist or of those being written.
type clause struct {
	text    string
	written bool
}

func (x *index) conditionOf(c clause) *condition {
	if x.clauses[c] == nil {
		x.clauses[c] = x.parseCondition(tokenize(c.text), c.written, 0)
	}
	return x.clauses[c]
}

const maxConditionDepth = 32

// parseCondition relies on PostgreSQL's printing, which brackets every AND and OR.
func (x *index) parseCondition(ts tokens, written bool, depth int) *condition {
	inner := func(ts tokens) *condition { return x.parseCondition(ts, written, depth+1) }
	each := func(parts []tokens) (all []*condition) {
		for _, part := range parts {
			all = append(all, inner(part))
		}
		return all
	}
	switch {
	case depth > maxConditionDepth:
	case ts.is(0, "(") && ts[1:].find() == len(ts)-2:
		return inner(ts[1 : len(ts)-1])
	case ts.is(0, "select"):
		if ts.is(1, "true") && (len(ts) == 2 || len(ts) == 4 && ts.is(2, "as")) {
			return always
		}
	case ts.is(ts.find("or"), "or"):
		return anyOf(each(ts.split("or"))...)
	case ts.is(ts.find("and"), "and"):
		return allOf(each(ts.split("and"))...)
	case len(ts) == 1 && ts.is(0, "true"), ts.is(0, "not") && inner(ts[1:]) == never, sameConstant(ts):
		return always
	case len(ts) == 1 && ts.is(0, "false"):
		return never
	}
	text := steady(ts).String() + x.calledBodies(ts)
	if written {
		text = "written " + text
	}
	return opaqueCondition(text)
}

// sameConstant recognises 1 = 1 and its like.
func sameConstant(ts tokens) bool {
	sides := ts.split("=")
	return len(sides) == 2 && len(sides[0]) > 0 && slices.Equal(sides[0], sides[1]) &&
		(sides[0][0].kind == literal && (len(sides[0]) == 1 || len(sides[0]) == 3 && sides[0].is(1, "::")) || len(sides[0]) == 1 && sides[0].is(0, "true"))
}

// steady drops what a dump and restore changes in an array of strings: where the casts to text stand.
func steady(ts tokens) tokens {
	if !ts.mentions("array") {
		return ts
	}
	var kept tokens
	for i, t := range ts {
		if !ts.is(i, "(", ")", "[", "]", "::") && (!ts.is(i, "text") || !ts.is(i-1, "::")) {
			kept = append(kept, t)
		}
	}
	return kept
}

// calledBodies makes an expression differ when a function that it calls does.
func (x *index) calledBodies(ts tokens) string {
	bodies := ""
	for i := range ts {
		if parts, end := ts.name(i); len(parts) == 2 && ts.is(end, "(") {
			for _, t := range x.byShort[parts[1]] {
				if t.routine != nil && t.schema == parts[0] {
					bodies += string(x.bodyOf(t).filter.id[:])
				}
			}
		}
	}
	return bodies
}
