package access

import (
	"slices"

	"chassis/domain/surface"
)

// The predefined roles that bear on privileges.
const (
	readAllData   = "pg_read_all_data"
	writeAllData  = "pg_write_all_data"
	maintainAll   = "pg_maintain"
	databaseOwner = "pg_database_owner"
)

// circle is the roles that some sort of membership leads to from the first, nearest first.
type circle struct {
	roles []string
	// by holds the membership that first led to each.
	by map[string]surface.Membership
}

func (c circle) has(role string) bool {
	_, ok := c.by[role]
	return ok
}

// chain returns the memberships from the first role to another.
func (c circle) chain(role string) []surface.Membership {
	var chain []surface.Membership
	for ; role != c.roles[0]; role = c.by[role].Member {
		chain = append(chain, c.by[role])
	}
	slices.Reverse(chain)
	return chain
}

func (x *index) circleOf(role string, follow func(surface.Membership) bool) circle {
	c := circle{roles: []string{role}, by: map[string]surface.Membership{role: {}}}
	for i := 0; i < len(c.roles); i++ {
		for _, m := range x.memberOf[c.roles[i]] {
			if follow(m) && !c.has(m.Role) {
				c.roles, c.by[m.Role] = append(c.roles, m.Role), m
			}
		}
	}
	return c
}

func (x *index) addMemberships() {
	for _, m := range x.Memberships {
		if !x.bare || !m.CloneOnly {
			x.memberOf[m.Member] = append(x.memberOf[m.Member], m)
		}
	}
	if owner := x.Role(x.Database.Owner); owner != nil && x.Role(databaseOwner) != nil {
		implicit := surface.Membership{Role: databaseOwner, Member: owner.Name, Set: true, Inherit: owner.Inherit || x.Major() >= 16}
		x.memberOf[owner.Name] = append(x.memberOf[owner.Name], implicit)
	}
}

// actor is a role as current_user: its own attributes, and the roles whose privileges it has.
type actor struct {
	surface.Role
	inherits circle
	insides  map[use]inside
}

// actor also serves PUBLIC, as a role that may log in and has been given nothing.
func (x *index) actor(name string) *actor {
	if a := x.actors[name]; a != nil {
		return a
	}
	a := &actor{Role: surface.Role{Name: name, Login: name == surface.Public}, insides: map[use]inside{}}
	if role := x.Role(name); role != nil {
		a.Role = *role
	}
	if x.bare && a.CloneOnly {
		a.Superuser, a.BypassRLS, a.CreateRole = false, false, false
	}
	a.inherits = x.circleOf(name, func(m surface.Membership) bool { return m.Inherit })
	x.actors[name] = a
	return a
}

// among reports whether a grant or a policy for a role applies to the actor.
func (a *actor) among(role string) bool { return role == surface.Public || a.inherits.has(role) }

// session is a role that has connected, with all that it may become.
type session struct {
	x    *index
	self *actor
	sets circle
	// takes are the further roles that it could grant itself, and becomes by doing so.
	takes []taken
	// borrowed is filled when first needed.
	borrowed map[use][]way
}

type taken struct {
	// role is reached by granting oneself granted, on the authority of by.
	role, granted, by string
}

func canSet(m surface.Membership) bool { return m.Set }

func (x *index) session(role string) *session {
	s := &session{x: x, self: x.actor(role), sets: x.circleOf(role, canSet)}
	seen := map[string]bool{}
	reached := slices.Clone(s.sets.roles)
	for i := 0; i < len(reached); i++ {
		for _, granted := range x.administered(x.actor(reached[i])) {
			if seen[granted] || s.sets.has(granted) {
				continue
			}
			for _, next := range x.circleOf(granted, canSet).roles {
				if !seen[next] && !s.sets.has(next) {
					seen[next], reached = true, append(reached, next)
					s.takes = append(s.takes, taken{role: next, granted: granted, by: reached[i]})
				}
			}
		}
	}
	return s
}

// administered lists the roles that an actor may grant. Only a superuser may grant one that is a superuser.
func (x *index) administered(a *actor) []string {
	var roles []string
	holders := a.inherits.roles
	if x.Major() < 16 {
		holders = x.circleOf(a.Name, canSet).roles
		if a.CreateRole {
			for _, role := range x.Roles {
				roles = append(roles, role.Name)
			}
		}
	}
	for _, holder := range holders {
		for _, m := range x.memberOf[holder] {
			if m.Admin {
				roles = append(roles, m.Role)
			}
		}
	}
	return slices.DeleteFunc(roles, func(name string) bool {
		role := x.Role(name)
		return role == nil || role.Superuser || name == databaseOwner
	})
}

// superuser returns the superuser that the session is or may set, or nothing.
func (s *session) superuser() string {
	for _, role := range s.sets.roles {
		if s.x.actor(role).Superuser {
			return role
		}
	}
	return ""
}

// owns reports whether the session has, or may set a role that has, the privileges of a target's owner.
func (s *session) owns(t *target) bool {
	return slices.ContainsFunc(s.sets.roles, func(role string) bool { return s.x.actor(role).inherits.has(t.owner) })
}
