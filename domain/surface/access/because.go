package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/surface"
)

// Bounds on a chain of reasons, and on an expression quoted in one.
const (
	maxReasons    = 80
	maxExpression = 300
)

// reasons gathers the sentences of one answer, each once.
type reasons struct {
	*session
	said     []string
	obstacle string
}

func (r *reasons) say(format string, args ...any) {
	if sentence := fmt.Sprintf(format, args...); len(r.said) < maxReasons && !slices.Contains(r.said, sentence) {
		r.said = append(r.said, sentence)
	}
}

// against says a reason that speaks against the role.
func (r *reasons) against(format string, args ...any) {
	r.say(format, args...)
	r.obstacle = cmp.Or(r.obstacle, fmt.Sprintf(format, args...))
}

func setupNote(cloneOnly bool) string {
	if cloneOnly {
		return " (from the clone's set-up)"
	}
	return ""
}

func explain(s *session, o object, privileges []surface.Privilege, ways []way) (because []string, obstacle string) {
	r := &reasons{session: s}
	for _, p := range privileges {
		u := use{o.target, p}
		own := slices.DeleteFunc(slices.Clone(ways), func(w way) bool { return w.privilege != p })
		if len(own) == 0 || own[0].how != Directly {
			r.refused(s.self, u, o.column)
		}
		if len(own) == 0 || !own[0].how.direct() {
			r.otherRoles(u, o.column)
		}
		for _, w := range own {
			r.way(w, o.column)
		}
		if p == surface.Insert && len(own) > 0 && own[0].how == Directly {
			r.barredDefaults(o.relation)
		}
	}
	if len(ways) == 0 && o.hasRows() {
		r.unread()
	}
	return r.said, r.obstacle
}

// barredDefaults names the columns whose default draws on a sequence that the role may not use.
func (r *reasons) barredDefaults(table *surface.Relation) {
	for _, column := range table.Columns {
		name, drawn := strings.CutPrefix(strings.TrimSuffix(column.Default, "'::regclass)"), "nextval('")
		sequence := r.x.byKey[key{surface.KindTable, name}]
		if drawn && sequence != nil && !r.x.holds(r.self, r.x.serving(r.self, use{sequence, surface.Usage})) {
			r.say("An INSERT that leaves %s to its default fails, because %s has no USAGE on the sequence %s.", surface.Qualify(column.Name), roleName(r.self.Name), name)
		}
	}
}

func (r *reasons) way(w way, column string) {
	r.become(w)
	if len(w.through) == 0 {
		r.statement(w.actor, w.use, column)
		return
	}
	r.statement(w.actor, use{w.through[0], w.door}, "")
	for i, t := range w.through {
		next := w.target
		if i+1 < len(w.through) {
			next = w.through[i+1]
		}
		r.link(t, next)
	}
	if last := w.through[len(w.through)-1]; last.kind != surface.KindTable && last.kind != surface.KindMaterializedView {
		r.holding(w.checked, w.use, column)
		r.rowSecurity(w.checked, w.use)
	}
}

// link says how a view, a routine or a parent leads on.
func (r *reasons) link(t, next *target) {
	switch owner := roleName(t.owner); {
	case t.routine != nil && t.routine.Definer:
		r.say("%s is SECURITY DEFINER, so it runs as %s, and its body names %s. The body decides what a caller gets.", t.name, owner, next.name)
	case t.routine != nil:
		r.say("The body of %s names %s.", t.name, next.name)
	case t.kind == surface.KindMaterializedView:
		r.say("%s stores what its owner, %s, read from %s at the last refresh.", t.name, owner, next.name)
	case t.kind != surface.KindView:
		r.say("A statement on %s reaches the rows of %s, and only the parent's grants and policies apply.", t.name, next.name)
	case next.routine != nil:
		r.say("The view %s calls %s.", t.name, next.name)
	case t.relation.SecurityInvoker:
		r.say("The view %s uses %s with the rights of the current user.", t.name, next.name)
	default:
		r.say("The view %s uses %s with the rights of its owner, %s.", t.name, next.name, owner)
	}
}

// become says how the session comes to act as a way's actor.
func (r *reasons) become(w way) {
	if i := slices.IndexFunc(r.takes, func(t taken) bool { return t.role == w.actor.Name }); i >= 0 {
		t := r.takes[i]
		r.setRole(t.by)
		power := "the ADMIN option on " + roleName(t.granted)
		if r.x.actor(t.by).CreateRole && r.x.Major() < 16 {
			power = "CREATEROLE"
		}
		r.say("%s has %s, so %s could be granted %s and then SET ROLE %s.", roleName(t.by), power, roleName(r.self.Name), roleName(t.granted), roleName(t.role))
		return
	}
	r.setRole(w.actor.Name)
}

func (r *reasons) setRole(role string) {
	if role != r.self.Name && r.sets.has(role) {
		r.say("%s, so it may SET ROLE %s.", membership(r.sets.chain(role)), roleName(role))
	}
}

func membership(chain []surface.Membership) string {
	var links []string
	for _, m := range chain {
		link := "is a member of " + roleName(m.Role) + setupNote(m.CloneOnly)
		if m.Role == databaseOwner {
			link = "owns the database and so " + link
		}
		links = append(links, link)
	}
	return roleName(chain[0].Member) + " " + strings.Join(links, ", which ")
}

func (r *reasons) inherited(a *actor, role string) {
	if role != a.Name && role != surface.Public {
		r.say("%s, and inherits its privileges.", membership(a.inherits.chain(role)))
	}
}

// statement gives the reasons why a statement is not refused.
func (r *reasons) statement(a *actor, u use, column string) {
	if schema := r.x.schemaOf(u.target); schema != nil {
		r.holding(a, use{schema, surface.Usage}, "")
	}
	r.holding(a, u, column)
	r.rowSecurity(a, u)
	if u.target.kind != surface.KindView || !slices.Contains(onRows, u.privilege) {
		return
	}
	if u.privilege != surface.Select && writtenInstead(u) {
		r.say("A trigger or a rule on %s takes the place of the %s, and decides what it does.", u.target.name, u.privilege)
		return
	}
	for _, read := range u.target.relation.Reads[:min(len(u.target.relation.Reads), maxListed)] {
		if t := r.x.relationOf(read); t != nil && t.hasRows() && (u.privilege == surface.Select || t == r.x.shapeOf(u.target).base) {
			r.link(u.target, t)
			r.rowSecurity(r.x.runsAs(u.target, a), use{t, u.privilege})
		}
	}
}

// holding says where an actor's privilege comes from.
func (r *reasons) holding(a *actor, u use, column string) {
	u = r.x.serving(a, u)
	who, what := roleName(a.Name), called(u.target)
	grant, granted := r.x.grantIn(u.target.acl, a, u.privilege)
	switch predefined := predefinedFor(a, u); {
	case a.Superuser:
		r.say("%s is a superuser%s, and passes every check.", who, setupNote(a.CloneOnly))
	case granted && (!grant.CloneOnly || predefined == ""):
		r.granted(a, grant, u.target.owner, what)
	case predefined != "":
		r.inherited(a, predefined)
		r.say("%s has %s on every %s.", predefined, u.privilege, kindName(u.target.kind))
	case r.x.ownerMaintains(u):
		r.inherited(a, u.target.owner)
		r.say("%s owns %s.", roleName(u.target.owner), what)
	default:
		r.columnGrants(a, u, column)
	}
}

func (r *reasons) granted(a *actor, grant surface.Grant, owner, what string) {
	r.inherited(a, grant.Grantee)
	switch grant.Grantee {
	case owner:
		r.say("%s owns %s, and has %s on it.", roleName(owner), what, grant.Privilege)
	case surface.Public:
		r.say("%s on %s is granted to PUBLIC, which is every role%s.", grant.Privilege, what, setupNote(grant.CloneOnly))
	default:
		r.say("%s on %s is granted to %s%s.", grant.Privilege, what, roleName(grant.Grantee), setupNote(grant.CloneOnly))
	}
}

func (r *reasons) columnGrants(a *actor, u use, only string) {
	var grants []surface.Grant
	on := map[surface.Grant]columns{}
	for _, c := range u.target.relation.Columns {
		if grant, ok := r.x.grantIn(c.ACL, a, u.privilege); ok && (only == "" || only == c.Name) {
			if on[grant] == nil {
				grants = append(grants, grant)
			}
			on[grant] = append(on[grant], c.Name)
		}
	}
	for _, grant := range grants {
		r.granted(a, grant, "", fmt.Sprintf("%s of %s", on[grant], u.target.name))
	}
	if held := r.x.held(a, u); only == "" && held != nil {
		r.say("%s has no %s on %s.", roleName(a.Name), u.privilege, columnsWhere(u.target, func(c *surface.Column) bool { return !held.has(c.Name) }))
	}
}

func (r *reasons) rowSecurity(a *actor, u use) {
	t, who := u.target, roleName(a.Name)
	switch {
	case t.kind != surface.KindTable || a.Superuser || !slices.Contains(onTables[:5], u.privilege):
	case !t.relation.RowSecurity && len(t.relation.Policies) > 0:
		r.say("Row security is off on %s, so its policies do nothing.", t.name)
	case !t.relation.RowSecurity:
		r.say("Row security is off on %s.", t.name)
	case u.privilege == surface.Truncate:
		r.say("Row security does not apply to TRUNCATE.")
	case a.BypassRLS:
		r.say("%s has BYPASSRLS%s, so no policy on %s applies.", who, setupNote(a.CloneOnly), t.name)
	case exempt(a, t):
		r.say("Row security on %s is not forced, so it does not apply to %s, which has the owner's rights.", t.name, who)
	default:
		r.policies(a, u)
	}
}

func (r *reasons) policies(a *actor, u use) {
	t, policies := u.target, r.x.policiesFor(a, u.target, u.privilege)
	if a.among(t.owner) {
		r.say("Row security on %s is forced, so it applies to the owner too.", t.name)
	}
	if !slices.ContainsFunc(policies, func(p surface.Policy) bool { return !p.Restrictive }) {
		r.against("Row security is on for %s, and no permissive policy for %s applies to %s, so no row passes.", t.name, u.privilege, roleName(a.Name))
		return
	}
	for _, p := range policies {
		var clauses []string
		if p.Using != "" && (u.privilege != surface.Insert || p.Check == "") {
			clauses = append(clauses, "where "+expression(p.Using))
		}
		if p.Check != "" && (u.privilege == surface.Insert || u.privilege == surface.Update) {
			clauses = append(clauses, "written so that "+expression(p.Check))
		}
		switch name := surface.Qualify(p.Name) + " on " + t.name + setupNote(p.CloneOnly); {
		case len(clauses) == 0:
			r.say("The policy %s has no expression for %s, and adds nothing.", name, u.privilege)
		case p.Restrictive:
			r.say("The restrictive policy %s keeps only rows %s.", name, strings.Join(clauses, ", "))
		default:
			r.say("The policy %s admits rows %s.", name, strings.Join(clauses, ", "))
		}
	}
}

func expression(text string) string {
	return domain.Clip(strings.Join(strings.Fields(text), " "), maxExpression)
}
