package surface

import (
	"cmp"
	"slices"
)

// Sort puts the snapshot in its canonical order, and merges grants that differ
// only in who made them. Captured and parsed snapshots are sorted already.
func (s *Snapshot) Sort() {
	s.Database.ACL = s.Database.ACL.merged()
	sortSettings(s.Database.Settings)
	slices.SortFunc(s.Roles, orderRoles)
	for _, role := range s.Roles {
		sortSettings(role.Settings)
	}
	slices.SortFunc(s.Memberships, orderMemberships)
	slices.SortFunc(s.Schemas, orderSchemas)
	for i := range s.Schemas {
		s.Schemas[i].ACL = s.Schemas[i].ACL.merged()
	}
	slices.SortFunc(s.Relations, orderRelations)
	for i := range s.Relations {
		s.Relations[i].sort()
	}
	slices.SortFunc(s.Routines, orderRoutines)
	for i := range s.Routines {
		routine := &s.Routines[i]
		routine.ACL = routine.ACL.merged()
		sortSettings(routine.Settings)
		sortUses(routine.Reads, routine.Calls)
	}
	slices.SortFunc(s.Objects, orderObjects)
	for i := range s.Objects {
		s.Objects[i].ACL = s.Objects[i].ACL.merged()
		sortSettings(s.Objects[i].Attributes)
	}
	slices.SortFunc(s.DefaultPrivileges, orderDefaults)
	for i := range s.DefaultPrivileges {
		s.DefaultPrivileges[i].ACL = s.DefaultPrivileges[i].ACL.merged()
	}
	sortBy(s.NotCompared, func(gap Gap) string { return string(gap.Kind) })
}

func (r *Relation) sort() {
	r.ACL = r.ACL.merged()
	slices.SortFunc(r.Columns, orderColumns)
	for i := range r.Columns {
		r.Columns[i].ACL = r.Columns[i].ACL.merged()
	}
	sortSettings(r.Options)
	sortUses(r.Reads, r.Calls)
	sortUses(r.Parents, nil)
	sortBy(r.Policies, func(p Policy) string { return p.Name })
	for _, policy := range r.Policies {
		slices.Sort(policy.Roles)
	}
	sortBy(r.Constraints, func(c Constraint) string { return c.Name })
	sortBy(r.Indexes, func(i Index) string { return i.Name })
	sortBy(r.Triggers, func(t Trigger) string { return t.Name })
	sortBy(r.Rules, func(r Rule) string { return r.Name })
	for _, rule := range r.Rules {
		sortUses(rule.Reads, rule.Calls)
	}
}

func (acl ACL) merged() ACL {
	slices.SortFunc(acl, func(a, b Grant) int {
		return cmp.Or(cmp.Compare(a.Grantee, b.Grantee), cmp.Compare(a.Privilege, b.Privilege))
	})
	kept := acl[:0]
	for _, grant := range acl {
		if n := len(kept) - 1; n >= 0 && kept[n].Grantee == grant.Grantee && kept[n].Privilege == grant.Privilege {
			kept[n].Grantable = kept[n].Grantable || grant.Grantable
			kept[n].CloneOnly = kept[n].CloneOnly && grant.CloneOnly
			continue
		}
		kept = append(kept, grant)
	}
	return kept
}

func sortUses(reads []Reference, calls []string) {
	sortBy(reads, Reference.FullName)
	for _, read := range reads {
		slices.Sort(read.Columns)
	}
	slices.Sort(calls)
}

func sortSettings(settings []Setting) { sortBy(settings, func(s Setting) string { return s.Name }) }

func sortBy[T any](list []T, key func(T) string) {
	slices.SortStableFunc(list, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}
