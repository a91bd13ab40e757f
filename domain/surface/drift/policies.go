package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chassis/domain/surface"
)

// limited returns the roles with a grant on a table that row security can bind.
func (c *comparison) limited(r *surface.Relation) []string {
	return slices.DeleteFunc(c.withMembers(c.production, relationHolders(r)...), func(name string) bool {
		role := c.production.Role(name)
		return role != nil && (role.Superuser || role.BypassRLS)
	})
}

func (c *comparison) rowSecurity(s subject, a, b *surface.Relation) {
	if a.RowSecurity != b.RowSecurity {
		d := Difference{Attribute: "row_security", Clone: onOff(a.RowSecurity), Production: onOff(b.RowSecurity), Effect: gain(!a.RowSecurity, !b.RowSecurity), Roles: c.limited(b)}
		consequence := pick(b.RowSecurity, ", so its policies limit ", ", so no policy limits ") + who(d.Roles)
		if len(d.Roles) == 0 {
			consequence = ", though no role that it could limit has a grant on the table"
		}
		d.Sentence = fmt.Sprintf("In production, row security is %s for %s%s; the migrations have it %s.", d.Production, code(s.name), consequence, d.Clone)
		c.add(s, d, steps(altering, "ALTER "+s.sql+pick(b.RowSecurity, " ENABLE", " DISABLE")+" ROW LEVEL SECURITY")...)
	}
	if a.ForceRowSecurity != b.ForceRowSecurity {
		c.add(s, Difference{
			Attribute: "force_row_security", Clone: onOff(a.ForceRowSecurity), Production: onOff(b.ForceRowSecurity),
			Effect: gain(!a.ForceRowSecurity, !b.ForceRowSecurity), Roles: c.withMembers(c.production, b.Owner),
			Sentence: fmt.Sprintf("In production, row security on %s %s its owner %s, or the views and definer routines that act as it; in the migrations it %s.",
				code(s.name), pick(b.ForceRowSecurity, "is forced, so it binds", "is not forced, so it does not bind"), code(b.Owner), pick(a.ForceRowSecurity, "is forced", "is not")),
		}, steps(altering, "ALTER "+s.sql+pick(b.ForceRowSecurity, "", " NO")+" FORCE ROW LEVEL SECURITY")...)
	}
}

func (c *comparison) viewOptions(s subject, a, b *surface.Relation) {
	option := func(name, had, has string, effect Effect, meaning string) {
		if had == has {
			return
		}
		d := Difference{Attribute: name, Clone: had, Production: has, Effect: effect, Roles: c.withMembers(c.production, relationHolders(b)...)}
		d.Sentence = fmt.Sprintf("In production, the %s %s; in the migrations %s is %s.", s, meaning, code(name), had)
		change := pick(has == "off", " RESET ("+name+")", " SET ("+name+" = "+literal(has)+")")
		f := c.add(s, d, steps(altering, "ALTER VIEW "+quoted(a.Schema, a.Name)+change)...)
		if name == "security_invoker" && c.clone.Major() < 15 {
			f.carry = nil
		}
	}
	option("security_invoker", onOff(a.SecurityInvoker), onOff(b.SecurityInvoker), gain(!a.SecurityInvoker, !b.SecurityInvoker),
		pick(b.SecurityInvoker, "reads its tables with its reader's rights", "reads its tables with the rights and policies of its owner "+code(b.Owner)+", not its reader's"))
	option("security_barrier", onOff(a.SecurityBarrier), onOff(b.SecurityBarrier), gain(!a.SecurityBarrier, !b.SecurityBarrier),
		pick(b.SecurityBarrier, "keeps the rows that it hides from a reader's functions", "can leak the rows that it hides to a reader's functions"))
	strictness := []string{"", "local", "cascaded"}
	option("check_option", cmp.Or(a.CheckOption, "off"), cmp.Or(b.CheckOption, "off"),
		pick(slices.Index(strictness, b.CheckOption) < slices.Index(strictness, a.CheckOption), Widens, Narrows),
		pick(b.CheckOption == "", "accepts writes of rows that it would not show", "checks written rows with the "+b.CheckOption+" option"))
}

func policyText(p *surface.Policy) string {
	return policySQL(p, "POLICY "+surface.Qualify(p.Name), roleName)
}

func policySQL(p *surface.Policy, head string, name func(string) string) string {
	var roles []string
	for _, role := range p.Roles {
		roles = append(roles, name(role))
	}
	return lines(joined(" ", head, pick(p.Restrictive, "AS RESTRICTIVE", "AS PERMISSIVE"), "FOR", p.Command, "TO", list(roles)),
		pick(p.Using == "", "", "  USING ("+p.Using+")"), pick(p.Check == "", "", "  WITH CHECK ("+p.Check+")"))
}

func (c *comparison) policies(table subject, a, b *surface.Relation) {
	pair(a.Policies, b.Policies, func(p *surface.Policy) string { return p.Name }, func(x, y *surface.Policy) {
		p := cmp.Or(x, y)
		s := table.part(surface.KindPolicy, p.Name, p.CloneOnly)
		var d Difference
		if x == nil || y == nil {
			d = c.existence(s, y != nil, policyText(p), nil)
			d.Effect = gain(x != nil, y != nil)
			d.Effect = pick(p.Restrictive, d.Effect.reversed(), d.Effect)
			d.Roles = c.withMembers(c.production, p.Roles...)
			d.Sentence += fmt.Sprintf(" Its purpose is to %s the rows that %s can %s.", pick(p.Restrictive, "limit", "add to"), who(p.Roles), commandVerbs[p.Command])
		} else if d = c.changedPolicy(s, x, y); d.Effect == None {
			return
		}
		if !b.RowSecurity {
			d.Sentence += " Row security is off there, so no policy applies for now."
		}
		c.add(s, d, c.policySteps(b, x, y)...)
	})
}

var commandVerbs = map[string]string{"ALL": "read and write", "SELECT": "read", "INSERT": "insert", "UPDATE": "update", "DELETE": "delete"}

// changedPolicy makes one difference of all that changed in a policy.
func (c *comparison) changedPolicy(s subject, x, y *surface.Policy) Difference {
	d := Difference{Clone: policyText(x), Production: policyText(y), Effect: None}
	var attributes, phrases []string
	record := func(attribute string, effect Effect, phrase string) {
		if effect != None {
			d.Effect, attributes, phrases = d.Effect.and(effect), append(attributes, attribute), append(phrases, phrase)
		}
	}
	// Covering more gives more if the policy permits, and less if it restricts.
	coverage := func(e Effect) Effect { return pick(y.Restrictive, e.reversed(), e) }
	record("permissive", gain(!x.Restrictive, !y.Restrictive),
		pick(y.Restrictive, "is restrictive rather than permissive", "is permissive, so it adds rows where it should limit them"))
	if x.Command != y.Command {
		record("command", coverage(gain(x.Command == "ALL", y.Command == "ALL").or(Changes)), "covers "+y.Command+" rather than "+x.Command)
	}
	reach := pick(covers(x.Roles, y.Roles), None, Widens).and(pick(covers(y.Roles, x.Roles), None, Narrows))
	record("roles", coverage(reach), "applies to "+who(y.Roles)+" rather than "+who(x.Roles))
	using := c.looser(x.Using, y.Using)
	record("using", using, rowsPhrase(using, y.Using, "be reached"))
	// Without a check of its own, a policy checks new rows by USING.
	if x.Check != "" || y.Check != "" {
		check := c.looser(cmp.Or(x.Check, x.Using), cmp.Or(y.Check, y.Using))
		record("check", check, rowsPhrase(check, cmp.Or(y.Check, y.Using), "be written"))
	}
	d.Attribute, d.Roles = list(attributes), c.withMembers(c.production, slices.Concat(x.Roles, y.Roles)...)
	d.Sentence = fmt.Sprintf("In production, the %s %s.", s, strings.Join(phrases, ", and "))
	if reach == None {
		d.Sentence += " It applies to " + who(y.Roles) + "."
	}
	return d
}

func (e Effect) or(fallback Effect) Effect { return pick(e == None, fallback, e) }

// covers reports whether every role of the second list is in the first.
func covers(roles, others []string) bool {
	return slices.Contains(roles, surface.Public) || !slices.ContainsFunc(others, func(role string) bool { return !slices.Contains(roles, role) })
}

func rowsPhrase(effect Effect, expression, verb string) string {
	switch {
	case expression == "true":
		return "lets any row " + verb
	case effect == Widens:
		return "lets more rows " + verb + " than the migrations allow"
	case effect == Narrows:
		return "lets fewer rows " + verb + " than the migrations allow"
	}
	return "has another condition for which rows may " + verb
}

// looser says whether production's condition admits more rows than the clone's,
// where the shape of the two proves it.
func (c *comparison) looser(clone, production string) Effect {
	switch {
	case c.sameSQL(clone, production):
		return None
	case clone == "" || production == "":
		return Changes
	}
	a, b := canonical(clone), canonical(production)
	switch wider, narrower := implies(a, b), implies(b, a); {
	case wider && narrower:
		return None
	case wider:
		return Widens
	case narrower:
		return Narrows
	}
	return Changes
}
