package config

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"chassis/domain/document"
	"chassis/domain/surface"
	"chassis/domain/surface/drift"
)

// ProductionVariable holds production's URL. A named production adds _NAME to it.
const ProductionVariable = "CHASSIS_PRODUCTION_URL"

// Database says where the two surfaces come from, and how they are judged.
type Database struct {
	// Migrations is a folder of the repository. Format is empty when it is to be recognised.
	Migrations, Format string
	Production         Production
	Clone              Clone
	// ExposedRoles are those that outsiders act as.
	ExposedRoles []string
	// Exceptions are the differences that are ignored or accepted.
	Exceptions drift.Options
}

// Production names a variable of Chassis's environment, or else a snapshot in the repository.
type Production struct{ Name, Snapshot string }

// Variable returns the name of the variable that holds the URL.
func (p Production) Variable() string {
	if p.Name == "" {
		return ProductionVariable
	}
	return ProductionVariable + "_" + strings.ToUpper(strings.ReplaceAll(p.Name, "-", "_"))
}

// Clone replaces steps of building the clone.
type Clone struct {
	// Command provides the disposable database, and Migrate applies the migrations to it.
	Command, Migrate string
	// Setup lists SQL files of the repository to run first.
	Setup []string
}

// Configured reports whether there is anything to build a clone from.
func (d Database) Configured() bool { return d.Migrations != "" || d.Clone.Migrate != "" }

// MigrationFormats lists what database.format may be.
var MigrationFormats = []string{"dbmate", "drizzle", "flyway", "golang-migrate", "goose", "prisma", "sql", "sqlx", "supabase"}

var (
	databaseKeys   = []string{"migrations", "format", "production", "clone", "exposed_roles", "ignore", "accept"}
	productionKeys = []string{"snapshot"}
	cloneKeys      = []string{"command", "migrate", "setup"}
	ignoreKeys     = []string{"pattern", "kind", "reason"}
	acceptKeys     = []string{"id", "reason"}

	address = regexp.MustCompile(`://|=|@`)
)

func (r *reader) database(root *document.Node) Database {
	fields := r.Fields(root.Get("database"), "database", databaseKeys)
	clone := fields.Get("clone")
	if outer := root.Get("clone"); clone == nil {
		clone = outer
	} else if outer != nil {
		r.Problem(outer, "clone is given both here and under database.").Then("Keep one of them.")
	}
	clone = r.Fields(clone, "clone", cloneKeys)
	d := Database{
		Migrations:   r.inRepository(fields.Get("migrations"), "migrations"),
		Format:       r.Choice(fields.Get("format"), "format", MigrationFormats),
		Production:   r.production(fields.Get("production")),
		Clone:        Clone{Command: r.String(clone.Get("command"), "command"), Migrate: r.String(clone.Get("migrate"), "migrate")},
		ExposedRoles: r.texts(fields.Get("exposed_roles"), "An exposed role"),
	}
	for _, item := range r.Items(clone.Get("setup")) {
		d.Clone.Setup = append(d.Clone.Setup, r.inRepository(item, "A set-up file"))
	}
	for _, item := range r.Items(fields.Get("ignore")) {
		d.Exceptions.Ignore = append(d.Exceptions.Ignore, r.ignoreRule(item))
	}
	for _, item := range r.Items(fields.Get("accept")) {
		entry := r.Fields(item, "An accepted difference", acceptKeys)
		d.Exceptions.Accept = append(d.Exceptions.Accept, drift.Accepted{
			ID:     r.Filled(r.Need(entry, "This accepted difference", "id", "the id that chassis surface diff prints"), "id"),
			Reason: r.Filled(r.Need(entry, "This accepted difference", "reason", "The backup job needs it."), "reason"),
		})
	}
	return d
}

func (r *reader) ignoreRule(n *document.Node) drift.Rule {
	if !n.Is(document.Map) {
		return drift.Rule{Pattern: r.Filled(n, "A pattern to ignore")}
	}
	fields := r.Fields(n, "An ignore rule", ignoreKeys)
	return drift.Rule{
		Pattern: r.Filled(r.Need(fields, "This ignore rule", "pattern", "audit.*"), "pattern"),
		Kind:    surface.Kind(r.String(fields.Get("kind"), "kind")),
		Reason:  r.String(fields.Get("reason"), "reason"),
	}
}

func (r *reader) texts(n *document.Node, what string) []string {
	var texts []string
	for _, item := range r.Items(n) {
		texts = append(texts, r.Filled(item, what))
	}
	return texts
}

func (r *reader) inRepository(n *document.Node, what string) string {
	name := r.Filled(n, what)
	if name == "" {
		return ""
	}
	if path.IsAbs(name) || strings.HasPrefix(name, "~") || slices.Contains(strings.Split(name, "/"), "..") {
		r.Problem(n, "%s cannot be %s, which is outside the repository.", what, document.Quote(name)).Then("Write the path from the repository's root.")
	}
	return path.Clean(name)
}

// production never repeats what looks like a URL.
func (r *reader) production(n *document.Node) Production {
	nodes := []*document.Node{n}
	if n.Is(document.Map) {
		for _, entry := range n.Entries {
			nodes = append(nodes, entry.Key, entry.Value)
		}
	}
	switch {
	case n == nil || n.Is(document.Null):
		return Production{}
	case slices.ContainsFunc(nodes, func(n *document.Node) bool { return address.MatchString(n.Text) }):
		r.Problem(n, "Production's URL must not stand in the repository, where workers can read it.").
			Then("Remove it, and set %s where Chassis runs.", ProductionVariable)
		return Production{}
	case n.Is(document.Map):
		fields := r.Fields(n, "production", productionKeys)
		return Production{Snapshot: r.inRepository(r.Need(fields, "production", "snapshot", "db/production.json"), "snapshot")}
	}
	return Production{Name: r.name(n, "production")}
}

// value returns what expressions see as config.database.
func (d Database) value() map[string]any {
	return map[string]any{
		"configured": d.Configured(), "migrations": d.Migrations, "format": d.Format,
		"production": d.Production.Name, "snapshot": d.Production.Snapshot, "exposed_roles": list(d.ExposedRoles),
	}
}
