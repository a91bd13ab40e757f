package drift

import (
	"fmt"
	"slices"

	"chassis/domain/surface"
	"chassis/domain/surface/access"
)

// membersAsked bounds the questions put for one grant.
const membersAsked = 50

// ask puts a question about a relation, a column or a routine. For anything else
// the grant is all that there is to say, and known is false.
func (c *comparison) ask(on *surface.Snapshot, role string, privilege surface.Privilege, s subject) (answer access.Answer, known bool) {
	if s.relation == nil && s.routine == nil {
		return answer, false
	}
	if c.askers[on] == nil {
		c.askers[on] = access.NewAsker(on)
	}
	answer, err := c.askers[on].Can(role, string(privilege), s.name)
	return answer, err == nil && answer.Missing != "object"
}

// works reports whether a statement that names the object gets at something.
func works(answer access.Answer) bool {
	return answer.Allowed && (answer.Reach == access.Yes || answer.Reach == access.Partly)
}

// extent sums up the columns and rows that statements on the object itself reach.
func extent(answer access.Answer) string {
	var all []string
	for _, way := range answer.Ways {
		if way.How == access.Directly || way.How == access.AfterSetRole {
			all = append(all, string(way.Rows)+" "+list(way.Columns))
		}
	}
	return pick(answer.Reach == access.Yes, "all", list(distinct(all)))
}

// gainedSentence says "can" only of a grant that can be used, and that adds something.
func (c *comparison) gainedSentence(s subject, role string, gained surface.ACL) string {
	var usable, redundant surface.ACL
	var blocked access.Answer
	limited := false
	for _, grant := range gained {
		now, known := c.ask(c.production, role, grant.Privilege, s)
		before, _ := c.ask(c.clone, role, grant.Privilege, s)
		switch {
		case !known && c.grantedAnyway(s, role, grant.Privilege):
			redundant = append(redundant, grant)
		case !known:
			usable = append(usable, grant)
		case !works(now):
			blocked = now
		case works(before) && extent(before) == extent(now):
			redundant = append(redundant, grant)
		default:
			usable = append(usable, grant)
			limited = limited || !slices.ContainsFunc(now.Ways, func(way access.Way) bool { return way.Rows != access.SomeRows })
		}
	}
	granted := fmt.Sprintf("In production, %s is granted %s on %s, which the migrations do not grant.", who([]string{role}), privilegeList(gained), s.noun())
	switch {
	case usable != nil:
		return fmt.Sprintf("In production, %s can %s %s%s; the migrations do not %s this.", who([]string{role}), doing(usable), s.noun(),
			pick(limited, ", in the rows that its policies admit", ""), pick(c.couldAlready(s, role, usable), "allow all of", "allow"))
	case slices.ContainsFunc(redundant, func(grant surface.Grant) bool { return grant.Grantable }):
		return granted + " They allow it by another way, but it can now pass that on to others."
	case redundant != nil:
		return granted + " They allow it by another way."
	}
	obstacle := pick(blocked.Allowed, "row security leaves it no rows", "it lacks USAGE on the schema "+code(s.schema))
	members := c.withMembers(c.production, role)
	if role == surface.Public {
		members = nil
		for _, other := range c.production.Roles {
			if !other.Superuser && !surface.IsPredefined(other.Name) {
				members = append(members, other.Name)
			}
		}
	}
	able := slices.DeleteFunc(members[:min(len(members), membersAsked)], func(member string) bool {
		return !slices.ContainsFunc(gained, func(grant surface.Grant) bool {
			now, _ := c.ask(c.production, member, grant.Privilege, s)
			before, _ := c.ask(c.clone, member, grant.Privilege, s)
			return works(now) && !works(before)
		})
	})
	if len(able) > 0 {
		return fmt.Sprintf("%s That lets %s %s it.", granted, some(able), doing(gained))
	}
	return fmt.Sprintf("%s For now that is of no use, because %s.", granted, obstacle)
}

// grantedAnyway reports whether the clone grants a privilege to PUBLIC, or to a role that this one belongs to.
func (c *comparison) grantedAnyway(s subject, role string, privilege surface.Privilege) bool {
	return slices.ContainsFunc(s.intended, func(grant surface.Grant) bool {
		return grant.Privilege == privilege && (grant.Grantee == surface.Public || slices.Contains(c.withMembers(c.clone, grant.Grantee), role))
	})
}

// couldAlready reports whether the clone lets the role do some of this, to some columns or rows.
func (c *comparison) couldAlready(s subject, role string, grants surface.ACL) bool {
	return slices.ContainsFunc(grants, func(grant surface.Grant) bool {
		before, _ := c.ask(c.clone, role, grant.Privilege, s)
		return works(before)
	})
}

// lostSentence says "cannot" only when no other grant makes up for the missing one.
func (c *comparison) lostSentence(s subject, role string, lost surface.ACL, source string) string {
	var gone surface.ACL
	asked := role != surface.Public
	for _, grant := range lost {
		now, known := c.ask(c.production, role, grant.Privilege, s)
		if asked = asked && known; !now.Allowed {
			gone = append(gone, grant)
		}
	}
	if asked && gone != nil {
		return fmt.Sprintf("In production, %s cannot %s %s; %s.", code(role), doing(gone), s.noun(), source)
	}
	return fmt.Sprintf("In production, %s is not granted %s on %s%s; %s.", pick(role == surface.Public, "PUBLIC", code(role)), privilegeList(lost), s.noun(),
		pick(asked, ", though it has some of that by another grant", ""), source)
}
