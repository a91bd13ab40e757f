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
	d := difference{ways: ways, news: ways}
	if oneSided || sameParents(p.sides[0], p.sides[1]) {
		for i := range ways {
			d.news[i] = slices.DeleteFunc(slices.Clone(ways[i]), func(w way) bool {
				return len(w.through) > 0 && w.through[len(w.through)-1].kind == surface.KindTable
			})
		}
	}
	var changes []Change
	for _, g := range d.gains(p) {
		change := Change{
			Role: c.role, Privilege: privilege, Kind: t.kind, Schema: t.schema, Object: t.name, Direction: g.direction, Columns: g.columns,
			First: reachOf(ways[0]), Second: reachOf(ways[1]), How: g.way.how, OneSided: oneSided, Ability: g.ability(), Extent: g.extent(),
		}
		for _, door := range g.way.through {
			change.Through = append(change.Through, door.name)
		}
		changes = append(changes, change)
	}
	return changes
}

type gainSort int

const (
	grantOption gainSort = iota
	moreRows
	firstAccess
)

// gain is something that the ways on one surface give and those on the other do not.
type gain struct {
	direction Direction
	sort      gainSort
	way       way
	columns   columns
}

// difference is the ways to one use on both surfaces. News are those that may count as a gain.
type difference struct{ ways, news [2][]way }

// gains compares column by column, and gathers the columns that fare alike.
func (d difference) gains(p pair) []*gain {
	if !slices.ContainsFunc(slices.Concat(d.ways[0], d.ways[1]), func(w way) bool { return w.columns != nil }) {
		return d.on("")
	}
	var names []string
	for _, t := range p.sides {
		for i := 0; t != nil && i < len(t.relation.Columns); i++ {
			names = append(names, t.relation.Columns[i].Name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	var all []*gain
	for _, name := range names {
		for _, g := range d.on(name) {
			i := slices.IndexFunc(all, func(other *gain) bool {
				return other.direction == g.direction && other.extent() == g.extent() && other.way.route() == g.way.route()
			})
			if i < 0 {
				i, all = len(all), append(all, g)
			}
			all[i].columns = append(all[i].columns, name)
		}
	}
	for _, g := range all {
		if len(g.columns) == len(names) {
			g.columns = nil
		}
	}
	slices.SortStableFunc(all, func(a, b *gain) int { return cmp.Or(a.direction.rank()-b.direction.rank(), int(b.sort-a.sort)) })
	return all
}

// on returns what is gained and what is lost of one column.
func (d difference) on(column string) []*gain {
	gained, lost := gainOn(d.ways[0], d.news[1], column), gainOn(d.ways[1], d.news[0], column)
	var both []*gain
	if gained != nil {
		gained.direction, both = Widens, append(both, gained)
	}
	switch {
	case lost == nil:
	case gained != nil && gained.sort == firstAccess && !lost.way.how.direct():
		// A direct way that takes the place of an indirect one is no loss.
	case gained != nil && gained.sort == moreRows && lost.sort == moreRows:
		gained.direction = Alters
	default:
		lost.direction, both = Narrows, append(both, lost)
	}
	return both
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

func (g *gain) extent() string {
	switch {
	case g.sort == grantOption:
		return "the grant option"
	case g.sort == firstAccess || !g.way.target.hasRows():
		return ""
	case g.way.rows == always:
		return "every row"
	}
	return map[Direction]string{Widens: "more rows", Alters: "other rows", Narrows: "some rows"}[g.direction]
}

func (g *gain) ability() string {
	w := g.way
	what := called(w.target)
	switch {
	case len(g.columns) == 1:
		what = object{w.target, g.columns[0]}.fullName()
	case g.columns != nil:
		what = g.columns.String() + " of " + what
	}
	verb, rows := verbs[w.privilege], g.extent()
	if g.sort == grantOption {
		return "let others " + verb + " " + what + w.route()
	}
	if rows == "" {
		return verb + " " + what + w.route()
	}
	switch w.privilege {
	case surface.Insert:
		return "insert " + rows + " into " + what + w.route()
	case surface.Delete:
		return "delete " + rows + " from " + what + w.route()
	}
	return verb + " " + rows + " of " + what + w.route()
}
