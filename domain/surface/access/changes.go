package access

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"chassis/domain/surface"
)

// Direction says which way access moves from the first surface to the second.
type Direction string

// Alters stands for a change that may go either way: a policy's expression, a
// view's query or a routine's body was replaced by one that cannot be compared with it.
const (
	Widens  Direction = "widens"
	Alters  Direction = "alters"
	Narrows Direction = "narrows"
)

func (d Direction) rank() int { return slices.Index([]Direction{Widens, Alters, Narrows}, d) }

// Superuser is the privilege of a change that is about everything. Its object is the database.
const Superuser surface.Privilege = "SUPERUSER"

// Change is a difference in what one role can do with one privilege on one object.
type Change struct {
	// Role is surface.Public for what every role can do.
	Role      string            `json:"role"`
	Privilege surface.Privilege `json:"privilege"`
	Kind      surface.Kind      `json:"kind"`
	Schema    string            `json:"schema,omitempty"`
	// Object is the full name.
	Object    string    `json:"object"`
	Direction Direction `json:"direction"`
	// Columns are those that the change is about. It is empty for all of them.
	Columns []string `json:"columns,omitempty"`
	First   Reach    `json:"first"`
	Second  Reach    `json:"second"`
	// How and Through belong to the way that was gained or, if the change narrows, lost.
	How     How      `json:"how"`
	Through []string `json:"through,omitempty"`
	// Extent is empty for access that is new or gone. Otherwise it is "the grant option", or words such as "more rows".
	Extent string `json:"extent,omitempty"`
	// OneSided says that only one of the surfaces has the object.
	OneSided bool `json:"one_sided,omitempty"`
	// Ability is what was gained or lost, to follow "ROLE can": "read more rows of desk.people".
	Ability string `json:"ability"`
}

// Sentence words the change as a step from the first surface to the second.
func (c Change) Sentence() string {
	modal := map[Direction]string{Widens: "can now", Alters: "may now", Narrows: "can no longer"}[c.Direction]
	return fmt.Sprintf("%s %s %s.", roleName(c.Role), modal, c.Ability)
}

// Changes yields every difference in effective access, role by role, PUBLIC first.
//
// It leaves out what goes without saying: a superuser's access to each object,
// an owner's to an object that only one surface has, what a role that only one
// surface has gets from PUBLIC, and a partition's share in a change to its parent.
func Changes(first, second *surface.Snapshot) iter.Seq[Change] {
	return func(yield func(Change) bool) {
		a, b := newIndex(first, false), newIndex(second, false)
		pairs := pairUp(a, b)
		for _, role := range rolesOf(first, second) {
			c := comparison{role: role, sides: [2]*session{a.sessionOrPublic(role), b.sessionOrPublic(role)}}
			if !c.each(pairs, yield) {
				return
			}
		}
	}
}

// rolesOf lists PUBLIC and the roles that people made.
func rolesOf(snapshots ...*surface.Snapshot) []string {
	var roles []string
	for _, s := range snapshots {
		for _, role := range s.Roles {
			if !surface.IsPredefined(role.Name) {
				roles = append(roles, role.Name)
			}
		}
	}
	slices.Sort(roles)
	return append([]string{surface.Public}, slices.Compact(roles)...)
}

func (x *index) sessionOrPublic(role string) *session {
	if x.Role(role) == nil {
		role = surface.Public
	}
	return x.session(role)
}

// pair is one target on both surfaces. Either side may be nil.
type pair struct {
	sides [2]*target
	// alike says that a role with the same memberships gets the same from a statement on it.
	alike bool
}

func pairUp(a, b *index) []pair {
	var pairs []pair
	for _, t := range a.targets {
		twin := b.byKey[t.key()]
		pairs = append(pairs, pair{[2]*target{t, twin}, twin != nil && alike(t, twin) && alike(a.schemaOf(t), b.schemaOf(twin)) && samePolicies(a, b, t, twin)})
	}
	for _, t := range b.targets {
		if a.byKey[t.key()] == nil {
			pairs = append(pairs, pair{sides: [2]*target{nil, t}})
		}
	}
	return pairs
}

func alike(a, b *target) bool {
	if a == nil || b == nil {
		return a == b
	}
	if a.kind != b.kind || a.owner != b.owner || !slices.Equal(a.acl, b.acl) {
		return false
	}
	r, s := a.relation, b.relation
	return r == nil || a.kind != surface.KindView && sameParents(a, b) && r.RowSecurity == s.RowSecurity && r.ForceRowSecurity == s.ForceRowSecurity &&
		slices.EqualFunc(r.Columns, s.Columns, func(c, d surface.Column) bool { return c.Name == d.Name && slices.Equal(c.ACL, d.ACL) })
}

func sameParents(a, b *target) bool {
	return a.relation == nil || slices.EqualFunc(a.relation.Parents, b.relation.Parents, func(p, q surface.Reference) bool { return p.FullName() == q.FullName() })
}

func samePolicies(x, y *index, a, b *target) bool {
	same := func(first, second string) bool {
		return x.conditionOf(clause{text: first}).id == y.conditionOf(clause{text: second}).id
	}
	return a.relation == nil || slices.EqualFunc(a.relation.Policies, b.relation.Policies, func(p, q surface.Policy) bool {
		return p.Command == q.Command && p.Restrictive == q.Restrictive && slices.Equal(p.Roles, q.Roles) && same(p.Using, q.Using) && same(p.Check, q.Check)
	})
}

// comparison is one role on both surfaces.
type comparison struct {
	role  string
	sides [2]*session
}

// standing writes down all that decides what a session gets from a given grant or policy.
func (s *session) standing() string {
	roles := slices.Clone(s.sets.roles)
	for _, t := range s.takes {
		roles = append(roles, t.role)
	}
	var lines []string
	for _, role := range roles {
		a := s.x.actor(role)
		lines = append(lines, fmt.Sprintf("%q %v %v %v %v %q", role, s.sets.has(role), a.Superuser, a.BypassRLS, a.Login, slices.Sorted(slices.Values(a.inherits.roles))))
	}
	slices.Sort(lines)
	return fmt.Sprint(lines)
}

func (c comparison) each(pairs []pair, yield func(Change) bool) bool {
	first, second := c.sides[0], c.sides[1]
	if was, is := first.superuser(), second.superuser(); was != "" || is != "" {
		// Every cluster has one superuser to begin with, whatever it is called.
		if was != "" && is != "" || c.role == first.x.Bootstrap || c.role == second.x.Bootstrap {
			return true
		}
		return yield(c.superuser(cmp.Or(was, is), is != ""))
	}
	steady := first.standing() == second.standing()
	for _, p := range pairs {
		t := cmp.Or(p.sides[1], p.sides[0])
		for _, privilege := range privilegesOn[t.kind] {
			if steady && p.alike && !c.borrows(p, privilege) || privilege == surface.Maintain && min(first.x.Major(), second.x.Major()) < 17 {
				continue
			}
			for _, change := range c.compare(p, privilege) {
				if !yield(change) {
					return false
				}
			}
		}
	}
	return true
}

func (c comparison) borrows(p pair, privilege surface.Privilege) bool {
	return len(c.sides[0].borrowedWays()[use{p.sides[0], privilege}])+len(c.sides[1].borrowedWays()[use{p.sides[1], privilege}]) > 0
}

func (c comparison) superuser(as string, gained bool) Change {
	change := Change{
		Role: c.role, Privilege: Superuser, Kind: surface.KindDatabase, Object: surface.Qualify(c.sides[1].x.Database.Name),
		Direction: Widens, First: No, Second: Yes, How: Directly, Ability: "do anything, as a superuser",
	}
	if as != c.role {
		change.How, change.Ability = AfterSetRole, change.Ability+", after SET ROLE "+roleName(as)
	}
	if !gained {
		change.Direction, change.First, change.Second = Narrows, Yes, No
	}
	return change
}
