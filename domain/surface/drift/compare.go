package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/domain/surface/access"
)

// comparison is one walk over both surfaces.
type comparison struct {
	// original is the clone as captured. In clone, its migrator and its bootstrap
	// superuser go by the names that they have in production.
	original, clone, production *surface.Snapshot
	// migrator is the role that ran production's migrations.
	migrator string

	findings []*finding
	notes    []string

	// These are worked out when first needed.
	guards, absent, releases func() map[string]bool
	uses                     func() map[string]use
	members                  map[*surface.Snapshot]map[string][]string
	askers                   map[*surface.Snapshot]*access.Asker
}

// subject is the thing that a difference is about.
type subject struct {
	kind surface.Kind
	name string
	// within is the full name of a part's relation.
	within string
	schema string
	// sql is how GRANT names it: `TABLE "desk"."people"`. It is empty when that cannot be written safely.
	sql string
	// prefix goes before GRANT and REVOKE.
	prefix string
	// relation and routine are production's, where the subject is one or a part of one.
	relation *surface.Relation
	routine  *surface.Routine
	column   string
	// intended is the clone's grants, while they are being compared.
	intended surface.ACL
	// standIn says that set-up made the clone's, or that it lies among such things.
	standIn bool
}

func (s subject) String() string {
	return pick(s.kind == surface.KindDatabase, "database", words(string(s.kind))+" "+code(s.name))
}

// finding is a difference with what only this package needs.
type finding struct {
	Difference
	subject subject
	excuse  *excuse
	// silent ones are carried to a rehearsal clone, and never shown.
	silent bool
	carry  []step
	// partial says that the steps leave some of the difference.
	partial bool
}

func compare(clone, production *surface.Snapshot) *comparison {
	c := &comparison{original: clone, production: production, notes: []string{}}
	c.members, c.askers = map[*surface.Snapshot]map[string][]string{}, map[*surface.Snapshot]*access.Asker{}
	c.guards, c.absent, c.releases, c.uses = once(c.findGuards), once(c.findAbsent), once(c.findReleases), once(c.findUses)
	c.notes = append(append(c.notes, production.Notes...), clone.Notes...)
	if clone.Major() != production.Major() {
		c.note("The clone runs PostgreSQL %d and production runs %d. What only the version explains raises nothing, and extensions' versions are not compared.",
			clone.Major(), production.Major())
	}
	c.align()
	c.database()
	c.roles()
	c.memberships()
	c.schemas()
	c.relations()
	c.routines()
	c.objects()
	c.defaultPrivileges()
	return c
}

func once[T any](work func() map[string]T) func() map[string]T {
	var result map[string]T
	return func() map[string]T {
		if result == nil {
			result = work()
		}
		return result
	}
}

func (c *comparison) note(format string, args ...any) {
	c.notes = append(c.notes, domain.OneLine(fmt.Sprintf(format, args...)))
}

// add records a difference. Any effect on access makes it one of authority.
func (c *comparison) add(s subject, d Difference, carry ...step) *finding {
	d.Kind, d.Object, d.Effect = s.kind, s.name, cmp.Or(d.Effect, None)
	d.Authority = d.Authority || d.Effect != None
	d.Sentence = domain.OneLine(d.Sentence)
	if d.Roles == nil {
		d.Roles = []string{}
	}
	d.identify()
	f := &finding{Difference: d, subject: s, carry: carry}
	if s.standIn {
		f.CloneOnly = d.Clone != ""
		if d.Effect != Widens || !slices.ContainsFunc(d.Roles, c.matters) {
			f.excuse = bySetup
		}
	}
	c.findings = append(c.findings, f)
	return f
}

// matters reports whether the application may act as the role.
func (c *comparison) matters(role string) bool {
	return role == surface.Public || c.clone.Role(role) != nil && !c.administers(role)
}

// existence describes an object that only one side has. Its holders gain or lose by that.
func (c *comparison) existence(s subject, inProduction bool, definition string, holders []string) Difference {
	d := Difference{Attribute: Existence}
	if inProduction {
		d.Production, d.Sentence = definition, fmt.Sprintf("Production has the %s, which the migrations do not create.", s)
		if len(holders) > 0 {
			d.Effect, d.Roles = Widens, c.withMembers(c.production, holders...)
			d.Sentence += fmt.Sprintf(" It is granted to %s.", who(holders))
		}
		return d
	}
	d.Clone, d.Sentence = definition, fmt.Sprintf("Production lacks the %s, which %s.", s, pick(s.standIn, "the clone's set-up supplies", "the migrations create"))
	if len(holders) > 0 {
		d.Effect, d.Roles = Narrows, c.withMembers(c.clone, holders...)
	}
	return d
}

// changed describes an attribute that has two values.
func changed(s subject, attribute, clone, production string) Difference {
	d := Difference{Attribute: attribute, Clone: clone, Production: production}
	noun := cmp.Or(attributeNouns[attribute], attribute)
	d.Sentence = fmt.Sprintf("In production, the %s of the %s is not what the migrations make it.", noun, s)
	if both := clone + production; len(both) <= 120 && !strings.Contains(both, "\n") {
		value := func(text string) string { return pick(text == "", "unset", code(text)) }
		d.Sentence = fmt.Sprintf("In production, the %s of the %s is %s; in the migrations it is %s.", noun, s, value(production), value(clone))
	}
	return d
}

// plain compares an attribute that has no bearing on access.
func (c *comparison) plain(s subject, attribute, clone, production string) {
	if clone != production {
		c.add(s, changed(s, attribute, clone, production))
	}
}

// printed is plain for SQL, which has several spellings.
func (c *comparison) printed(s subject, attribute, clone, production string) {
	if !c.sameSQL(clone, production) {
		c.add(s, changed(s, attribute, clone, production))
	}
}

// pair visits the things of two lists by key, with nil for the side that lacks one.
func pair[T any](clone, production []T, key func(*T) string, visit func(clone, production *T)) {
	unmatched := make(map[string]*T, len(production))
	for i := range production {
		unmatched[key(&production[i])] = &production[i]
	}
	for i := range clone {
		name := key(&clone[i])
		visit(&clone[i], unmatched[name])
		delete(unmatched, name)
	}
	for i := range production {
		if unmatched[key(&production[i])] != nil {
			visit(nil, &production[i])
		}
	}
}

// pairSettings visits the names whose values differ. A value is empty where it is unset.
func pairSettings(clone, production []surface.Setting, visit func(name, clone, production string)) {
	value := func(s *surface.Setting) string {
		if s == nil {
			return ""
		}
		return cmp.Or(s.Value, `''`)
	}
	pair(clone, production, func(s *surface.Setting) string { return s.Name }, func(a, b *surface.Setting) {
		if value(a) != value(b) {
			visit(cmp.Or(a, b).Name, value(a), value(b))
		}
	})
}

// withMembers adds every role that inherits from the given ones or can become them.
func (c *comparison) withMembers(s *surface.Snapshot, roles ...string) []string {
	if slices.Contains(roles, surface.Public) {
		return []string{surface.Public}
	}
	direct := c.members[s]
	if direct == nil {
		direct = map[string][]string{"pg_database_owner": {s.Database.Owner}}
		for _, m := range s.Memberships {
			if m.Inherit || m.Set {
				direct[m.Role] = append(direct[m.Role], m.Member)
			}
		}
		c.members[s] = direct
	}
	all := distinct(roles)
	for i := 0; i < len(all); i++ {
		for _, member := range direct[all[i]] {
			if !slices.Contains(all, member) {
				all = append(all, member)
			}
		}
	}
	slices.Sort(all)
	return all
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// and combines the effects of two changes made together.
func (e Effect) and(other Effect) Effect {
	switch {
	case e == None || e == other:
		return other
	case other == None:
		return e
	}
	return Changes
}

func (e Effect) reversed() Effect {
	switch e {
	case Widens:
		return Narrows
	case Narrows:
		return Widens
	}
	return e
}

// gain is the effect of something that gives access being there or not.
func gain(inClone, inProduction bool) Effect {
	if inClone == inProduction {
		return None
	}
	return pick(inProduction, Widens, Narrows)
}
