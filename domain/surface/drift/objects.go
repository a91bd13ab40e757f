package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chassis/domain/surface"
)

// database leaves out the name, and an owner that is a matter of how each was installed.
func (c *comparison) database() {
	a, b := c.clone.Database, c.production.Database
	s := subject{kind: surface.KindDatabase, name: "database", sql: "DATABASE " + surface.Quote(a.Name)}
	switch role := c.clone.Role(b.Owner); {
	case a.Owner == b.Owner, c.administers(b.Owner) && !c.madeByMigrations(a.Owner):
	case role != nil && c.supplied(role) && !c.servesApplication(b.Owner):
		c.note("Production's database belongs to %s, which can therefore create schemas in it.", code(b.Owner))
	default:
		c.owner(s, s.sql, a.Owner, b.Owner, "")
	}
	c.grants(s, secured{a.Owner, a.ACL}, secured{b.Owner, b.ACL})
	c.settings(s, s.sql, a.Settings, b.Settings, []string{surface.Public})
}

func schemaKey(s *surface.Schema) string { return s.Name }

func (c *comparison) schemas() {
	pair(c.clone.Schemas, c.production.Schemas, schemaKey, func(a, b *surface.Schema) {
		schema := cmp.Or(a, b)
		s := subject{
			kind: surface.KindSchema, name: surface.Qualify(schema.Name), schema: schema.Name,
			sql: "SCHEMA " + surface.Quote(schema.Name), standIn: schema.CloneOnly,
		}
		switch {
		case a != nil && b != nil && schema.Name == "public":
			c.publicSchema(s, secured{a.Owner, a.ACL}, secured{b.Owner, b.ACL})
		case a != nil && b != nil:
			if schema.Extension == "" {
				c.owner(s, s.sql, a.Owner, b.Owner, "")
			}
			c.grants(s, secured{a.Owner, a.ACL}, secured{b.Owner, b.ACL})
		case schema.Extension == "" && !holdsOnlyHistory(pick(a != nil, c.clone, c.production), schema.Name):
			text := lines("SCHEMA "+s.name, "OWNER "+roleName(schema.Owner), grantLines(schema.ACL, schema.Owner, ""))
			c.add(s, c.existence(s, b != nil, text, holders(schema.ACL, schema.Owner)))
		}
	})
}

// publicSchema allows for PostgreSQL 15, which gave it to the database's owner and closed it to PUBLIC.
func (c *comparison) publicSchema(s subject, clone, production secured) {
	usual := func(owner string, on *surface.Snapshot) bool {
		return owner == "pg_database_owner" || owner == on.Database.Owner || c.administers(owner)
	}
	if !usual(clone.owner, c.clone) || !usual(production.owner, c.production) {
		c.owner(s, s.sql, clone.owner, production.owner, "")
	}
	if (c.clone.Major() < 15) != (c.production.Major() < 15) {
		older := pick(c.clone.Major() < 15, &clone, &production)
		newer := pick(c.clone.Major() < 15, &production, &clone)
		if _, open := newer.acl.Find(surface.Public, surface.Create); !open {
			older.acl = slices.DeleteFunc(slices.Clone(older.acl), func(g surface.Grant) bool {
				return g.Grantee == surface.Public && g.Privilege == surface.Create
			})
			c.note("Before PostgreSQL 15 every role may create objects in the schema `public`, so that grant is not compared.")
		}
	}
	c.grants(s, clone, production)
}

// suppliedSchema reports whether set-up made a schema, and no migration put a table in it.
func (c *comparison) suppliedSchema(name string) bool {
	schema := c.clone.Schema(name)
	return schema != nil && schema.CloneOnly && !slices.ContainsFunc(c.clone.Relations, func(r surface.Relation) bool {
		return r.Schema == name && !r.CloneOnly && r.Extension == ""
	})
}

func objectKey(o *surface.Object) string { return string(o.Kind) + " " + o.FullName() }

// keywords are how ALTER and GRANT name the kinds whose authority can be carried.
var keywords = map[surface.Kind]struct{ alter, grant string }{
	surface.KindType:               {"TYPE", "TYPE"},
	surface.KindDomain:             {"DOMAIN", "DOMAIN"},
	surface.KindLanguage:           {"LANGUAGE", "LANGUAGE"},
	surface.KindForeignDataWrapper: {"FOREIGN DATA WRAPPER", "FOREIGN DATA WRAPPER"},
	surface.KindForeignServer:      {"SERVER", "FOREIGN SERVER"},
	surface.KindTablespace:         {"TABLESPACE", "TABLESPACE"},
	surface.KindPublication:        {alter: "PUBLICATION"},
	surface.KindCollation:          {alter: "COLLATION"},
	surface.KindStatistics:         {alter: "STATISTICS"},
	surface.KindParameter:          {grant: "PARAMETER"},
	surface.KindBuiltInRelation:    {grant: "TABLE"},
	surface.KindBuiltInRoutine:     {grant: "ROUTINE"},
	surface.KindBuiltInSchema:      {grant: "SCHEMA"},
}

var (
	// grantsOnly kinds are in a snapshot only while something is granted on them.
	grantsOnly = []surface.Kind{surface.KindParameter, surface.KindBuiltInRelation, surface.KindBuiltInRoutine, surface.KindBuiltInSchema}
	// installed kinds may belong to the superuser, whoever ran the migrations.
	installed = []surface.Kind{surface.KindLanguage, surface.KindTablespace, surface.KindEventTrigger, surface.KindForeignDataWrapper}
	// conduits carry data or commands past the grants.
	conduits = []surface.Kind{surface.KindPublication, surface.KindSubscription, surface.KindEventTrigger, surface.KindUserMapping}
)

func (c *comparison) objects() {
	gaps := c.gaps()
	pair(c.clone.Objects, c.production.Objects, objectKey, func(a, b *surface.Object) {
		o := cmp.Or(a, b)
		if slices.ContainsFunc(gaps, func(gap surface.Gap) bool { return gap.Kind == o.Kind }) {
			return
		}
		s := subject{kind: o.Kind, name: o.FullName(), schema: o.Schema, standIn: o.CloneOnly || a == nil && c.suppliedSchema(o.Schema)}
		if c.inBoth(o) {
			s.sql = labelledSQL(keywords[o.Kind].grant, o)
		}
		switch {
		case slices.Contains(grantsOnly, o.Kind):
			s.standIn = false
			c.changedObject(s, cmp.Or(a, &surface.Object{}), cmp.Or(b, &surface.Object{}))
		case a != nil && b != nil:
			c.changedObject(s, a, b)
		case o.Extension == "":
			text := lines(strings.ToUpper(words(string(o.Kind)))+" "+s.name, settingLines("", o.Attributes),
				labelled("OWNER", surface.Qualify(o.Owner)), grantLines(o.ACL, o.Owner, ""))
			d := c.existence(s, b != nil, text, pick(o.Kind == surface.KindType || o.Kind == surface.KindDomain, nil, holders(o.ACL, o.Owner)))
			switch {
			case o.Kind == surface.KindUserMapping:
				d.Effect, d.Roles = gain(a != nil, b != nil), []string{o.Name}
			case o.Kind == surface.KindPublication:
				d.Effect, d.Roles = gain(a != nil, b != nil), c.replicators()
			case slices.Contains(conduits, o.Kind):
				d.Effect = Changes
			}
			c.add(s, d)
		}
	})
}

// inBoth reports whether the clone has an object that production grants on. It
// cannot be told for the server's own when the versions differ.
func (c *comparison) inBoth(o *surface.Object) bool {
	switch {
	case o.Kind == surface.KindParameter:
		return c.clone.Major() >= 15
	case !slices.Contains(grantsOnly, o.Kind), o.Kind == surface.KindBuiltInSchema:
		return true
	case o.Schema == "pg_catalog":
		return c.clone.Major() == c.production.Major()
	case o.Kind == surface.KindBuiltInRelation:
		return c.clone.Relation(o.Schema, o.Name) != nil
	}
	return c.clone.Routine(o.Schema, o.Name, strings.TrimSuffix(strings.TrimPrefix(o.Detail, "("), ")")) != nil
}

func labelledSQL(keyword string, o *surface.Object) string {
	if keyword == "" || o.Detail != "" && (o.Detail[0] != '(' || !contained(o.Detail)) {
		return ""
	}
	return keyword + " " + quoted(o.Schema, o.Name) + o.Detail
}

func (c *comparison) replicators() []string {
	var roles []string
	for _, role := range c.production.Roles {
		if role.Replication && role.Name != c.production.Bootstrap {
			roles = append(roles, role.Name)
		}
	}
	return roles
}

func (c *comparison) changedObject(s subject, a, b *surface.Object) {
	if a.Extension == "" && (!slices.Contains(installed, s.kind) || !c.administers(a.Owner) || !c.administers(b.Owner)) {
		c.owner(s, labelledSQL(keywords[s.kind].alter, a), a.Owner, b.Owner, "")
	}
	c.grants(s, secured{a.Owner, a.ACL}, secured{b.Owner, b.ACL})
	if a.Extension != "" {
		return
	}
	pairSettings(a.Attributes, b.Attributes, func(name, had, has string) {
		if c.sameSQL(had, has) || s.kind == surface.KindExtension && name == "version" && c.clone.Major() != c.production.Major() {
			return
		}
		d := changed(s, name, had, has)
		switch {
		case slices.Contains(grantsOnly, s.kind):
			d.Effect, d.Roles = gain(had == "", has == ""), []string{surface.Public}
			d.Sentence = fmt.Sprintf("In production, %s on %s is %s.", name, s.noun(), pick(has == "", "not revoked, as it is in the migrations", "revoked, which no migration does"))
		case s.kind == surface.KindPublication:
			d.Effect, d.Roles = Changes, c.replicators()
		case slices.Contains(conduits, s.kind), s.kind == surface.KindLanguage:
			d.Effect = Changes
		}
		c.add(s, d)
	})
}
