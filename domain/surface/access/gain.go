package access

import (
	"cmp"
	"slices"

	"chassis/domain/surface"
)

// compare returns what is gained and what is lost of one privilege on one object.
func (c comparison) compare(p pair, privilege surface.Privilege) []Change {
	t, oneSided := cmp.Or(p.sides[1], p.sides[0]), p.sides[0] == nil || p.sides[1] == nil
	var ways [2][]way
	for i, s := range c.sides {
		switch side := p.sides[i]; {
		case side == nil || privilege == surface.Connect && s.self.Name != c.role:
		case oneSided && s.owns(side):
			return nil
		default:
			ways[i] = s.ways(use{side, privilege})
		}
	}
	if len(ways[0])+len(ways[1]) == 0 {
		return nil
	}
	sharedParents := oneSided || sameParents(p.sides[0], p.sides[1])
	gained, lost := gainOf(ways[0], ways[1], sharedParents), gainOf(ways[1], ways[0], sharedParents)
	change := func(g *gain, direction Direction) Change {
		out := Change{
			Role: c.role, Privilege: privilege, Kind: t.kind, Schema: t.schema, Object: t.name, Direction: direction, Columns: g.columns,
			First: reachOf(ways[0]), Second: reachOf(ways[1]), How: g.way.how, OneSided: oneSided, Ability: g.ability(direction),
		}
		for _, door := range g.way.through {
			out.Through = append(out.Through, door.name)
		}
		return out
	}
	var changes []Change
	unsure := gained != nil && lost != nil && gained.sort == moreRows && lost.sort == moreRows && gained.way.rows != always && lost.way.rows != always &&
		!gained.columns.and(lost.columns).none() && gained.way.how.direct() == lost.way.how.direct()
	if unsure {
		return []Change{change(gained, Alters)}
	}
	if gained != nil {
		changes = append(changes, change(gained, Widens))
	}
	// A direct way that takes the place of an indirect one is no loss.
	if lost != nil && (gained == nil || gained.sort != firstAccess || lost.way.how.direct() || !gained.columns.covers(lost.columns)) {
		changes = append(changes, change(lost, Narrows))
	}
	return changes
}

type gainSort int

// The sorts of gain, from the least.
const (
	grantOption gainSort = iota
	moreRows
	firstAccess
)

// gain is the greatest thing that some ways give and others do not.
type gain struct {
	sort    gainSort
	way     way
	columns columns
}

// gainOf returns nil when the old ways give all that the new ones do.
func gainOf(old, now []way, sharedParents bool) *gain {
	if sharedParents {
		now = slices.DeleteFunc(slices.Clone(now), func(w way) bool {
			return len(w.through) > 0 && w.through[len(w.through)-1].kind == surface.KindTable
		})
	}
	if len(now) == 0 {
		return nil
	}
	if !slices.ContainsFunc(slices.Concat(old, now), func(w way) bool { return w.columns != nil }) {
		return gainOn(old, now, "")
	}
	var best *gain
	t, sorts := now[0].target, map[string]gainSort{}
	for _, column := range t.relation.Columns {
		if g := gainOn(old, now, column.Name); g != nil {
			if sorts[column.Name] = g.sort; best == nil || g.sort > best.sort {
				best = g
			}
		}
	}
	if best != nil {
		best.columns = columnsWhere(t, func(c *surface.Column) bool {
			sort, gained := sorts[c.Name]
			return gained && sort >= min(best.sort, moreRows)
		})
	}
	return best
}

// gainOn compares the ways to one column.
func gainOn(old, now []way, column string) *gain {
	var rows []*condition
	direct, grantable := false, false
	for _, w := range old {
		if w.columns.has(column) {
			rows = append(rows, w.rows)
			direct, grantable = direct || w.how.direct() && w.live(), grantable || w.grantable
		}
	}
	had := anyOf(rows...)
	var option *gain
	for _, w := range now {
		switch {
		case !w.columns.has(column):
		case w.live() && (had == never || w.how.direct() && !direct):
			return &gain{sort: firstAccess, way: w}
		case !w.rows.within(had):
			return &gain{sort: moreRows, way: w}
		case w.grantable && !grantable && option == nil:
			option = &gain{sort: grantOption, way: w}
		}
	}
	return option
}

func (g *gain) ability(direction Direction) string {
	w := g.way
	what := called(w.target)
	switch {
	case len(g.columns) == 1:
		what = object{w.target, g.columns[0]}.fullName()
	case g.columns != nil:
		what = g.columns.String() + " of " + what
	}
	verb := verbs[w.privilege]
	if g.sort == grantOption {
		return "let others " + verb + " " + what + w.route()
	}
	if g.sort == firstAccess || !w.target.hasRows() {
		return verb + " " + what + w.route()
	}
	rows := map[Direction]string{Widens: "more rows", Alters: "other rows", Narrows: "some rows"}[direction]
	if w.rows == always {
		rows = "every row"
	}
	switch w.privilege {
	case surface.Insert:
		return "insert " + rows + " into " + what + w.route()
	case surface.Delete:
		return "delete " + rows + " from " + what + w.route()
	}
	return verb + " " + rows + " of " + what + w.route()
}
