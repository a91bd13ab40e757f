package drift

import (
	"slices"
	"strings"
)

// maxDepth bounds the nesting that is analysed. Deeper brackets are compared as they stand.
const maxDepth = 100

// node is a token, or a bracket with its contents.
type node struct {
	text   string
	inside []node
}

// sameSQL reports whether two definitions, as PostgreSQL prints them, differ only
// as a dump and restore or another major version makes them.
func (c *comparison) sameSQL(clone, production string) bool {
	if clone == production {
		return true
	}
	a, b := flatten(canonical(clone), nil), flatten(canonical(production), nil)
	switch older, newer := c.clone.Major(), c.production.Major(); {
	case older < 16 && newer >= 16:
		return sameButQualified(a, b)
	case newer < 16 && older >= 16:
		return sameButQualified(b, a)
	}
	return slices.Equal(a, b)
}

// sameButQualified allows for PostgreSQL 16, which stopped naming the table before
// each column of a query that has only one.
func sameButQualified(older, newer []string) bool {
	table := ""
	for len(older) > 0 {
		qualified := len(older) > 2 && older[1] == "." && (len(older) == 3 || older[3] != "(")
		switch {
		case qualified && (len(newer) < 2 || newer[1] != ".") && (table == "" || table == older[0]):
			table, older = older[0], older[2:]
		case len(newer) > 0 && older[0] == newer[0]:
			older, newer = older[1:], newer[1:]
		default:
			return false
		}
	}
	return len(newer) == 0
}

func canonical(sql string) []node {
	nodes, _ := nest(tokens(sql), 0)
	return nodes
}

func nest(all []string, depth int) (nodes []node, rest []string) {
	for len(all) > 0 {
		n := node{text: all[0]}
		all = all[1:]
		switch {
		case (n.text == "(" || n.text == "[") && depth < maxDepth:
			n.inside, all = nest(all, depth+1)
		case (n.text == ")" || n.text == "]") && depth > 0:
			return tidy(nodes), all
		}
		nodes = append(nodes, n)
	}
	return tidy(nodes), nil
}

func flatten(nodes []node, into []string) []string {
	for _, n := range nodes {
		into = append(into, n.text)
		if n.text == "(" || n.text == "[" {
			into = append(flatten(n.inside, into), ")")
		}
	}
	return into
}

// tidy makes the changes that parsing a printed definition again would make.
func tidy(nodes []node) []node {
	var out []node
	for i := 0; i < len(nodes); i++ {
		if spread, used := spreadCast(nodes[i:]); used > 0 {
			out, i = append(out, spread...), i+used-1
		} else if nodes[i].text == "as" && i+1 < len(nodes) && impliedLabel(out, nodes[i+1].text) {
			i++
		} else {
			out = append(out, nodes[i])
		}
	}
	// BETWEEN leaves an AND inside an AND.
	for _, operator := range []string{"and", "or"} {
		if len(out) > 1 && out[1].text == operator && out[0].text == "(" && len(operands(out[0].inside, operator)) > 1 {
			out = slices.Concat(out[0].inside, out[1:])
		}
	}
	return out
}

// spreadCast turns (ARRAY[a, b])::t[] into ARRAY[(a)::t, (b)::t], and says how many nodes that used.
func spreadCast(nodes []node) ([]node, int) {
	if len(nodes) < 4 || nodes[0].text != "(" || nodes[1].text != "::" {
		return nil, 0
	}
	array := nodes[0].inside
	end := slices.IndexFunc(nodes[:min(len(nodes), 6)], func(n node) bool { return n.text == "[" })
	if len(array) != 2 || array[0].text != "array" || end < 3 || len(nodes[end].inside) > 0 {
		return nil, 0
	}
	var elements []node
	for i, element := range split(array[1].inside, ",") {
		if i > 0 {
			elements = append(elements, node{text: ","})
		}
		elements = append(append(elements, node{"(", element}), nodes[1:end]...)
	}
	return []node{{text: "array"}, {"[", elements}}, end + 1
}

// typeLabels are the names that a cast to these types gives a nameless column.
var typeLabels = map[string]string{
	"varying": "varchar", "integer": "int4", "bigint": "int8", "smallint": "int2", "boolean": "bool",
	"precision": "float8", "real": "float4", "zone": "timestamp", "character": "bpchar",
}

// impliedLabel reports whether a column's label is the one that it would get anyway.
func impliedLabel(before []node, label string) bool {
	label = strings.Trim(label, `"`)
	if label == "?column?" {
		return true
	}
	last := len(before) - 1
	for last > 0 && (before[last].text == "(" || before[last].text == "[") {
		last--
	}
	if last < 1 || !slices.ContainsFunc(before[max(0, last-4):last], func(n node) bool { return n.text == "::" }) {
		return false
	}
	name := strings.Trim(before[last].text, `"`)
	return label == name || label == typeLabels[name] || name == "zone" && label == "timestamptz"
}

func split(nodes []node, separator string) [][]node {
	pieces := [][]node{nil}
	for _, n := range nodes {
		if n.text == separator {
			pieces = append(pieces, nil)
		} else {
			pieces[len(pieces)-1] = append(pieces[len(pieces)-1], n)
		}
	}
	return pieces
}

// operands splits a condition at AND or OR. PostgreSQL prints brackets around
// each, so the two never share a level, and only a sub-query has other words beside them.
func operands(nodes []node, operator string) [][]node {
	if len(nodes) > 0 && slices.Contains([]string{"select", "with", "values"}, nodes[0].text) {
		return [][]node{nodes}
	}
	return split(nodes, operator)
}

// implies reports whether every row that meets a must meet b, as far as their AND and OR show it.
func implies(a, b []node) bool {
	budget := 10000
	return impliesWithin(a, b, &budget)
}

func impliesWithin(a, b []node, budget *int) bool {
	if *budget--; *budget < 0 {
		return false
	}
	a, b = unwrapped(a), unwrapped(b)
	x, y := flatten(a, nil), flatten(b, nil)
	if slices.Equal(x, y) || slices.Equal(x, []string{"false"}) || slices.Equal(y, []string{"true"}) {
		return true
	}
	if each := operands(a, "or"); len(each) > 1 {
		return !slices.ContainsFunc(each, func(one []node) bool { return !impliesWithin(one, b, budget) })
	}
	if each := operands(b, "and"); len(each) > 1 {
		return !slices.ContainsFunc(each, func(one []node) bool { return !impliesWithin(a, one, budget) })
	}
	if each := operands(b, "or"); len(each) > 1 && slices.ContainsFunc(each, func(one []node) bool { return impliesWithin(a, one, budget) }) {
		return true
	}
	each := operands(a, "and")
	return len(each) > 1 && slices.ContainsFunc(each, func(one []node) bool { return impliesWithin(one, b, budget) })
}

func unwrapped(nodes []node) []node {
	for len(nodes) == 1 && nodes[0].text == "(" {
		nodes = nodes[0].inside
	}
	return nodes
}
