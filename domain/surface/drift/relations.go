package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chassis/domain/surface"
)

func (c *comparison) relations() {
	var history []string
	pair(c.clone.Relations, c.production.Relations, (*surface.Relation).FullName, func(a, b *surface.Relation) {
		r, side := cmp.Or(a, b), pick(a != nil, c.clone, c.production)
		s := subject{
			kind: r.Kind, name: r.FullName(), schema: r.Schema, relation: b, standIn: r.CloneOnly || a == nil && c.suppliedSchema(r.Schema),
			sql: pick(r.Kind == surface.KindSequence, "SEQUENCE ", "TABLE ") + quoted(r.Schema, r.Name),
		}
		switch {
		case r.Extension != "" && (b == nil || b.Extension != "") && !c.sameRelease(r.Extension):
		case servesHistory(side, r):
			if r.Kind == surface.KindTable {
				history = append(history, r.FullName())
			}
		case a == nil || b == nil:
			c.loneRelation(s, r, side)
		case a.Kind != b.Kind:
			d := changed(s, "kind", relationText(a), relationText(b))
			d.Sentence = fmt.Sprintf("In production, %s is a %s; the migrations make it a %s.", code(s.name), words(string(b.Kind)), words(string(a.Kind)))
			c.add(s, c.exposing(d, a, b))
		default:
			c.changedRelation(s, a, b)
		}
	})
	if history != nil {
		c.note("The history of migrations, in %s, is not compared.", some(history))
	}
}

// exposing makes a difference one of access if anyone but the owner may use the relation.
func (c *comparison) exposing(d Difference, a, b *surface.Relation) Difference {
	if roles := slices.Concat(relationHolders(a), relationHolders(b)); len(roles) > 0 {
		d.Effect, d.Roles = Changes, c.withMembers(c.production, roles...)
	}
	return d
}

func (c *comparison) loneRelation(s subject, r *surface.Relation, side *surface.Snapshot) {
	other := pick(side == c.clone, c.production, c.clone)
	if by := r.OwnedBy; by != nil && len(by.Columns) == 1 {
		// The sequence comes and goes with its column.
		if table := other.Relation(by.Schema, by.Name); table == nil || table.Column(by.Columns[0]) == nil {
			return
		}
	}
	d := c.existence(s, side == c.production, relationText(r), relationHolders(r))
	if r.PartitionBound != "" {
		d.Sentence += " It is a partition of " + code(parents(r)) + "."
	}
	c.add(s, d)
}

func parents(r *surface.Relation) string {
	var names []string
	for _, parent := range r.Parents {
		names = append(names, parent.FullName())
	}
	return list(names)
}

// placement says what a table is a partition of, or inherits from.
func placement(r *surface.Relation) string {
	return joined(" ", labelled(pick(r.PartitionBound != "", "PARTITION OF", "INHERITS"), parents(r)), r.PartitionBound)
}

func ownedBy(r *surface.Relation) string {
	if r.OwnedBy == nil {
		return ""
	}
	return surface.Qualify(append([]string{r.OwnedBy.Schema, r.OwnedBy.Name}, r.OwnedBy.Columns...)...)
}

// relationText is a relation with all its parts, so that a change to any of them shows.
func relationText(r *surface.Relation) string {
	all := []string{joined(" ", pick(r.Unlogged, "UNLOGGED", ""), strings.ToUpper(words(string(r.Kind))), r.FullName())}
	for i := range r.Columns {
		all = append(all, "  "+surface.Qualify(r.Columns[i].Name)+" "+columnText(&r.Columns[i]))
	}
	all = append(all, r.Definition, placement(r), labelled("PARTITION BY", r.PartitionKey), settingLines("WITH ", r.Options),
		pick(r.SecurityInvoker, "WITH security_invoker", ""), pick(r.SecurityBarrier, "WITH security_barrier", ""), labelled("CHECK OPTION", r.CheckOption),
		pick(r.RowSecurity, "ENABLE ROW LEVEL SECURITY", ""), pick(r.ForceRowSecurity, "FORCE ROW LEVEL SECURITY", ""))
	for _, p := range parts(r) {
		all = append(all, p.text())
	}
	for i := range r.Policies {
		all = append(all, policyText(&r.Policies[i]))
	}
	all = append(all, "OWNER "+roleName(r.Owner), grantLines(r.ACL, r.Owner, ""))
	for _, column := range r.Columns {
		all = append(all, grantLines(column.ACL, r.Owner, surface.Qualify(column.Name)))
	}
	return lines(all...)
}

func (c *comparison) changedRelation(s subject, a, b *surface.Relation) {
	member := a.Extension != "" && b.Extension != ""
	clone, production := secured{a.Owner, a.ACL}, secured{b.Owner, b.ACL}
	switch {
	case a.OwnedBy == nil || b.OwnedBy == nil:
		c.authority(s, member, clone, production, pick(b.Kind == surface.KindView && !b.SecurityInvoker, " The view reads its tables with its owner's rights.", ""))
	case !member: // A column's sequence has its table's owner.
		c.grants(s, clone, production)
	}
	c.rowSecurity(s, a, b)
	c.viewOptions(s, a, b)
	redefined := !c.sameSQL(a.Definition, b.Definition)
	if redefined {
		d := changed(s, "definition", a.Definition, b.Definition)
		c.add(s, pick(a.Kind == surface.KindSequence, d, c.exposing(d, a, b)))
	}
	c.printed(s, "partition_key", a.PartitionKey, b.PartitionKey)
	c.printed(s, "parent", placement(a), placement(b))
	c.plain(s, "owned_by", ownedBy(a), ownedBy(b))
	c.plain(s, "unlogged", onOff(a.Unlogged), onOff(b.Unlogged))
	c.plain(s, "replica_identity", a.ReplicaIdentity, b.ReplicaIdentity)
	pairSettings(a.Options, b.Options, func(name, had, has string) { c.plain(s, "option "+name, optionValue(had), optionValue(has)) })
	c.columns(s, a, b, redefined && a.Kind != surface.KindForeignTable)
	c.parts(s, a, b)
	c.policies(s, a, b)
}

func optionValue(value string) string {
	switch value = lower(value); value {
	case "on", "yes", "t":
		return "true"
	case "off", "no", "f":
		return "false"
	}
	return value
}

// part returns the subject for one of a relation's parts.
func (s subject) part(kind surface.Kind, name string, standIn bool) subject {
	s.kind, s.within, s.name, s.standIn = kind, s.name, s.name+"."+surface.Qualify(name), standIn
	return s
}

func columnText(column *surface.Column) string {
	if column == nil {
		return ""
	}
	value := labelled("DEFAULT", column.Default)
	if column.Generated != "" {
		value = joined(" ", "GENERATED", strings.ToUpper(column.Generated), column.Default)
	}
	return joined(" ", column.Type, labelled("COLLATE", column.Collation), pick(column.NotNull, "NOT NULL", ""), value)
}

// columns says nothing of those that only follow a view's new query or a parent's column.
func (c *comparison) columns(table subject, a, b *surface.Relation, redefined bool) {
	pair(a.Columns, b.Columns, func(column *surface.Column) string { return column.Name }, func(x, y *surface.Column) {
		column := cmp.Or(x, y)
		s := table.part(surface.KindColumn, column.Name, pick(x != nil, column.CloneOnly, table.standIn))
		s.column = column.Name
		follows := redefined || c.followsParent(a, b, column.Name)
		if x == nil || y == nil {
			owner := pick(x != nil, a, b).Owner
			if roles := holders(column.ACL, owner); !follows || len(roles) > 0 {
				c.add(s, c.existence(s, y != nil, lines(columnText(column), grantLines(column.ACL, owner, "")), roles))
			}
			return
		}
		if a.Extension == "" || b.Extension == "" {
			c.grants(s, secured{a.Owner, x.ACL}, secured{b.Owner, y.ACL})
		}
		if !follows {
			c.plain(s, "type", x.Type, y.Type)
			c.plain(s, "not_null", onOff(x.NotNull), onOff(y.NotNull))
			c.printed(s, "default", x.Default, y.Default)
			c.plain(s, "generated", x.Generated, y.Generated)
			c.plain(s, "collation", x.Collation, y.Collation)
		}
	})
}

// followsParent reports whether, on each surface, a column is as the table's parent has it.
func (c *comparison) followsParent(a, b *surface.Relation, name string) bool {
	if len(a.Parents) != 1 || parents(a) != parents(b) {
		return false
	}
	parent := a.Parents[0]
	x, y := c.clone.Relation(parent.Schema, parent.Name), c.production.Relation(parent.Schema, parent.Name)
	return x != nil && y != nil && columnText(x.Column(name)) == columnText(a.Column(name)) && columnText(y.Column(name)) == columnText(b.Column(name))
}

// part is a constraint, an index, a trigger or a rule.
type part struct {
	kind                    surface.Kind
	name, definition, state string
	cloneOnly               bool
}

func (p part) text() string {
	named := pick(p.kind == surface.KindConstraint, "CONSTRAINT "+surface.Qualify(p.name), "")
	return joined(" ", named, p.definition, pick(p.state == "valid" || p.state == string(surface.Enabled), "", "("+p.state+")"))
}

func parts(r *surface.Relation) []part {
	var all []part
	for _, k := range r.Constraints {
		all = append(all, part{surface.KindConstraint, k.Name, k.Definition, pick(k.Disabled, "not enforced", pick(k.NotValid, "not valid", "valid")), k.CloneOnly})
	}
	for _, i := range r.Indexes {
		all = append(all, part{surface.KindIndex, i.Name, i.Definition, pick(i.Invalid, "invalid", "valid"), i.CloneOnly})
	}
	for _, t := range r.Triggers {
		all = append(all, part{surface.KindTrigger, t.Name, t.Definition, string(t.State), t.CloneOnly})
	}
	for _, w := range r.Rules {
		all = append(all, part{surface.KindRule, w.Name, w.Definition, string(w.State), w.CloneOnly})
	}
	return all
}

var stateMeanings = map[string]string{
	"valid": "is valid", "not valid": "is not validated, so older rows may break it", "not enforced": "is not enforced",
	"invalid": "is invalid, so queries do not use it and it may enforce nothing", "enabled": "fires", "disabled": "is disabled",
	"replica": "fires only during replication", "always": "fires during replication too",
}

func (c *comparison) parts(table subject, a, b *surface.Relation) {
	pair(parts(a), parts(b), func(p *part) string { return string(p.kind) + " " + p.name }, func(x, y *part) {
		p := cmp.Or(x, y)
		// A platform's table has more keys than its stand-in, but a trigger on it is someone's own.
		s := table.part(p.kind, p.name, pick(x != nil, p.cloneOnly, table.standIn && p.kind != surface.KindTrigger && p.kind != surface.KindRule))
		var d Difference
		switch {
		case x == nil || y == nil:
			d = c.existence(s, y != nil, p.text(), nil)
			if y != nil && y.state != "valid" && y.state != string(surface.Enabled) {
				d.Sentence += " It " + stateMeanings[y.state] + "."
			}
		case !c.sameSQL(x.definition, y.definition):
			d = changed(s, "definition", x.text(), y.text())
		case x.state != y.state:
			d = changed(s, "state", x.text(), y.text())
			d.Sentence = fmt.Sprintf("In production, the %s %s; in the migrations it %s.", s, stateMeanings[y.state], stateMeanings[x.state])
		default:
			return
		}
		// A rule acts with the rights of the relation's owner.
		c.add(s, pick(p.kind == surface.KindRule, c.exposing(d, a, b), d))
	})
}
