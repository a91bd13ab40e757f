package access

import (
	"slices"

	"chassis/domain/surface"
)

// use is one privilege on one target.
type use struct {
	target    *target
	privilege surface.Privilege
}

// columns is a set of a relation's columns. Nil stands for all of them.
type columns []string

func (c columns) has(name string) bool { return c == nil || slices.Contains(c, name) }
func (c columns) none() bool           { return c != nil && len(c) == 0 }

func (c columns) covers(other columns) bool {
	return c == nil || other != nil && !slices.ContainsFunc(other, func(name string) bool { return !c.has(name) })
}

func (c columns) and(other columns) columns {
	if c == nil {
		return other
	}
	return slices.DeleteFunc(slices.Clone(c), func(name string) bool { return !other.has(name) })
}

// columnsWhere picks some of a relation's columns.
func columnsWhere(t *target, keep func(*surface.Column) bool) columns {
	kept := columns{}
	for i := range t.relation.Columns {
		if column := &t.relation.Columns[i]; keep(column) {
			kept = append(kept, column.Name)
		}
	}
	if len(kept) > 0 && len(kept) == len(t.relation.Columns) {
		return nil
	}
	return kept
}

// grantIn finds the grant that serves an actor best: one from the migrations before one from the set-up.
func (x *index) grantIn(acl surface.ACL, a *actor, p surface.Privilege) (best surface.Grant, found bool) {
	grantable := false
	for _, grant := range acl {
		if grant.Privilege != p || x.bare && grant.CloneOnly || !a.among(grant.Grantee) {
			continue
		}
		grantable = grantable || grant.Grantable
		if !found || best.CloneOnly && !grant.CloneOnly || best.CloneOnly == grant.CloneOnly && grant.Grantee == a.Name {
			best, found = grant, true
		}
	}
	best.Grantable = grantable
	return best, found
}

// predefinedFor returns the predefined role that gives an actor a privilege on everything of a kind, or nothing.
func predefinedFor(a *actor, u use) string {
	schemaUsage := u.target.kind == surface.KindSchema && u.privilege == surface.Usage
	switch relation := u.target.relation != nil; {
	case (schemaUsage || relation && u.privilege == surface.Select) && a.among(readAllData):
		return readAllData
	case (schemaUsage || relation && slices.Contains(onRows[1:], u.privilege)) && a.among(writeAllData):
		return writeAllData
	case u.privilege == surface.Maintain && a.among(maintainAll):
		return maintainAll
	}
	return ""
}

// serving returns the privilege by which an actor has a use: nextval takes UPDATE as well as USAGE.
func (x *index) serving(a *actor, u use) use {
	if u.target.kind == surface.KindSequence && u.privilege == surface.Usage {
		if _, ok := x.grantIn(u.target.acl, a, u.privilege); !ok && x.holds(a, use{u.target, surface.Update}) {
			u.privilege = surface.Update
		}
	}
	return u
}

// holds reports whether an actor has a privilege on a whole target.
func (x *index) holds(a *actor, u use) bool {
	_, granted := x.grantIn(u.target.acl, a, u.privilege)
	return granted || a.Superuser || predefinedFor(a, u) != "" || x.ownerMaintains(u) && a.among(u.target.owner)
}

// ownerMaintains reports whether the use is maintenance on a server where only owners may do it.
func (x *index) ownerMaintains(u use) bool { return u.privilege == surface.Maintain && x.Major() < 17 }

// held returns the columns on which an actor has a privilege.
func (x *index) held(a *actor, u use) columns {
	switch {
	case x.holds(a, x.serving(a, u)):
		return nil
	case !u.target.hasRows() || !slices.Contains(onColumns, u.privilege):
		return columns{}
	}
	return columnsWhere(u.target, func(c *surface.Column) bool {
		_, granted := x.grantIn(c.ACL, a, u.privilege)
		return granted
	})
}

func (x *index) grantable(a *actor, u use) bool {
	if grant, _ := x.grantIn(u.target.acl, a, u.privilege); grant.Grantable || a.Superuser || a.among(u.target.owner) {
		return true
	}
	return u.target.hasRows() && slices.ContainsFunc(u.target.relation.Columns, func(c surface.Column) bool {
		grant, _ := x.grantIn(c.ACL, a, u.privilege)
		return grant.Grantable
	})
}

// sees reports whether an actor may look a target's name up.
func (x *index) sees(a *actor, t *target) bool {
	schema := x.schemaOf(t)
	return schema == nil || x.holds(a, use{schema, surface.Usage})
}

// permit is what a statement that is not refused gets at.
type permit struct {
	columns columns
	rows    *condition
}

// permitted tries a statement whose target is already looked up. Privileges and policies
// are the checked actor's; current differs from it inside a view that runs as its owner.
func (x *index) permitted(checked, current *actor, u use) (permit, bool) {
	held := x.held(checked, u)
	if held.none() {
		return permit{}, false
	}
	if u.target.kind == surface.KindView && slices.Contains(onRows, u.privilege) {
		in := x.insideOf(current, u)
		held = held.and(in.columns)
		return permit{held, in.rows}, in.block == nil && !held.none()
	}
	rows, rejects := x.rowsFor(checked, u.target, u.privilege)
	return permit{held, rows}, !rejects
}

// tried tries a statement that names its target.
func (x *index) tried(a *actor, u use) (permit, bool) {
	got, ok := x.permitted(a, a, u)
	return got, ok && x.sees(a, u.target)
}
