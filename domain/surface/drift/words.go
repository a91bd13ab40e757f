package drift

import (
	"fmt"
	"strings"

	"chassis/domain/surface"
)

func code(text string) string { return "`" + text + "`" }

func words(name string) string { return strings.ReplaceAll(name, "_", " ") }

func list(items []string) string { return strings.Join(items, ", ") }

// series joins words as a sentence does: "a, b and c".
func series(items []string) string {
	if len(items) < 2 {
		return list(items)
	}
	return list(items[:len(items)-1]) + " and " + items[len(items)-1]
}

// some names a few things and counts the rest.
func some(names []string) string {
	const shown = 4
	var items []string
	for _, name := range names[:min(len(names), shown)] {
		items = append(items, code(name))
	}
	if len(names) > shown {
		items = append(items, fmt.Sprintf("%d more", len(names)-shown))
	}
	return series(items)
}

func who(roles []string) string {
	for _, role := range roles {
		if role == surface.Public {
			return "every role"
		}
	}
	return some(roles)
}

// roleName writes a grantee in a definition.
func roleName(role string) string {
	return pick(role == surface.Public, "PUBLIC", surface.Qualify(role))
}

func onOff(on bool) string { return pick(on, "on", "off") }

// attributeNouns name the attributes whose own names do not fit a sentence.
var attributeNouns = map[string]string{
	"not_null": "NOT NULL setting", "unlogged": "UNLOGGED setting", "generated": "GENERATED setting", "owned_by": "owning column",
	"partition_key": "partition key", "replica_identity": "replica identity", "connection_limit": "connection limit",
	"valid_until": "password expiry", "tables": "list of tables", "schemas": "list of schemas", "publications": "list of publications",
	"options": "list of options", "tags": "list of commands", "publish": "list of changes", "via_root": "publish_via_partition_root setting",
	"enabled": "ENABLE setting", "trusted": "TRUSTED setting", "deterministic": "DETERMINISTIC setting",
}

// verbs say what each privilege lets a role do to an object.
var verbs = map[surface.Privilege]string{
	surface.Select: "read", surface.Insert: "insert into", surface.Update: "update", surface.Delete: "delete from",
	surface.Truncate: "truncate", surface.References: "point foreign keys at", surface.TriggerOn: "put triggers on",
	surface.Maintain: "maintain", surface.Execute: "run", surface.Usage: "use", surface.Create: "create objects in",
	surface.Connect: "connect to", surface.Temporary: "make temporary tables in", surface.Set: "set", surface.AlterSystem: "reconfigure",
}

func doing(grants []surface.Grant) string {
	var all []string
	for _, grant := range grants {
		all = append(all, verbs[grant.Privilege])
	}
	return series(all)
}

func privilegeList(grants []surface.Grant) string {
	var all []string
	for _, grant := range grants {
		all = append(all, string(grant.Privilege)+pick(grant.Grantable, " (with grant option)", ""))
	}
	return list(all)
}

// lines joins the lines that are not empty.
func lines(all ...string) string { return joined("\n", all...) }

func joined(separator string, all ...string) string {
	var kept []string
	for _, text := range all {
		if text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, separator)
}

// labelled puts a keyword before a value that is not empty.
func labelled(label, value string) string { return pick(value == "", "", label+" "+value) }

func settingLines(label string, settings []surface.Setting) string {
	var all []string
	for _, setting := range settings {
		all = append(all, label+setting.Name+" = "+setting.Value)
	}
	return lines(all...)
}

// grantLines writes the grants to others than the owner, a line for each grantee.
func grantLines(acl surface.ACL, owner, column string) string {
	var all []string
	for _, role := range holders(acl, owner) {
		all = append(all, joined(" ", "GRANT", privilegeList(heldBy(acl, role)), labelled("ON COLUMN", column), "TO", roleName(role)))
	}
	return lines(all...)
}
