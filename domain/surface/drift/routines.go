package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chassis/domain/surface"
)

func (c *comparison) routines() {
	pair(c.clone.Routines, c.production.Routines, (*surface.Routine).FullName, func(a, b *surface.Routine) {
		r := cmp.Or(a, b)
		s := subject{kind: r.Kind, name: r.FullName(), schema: r.Schema, within: surface.Qualify(r.Schema, r.Name), routine: b}
		s.standIn = r.CloneOnly || a == nil && c.suppliedSchema(r.Schema)
		if contained(r.Arguments) {
			s.sql = "ROUTINE " + quoted(r.Schema, r.Name) + "(" + r.Arguments + ")"
		}
		switch {
		case r.Extension != "" && (b == nil || b.Extension != "") && !c.sameRelease(r.Extension):
		case a == nil || b == nil:
			c.loneRoutine(s, r, b != nil)
		default:
			c.changedRoutine(s, a, b)
		}
	})
}

// loneRoutine counts only a definer's as access: any other does what its caller could.
func (c *comparison) loneRoutine(s subject, r *surface.Routine, inProduction bool) {
	text := lines(routineText(r), pick(r.Definer, "SECURITY DEFINER", ""), settingLines("SET ", r.Settings), "OWNER "+roleName(r.Owner), grantLines(r.ACL, r.Owner, ""))
	d := c.existence(s, inProduction, text, pick(r.Definer, holders(r.ACL, r.Owner), nil))
	d.Authority = r.Definer || c.guards()[r.Name]
	var carry []step
	if inProduction && r.Definer {
		d.Sentence += " It runs with the rights of " + code(r.Owner) + "."
	}
	if inProduction && d.Authority {
		carry = c.createSteps(s, r)
	}
	c.add(s, d, carry...)
}

func routineText(r *surface.Routine) string {
	head := strings.ToUpper(string(r.Kind)) + " " + surface.Qualify(r.Schema, r.Name) + "(" + r.Parameters + ")"
	return lines(joined(" ", head, labelled("RETURNS", r.Result), "LANGUAGE", r.Language, r.Traits), strings.TrimSpace(r.Body))
}

// callers are the roles for which a routine's rights matter.
func (c *comparison) callers(r *surface.Routine) []string {
	roles := holders(r.ACL, r.Owner)
	for i := range c.production.Relations {
		table := &c.production.Relations[i]
		if slices.ContainsFunc(table.Triggers, func(t surface.Trigger) bool { return t.Routine == r.FullName() }) {
			roles = append(roles, relationHolders(table)...)
		}
	}
	return c.withMembers(c.production, roles...)
}

func (c *comparison) changedRoutine(s subject, a, b *surface.Routine) {
	rights := pick(b.Definer, " It runs with the rights of "+code(b.Owner)+".", "")
	c.authority(s, a.Extension != "" && b.Extension != "", secured{a.Owner, a.ACL}, secured{b.Owner, b.ACL}, rights)
	if a.Definer != b.Definer {
		security := func(definer bool) string { return pick(definer, "SECURITY DEFINER", "SECURITY INVOKER") }
		whose := func(r *surface.Routine) string { return pick(r.Definer, "its owner "+code(r.Owner), "its caller") }
		d := Difference{Attribute: "security", Clone: security(a.Definer), Production: security(b.Definer), Effect: gain(a.Definer, b.Definer), Roles: c.callers(b)}
		d.Sentence = fmt.Sprintf("In production, %s runs with the rights of %s; in the migrations it has those of %s.", code(s.name), whose(b), whose(a))
		c.add(s, d, s.alter(security(b.Definer))...)
	}
	decides := func(d Difference) Difference {
		switch {
		case b.Definer:
			d.Effect, d.Roles, d.Sentence = Changes, c.callers(b), d.Sentence+rights
		case c.guards()[b.Name]:
			d.Effect, d.Roles, d.Sentence = Changes, c.callers(b), d.Sentence+" A policy, a view or a definer routine relies on it."
		}
		return d
	}
	pairSettings(a.Settings, b.Settings, func(name, had, has string) {
		d := changed(s, "setting "+name, had, has)
		d.Sentence = fmt.Sprintf("In production, %s %s; in the migrations it %s.", code(s.name), setsPhrase(name, has), setsPhrase(name, had))
		if d = decides(d); b.Definer && name == "search_path" && (had == "" || has == "") {
			d.Effect = gain(had == "", has == "")
			d.Sentence += pick(has == "", " A caller can make it use objects of the caller's own.", "")
		}
		c.add(s, d, pick(s.sql == "", nil, settingSteps(s.sql, name, has))...)
	})
	sameHead := a.Kind == b.Kind && a.Result == b.Result && c.sameParameters(a, b)
	if !sameHead || a.Language != b.Language || a.Traits != b.Traits || !c.sameBody(a, b) {
		d := changed(s, "definition", routineText(a), routineText(b))
		c.add(s, decides(d), pick(sameHead, c.defineSteps(b), nil)...)
	}
}

func setsPhrase(name, value string) string {
	return pick(value == "", "does not set "+code(name), "sets "+code(name)+" to "+code(value))
}

// sameParameters allows for the IN that PostgreSQL prints for a procedure from version 14.
func (c *comparison) sameParameters(a, b *surface.Routine) bool {
	bare := func(r *surface.Routine) string {
		return strings.ReplaceAll(strings.TrimPrefix(r.Parameters, "IN "), ", IN ", ", ")
	}
	return c.sameSQL(bare(a), bare(b))
}

// sameBody overlooks layout, comments and the case of keywords in the languages that it can read.
func (c *comparison) sameBody(a, b *surface.Routine) bool {
	text := func(r *surface.Routine) string { return strings.TrimSpace(strings.ReplaceAll(r.Body, "\r\n", "\n")) }
	switch {
	case text(a) == text(b):
		return true
	case a.Extension != "" && a.Arguments == "" && !b.Definer && a.Language == b.Language:
		return true // It may only report the date or revision of the extension's build.
	case a.Parsed && b.Parsed:
		return c.sameSQL(a.Body, b.Body)
	}
	return (a.Language == "sql" || a.Language == "plpgsql") && slices.Equal(tokens(text(a)), tokens(text(b)))
}

// findGuards collects the names that production's policies, views and definer
// routines mention, directly or through other routines.
func (c *comparison) findGuards() map[string]bool {
	bodies := map[string][]string{}
	var pending []string
	for _, r := range c.production.Routines {
		if r.Extension == "" {
			bodies[r.Name] = append(bodies[r.Name], r.Body)
		}
		if r.Definer {
			pending = append(pending, r.Body)
		}
	}
	for _, r := range c.production.Relations {
		if len(r.Calls) > 0 {
			pending = append(pending, r.Definition)
		}
		for _, policy := range r.Policies {
			pending = append(pending, policy.Using, policy.Check)
		}
	}
	guards := map[string]bool{}
	for i := 0; i < len(pending); i++ {
		for _, name := range identifiers(pending[i]) {
			if !guards[name] {
				guards[name], pending = true, append(pending, bodies[name]...)
			}
		}
	}
	return guards
}
