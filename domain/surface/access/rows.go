package access

import (
	"cmp"
	"slices"

	"chassis/domain/surface"
)

// secured reports whether row security has a say in a statement.
func secured(t *target, p surface.Privilege) bool {
	return t.relation != nil && t.relation.RowSecurity && slices.Contains(onRows, p)
}

// exempt reports whether a table's row security passes an actor by. The attributes are not inherited; ownership is.
func exempt(a *actor, t *target) bool {
	return a.Superuser || a.BypassRLS || a.inherits.has(t.owner) && !t.relation.ForceRowSecurity
}

func (x *index) policiesFor(a *actor, t *target, p surface.Privilege) []surface.Policy {
	var applying []surface.Policy
	for _, policy := range t.relation.Policies {
		if (policy.Command == "ALL" || policy.Command == string(p)) && slices.ContainsFunc(policy.Roles, a.among) && (!x.bare || !policy.CloneOnly) {
			applying = append(applying, policy)
		}
	}
	return applying
}

// rowsFor returns the rows that row security leaves a statement. When it rejects
// every row that the statement writes, the statement fails, and does not merely do nothing.
func (x *index) rowsFor(a *actor, t *target, p surface.Privilege) (rows *condition, rejects bool) {
	if !secured(t, p) || exempt(a, t) {
		return always, false
	}
	policies := x.policiesFor(a, t, p)
	found, written := always, always
	if p != surface.Insert {
		found = x.combine(policies, false)
	}
	if p == surface.Insert || p == surface.Update {
		written = x.combine(policies, true)
	}
	return allOf(found, written), found != never && written == never
}

// combine lets a row pass that any permissive policy and every restrictive one accepts.
func (x *index) combine(policies []surface.Policy, written bool) *condition {
	var permissive, restrictive []*condition
	for _, policy := range policies {
		c := clause{policy.Using, written}
		if written {
			c.text = cmp.Or(policy.Check, policy.Using)
		}
		switch {
		case c.text == "":
		case policy.Restrictive:
			restrictive = append(restrictive, x.conditionOf(c))
		default:
			permissive = append(permissive, x.conditionOf(c))
		}
	}
	return allOf(append(restrictive, anyOf(permissive...))...)
}
