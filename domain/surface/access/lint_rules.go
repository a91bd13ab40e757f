package access

import (
	"fmt"
	"slices"

	"chassis/domain/surface"
)

// touches reports whether an actor's own statements get at a table's rows.
func (x *index) touches(a *actor, t *target) bool {
	return slices.ContainsFunc(onRows, func(p surface.Privilege) bool {
		_, ok := x.tried(a, use{t, p})
		return ok
	})
}

func (l *linter) rowSecurityOff(t *target) {
	r := t.relation
	if r.RowSecurity {
		return
	}
	// Policies on the table, or row security on its parent, show that it was meant to be confined for everyone.
	meant := ""
	for _, reference := range r.Parents {
		if parent := l.relationOf(reference); parent != nil && parent.relation.RowSecurity {
			meant = fmt.Sprintf(" Naming it skips the policies of its parent, %s.", parent.name)
		}
	}
	if len(r.Policies) > 0 {
		meant = " Its policies do nothing."
	}
	roles := l.who(func(a *actor) bool {
		if a.BypassRLS || a.among(t.owner) {
			return false
		}
		watched := meant != "" || slices.Contains(l.confined[t.schema], a.Name) && a.Name != surface.Public
		if slices.Contains(l.exposed, a.Name) {
			return slices.ContainsFunc(l.circleOf(a.Name, canSet).roles, func(role string) bool { return l.touches(l.actor(role), t) })
		}
		return watched && l.touches(a, t)
	})
	if len(roles) == 0 {
		return
	}
	lint := Lint{
		Rule: RowSecurityOff, Roles: roles, Severity: l.severity(roles),
		Sentence: fmt.Sprintf("Row security is off on %s, so %s can reach every row.%s", t.name, roleNames(roles), meant),
		Remedy:   "Enable row security on the table and give it policies, or revoke the grants.",
	}
	if meant != "" {
		lint.Severity = High
	}
	l.report(t, lint)
}

func (l *linter) alwaysTrue(t *target) {
	for _, p := range t.relation.Policies {
		holds := func(text string) bool { return text != "" && l.conditionOf(clause{text: text}) == always }
		bound := slices.DeleteFunc(slices.Clone(p.Roles), func(role string) bool { return exempt(l.actor(role), t) })
		if p.Restrictive || len(bound) == 0 || !holds(p.Using) && !holds(p.Check) {
			continue
		}
		lint := Lint{
			Rule: AlwaysTruePolicy, Policy: p.Name, Roles: bound, Severity: l.severity(bound), CloneOnly: p.CloneOnly,
			Remedy: "Give the policy a condition that ties each row to the role, or drop it.",
		}
		part, effect := "USING", map[string]string{"ALL": "read and change", "SELECT": "read", "UPDATE": "update", "DELETE": "delete"}[p.Command]+" any row"
		if !holds(p.Using) {
			part, effect = "WITH CHECK", "write rows with any content"
		}
		if p.Command == "SELECT" {
			lint.Severity, lint.Remedy = Low, "If the table is not meant to be read in full, give the policy a condition."
		}
		lint.Sentence = fmt.Sprintf("The %s of the policy %s on %s is always true, so it lets %s %s.", part, surface.Qualify(p.Name), t.name, roleNames(bound), effect)
		l.report(t, lint)
	}
}

func (l *linter) searchPath(t *target) {
	// The names in an analysed body are bound already.
	if t.routine.Parsed && len(t.routine.Calls) == 0 {
		return
	}
	setting, set := surface.Lookup(t.routine.Settings, "search_path")
	path := searchPath(setting)
	lint := Lint{Rule: DefinerSearchPath, Severity: High, Remedy: "Set its search_path to pg_catalog, pg_temp, and qualify the names in its body."}
	lead := fmt.Sprintf("%s runs as %s, and ", t.name, roleName(t.owner))
	for _, name := range path {
		schema := l.byKey[key{surface.KindSchema, surface.Qualify(name)}]
		if schema == nil {
			continue
		}
		lint.Roles = l.who(func(a *actor) bool {
			return !a.among(t.owner) && !a.among(schema.owner) && l.holds(a, use{schema, surface.Create})
		})
		if len(lint.Roles) > 0 {
			lint.Sentence = lead + fmt.Sprintf("its search_path has the schema %s, in which %s can create objects for it to use.", schema.name, roleNames(lint.Roles))
			l.report(t, lint)
			return
		}
	}
	temporary := slices.Index(path, "pg_temp")
	switch {
	case !set:
		lint.Sentence = lead + "has no search_path of its own, so its caller chooses what the names in it mean."
	case slices.Contains(path, "$user"):
		lint.Severity, lint.Sentence = Medium, lead+"its search_path has $user, which is whatever schema bears its owner's name."
	case temporary >= 0 && temporary < len(path)-1, temporary < 0 && slices.ContainsFunc(path, func(name string) bool { return name != "pg_catalog" }):
		lint.Severity, lint.Sentence = Low, lead+"its search_path does not end with pg_temp, so a caller's temporary table can stand in for one of its tables."
	default:
		return
	}
	lint.CloneOnly = t.cloneOnly
	l.report(t, lint)
}

func (l *linter) publicExecute(t *target) {
	u := use{t, surface.Execute}
	roles := l.who(func(a *actor) bool {
		return (a.Name == surface.Public || slices.Contains(anonymousRoles, a.Name) && l.sees(a, t)) && l.holds(a, u)
	})
	if len(roles) == 0 || !callable(t.routine) {
		return
	}
	lint := Lint{
		Rule: DefinerPublicExecute, Roles: roles, Severity: High, CloneOnly: t.cloneOnly,
		Sentence: fmt.Sprintf("%s runs as %s, and %s may execute it.", t.name, roleName(t.owner), roleNames(roles)),
		Remedy:   fmt.Sprintf("Revoke EXECUTE from %s, and grant it to the roles that need it.", roleNames(roles)),
	}
	if len(l.who(func(a *actor) bool { return !a.among(t.owner) && l.sees(a, t) })) == 0 {
		lint.Severity, lint.Sentence = Low, lint.Sentence+" Only the lack of USAGE on its schema keeps them out."
	}
	l.report(t, lint)
}

// bypassingViews finds the views through which a role gets at rows that a table's policies would keep from it.
func (l *linter) bypassingViews() {
	roles, tables := map[*target][]string{}, map[*target][]string{}
	for _, s := range l.sessions {
		for u, ways := range s.borrowedWays() {
			if !secured(u.target, u.privilege) {
				continue
			}
			own, _ := l.rowsFor(s.self, u.target, u.privilege)
			for _, w := range ways {
				view := w.through[0]
				onlyViews := !slices.ContainsFunc(w.through, func(t *target) bool { return !t.isView() })
				if onlyViews && w.actor == s.self && !s.self.among(view.owner) && !w.security.within(own) {
					roles[view], tables[view] = append(roles[view], s.self.Name), append(tables[view], u.target.name)
				}
			}
		}
		s.borrowed = nil
	}
	for _, view := range l.doors {
		if len(roles[view]) > 0 && view.extension == "" {
			l.bypassing(view, slices.Compact(roles[view]), slices.Compact(slices.Sorted(slices.Values(tables[view]))))
		}
	}
}

func (l *linter) bypassing(view *target, roles, tables []string) {
	if roles[0] == surface.Public {
		roles = roles[:1]
	}
	lint := Lint{
		Rule: ViewBypassesRowSecurity, Roles: roles, Severity: l.severity(roles),
		Sentence: fmt.Sprintf("Through %s, %s can reach %s past its row security.", withKind(view), roleNames(roles), list(tables, "and", maxListed)),
		Remedy:   "Set security_invoker on it and on the views beneath it (PostgreSQL 15 and later), or revoke the grants.",
	}
	switch {
	case view.kind == surface.KindMaterializedView:
		lint.Remedy = "Revoke the grants, unless all that it stores is meant for these roles."
	case view.relation.SecurityBarrier:
		lint.Severity, lint.Remedy = Low, "It is a security barrier, so this may be meant. Check that its own filter is enough."
	}
	l.report(view, lint)
}
