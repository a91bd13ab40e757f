package drift

import (
	"cmp"
	"slices"
	"strings"

	"chassis/domain/surface"
)

// CarryAuthority returns the SQL that gives a clone production's authority drift,
// and a sentence for each difference of authority that it leaves. A superuser
// runs the statements in order, in one session, on that clone or one built alike.
func CarryAuthority(clone, production *surface.Snapshot) (statements, notCarried []string) {
	c := compare(clone, production)
	var all []step
	for _, f := range c.findings {
		if f.Authority {
			all = append(all, f.carry...)
		}
	}
	for _, f := range c.ranked() {
		if f.Authority && f.excuse == nil && (len(f.carry) == 0 || f.partial) {
			notCarried = append(notCarried, f.Sentence)
		}
	}
	if all == nil {
		return nil, notCarried
	}
	slices.SortStableFunc(all, func(a, b step) int { return cmp.Compare(a.phase, b.phase) })
	statements = []string{"SET search_path = pg_catalog", "SET standard_conforming_strings = on", "SET check_function_bodies = off"}
	for _, s := range all {
		statements = append(statements, s.sql)
	}
	return append(statements, "RESET search_path", "RESET standard_conforming_strings", "RESET check_function_bodies"), notCarried
}

// phase orders the statements, so that each finds what it needs.
type phase int

const (
	creating phase = iota
	defining
	owning
	altering
	revoking
	granting
)

type step struct {
	phase phase
	sql   string
}

func steps(when phase, statements ...string) []step {
	var all []step
	for _, sql := range statements {
		all = append(all, step{when, sql})
	}
	return all
}

func quoted(schema, name string) string {
	return pick(schema == "", "", surface.Quote(schema)+".") + surface.Quote(name)
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// role writes one of production's roles as SQL for the clone.
func (c *comparison) role(name string) string {
	return pick(name == surface.Public, "PUBLIC", surface.Quote(c.inClone(name)))
}

func (s subject) alter(action string) []step {
	return pick(s.sql == "", nil, steps(altering, "ALTER "+s.sql+" "+action))
}

// on writes one privilege on the subject. It is empty if that cannot be written.
func (s subject) on(privilege surface.Privilege) string {
	if s.sql == "" || verbs[privilege] == "" {
		return ""
	}
	return string(privilege) + pick(s.column == "", "", " ("+surface.Quote(s.column)+")") + " ON " + s.sql
}

func (c *comparison) grantSteps(s subject, role string, grants surface.ACL) []step {
	var all []step
	for _, grant := range grants {
		if what := s.on(grant.Privilege); what != "" {
			all = append(all, step{granting, s.prefix + "GRANT " + what + " TO " + c.role(role) + pick(grant.Grantable, " WITH GRANT OPTION", "")})
		}
	}
	return all
}

// revokeSteps restores what a REVOKE takes with it: the privilege without its
// grant option, and the same privilege on single columns.
func (c *comparison) revokeSteps(s subject, role string, lost, kept surface.ACL) []step {
	var all []step
	for _, grant := range lost {
		if what := s.on(grant.Privilege); what != "" {
			all = append(all, step{revoking, s.prefix + "REVOKE " + what + " FROM " + c.role(role) + " CASCADE"})
		}
	}
	all = append(all, c.grantSteps(s, role, kept)...)
	if s.relation != nil && s.column == "" {
		intended := c.clone.Relation(s.relation.Schema, s.relation.Name)
		for _, column := range s.relation.Columns {
			if s.column = column.Name; intended.Column(column.Name) != nil {
				all = append(all, c.grantSteps(s, role, heldBy(column.ACL, role))...)
			}
		}
	}
	return all
}

func (c *comparison) joinSteps(m *surface.Membership) []step {
	if surface.IsPredefined(m.Role) && c.clone.Role(m.Role) == nil {
		return nil
	}
	options := pick(m.Admin, " WITH ADMIN OPTION", "")
	if c.clone.Major() >= 16 {
		truth := func(on bool) string { return pick(on, "TRUE", "FALSE") }
		options = " WITH ADMIN " + truth(m.Admin) + ", INHERIT " + truth(m.Inherit) + ", SET " + truth(m.Set)
	}
	return steps(granting, "GRANT "+c.role(m.Role)+" TO "+c.role(m.Member)+options)
}

// settingSteps carries only settings that cannot keep migrations from running.
func settingSteps(alter, name, value string) []step {
	if value == surface.Hidden || name != "search_path" && name != "row_security" && !strings.Contains(name, ".") {
		return nil
	}
	return steps(altering, "ALTER "+alter+" "+setClause(name, value))
}

func setClause(name, value string) string {
	switch {
	case value == "":
		return "RESET " + surface.Quote(name)
	case value == `''`:
		return "SET " + surface.Quote(name) + " = ''"
	case name != "search_path":
		return "SET " + surface.Quote(name) + " = " + literal(value)
	}
	var schemas []string
	for _, schema := range identifiers(value) {
		if schema != "," {
			schemas = append(schemas, literal(schema))
		}
	}
	return "SET search_path = " + cmp.Or(list(schemas), "''")
}

// findAbsent collects the names of what production has, the clone lacks and carrying does not create.
func (c *comparison) findAbsent() map[string]bool {
	absent := map[string]bool{}
	for i := range c.production.Relations {
		r := &c.production.Relations[i]
		intended := c.clone.Relation(r.Schema, r.Name)
		absent[r.Name] = absent[r.Name] || intended == nil
		for _, column := range r.Columns {
			absent[column.Name] = absent[column.Name] || intended != nil && intended.Column(column.Name) == nil
		}
	}
	pair(c.clone.Objects, c.production.Objects, objectKey, func(a, b *surface.Object) {
		if a == nil {
			absent[b.Name] = true
		}
	})
	pair(c.clone.Schemas, c.production.Schemas, schemaKey, func(a, b *surface.Schema) {
		if a == nil {
			absent[b.Name] = true
		}
	})
	var uncreated []string
	pair(c.clone.Routines, c.production.Routines, (*surface.Routine).FullName, func(a, b *surface.Routine) {
		if a == nil && !definable(b, absent) {
			uncreated = append(uncreated, b.Name)
		}
	})
	for _, name := range uncreated {
		absent[name] = true
	}
	return absent
}

// usable reports whether SQL from production's snapshot can stand in a statement for the clone.
func usable(sql string, absent map[string]bool) bool {
	return contained(sql) && !slices.ContainsFunc(identifiers(sql), func(name string) bool { return absent[name] })
}

func (c *comparison) policySteps(table *surface.Relation, had, has *surface.Policy) []step {
	head := "POLICY " + surface.Quote(cmp.Or(had, has).Name) + " ON " + quoted(table.Schema, table.Name)
	var all []step
	if had != nil {
		all = steps(altering, "DROP "+head)
	}
	if has == nil {
		return all
	}
	if commandVerbs[has.Command] == "" || !usable(has.Using, c.absent()) || !usable(has.Check, c.absent()) {
		return nil
	}
	return append(all, step{altering, policySQL(has, "CREATE "+head, c.role)})
}

// definable leaves out bodies that the server analyses, which may need more than the clone has.
func definable(r *surface.Routine, absent map[string]bool) bool {
	return r.Kind != surface.KindAggregate && r.Extension == "" && !r.Parsed && !absent[r.Schema] && (r.Language == "sql" || r.Language == "plpgsql") &&
		contained(r.Arguments) && contained(r.Traits) && usable(r.Parameters, absent) && usable(r.Result, absent)
}

func (c *comparison) defineSteps(r *surface.Routine) []step {
	if !definable(r, c.absent()) {
		return nil
	}
	sql := joined(" ", "CREATE OR REPLACE", pick(r.Kind == surface.KindProcedure, "PROCEDURE", "FUNCTION"), quoted(r.Schema, r.Name)+"("+r.Parameters+")",
		labelled("RETURNS", r.Result), "LANGUAGE", r.Language, r.Traits, pick(r.Definer, "SECURITY DEFINER", ""))
	for _, setting := range r.Settings {
		sql += " " + setClause(setting.Name, cmp.Or(setting.Value, `''`))
	}
	return steps(defining, sql+" AS "+literal(r.Body))
}

// createSteps adds a routine, without what the clone's default privileges would grant on it.
func (c *comparison) createSteps(s subject, r *surface.Routine) []step {
	all := c.defineSteps(r)
	if all == nil {
		return nil
	}
	all = append(all, step{owning, "ALTER " + s.sql + " OWNER TO " + c.role(r.Owner)})
	byDefault := []string{surface.Public, r.Owner}
	for _, entry := range c.clone.DefaultPrivileges {
		byDefault = append(byDefault, holders(entry.ACL, "")...)
	}
	for _, role := range distinct(byDefault) {
		all = append(all, step{revoking, "REVOKE ALL ON " + s.sql + " FROM " + c.role(role)})
	}
	for _, role := range holders(r.ACL, "") {
		all = append(all, c.grantSteps(s, role, heldBy(r.ACL, role))...)
	}
	return all
}
