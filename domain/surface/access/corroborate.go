package access

import (
	"slices"

	"chassis/domain/surface"
)

// corroborated returns a copy of the clone in which set-up that production also has
// is no longer marked. A platform's default grants are set-up on the clone, and
// will still apply to a new table once its migration is deployed.
func corroborated(clone *surface.Snapshot, production *index) *surface.Snapshot {
	s := clone.Copy()
	for i, role := range s.Roles {
		if twin := production.Role(role.Name); twin != nil && twin.Superuser == role.Superuser && twin.BypassRLS == role.BypassRLS && twin.CreateRole == role.CreateRole {
			s.Roles[i].CloneOnly = false
		}
	}
	for i, m := range s.Memberships {
		s.Memberships[i].CloneOnly = m.CloneOnly && !slices.ContainsFunc(production.memberOf[m.Member], func(twin surface.Membership) bool { return twin.Role == m.Role })
	}
	for _, t := range newIndex(s, false).targets {
		twin := production.byKey[t.key()]
		if twin == nil {
			for _, d := range production.DefaultPrivileges {
				if !t.cloneOnly && d.On == defaultsFor(t) && (d.Schema == "" || d.Schema == t.schema) {
					unmark(t.acl, d.ACL)
				}
			}
			continue
		}
		if unmark(t.acl, twin.acl); t.relation == nil {
			continue
		}
		for _, column := range t.relation.Columns {
			if other := twin.relation.Column(column.Name); other != nil {
				unmark(column.ACL, other.ACL)
			}
		}
		for i, p := range t.relation.Policies {
			t.relation.Policies[i].CloneOnly = p.CloneOnly && !slices.ContainsFunc(twin.relation.Policies, func(other surface.Policy) bool { return other.Name == p.Name })
		}
	}
	return s
}

func unmark(acl, production surface.ACL) {
	for i, grant := range acl {
		if _, shared := production.Find(grant.Grantee, grant.Privilege); shared {
			acl[i].CloneOnly = false
		}
	}
}

// defaultsFor names the default privileges that a new target of this kind gets.
func defaultsFor(t *target) string {
	switch {
	case t.hasRows():
		return "TABLES"
	case t.routine != nil:
		return "FUNCTIONS"
	}
	return map[surface.Kind]string{surface.KindSequence: "SEQUENCES", surface.KindSchema: "SCHEMAS", surface.KindType: "TYPES", surface.KindDomain: "TYPES"}[t.kind]
}
