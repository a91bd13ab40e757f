package drift

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"chassis/domain/surface"
)

// align gives the clone's migrator and bootstrap superuser their names in production.
func (c *comparison) align() {
	c.migrator = cmp.Or(c.production.Migrator, c.inferMigrator())
	if c.migrator != c.production.Bootstrap {
		c.note("Production's migrations are taken to have run as %s, so what the clone's migrator owns should be that role's.%s",
			code(c.migrator), powersNote(c.production.Role(c.migrator)))
	}
	c.clone = c.original.Copy()
	// Where a role of that name exists in the clone already, it stays.
	c.clone.Roles = slices.DeleteFunc(c.clone.Roles, func(role surface.Role) bool {
		alias := c.alias(role.Name)
		return alias != role.Name && c.inClone(alias) != role.Name
	})
	eachRoleName(c.clone, func(name *string) { *name = c.alias(*name) })
	c.clone.Sort()
}

func (c *comparison) cloneMigrator() string { return cmp.Or(c.original.Migrator, c.original.Bootstrap) }

// alias is production's name for a role of the clone.
func (c *comparison) alias(role string) string {
	switch role {
	case c.cloneMigrator():
		return c.migrator
	case c.original.Bootstrap:
		return c.production.Bootstrap
	}
	return role
}

// inClone is the clone's name for a role of production.
func (c *comparison) inClone(role string) string {
	switch {
	case c.original.Role(role) != nil && c.alias(role) == role:
		return role
	case role == c.migrator:
		return c.cloneMigrator()
	case role == c.production.Bootstrap:
		return c.original.Bootstrap
	}
	return role
}

// administers reports whether a role is production's migrator or bootstrap superuser.
func (c *comparison) administers(role string) bool {
	return role == c.migrator || role == c.production.Bootstrap
}

// inferMigrator picks the role that owns most of what the clone's migrator owns,
// among those that could have run migrations. Being handed a table is not enough.
func (c *comparison) inferMigrator() string {
	p := c.production
	votes, total := c.ownersOfMigratorsWork()
	var recorded []string
	for i := range p.Relations {
		if isHistory(&p.Relations[i]) {
			recorded = append(recorded, p.Relations[i].Owner)
		}
	}
	likely := slices.Concat(recorded, []string{p.Bootstrap, p.Database.Owner})
	best := ""
	for _, role := range slices.Concat(likely, slices.Sorted(maps.Keys(votes))) {
		// Where every role may create, only owning all of it singles one out.
		ownsAll := total > 1 && votes[role] == total && c.original.Role(role) == nil && recorded == nil
		eligible := slices.Contains(likely, role) || !c.madeByMigrations(role) && (c.mayCreate(role) || ownsAll && c.mayCreate(surface.Public))
		if eligible && votes[role] > votes[best] {
			best = role
		}
	}
	if best != "" {
		return best
	}
	for _, role := range append(recorded, p.Database.Owner) {
		if c.original.Role(role) == nil {
			return role
		}
	}
	return p.Bootstrap
}

func (c *comparison) madeByMigrations(name string) bool {
	role := c.original.Role(name)
	return role != nil && !c.supplied(role) && name != c.cloneMigrator() && name != c.original.Bootstrap
}

// supplied reports whether set-up made a role, even if a migration then gave it powers.
func (c *comparison) supplied(role *surface.Role) bool {
	return role.CloneOnly || slices.Contains(c.original.Setup.Roles, role.Name)
}

// mayCreate reports whether production lets a role make schemas, or tables in public.
// A grant to PUBLIC counts only when PUBLIC is asked about.
func (c *comparison) mayCreate(name string) bool {
	p := c.production
	creators := []string{p.Database.Owner}
	grants := slices.Clone(p.Database.ACL)
	if public := p.Schema("public"); public != nil {
		grants = append(grants, public.ACL...)
	}
	for _, grant := range grants {
		if grant.Privilege == surface.Create && (grant.Grantee != surface.Public || name == surface.Public) {
			creators = append(creators, grant.Grantee)
		}
	}
	role := p.Role(name)
	return role != nil && role.Superuser || slices.Contains(c.withMembers(p, creators...), name)
}

func (c *comparison) ownersOfMigratorsWork() (votes map[string]int, total int) {
	votes = map[string]int{}
	vote := func(clone, production string, skip bool) {
		if clone == c.cloneMigrator() && !skip {
			votes[production]++
			total++
		}
	}
	pair(c.original.Schemas, c.production.Schemas, schemaKey, func(a, b *surface.Schema) {
		if a != nil && b != nil {
			vote(a.Owner, b.Owner, a.CloneOnly || a.Extension != "" || a.Name == "public")
		}
	})
	pair(c.original.Relations, c.production.Relations, (*surface.Relation).FullName, func(a, b *surface.Relation) {
		if a != nil && b != nil {
			vote(a.Owner, b.Owner, a.CloneOnly || a.Extension != "" || a.OwnedBy != nil)
		}
	})
	pair(c.original.Routines, c.production.Routines, (*surface.Routine).FullName, func(a, b *surface.Routine) {
		if a != nil && b != nil {
			vote(a.Owner, b.Owner, a.CloneOnly || a.Extension != "")
		}
	})
	pair(c.original.Objects, c.production.Objects, objectKey, func(a, b *surface.Object) {
		if a != nil && b != nil {
			vote(a.Owner, b.Owner, a.CloneOnly || a.Kind != surface.KindType && a.Kind != surface.KindDomain)
		}
	})
	return votes, total
}

func eachRoleName(s *surface.Snapshot, visit func(*string)) {
	secured := func(owner *string, acl surface.ACL) {
		visit(owner)
		for i := range acl {
			visit(&acl[i].Grantee)
		}
	}
	visit(&s.Bootstrap)
	secured(&s.Database.Owner, s.Database.ACL)
	for i := range s.Roles {
		visit(&s.Roles[i].Name)
	}
	for i := range s.Memberships {
		visit(&s.Memberships[i].Role)
		visit(&s.Memberships[i].Member)
	}
	for i := range s.Schemas {
		secured(&s.Schemas[i].Owner, s.Schemas[i].ACL)
	}
	for i := range s.Relations {
		r := &s.Relations[i]
		secured(&r.Owner, r.ACL)
		for _, column := range r.Columns {
			secured(new(string), column.ACL)
		}
		for _, policy := range r.Policies {
			for j := range policy.Roles {
				visit(&policy.Roles[j])
			}
		}
	}
	for i := range s.Routines {
		secured(&s.Routines[i].Owner, s.Routines[i].ACL)
	}
	for i := range s.Objects {
		secured(&s.Objects[i].Owner, s.Objects[i].ACL)
		if s.Objects[i].Kind == surface.KindUserMapping {
			visit(&s.Objects[i].Name)
		}
	}
	for i := range s.DefaultPrivileges {
		secured(&s.DefaultPrivileges[i].Role, s.DefaultPrivileges[i].ACL)
	}
}

// use is how the clone treats a role as one of the application's.
type use struct{ granted, inPolicy bool }

func (c *comparison) findUses() map[string]use {
	uses := map[string]use{}
	for i := range c.original.Relations {
		r := &c.original.Relations[i]
		for _, role := range relationHolders(r) {
			uses[role] = use{true, uses[role].inPolicy}
		}
		for _, policy := range r.Policies {
			for _, role := range policy.Roles {
				uses[role] = use{true, true}
			}
		}
	}
	delete(uses, c.cloneMigrator())
	delete(uses, c.original.Bootstrap)
	return uses
}

// servesApplication reports whether the clone means a role's access to be limited.
// Dumps often grant to the bootstrap superuser by name, so for it only a policy counts.
func (c *comparison) servesApplication(role string) bool {
	return c.uses()[role].inPolicy || c.uses()[role].granted && role != c.production.Bootstrap
}

// migratorEscapesLimits reports an application role that, by having run the
// migrations, owns relations that they keep from it, wholly or in part.
func (c *comparison) migratorEscapesLimits() {
	if !c.servesApplication(c.migrator) {
		return
	}
	var relations []string
	var carry []step
	for i := range c.production.Relations {
		r := &c.production.Relations[i]
		intended := c.original.Relation(r.Schema, r.Name)
		if r.Owner != c.migrator || intended == nil || intended.Owner != c.cloneMigrator() || intended.CloneOnly || r.Extension != "" || isHistory(r) {
			continue
		}
		if r.RowSecurity && !r.ForceRowSecurity || c.keptFromMigrator(intended) {
			relations = append(relations, r.FullName())
			carry = append(carry, step{owning, "ALTER TABLE " + quoted(r.Schema, r.Name) + " OWNER TO " + c.role(c.migrator)})
		}
	}
	if relations != nil {
		c.add(roleSubject(c.migrator), Difference{
			Attribute: "ownership", Production: "OWNER OF " + list(relations), Effect: Widens, Roles: c.withMembers(c.production, c.migrator),
			Sentence: fmt.Sprintf("In production, %s owns %s, as if it ran the migrations, so the limits of their grants and policies do not hold for it; they treat it as an ordinary role.",
				code(c.migrator), some(relations)),
		}, carry...)
	}
}

// keptFromMigrator reports whether the clone's role of the migrator's name may not read or change a table.
func (c *comparison) keptFromMigrator(r *surface.Relation) bool {
	if r.Kind != surface.KindTable || r.PartitionBound != "" {
		return false
	}
	return slices.ContainsFunc([]surface.Privilege{surface.Select, surface.Insert, surface.Update, surface.Delete}, func(privilege surface.Privilege) bool {
		answer, known := c.ask(c.original, c.migrator, privilege, subject{name: r.FullName(), relation: r})
		return known && !answer.Allowed
	})
}
