package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"chassis/domain/surface"
)

// attributes are a role's switches, each of which gives more when it is on.
var attributes = []struct {
	keyword, meaning string
	on               func(*surface.Role) bool
}{
	{"SUPERUSER", "do anything as a superuser", func(r *surface.Role) bool { return r.Superuser }},
	{"BYPASSRLS", "bypass row security", func(r *surface.Role) bool { return r.BypassRLS }},
	{"CREATEROLE", "create and alter roles", func(r *surface.Role) bool { return r.CreateRole }},
	{"CREATEDB", "create databases", func(r *surface.Role) bool { return r.CreateDB }},
	{"REPLICATION", "copy all data by replication", func(r *surface.Role) bool { return r.Replication }},
	{"LOGIN", "log in", func(r *surface.Role) bool { return r.Login }},
	{"INHERIT", "use the privileges of its roles without SET ROLE", func(r *surface.Role) bool { return r.Inherit }},
}

// powers lists the attributes that are on, apart from the usual INHERIT.
func powers(role *surface.Role) (keywords, meanings []string) {
	for _, attribute := range attributes {
		if role != nil && attribute.on(role) && attribute.keyword != "INHERIT" {
			keywords, meanings = append(keywords, attribute.keyword), append(meanings, attribute.meaning)
		}
	}
	return keywords, meanings
}

func powersNote(role *surface.Role) string {
	keywords, _ := powers(role)
	return pick(keywords == nil, "", " It has "+series(keywords)+".")
}

func roleSubject(name string) subject {
	return subject{kind: surface.KindRole, name: surface.Qualify(name)}
}

func (c *comparison) roles() {
	pair(c.clone.Roles, c.production.Roles, func(r *surface.Role) string { return r.Name }, func(a, b *surface.Role) {
		switch name := cmp.Or(a, b).Name; {
		case surface.IsPredefined(name):
		case c.administers(name) && (a == nil || b == nil || c.inClone(name) != name || !c.supplied(a) && !c.madeByMigrations(name)):
		case a == nil:
			c.addedRole(b)
		case b == nil:
			s := roleSubject(name)
			s.standIn = a.CloneOnly
			d := c.existence(s, false, roleText(c.clone, a), []string{name})
			c.add(s, d, c.disarm(a)...).partial = true
		default:
			c.changedRole(a, b)
		}
	})
	c.migratorEscapesLimits()
}

func roleText(s *surface.Snapshot, role *surface.Role) string {
	keywords, _ := powers(role)
	text := joined(" ", "ROLE", surface.Qualify(role.Name), strings.Join(keywords, " "), pick(role.Inherit, "", "NOINHERIT"))
	for _, m := range s.Memberships {
		if m.Member == role.Name {
			text = lines(text, membershipText(&m))
		}
	}
	return lines(text, settingLines("SET ", role.Settings))
}

func (c *comparison) addedRole(role *surface.Role) {
	s := roleSubject(role.Name)
	d := c.existence(s, true, roleText(c.production, role), nil)
	d.Authority, d.Roles = true, c.withMembers(c.production, role.Name)
	keywords, abilities := powers(role)
	carry := steps(creating, joined(" ", "CREATE ROLE", surface.Quote(role.Name), strings.Join(keywords, " "), pick(role.Inherit, "", "NOINHERIT")))
	var groups []string
	for _, m := range c.production.Memberships {
		if m.Member == role.Name {
			groups, carry = append(groups, m.Role), append(carry, c.joinSteps(&m)...)
		}
	}
	if groups != nil {
		abilities = append(abilities, "act as "+some(groups))
	}
	if abilities != nil {
		d.Effect, d.Sentence = Widens, d.Sentence+" It can "+series(abilities)+"."
	}
	for _, setting := range role.Settings {
		carry = append(carry, settingSteps("ROLE "+surface.Quote(role.Name), setting.Name, cmp.Or(setting.Value, `''`))...)
	}
	f := c.add(s, d, carry...)
	if c.onlyReads(role.Name) {
		f.excuse = byReader
	}
}

// onlyReads reports whether a role captured production, is unknown to the clone and can do no more than log in.
func (c *comparison) onlyReads(name string) bool {
	keywords, _ := powers(c.production.Role(name))
	return name == c.production.CapturedBy && c.clone.Role(name) == nil && slices.Equal(keywords, []string{"LOGIN"}) &&
		!slices.ContainsFunc(c.production.Memberships, func(m surface.Membership) bool { return m.Member == name })
}

// disarm takes from a role that production lacks what would let it act. It may own things, so it stays.
func (c *comparison) disarm(role *surface.Role) []step {
	return steps(altering, "ALTER ROLE "+c.role(role.Name)+" NOSUPERUSER NOBYPASSRLS NOCREATEROLE NOLOGIN")
}

// changedRole only notes how a role that the clone had to be given differs, since
// no migration says what it should be, unless it escapes the limits that they set,
// or lacks a power or a setting that they give it.
func (c *comparison) changedRole(a, b *surface.Role) {
	s, first, supplied := roleSubject(a.Name), len(c.findings), c.supplied(a)
	for _, attribute := range attributes {
		had, has := attribute.on(a), attribute.on(b)
		if had == has {
			continue
		}
		verdict := pick(has, "can %s; the migrations do not allow this", "cannot %s; the migrations allow this")
		if supplied && has {
			verdict = "can %s, so the limits that the migrations set do not hold for it"
		}
		f := c.add(s, Difference{
			Attribute: lower(attribute.keyword), Clone: pick(had, "", "NO") + attribute.keyword, Production: pick(has, "", "NO") + attribute.keyword,
			Effect: gain(had, has), Roles: pick(attribute.keyword == "LOGIN", []string{a.Name}, c.withMembers(c.production, a.Name)),
			Sentence: "In production, " + code(a.Name) + " " + fmt.Sprintf(verdict, attribute.meaning) + ".",
		}, steps(altering, "ALTER ROLE "+c.role(a.Name)+" "+pick(has, "", "NO")+attribute.keyword)...)
		if has {
			f.silent = supplied && (!c.escapes(a.Name, attribute.keyword) || c.administers(a.Name) && !c.servesApplication(a.Name))
		} else {
			f.silent = a.CloneOnly || supplied && attribute.keyword == "INHERIT"
		}
	}
	switches := len(c.findings)
	limit := func(r *surface.Role) string { return pick(r.ConnectionLimit < 0, "", strconv.Itoa(r.ConnectionLimit)) }
	c.plain(s, "connection_limit", limit(a), limit(b))
	c.plain(s, "valid_until", a.ValidUntil, b.ValidUntil)
	c.settings(s, "ROLE "+c.role(a.Name), a.Settings, b.Settings, []string{a.Name})
	var noted []string
	for i, f := range c.findings[first:] {
		if first+i >= switches {
			f.silent = supplied && f.Clone == "" && !c.decidesAccess(strings.TrimPrefix(f.Attribute, "setting "))
		}
		if f.silent {
			noted = append(noted, pick(first+i < switches, f.Production, "another "+cmp.Or(attributeNouns[f.Attribute], f.Attribute)))
		}
	}
	if noted != nil {
		c.note("No migration creates %s, so the clone was given a stand-in. In production it has %s.", code(a.Name), series(noted))
	}
}

// escapes reports whether an attribute frees a role from the limits that the migrations set.
func (c *comparison) escapes(role, keyword string) bool {
	switch keyword {
	case "REPLICATION":
		return c.servesApplication(role)
	case "CREATEROLE": // Before PostgreSQL 16 its holder can join any role but a superuser.
		return c.servesApplication(role) && !c.administers(role) && c.production.Major() < 16
	}
	return keyword == "SUPERUSER" || keyword == "BYPASSRLS"
}

// decidesAccess reports whether a setting switches triggers off, or is read by what guards the data.
func (c *comparison) decidesAccess(setting string) bool {
	return setting == "session_replication_role" || strings.Contains(setting, ".") && c.guards()["'"+setting+"'"]
}

// accessSettings decide what a session sees or may do. So may any with a dot, which policies read.
var accessSettings = []string{"search_path", "row_security", "role", "session_authorization", "session_replication_role", "default_transaction_read_only"}

func (c *comparison) settings(s subject, alter string, clone, production []surface.Setting, roles []string) {
	pairSettings(clone, production, func(name, had, has string) {
		d := changed(s, "setting "+name, had, has)
		value := func(text string) string { return pick(text == "", "unset", code(text)) }
		d.Sentence = fmt.Sprintf("In production, %s is %s for %s; in the migrations it is %s.", code(name), value(has), s.noun(), value(had))
		if slices.Contains(accessSettings, name) || strings.Contains(name, ".") {
			d.Effect, d.Roles = Changes, roles
		}
		c.add(s, d, settingSteps(alter, name, has)...)
	})
}

func membershipText(m *surface.Membership) string {
	if m == nil {
		return ""
	}
	options := joined(", ", pick(m.Admin, "ADMIN TRUE", ""), pick(m.Inherit, "", "INHERIT FALSE"), pick(m.Set, "", "SET FALSE"))
	return joined(" ", "GRANT", surface.Qualify(m.Role), "TO", surface.Qualify(m.Member), labelled("WITH", options))
}

func (c *comparison) memberships() {
	key := func(m *surface.Membership) string { return m.Role + "\x00" + m.Member }
	pair(c.clone.Memberships, c.production.Memberships, key, func(a, b *surface.Membership) {
		m := cmp.Or(b, a)
		switch {
		case m.IsPredefined(), m.Member == c.production.Bootstrap:
		case !c.administers(m.Member) && c.clone.Role(m.Member) == nil: // It is a part of the role's own difference.
		case c.production.Role(m.Member) == nil:
		case a == nil || b == nil || a.Admin != b.Admin || a.Inherit != b.Inherit || a.Set != b.Set:
			c.changedMembership(a, b)
		}
	})
}

func (c *comparison) changedMembership(a, b *surface.Membership) {
	m := cmp.Or(b, a)
	s := subject{kind: surface.KindMembership, name: surface.Qualify(m.Member) + " in " + surface.Qualify(m.Role), within: surface.Qualify(m.Member)}
	d := Difference{Attribute: Existence, Clone: membershipText(a), Production: membershipText(b), CloneOnly: a != nil && a.CloneOnly}
	d.Roles = c.withMembers(c.production, m.Member)
	var carry []step
	if a != nil {
		carry = steps(revoking, "REVOKE "+c.role(m.Role)+" FROM "+c.role(m.Member)+" CASCADE")
	}
	if b != nil {
		carry = append(carry, c.joinSteps(b)...)
	}
	source := pick(d.CloneOnly, "the clone's set-up", "the migrations")
	switch {
	case a == nil:
		d.Effect = Widens
		d.Sentence = fmt.Sprintf("In production, %s is a member of %s and %s; the migrations do not allow this.", code(m.Member), code(m.Role), membershipMeaning(b))
	case b == nil:
		d.Effect = Narrows
		d.Sentence = fmt.Sprintf("In production, %s is not a member of %s, as it is by %s.", code(m.Member), code(m.Role), source)
	default:
		d.Attribute, d.Effect = "options", gain(a.Admin, b.Admin).and(gain(a.Inherit, b.Inherit)).and(gain(a.Set, b.Set))
		d.Sentence = fmt.Sprintf("In production, %s as a member of %s %s; by %s it %s.", code(m.Member), code(m.Role), membershipMeaning(b), source, membershipMeaning(a))
	}
	f := c.add(s, d, carry...)
	member, intended := c.production.Role(m.Member), c.clone.Role(m.Member)
	// The member's own INHERIT explains this one, and is reported with the role.
	f.silent = a != nil && b != nil && a.Admin == b.Admin && a.Set == b.Set && intended != nil && a.Inherit == intended.Inherit && b.Inherit == member.Inherit
	f.partial = b != nil && c.clone.Major() < 16 && (!b.Set || b.Inherit != member.Inherit)
	if m.Member == c.migrator && !c.servesApplication(m.Member) {
		f.excuse, f.carry = byMigrator, nil
	}
}

func membershipMeaning(m *surface.Membership) string {
	var can []string
	if m.Inherit {
		can = append(can, "has its privileges")
	} else if m.Set {
		can = append(can, "can take on its privileges with SET ROLE")
	}
	if m.Inherit && !m.Set {
		can = append(can, "cannot SET ROLE to it")
	}
	if m.Admin {
		can = append(can, "can grant it to any role")
	}
	return cmp.Or(series(can), "gets nothing by that")
}
