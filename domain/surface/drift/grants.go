package drift

import (
	"fmt"
	"slices"

	"chassis/domain/surface"
)

// secured is an object's owner and grants on one surface.
type secured struct {
	owner string
	acl   surface.ACL
}

func holders(acl surface.ACL, owner string) []string {
	var roles []string
	for _, grant := range acl {
		if grant.Grantee != owner {
			roles = append(roles, grant.Grantee)
		}
	}
	return distinct(roles)
}

func relationHolders(r *surface.Relation) []string {
	roles := holders(r.ACL, r.Owner)
	for _, column := range r.Columns {
		roles = append(roles, holders(column.ACL, r.Owner)...)
	}
	return distinct(roles)
}

func heldBy(acl surface.ACL, role string) surface.ACL {
	var held surface.ACL
	for _, grant := range acl {
		if grant.Grantee == role {
			held = append(held, grant)
		}
	}
	return held
}

// owner compares owners. The old owner's own privileges pass to the new one, so
// they are no difference of their own.
func (c *comparison) owner(s subject, alter, clone, production, consequence string) {
	if clone == production {
		return
	}
	d := Difference{
		Attribute: "owner", Clone: surface.Qualify(clone), Production: surface.Qualify(production), Effect: Widens, Roles: c.withMembers(c.production, production),
		Sentence: fmt.Sprintf("In production, %s owns the %s, and so can change it and grant access to it; %s.%s", code(production), s,
			pick(s.kind == surface.KindDatabase && clone == c.migrator, "no migration gives it to that role", "the migrations give it to "+code(clone)), consequence),
	}
	if role := c.production.Role(production); role != nil && role.Superuser && consequence == "" {
		d.Effect, d.Roles = Narrows, c.withMembers(c.clone, clone)
	}
	var carry []step
	if alter != "" && c.alias(c.inClone(production)) == production {
		carry = steps(owning, "ALTER "+alter+" OWNER TO "+c.role(production))
	}
	if f := c.add(s, d, carry...); s.standIn {
		f.excuse = bySetup
	}
}

// grants compares two ACLs, grantee by grantee.
func (c *comparison) grants(s subject, clone, production secured) {
	if clone.owner == production.owner && slices.Equal(clone.acl, production.acl) {
		return
	}
	s.intended = clone.acl
	for _, role := range distinct(slices.Concat(holders(clone.acl, clone.owner), holders(production.acl, ""), []string{production.owner})) {
		if role == "" || role == c.production.Bootstrap {
			continue
		}
		had := heldBy(clone.acl, role)
		switch role {
		case production.owner:
			owners := heldBy(clone.acl, clone.owner)
			own, _ := beyond(had, owners)
			had = slices.Concat(own, owners)
		case clone.owner:
			had = nil
		}
		c.grantsTo(s, role, c.comparable(had), c.comparable(heldBy(production.acl, role)))
	}
}

// comparable drops the privilege that one of the two versions does not have.
func (c *comparison) comparable(held surface.ACL) surface.ACL {
	if min(c.clone.Major(), c.production.Major()) >= 17 {
		return held
	}
	return slices.DeleteFunc(held, func(grant surface.Grant) bool { return grant.Privilege == surface.Maintain })
}

// beyond returns the grants that give more than the others do, and whether each
// adds only the grant option.
func beyond(grants, others surface.ACL) (extra surface.ACL, onlyOption bool) {
	onlyOption = true
	for _, grant := range grants {
		i := slices.IndexFunc(others, func(other surface.Grant) bool { return other.Privilege == grant.Privilege })
		if i < 0 || grant.Grantable && !others[i].Grantable {
			extra, onlyOption = append(extra, grant), onlyOption && i >= 0
		}
	}
	return extra, onlyOption
}

// grantsTo makes one difference of what a role gained, and one of what it lost.
func (c *comparison) grantsTo(s subject, role string, had, has surface.ACL) {
	d := Difference{Clone: privilegeList(had), Production: privilegeList(has)}
	standIn := s.standIn
	if gained, onlyOption := beyond(has, had); gained != nil {
		d.Attribute, d.Effect, d.Roles = "granted to "+roleName(role), Widens, c.withMembers(c.production, role)
		if onlyOption {
			d.Sentence = fmt.Sprintf("In production, %s can let others %s %s; the migrations do not allow this.", who([]string{role}), doing(gained), s.noun())
		} else {
			d.Sentence = c.gainedSentence(s, role, gained)
		}
		f := c.add(s, d, c.grantSteps(s, role, gained)...)
		f.CloneOnly = false
		if role == c.migrator && (s.kind == surface.KindDatabase || s.kind == surface.KindSchema) {
			f.excuse = byMigrator
		}
		if c.onlyReads(role) && s.kind == surface.KindDatabase && slices.Equal(gained, surface.ACL{{Grantee: role, Privilege: surface.Connect}}) {
			f.excuse = byReader
		}
	}
	for _, cloneOnly := range []bool{false, true} {
		lost, onlyOption := beyond(slices.DeleteFunc(slices.Clone(had), func(g surface.Grant) bool { return g.CloneOnly != cloneOnly }), has)
		if lost == nil {
			continue
		}
		d.Attribute, d.Effect, d.Roles = "not granted to "+roleName(role)+pick(cloneOnly, " (set-up)", ""), Narrows, c.withMembers(c.clone, role)
		d.CloneOnly = cloneOnly
		source := pick(cloneOnly, "only the clone's set-up allows this", "the migrations allow this")
		if onlyOption {
			d.Sentence = fmt.Sprintf("In production, %s cannot let others %s %s; %s.", code(role), doing(lost), s.noun(), source)
		} else {
			d.Sentence = c.lostSentence(s, role, lost, source)
		}
		s.standIn = standIn && cloneOnly
		c.add(s, d, c.revokeSteps(s, role, lost, has)...)
	}
}

// noun names the subject after a verb.
func (s subject) noun() string {
	switch s.kind {
	case surface.KindTable, surface.KindView, surface.KindMaterializedView, surface.KindColumn, surface.KindFunction, surface.KindProcedure,
		surface.KindBuiltInRelation, surface.KindBuiltInRoutine:
		return code(s.name)
	case surface.KindBuiltInSchema:
		return "the schema " + code(s.name)
	case surface.KindDefaultPrivilege:
		return "future " + s.name
	}
	return "the " + s.String()
}

func (c *comparison) defaultPrivileges() {
	key := func(d *surface.DefaultPrivilege) string { return d.Role + "\x00" + d.Schema + "\x00" + d.On }
	pair(c.clone.DefaultPrivileges, c.production.DefaultPrivileges, key, func(a, b *surface.DefaultPrivilege) {
		entry := pick(a != nil, a, b)
		clone, production := entry.BuiltIn(c.clone.Major()), entry.BuiltIn(c.production.Major())
		if a != nil {
			clone = a.ACL
		}
		if b != nil {
			production = b.ACL
		}
		s := subject{
			kind: surface.KindDefaultPrivilege, schema: entry.Schema,
			name: joined(" ", lower(entry.On), "of", surface.Qualify(entry.Role), labelled("in", surface.Qualify(entry.Schema))),
		}
		s.standIn = a == nil && c.suppliedSchema(entry.Schema)
		if (entry.Schema == "" || c.clone.Schema(entry.Schema) != nil) && slices.Contains(defaultable, entry.On) && c.alias(c.inClone(entry.Role)) == entry.Role {
			s.sql = entry.On
			s.prefix = "ALTER DEFAULT PRIVILEGES FOR ROLE " + c.role(entry.Role) + pick(entry.Schema == "", "", " IN SCHEMA "+surface.Quote(entry.Schema)) + " "
		}
		c.grants(s, secured{entry.Role, clone}, secured{entry.Role, production})
	})
}

var defaultable = []string{"TABLES", "SEQUENCES", "FUNCTIONS", "TYPES", "SCHEMAS"}
