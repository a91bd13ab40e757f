package surface

import (
	"cmp"
	"slices"
	"strings"
)

// Setup lists, for people, what a clone was given beyond the committed
// migrations. Each such thing also has its own CloneOnly field set.
type Setup struct {
	Roles []string `json:"roles,omitempty"`
	// Objects holds each one's kind and full name: "table auth.users".
	Objects []string `json:"objects,omitempty"`
}

// MarkSetup marks as clone-only whatever s, captured after the migrations, has
// from its set-up, captured before them. What every new database has is not
// marked. Set Migrator first.
//
// A grant that the set-up's default privileges would have made is marked even
// if a migration made it as well, because the catalogs do not tell the two apart.
func (s *Snapshot) MarkSetup(afterSetup *Snapshot) {
	s.Setup = Setup{}
	m := marker{s, afterSetup}
	m.roles()
	m.defaults()
	markGrants(s.Database.ACL, afterSetup.Database.ACL, s.Database.Owner, Connect, Temporary)
	m.schemas()
	for i := range s.Relations {
		m.relation(&s.Relations[i])
	}
	m.routines()
	m.objects()
}

// IsPredefined reports whether a role is one of the server's own, such as pg_monitor.
func IsPredefined(role string) bool { return strings.HasPrefix(role, "pg_") }

// IsPredefined reports whether every cluster has this membership.
func (m Membership) IsPredefined() bool {
	return m.Member == "pg_monitor" && slices.Contains([]string{"pg_read_all_settings", "pg_read_all_stats", "pg_stat_scan_tables"}, m.Role)
}

type marker struct{ now, before *Snapshot }

func (m marker) list(kind Kind, name, extension string) {
	if extension == "" {
		m.now.Setup.Objects = append(m.now.Setup.Objects, string(kind)+" "+name)
	}
}

func (m marker) roles() {
	for i := range m.now.Roles {
		role := &m.now.Roles[i]
		before := m.before.Role(role.Name)
		if before == nil || role.Name == m.now.Bootstrap || IsPredefined(role.Name) {
			continue
		}
		m.now.Setup.Roles = append(m.now.Setup.Roles, role.Name)
		// One whose powers a migration has changed is the migration's, and so is the access that they give.
		role.CloneOnly = before.Superuser == role.Superuser && before.BypassRLS == role.BypassRLS && before.CreateRole == role.CreateRole
	}
	for i, membership := range m.now.Memberships {
		m.now.Memberships[i].CloneOnly = !membership.IsPredefined() && find(m.before.Memberships, membership, orderMemberships) != nil
	}
}

func (m marker) defaults() {
	for _, now := range m.now.DefaultPrivileges {
		markGrants(now.ACL, m.supplied(now), now.Role)
	}
}

// supplied returns what the set-up added to one entry of the default privileges.
func (m marker) supplied(like DefaultPrivilege) ACL {
	entry := find(m.before.DefaultPrivileges, like, orderDefaults)
	if entry == nil {
		return nil
	}
	builtIn := entry.BuiltIn(m.before.Major())
	return slices.DeleteFunc(slices.Clone(entry.ACL), func(grant Grant) bool {
		_, usual := builtIn.Find(grant.Grantee, grant.Privilege)
		return usual
	})
}

// inherit marks what a migration's object got from the set-up's default privileges.
// The migrator may have created it and then handed it to its owner.
func (m marker) inherit(acl ACL, owner, schema, on string) {
	for _, creator := range []string{owner, cmp.Or(m.now.Migrator, m.now.Bootstrap)} {
		for _, in := range []string{"", schema} {
			markGrants(acl, m.supplied(DefaultPrivilege{Role: creator, Schema: in, On: on}), owner)
		}
	}
}

// markGrants marks the grants that are among those supplied, except the owner's
// and those that PUBLIC has anyway.
func markGrants(acl, supplied ACL, owner string, publicAnyway ...Privilege) {
	for i, grant := range acl {
		if grant.Grantee == owner || grant.Grantee == Public && slices.Contains(publicAnyway, grant.Privilege) {
			continue
		}
		if given, ok := supplied.Find(grant.Grantee, grant.Privilege); ok && (given.Grantable || !grant.Grantable) {
			acl[i].CloneOnly = true
		}
	}
}

func (m marker) schemas() {
	for i := range m.now.Schemas {
		schema := &m.now.Schemas[i]
		switch before := m.before.Schema(schema.Name); {
		case before == nil:
			m.inherit(schema.ACL, schema.Owner, "", "SCHEMAS")
		case schema.Name == "public" && m.now.Major() < 15:
			markGrants(schema.ACL, before.ACL, schema.Owner, Usage, Create)
		case schema.Name == "public":
			markGrants(schema.ACL, before.ACL, schema.Owner, Usage)
		default:
			schema.CloneOnly = true
			m.list(KindSchema, Qualify(schema.Name), schema.Extension)
			markGrants(schema.ACL, before.ACL, schema.Owner)
		}
	}
}

func (m marker) relation(r *Relation) {
	before := m.before.Relation(r.Schema, r.Name)
	if before == nil {
		on := "TABLES"
		if r.Kind == KindSequence {
			on = "SEQUENCES"
		}
		m.inherit(r.ACL, r.Owner, r.Schema, on)
		return
	}
	r.CloneOnly = true
	m.list(r.Kind, r.FullName(), r.Extension)
	markGrants(r.ACL, before.ACL, r.Owner)
	for i := range r.Columns {
		if old := before.Column(r.Columns[i].Name); old != nil {
			r.Columns[i].CloneOnly = true
			markGrants(r.Columns[i].ACL, old.ACL, r.Owner)
		}
	}
	for i, now := range r.Policies {
		r.Policies[i].CloneOnly = slices.ContainsFunc(before.Policies, func(p Policy) bool {
			return p.Name == now.Name && p.Using == now.Using && p.Check == now.Check && slices.Equal(p.Roles, now.Roles)
		})
	}
	for i, now := range r.Constraints {
		r.Constraints[i].CloneOnly = slices.Contains(before.Constraints, now)
	}
	for i, now := range r.Indexes {
		r.Indexes[i].CloneOnly = slices.Contains(before.Indexes, now)
	}
	for i, now := range r.Triggers {
		r.Triggers[i].CloneOnly = slices.Contains(before.Triggers, now)
	}
	for i, now := range r.Rules {
		r.Rules[i].CloneOnly = slices.ContainsFunc(before.Rules, func(old Rule) bool { return old.Definition == now.Definition })
	}
}

func (m marker) routines() {
	for i := range m.now.Routines {
		routine := &m.now.Routines[i]
		before := m.before.Routine(routine.Schema, routine.Name, routine.Arguments)
		if before == nil {
			m.inherit(routine.ACL, routine.Owner, routine.Schema, "FUNCTIONS")
			continue
		}
		markGrants(routine.ACL, before.ACL, routine.Owner, Execute)
		// One that a migration has replaced is the migration's.
		if routine.CloneOnly = before.Body == routine.Body && before.Definer == routine.Definer; routine.CloneOnly {
			m.list(routine.Kind, routine.FullName(), routine.Extension)
		}
	}
}

func (m marker) objects() {
	for i := range m.now.Objects {
		object := &m.now.Objects[i]
		switch before := find(m.before.Objects, *object, orderObjects); {
		case before == nil && (object.Kind == KindType || object.Kind == KindDomain):
			m.inherit(object.ACL, object.Owner, object.Schema, "TYPES")
		case before == nil:
		case object.Name == "plpgsql" || object.Kind == KindLanguage && object.Extension == "" || object.Kind == KindTablespace:
			markGrants(object.ACL, before.ACL, object.Owner, Usage)
		default:
			markGrants(object.ACL, before.ACL, object.Owner, Usage)
			if object.CloneOnly = slices.Equal(before.Attributes, object.Attributes); object.CloneOnly {
				m.list(object.Kind, object.FullName(), object.Extension)
			}
		}
	}
}
