package surface

import (
	"cmp"
	"slices"
	"strings"
)

// Quote writes a name as an SQL identifier, whatever it holds.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Qualify joins names with dots, for people and as a key. It skips empty names
// and quotes only unusual ones, not keywords: use Quote to write SQL.
func Qualify(names ...string) string {
	var out strings.Builder
	for _, name := range names {
		if name == "" {
			continue
		}
		if out.Len() > 0 {
			out.WriteByte('.')
		}
		if name[0] <= '9' || strings.ContainsFunc(name, unusual) {
			name = Quote(name)
		}
		out.WriteString(name)
	}
	return out.String()
}

func unusual(r rune) bool { return r != '_' && (r < 'a' || r > 'z') && (r < '0' || r > '9') }

// The look-ups below rely on the canonical order, and return nil for what is absent.

// Role finds a role.
func (s *Snapshot) Role(name string) *Role { return find(s.Roles, Role{Name: name}, orderRoles) }

// Schema finds a schema.
func (s *Snapshot) Schema(name string) *Schema {
	return find(s.Schemas, Schema{Name: name}, orderSchemas)
}

// Relation finds a relation of any kind.
func (s *Snapshot) Relation(schema, name string) *Relation {
	return find(s.Relations, Relation{Schema: schema, Name: name}, orderRelations)
}

// Routine finds a routine of any kind.
func (s *Snapshot) Routine(schema, name, arguments string) *Routine {
	return find(s.Routines, Routine{Schema: schema, Name: name, Arguments: arguments}, orderRoutines)
}

// Column finds a column.
func (r *Relation) Column(name string) *Column {
	return find(r.Columns, Column{Name: name}, orderColumns)
}

func find[T any](sorted []T, like T, order func(a, b T) int) *T {
	if i, ok := slices.BinarySearchFunc(sorted, like, order); ok {
		return &sorted[i]
	}
	return nil
}

func orderRoles(a, b Role) int     { return cmp.Compare(a.Name, b.Name) }
func orderSchemas(a, b Schema) int { return cmp.Compare(a.Name, b.Name) }
func orderColumns(a, b Column) int { return cmp.Compare(a.Name, b.Name) }

func orderRelations(a, b Relation) int {
	return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
}

func orderRoutines(a, b Routine) int {
	return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Arguments, b.Arguments))
}

func orderObjects(a, b Object) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Detail, b.Detail))
}

func orderMemberships(a, b Membership) int {
	return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Member, b.Member))
}

func orderDefaults(a, b DefaultPrivilege) int {
	return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.On, b.On))
}
