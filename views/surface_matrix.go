package views

import (
	"cmp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/domain/surface/access"
	"chassis/domain/surface/drift"
)

// The matrix has at most so many cells, and is a list when it has more roles than fit side by side.
const (
	maxMatrixCells = 200
	maxMatrixRoles = 8
)

// SurfaceMatrix lays out where access differs. It leaves out what follows only
// from differences that the report sets aside, or does not count as such.
func SurfaceMatrix(clone, production *surface.Snapshot, report drift.Report) access.Grid {
	if len(report.Differences) == 0 {
		return access.Grid{}
	}
	open, aside := subjectsOf(report.Differences), subjectsOf(nil)
	for _, e := range slices.Concat(report.Accepted, report.Ignored) {
		aside.add(e.Differences)
	}
	migrator := migratorOf(clone, production, report.Differences)
	return access.Tabulate(func(yield func(access.Change) bool) {
		// PUBLIC comes first, and what changes for it is not repeated for each role.
		everyone := map[string]bool{}
		for c := range access.Changes(clone, production) {
			if step := string(c.Direction) + c.Ability; c.Role == surface.Public {
				everyone[step] = true
			} else if everyone[step] {
				continue
			}
			if (c.OneSided || aside.explains(c)) && !open.explains(c) || c.Role == migrator && !open.roles[c.Role] {
				continue
			}
			if !yield(c) {
				return
			}
		}
	}, maxMatrixCells)
}

// subjects is what some differences are about.
type subjects struct {
	// objects holds each one's name and, for a part, its relation's.
	objects map[string]bool
	// roles are those that a difference affects, and standings those whose attributes or memberships differ.
	roles, standings map[string]bool
}

func subjectsOf(differences []drift.Difference) subjects {
	s := subjects{map[string]bool{}, map[string]bool{}, map[string]bool{}}
	s.add(differences)
	return s
}

func (s subjects) add(differences []drift.Difference) {
	for _, d := range differences {
		s.objects[d.Object] = true
		for i, r := range d.Object {
			if r == '.' && strings.Contains(d.Object[:i], ".") {
				s.objects[d.Object[:i]] = true
			}
		}
		for _, role := range d.Roles {
			s.roles[role] = true
			s.standings[role] = s.standings[role] || d.Kind == surface.KindRole || d.Kind == surface.KindMembership
		}
	}
}

func (s subjects) explains(c access.Change) bool {
	return s.objects[c.Object] || slices.ContainsFunc(c.Through, func(name string) bool { return s.objects[name] }) ||
		!c.OneSided && (s.standings[c.Role] || s.objects[surface.Qualify(c.Schema)] && (s.roles[c.Role] || s.roles[surface.Public]))
}

// migratorOf finds the role that owns in production, with no difference raised, what the clone's migrator owns.
func migratorOf(clone, production *surface.Snapshot, differences []drift.Difference) string {
	disowned := map[string]bool{}
	for _, d := range differences {
		disowned[d.Object] = disowned[d.Object] || d.Attribute == "owner"
	}
	for i := range clone.Relations {
		r := &clone.Relations[i]
		twin := production.Relation(r.Schema, r.Name)
		if twin != nil && r.Owner == cmp.Or(clone.Migrator, clone.Bootstrap) && !r.CloneOnly && r.Extension == "" && !disowned[r.FullName()] {
			return twin.Owner
		}
	}
	return ""
}

func cellOf(row access.Row, role string) []access.Change {
	if i := slices.IndexFunc(row.Cells, func(c access.Cell) bool { return c.Role == role }); i >= 0 {
		return row.Cells[i].Changes
	}
	return nil
}

func changeSign(c access.Change) sign {
	s := effectSigns[directionEffects[c.Direction]]
	return sign{s.tone, s.glyph, line(c.Privilege)}
}

func changeSentence(c access.Change) string {
	modal := map[access.Direction]string{access.Widens: " can also ", access.Alters: " may ", access.Narrows: " cannot "}[c.Direction]
	return clipped("In production, " + roleWord(c.Role) + modal + c.Ability + ".")
}

// changeNote says in a few words what limits a change.
func changeNote(c access.Change) string {
	var notes []string
	if len(c.Columns) == 1 {
		notes = append(notes, clipped(c.Columns[0]))
	} else if len(c.Columns) > 1 {
		notes = append(notes, domain.Plural(len(c.Columns), "column"))
	}
	if c.Extent != "" {
		notes = append(notes, c.Extent)
	}
	if how := howWords[c.How]; how != "" {
		notes = append(notes, how)
	}
	return strings.Join(notes, ", ")
}

var howWords = map[access.How]string{
	access.AfterSetRole: "by SET ROLE", access.ThroughView: "by a view", access.ThroughRoutine: "by a routine",
	access.ThroughParent: "by its parent", access.AfterSelfGrant: "by self-grant",
}

// questionPath leads to the reasons behind a change.
func (p SurfacesPage) questionPath(c access.Change) string {
	object, privilege := c.Object, string(c.Privilege)
	switch {
	case c.Privilege == access.Superuser:
		privilege = string(surface.Create)
	case c.Kind == surface.KindSchema:
		object = "schema " + object
	case len(c.Columns) > 0:
		object += "." + surface.Qualify(c.Columns[0])
	}
	return p.path("role", c.Role, "privilege", privilege, "object", object) + "#can"
}
