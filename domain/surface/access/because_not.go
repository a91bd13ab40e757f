package access

import (
	"slices"

	"chassis/domain/surface"
)

// lacks reports whether an actor has a privilege neither on the column asked about nor, if none is, on any.
func (x *index) lacks(a *actor, u use, column string) bool {
	held := x.held(a, u)
	return held.none() || column != "" && !held.has(column)
}

// refused gives every reason why an actor's statement is refused.
func (r *reasons) refused(a *actor, u use, column string) {
	t, who := u.target, roleName(a.Name)
	if u.privilege == surface.Connect && !a.Login {
		r.against("%s may not log in.", who)
	}
	lacking := r.x.lacks(a, u, column)
	if !lacking && u.privilege != surface.Connect {
		r.holding(a, u, column)
	}
	if !r.x.sees(a, t) {
		r.against("%s has no USAGE on %s, so it cannot name anything in it.", who, called(r.x.schemaOf(t)))
	}
	switch {
	case lacking:
		r.notGranted(a, u, column)
	case t.kind == surface.KindView && slices.Contains(onRows, u.privilege):
		r.blocked(a, u, column)
	default:
		if _, rejects := r.x.rowsFor(a, t, u.privilege); rejects {
			r.rowSecurity(a, u)
			r.against("Row security rejects every row that %s would write.", who)
		}
	}
}

func (r *reasons) notGranted(a *actor, u use, column string) {
	who, what := roleName(a.Name), called(u.target)
	if column != "" {
		what = object{u.target, column}.fullName()
	}
	if a.Name == surface.Public {
		r.against("%s on %s is not granted to PUBLIC.", u.privilege, what)
	} else {
		r.against("%s on %s is not granted to %s, to a role whose privileges it inherits, or to PUBLIC.", u.privilege, what, who)
	}
	if held := r.x.held(a, u); !held.none() {
		r.say("%s has %s only on %s.", who, u.privilege, held)
	}
	if a.among(u.target.owner) {
		r.say("%s has the rights of the owner of %s, so it could grant itself the privilege.", who, called(u.target))
	}
}

func (r *reasons) blocked(a *actor, u use, column string) {
	in := r.x.insideOf(a, u)
	switch b := in.block; {
	case b == nil:
		if column != "" && !in.columns.has(column) || r.x.held(a, u).and(in.columns).none() {
			r.against("For %s, %s on the view %s works only on %s.", roleName(a.Name), u.privilege, u.target.name, in.columns)
		}
	case b.actor == nil && u.privilege == surface.Select:
		r.against("The view %s is defined in terms of itself, so reading it fails.", b.view.name)
	case b.actor == nil:
		r.against("The view %s is not updatable, and no trigger or rule handles %s.", b.view.name, u.privilege)
	default:
		if b.view != u.target {
			r.say("The view %s depends on the view %s.", u.target.name, b.view.name)
		}
		r.link(b.view, b.needs.target)
		if _, rejects := r.x.rowsFor(b.actor, b.needs.target, b.needs.privilege); rejects && !r.x.lacks(b.actor, b.needs, "") {
			r.against("Row security on %s rejects every row that %s would write.", b.needs.target.name, roleName(b.actor.Name))
		} else {
			r.against("%s lacks the %s that the view needs on %s.", roleName(b.actor.Name), b.needs.privilege, b.needs.target.name)
		}
	}
}

// otherRoles says why the role's memberships do not help.
func (r *reasons) otherRoles(u use, column string) {
	if u.privilege == surface.Connect {
		return
	}
	members := r.x.circleOf(r.self.Name, func(surface.Membership) bool { return true })
	for _, role := range members.roles[1:] {
		switch a := r.x.actor(role); {
		case r.x.lacks(a, u, column) || r.self.inherits.has(role) && !r.x.lacks(r.self, u, column):
		case r.sets.has(role):
			r.setRole(role)
			r.refused(a, u, column)
		default:
			r.say("%s, but gets %s from it neither by inheritance nor by SET ROLE.", membership(members.chain(role)), u.privilege)
		}
	}
	if others := r.sets.roles[1:]; len(others) > 0 {
		r.say("SET ROLE does not help: %s may become only %s.", roleName(r.self.Name), roleNames(others))
	}
}

// unread names the definer routines that might do anything, since a no cannot vouch for them.
func (r *reasons) unread() {
	var names []string
	for _, door := range r.x.doors {
		if door.routine != nil && r.x.bodyOf(door).dynamic && reachOf(r.ways(use{door, surface.Execute})) == Yes {
			names = append(names, door.name)
		}
	}
	if len(names) > 0 {
		r.say("%s can execute definer routines whose statements cannot be read from their text: %s.", roleName(r.self.Name), list(names, "and", maxListed))
	}
}
