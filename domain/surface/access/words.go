package access

import (
	"fmt"
	"slices"
	"strings"

	"chassis/domain/surface"
)

// maxListed bounds the names in one sentence.
const maxListed = 8

// list writes "a, b and c", or "a, b and 5 more".
func list(names []string, conjunction string, limit int) string {
	if len(names) > limit {
		names = append(slices.Clone(names[:limit]), fmt.Sprintf("%d more", len(names)-limit))
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " " + conjunction + " " + names[len(names)-1]
}

func kindName(kind surface.Kind) string {
	return strings.NewReplacer("built_in", "built-in", "_", " ").Replace(string(kind))
}

func roleName(role string) string {
	if role == surface.Public {
		return "PUBLIC"
	}
	return surface.Qualify(role)
}

func roleNames(roles []string) string {
	var names []string
	for _, role := range roles {
		names = append(names, roleName(role))
	}
	return list(names, "and", maxListed)
}

// called is a target's name, with its kind where the name alone would mislead.
func called(t *target) string {
	if t.hasRows() || t.routine != nil {
		return t.name
	}
	return withKind(t)
}

func withKind(t *target) string { return "the " + kindName(t.kind) + " " + t.name }

func (c columns) String() string {
	var names []string
	for _, name := range c {
		names = append(names, surface.Qualify(name))
	}
	if len(names) == 1 {
		return "the column " + names[0]
	}
	return "the columns " + list(names, "and", maxListed)
}

var verbs = map[surface.Privilege]string{
	surface.Select: "read", surface.Insert: "insert into", surface.Update: "update", surface.Delete: "delete from",
	surface.Truncate: "truncate", surface.References: "point foreign keys at", surface.TriggerOn: "put triggers on", surface.Maintain: "maintain",
	surface.Execute: "execute", surface.Usage: "use", surface.Create: "create objects in", surface.Connect: "connect to",
	surface.Temporary: "create temporary tables in", surface.Set: "set", surface.AlterSystem: "alter, for the whole server,",
}

// route says how a way goes, to follow a verb and its object. It is empty for a direct way.
func (w way) route() string {
	switch w.how {
	case Directly:
		return ""
	case AfterSetRole:
		return " after SET ROLE " + roleName(w.actor.Name)
	case AfterSelfGrant:
		return " by granting itself the rights of " + roleName(w.actor.Name)
	case ThroughParent:
		return " through its parent " + w.through[0].name
	}
	return " through " + withKind(w.through[0])
}
