package access

import (
	"slices"
	"strings"

	"chassis/domain/surface"
)

// shape is what a view's printed query says about it.
type shape struct {
	// base is the one relation whose rows the view passes on. It is nil after a
	// join, a grouping or the like, and such a view cannot be written by itself.
	base *target
	// outputs are the expressions of its columns, and rest is the remainder of the query.
	outputs map[string]tokens
	rest    tokens
	// plain maps each column that is just a column of the base to that column.
	plain map[string]string
	star  bool
	// filter stands for whatever the query hides.
	filter *condition
}

func (x *index) shapeOf(view *target) *shape {
	if view.shape != nil {
		return view.shape
	}
	ts := tokenize(view.relation.Definition)
	s := &shape{rest: ts, star: ts.hasStar(), filter: opaqueCondition(view.name + unqualified(steady(ts)).String())}
	view.shape = s
	from := ts.find("from")
	for ts.is(from, "from") && ts.is(from-1, "distinct") {
		from += 1 + ts[from+1:].find("from")
	}
	if !ts.is(0, "select") || ts.is(1, "distinct") || !ts.is(from, "from") || ts.find("union", "intersect", "except") < len(ts) {
		return s
	}
	s.outputs, s.plain, s.rest = map[string]tokens{}, map[string]string{}, ts[from+1:]
	for _, output := range ts[1:from].split(",") {
		if len(output) == 0 {
			continue
		}
		name := output[len(output)-1].text
		if output.is(len(output)-2, "as") {
			output = output[:len(output)-2]
		}
		s.outputs[name] = output
		if parts, end := output.name(0); len(parts) > 0 && end == len(output) {
			s.plain[name] = parts[len(parts)-1]
		}
	}
	source := s.rest[:s.rest.find("where", "order", ";")]
	if source.is(0, "only") {
		source = source[1:]
	}
	parts, end := source.name(0)
	if len(parts) == 2 && len(source) <= end+1 && len(s.plain) > 0 && ts.find("group", "having", "limit", "offset", "fetch", "over") == len(ts) {
		s.base = x.relationOf(surface.Reference{Schema: parts[0], Name: parts[1]})
	}
	return s
}

// unqualified drops what stands before a dot, which PostgreSQL 16 began to omit from columns.
func unqualified(ts tokens) tokens {
	var kept tokens
	for i, t := range ts {
		if !ts.is(i, ".") && !ts.is(i+1, ".") {
			kept = append(kept, t)
		}
	}
	return kept
}

// shown returns the columns of a relation that a view reads and that some of the view's own columns depend on.
func (s *shape) shown(read *target, used []string, own columns) columns {
	return columnsWhere(read, func(c *surface.Column) bool {
		if s.star || !slices.Contains(used, c.Name) {
			return s.star
		}
		for name, output := range s.outputs {
			if own.has(name) && output.mentions(c.Name) {
				return true
			}
		}
		return read != s.base
	})
}

// written returns the base's columns that writing some of the view's changes.
func (s *shape) written(own columns) columns {
	return columnsWhere(s.base, func(c *surface.Column) bool {
		for name, source := range s.plain {
			if source == c.Name && own.has(name) {
				return true
			}
		}
		return false
	})
}

// inside is what a statement on a view meets beneath it.
type inside struct {
	permit
	block *block
}

// block is why a view fails: an actor lacks a use that it needs. Without an actor, the view cannot do this at all.
type block struct {
	view  *target
	actor *actor
	needs use
}

// runsAs returns the actor whose privileges and policies apply to what a view reads.
// An invoker's view takes the current user's, even beneath a view that runs as its owner.
func (x *index) runsAs(view *target, current *actor) *actor {
	if view.relation.SecurityInvoker {
		return current
	}
	return x.actor(view.owner)
}

func (x *index) insideOf(current *actor, u use) inside {
	in, known := current.insides[u]
	if !known {
		// A view that reads itself fails.
		current.insides[u] = inside{block: &block{view: u.target}}
		if u.privilege == surface.Select {
			in = x.readView(current, u.target)
		} else {
			in = x.writeView(current, u)
		}
		current.insides[u] = in
	}
	return in
}

// beneath tries what a view does to one relation.
func (x *index) beneath(view *target, current *actor, u use, needed columns) inside {
	checked := x.runsAs(view, current)
	got, ok := x.permitted(checked, current, u)
	held := x.held(checked, u)
	switch granted := !held.none() && held.covers(needed); {
	case ok && granted:
		return inside{permit: got}
	case granted && u.target.kind == surface.KindView && x.insideOf(current, u).block != nil:
		return x.insideOf(current, u)
	}
	return inside{block: &block{view, checked, u}}
}

// otherRows stands for the rows that a join or a grouping yields whatever its sources hold.
var otherRows = opaqueCondition("other rows")

// readSources tries the relations that a view reads, except one.
func (x *index) readSources(current *actor, view, except *target) inside {
	var all []*condition
	for _, read := range view.relation.Reads {
		t := x.relationOf(read)
		if t == nil || t == except || !t.hasRows() {
			continue
		}
		in := x.beneath(view, current, use{t, surface.Select}, append(columns{}, read.Columns...))
		if in.block != nil {
			return in
		}
		if t != x.shapeOf(view).base {
			in.rows = anyOf(in.rows, otherRows)
		}
		all = append(all, in.rows)
	}
	return inside{permit: permit{rows: allOf(all...)}}
}

func (x *index) readView(current *actor, view *target) inside {
	in, s := x.readSources(current, view, nil), x.shapeOf(view)
	for _, signature := range view.relation.Calls {
		// Functions are always the current user's to execute. One that only
		// fills a column costs only that column, if the planner is free to leave it out.
		call := use{x.routineOf(signature), surface.Execute}
		if in.block != nil || call.target == nil || x.holds(current, call) {
			continue
		}
		in.columns = in.columns.and(columnsWhere(view, func(c *surface.Column) bool { return !s.outputs[c.Name].mentions(call.target.short) }))
		if volatile(call.target.routine) || s.rest.mentions(call.target.short) || in.columns.none() {
			in.block = &block{view, current, call}
		}
	}
	return in
}

func volatile(r *surface.Routine) bool {
	return !strings.Contains(r.Traits, "STABLE") && !strings.Contains(r.Traits, "IMMUTABLE")
}

func (x *index) writeView(current *actor, u use) inside {
	view, s := u.target, x.shapeOf(u.target)
	if writtenInstead(u) {
		return inside{permit: permit{rows: always}}
	}
	if s.base == nil || !slices.Contains(privilegesOn[s.base.kind], u.privilege) {
		return inside{block: &block{view: view}}
	}
	if others := x.readSources(current, view, s.base); others.block != nil && u.privilege != surface.Insert {
		return others
	}
	in := x.beneath(view, current, use{s.base, u.privilege}, columns{})
	if in.block == nil && u.privilege != surface.Delete {
		writable := in.columns
		in.columns = columnsWhere(view, func(c *surface.Column) bool { return s.plain[c.Name] != "" && writable.has(s.plain[c.Name]) })
		if in.columns.none() {
			in.block = &block{view, x.runsAs(view, current), use{s.base, u.privilege}}
		}
	}
	return in
}

// writtenInstead reports whether a trigger or a rule takes the place of a write to a view.
func writtenInstead(u use) bool {
	r := u.target.relation
	return slices.ContainsFunc(r.Rules, func(rule surface.Rule) bool { return rule.Instead && rule.Command == string(u.privilege) }) ||
		slices.ContainsFunc(r.Triggers, func(trigger surface.Trigger) bool {
			ts := tokenize(trigger.Definition)
			events := ts[:ts.find("on")]
			return slices.Contains(events, token{word, "instead"}) && slices.Contains(events, token{word, fold(string(u.privilege))})
		})
}
