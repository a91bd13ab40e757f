package access

import (
	"slices"
	"strings"

	"chassis/domain/surface"
)

// maxDepth bounds a chain of views, routines or parents.
const maxDepth = 32

// way is one way in which a session has a use.
type way struct {
	use
	how How
	// actor is the current user, and checked the one whose privileges and policies apply in the end.
	actor, checked *actor
	// through starts with what the statement names, and door is the privilege that it needs there.
	through []*target
	door    surface.Privilege
	// permit's rows include the filters on the way, and security is row security's share of them.
	permit
	security  *condition
	grantable bool
}

func (w way) live() bool { return w.rows != never }

// covers reports whether another way gives nothing that this one does not.
func (w way) covers(other way) bool {
	return w.privilege == other.privilege && w.columns.covers(other.columns) && other.rows.within(w.rows)
}

// ways lists every way to a use: the direct ones first.
func (s *session) ways(u use) []way {
	var ways []way
	try := func(role string, how How) {
		a := s.x.actor(role)
		if got, ok := s.x.tried(a, u); ok {
			ways = append(ways, way{use: u, how: how, actor: a, checked: a, permit: got, security: got.rows, grantable: s.x.grantable(a, u)})
		}
	}
	if u.privilege == surface.Connect {
		if s.self.Login {
			try(s.self.Name, Directly)
		}
		return ways
	}
	try(s.self.Name, Directly)
	for _, role := range s.sets.roles[1:] {
		try(role, AfterSetRole)
	}
	ways = append(ways, s.borrowedWays()[u]...)
	ways = append(ways, s.throughParents(u)...)
	for _, t := range s.takes {
		try(t.role, AfterSelfGrant)
	}
	return ways
}

// throughParents finds the statements on a table's ancestors, which reach its rows under their own grants and policies.
func (s *session) throughParents(u use) []way {
	r := u.target.relation
	if r == nil || len(r.Parents) == 0 || !slices.Contains(onTables[:5], u.privilege) || u.privilege == surface.Insert && r.PartitionBound == "" {
		return nil
	}
	var ways []way
	line := []*target{u.target}
	for i := 0; i < len(line) && i < maxDepth; i++ {
		for _, reference := range line[i].relation.Parents {
			if parent := s.x.relationOf(reference); parent != nil && !slices.Contains(line, parent) {
				line = append(line, parent)
			}
		}
	}
	for _, parent := range line[1:] {
		above := use{parent, u.privilege}
		found := slices.Clone(s.borrowedWays()[above])
		for _, role := range s.sets.roles {
			a := s.x.actor(role)
			if got, ok := s.x.tried(a, above); ok {
				found = append(found, way{how: ThroughParent, actor: a, checked: a, door: u.privilege, permit: got, security: got.rows})
			}
		}
		for _, w := range found {
			if w.use, w.through = u, append(slices.Clone(w.through), parent); slices.Contains(onColumns, u.privilege) {
				w.columns = w.columns.and(columnsWhere(u.target, func(c *surface.Column) bool { return parent.relation.Column(c.Name) != nil }))
			}
			if w.live() {
				ways = append(ways, w)
			}
		}
	}
	return ways
}

// borrowedWays finds all that the session reaches through views and definer routines.
func (s *session) borrowedWays() map[use][]way {
	if s.borrowed != nil {
		return s.borrowed
	}
	s.borrowed = map[use][]way{}
	for _, role := range s.sets.roles {
		a := s.x.actor(role)
		for _, door := range s.x.doors {
			for _, p := range privilegesOn[door.kind] {
				if p != surface.Execute && !slices.Contains(onRows, p) {
					continue
				}
				got, ok := s.x.tried(a, use{door, p})
				if !ok {
					continue
				}
				w := walk{x: s.x, found: s.borrowed, seen: map[visit]bool{}}
				from := way{use: use{door, p}, how: ThroughView, actor: a, door: p, permit: permit{columns: got.columns}}
				if door.routine != nil {
					from.how = ThroughRoutine
				}
				w.enter(from, a, always)
			}
		}
	}
	return s.borrowed
}

// walk follows one statement on a view or a routine down to all that it touches.
type walk struct {
	x     *index
	found map[use][]way
	seen  map[visit]bool
}

type visit struct {
	use
	current *actor
	columns string
}

// enter goes into the view or routine that a way has got to. Filters are those of the ones before it.
func (w walk) enter(at way, current *actor, filters *condition) {
	v := visit{at.use, current, strings.Join(at.columns, "\x00")}
	if w.seen[v] || len(at.through) >= maxDepth {
		return
	}
	w.seen[v] = true
	at.through = append(slices.Clone(at.through), at.target)
	switch t := at.target; {
	case t.isView():
		w.view(at, current, allOf(filters, w.x.shapeOf(t).filter))
	case t.routine != nil:
		w.routine(at, current, allOf(filters, w.x.bodyOf(t).filter))
	}
}

// reach records a way, and goes on from it.
func (w walk) reach(from way, u use, checked, current *actor, got permit, filters *condition) {
	if got.columns.none() || got.rows == never {
		return
	}
	from.use, from.checked, from.security = u, checked, got.rows
	from.permit = permit{got.columns, allOf(got.rows, filters)}
	w.found[u] = append(w.found[u], from)
	w.enter(from, current, filters)
}

func (w walk) view(at way, current *actor, filters *condition) {
	view, s := at.target, w.x.shapeOf(at.target)
	checked := w.x.runsAs(view, current)
	if view.kind == surface.KindMaterializedView {
		current = checked
	}
	if at.privilege != surface.Select {
		if s.base == nil || writtenInstead(at.use) {
			return
		}
		u := use{s.base, at.privilege}
		if got, ok := w.x.permitted(checked, current, u); ok {
			if at.privilege != surface.Delete {
				got.columns = got.columns.and(s.written(at.columns))
			}
			w.reach(at, u, checked, current, got, filters)
		}
		return
	}
	for _, read := range view.relation.Reads {
		u := use{w.x.relationOf(read), surface.Select}
		if u.target == nil || !u.target.hasRows() {
			continue
		}
		got, ok := w.x.permitted(checked, current, u)
		// A materialized view keeps what its owner once saw, whatever the owner may see now.
		if view.kind == surface.KindMaterializedView && (!ok || got.rows == never) {
			got, ok = permit{rows: otherRows}, true
		}
		if ok {
			got.columns = s.shown(u.target, read.Columns, at.columns)
			w.reach(at, u, checked, current, got, filters)
		}
	}
	for _, signature := range view.relation.Calls {
		if u := (use{w.x.routineOf(signature), surface.Execute}); u.target != nil && w.x.holds(current, u) {
			w.reach(at, u, current, current, permit{rows: always}, filters)
		}
	}
}

func (w walk) routine(at way, current *actor, filters *condition) {
	r := at.target.routine
	if r.Definer {
		current = w.x.actor(r.Owner)
	}
	for _, s := range w.x.bodyOf(at.target).steps {
		if got, ok := w.x.permitted(current, current, s.use); ok && (r.Parsed || w.x.sees(current, s.target)) {
			got.columns = got.columns.and(s.columns)
			w.reach(at, s.use, current, current, got, filters)
		}
	}
}

// reachOf sums some ways up.
func reachOf(ways []way) Reach {
	has := func(match func(way) bool) bool { return slices.ContainsFunc(ways, match) }
	switch {
	case has(func(w way) bool { return w.how.direct() && w.columns == nil && w.rows == always }):
		return Yes
	case has(func(w way) bool { return w.how.direct() && w.live() }):
		return Partly
	case has(way.live):
		return Indirectly
	case has(func(w way) bool { return w.how.direct() }):
		return NoRows
	}
	return No
}

// maxWays bounds the ways that an answer lists.
const maxWays = 12

// distinct drops the ways that add nothing to an earlier one, and counts those for which there is no room.
func distinct(ways []way) (kept []way, more int) {
	for _, w := range ways {
		switch {
		case !w.live() && !w.how.direct():
		case slices.ContainsFunc(kept, func(k way) bool { return k.covers(w) }):
		case len(kept) == maxWays:
			more++
		default:
			kept = append(kept, w)
		}
	}
	return kept, more
}

func (s *session) export(w way) Way {
	out := Way{How: w.how, Privilege: w.privilege, Columns: w.columns, Grantable: w.grantable}
	if w.actor != s.self {
		out.As = w.actor.Name
	}
	for _, t := range w.through {
		out.Through = append(out.Through, t.name)
	}
	if w.target.hasRows() && slices.Contains(onRows, w.privilege) {
		out.Rows = w.security.rows()
	}
	return out
}
