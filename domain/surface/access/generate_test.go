package access_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Every generated table has the rows 1 to 4. Its columns a and b each hold one
// number that no other column has, so a result shows where it came from.
const rowsEach = 4

var (
	roles = []string{"r0", "r1", "r2", "r3", "r4", "r5"}
	// The conditions are nested, so that any mixture that is not constant leaves some rows and not all.
	conditions = []string{"true", "true", "false", "false", "id > 1", "id > 2", "id > 2 OR id > 3", "id > 2 OR true"}
)

type relation struct {
	name    string
	columns []string
	// readOnly relations are only read, and countless ones are not expected to give 4 rows.
	readOnly, countless bool
}

// world is a random database, as the script that makes it.
type world struct {
	*rand.Rand
	major     int
	script    []string
	relations []relation
	routines  []string
	// markers maps a column's full name to its number.
	markers map[string]int
}

func (w *world) do(format string, args ...any) {
	w.script = append(w.script, fmt.Sprintf(format, args...))
}

func (w *world) chance(percent int) bool { return w.IntN(100) < percent }

func pick[T any](w *world, among ...T) T { return among[w.IntN(len(among))] }

func (w *world) grantee() string {
	if w.chance(15) {
		return pick(w, "PUBLIC", "PUBLIC", "pg_database_owner")
	}
	return pick(w, roles...)
}

func (w *world) named(name string) string { return pick(w, "s0", "s1") + "." + name }

func generate(seed uint64, major int, database string) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 4)), major: major, markers: map[string]int{}}
	w.roles()
	w.do("ALTER DATABASE %s OWNER TO %s", database, pick(w, roles...))
	w.do("REVOKE TEMPORARY ON DATABASE %s FROM PUBLIC", database)
	w.grant(1, "DATABASE "+database, "CREATE", "TEMPORARY")
	for _, schema := range []string{"s0", "s1"} {
		w.do("CREATE SCHEMA %s AUTHORIZATION %s", schema, pick(w, roles...))
		w.grant(5, "SCHEMA "+schema, "USAGE", "USAGE", "USAGE", "USAGE", "CREATE")
	}
	w.do("CREATE SEQUENCE s0.counter; ALTER SEQUENCE s0.counter OWNER TO %s", pick(w, roles...))
	w.grant(3, "SEQUENCE s0.counter", "USAGE", "SELECT", "UPDATE")
	w.do("CREATE TYPE s1.mood AS ENUM ('calm'); REVOKE USAGE ON TYPE s1.mood FROM PUBLIC")
	w.grant(2, "TYPE s1.mood", "USAGE")
	w.tables()
	w.views()
	w.functions()
	for _, r := range w.relations {
		owner := pick(w, roles...)
		w.do("ALTER TABLE %s OWNER TO %s", r.name, owner)
		w.grant(4, r.name, "SELECT", "SELECT", "SELECT, INSERT, UPDATE, DELETE", "INSERT", "UPDATE", "DELETE", "TRUNCATE")
		for range 2 {
			w.do("GRANT %s (%s) ON %s TO %s", pick(w, "SELECT", "SELECT", "INSERT", "UPDATE"), pick(w, r.columns...), r.name, w.grantee())
		}
		if w.chance(10) {
			w.do("REVOKE ALL ON %s FROM %s", r.name, owner)
		}
	}
	return w
}

func (w *world) grant(times int, on string, privileges ...string) {
	for range times {
		w.do("GRANT %s ON %s TO %s", pick(w, privileges...), on, w.grantee())
	}
}

func (w *world) roles() {
	for i, role := range roles {
		w.do("CREATE ROLE %s %s %s", role, pick(w, "INHERIT", "INHERIT", "NOINHERIT"), pick(w, "", "", "", "", "", "", "BYPASSRLS"))
		if w.chance(4) {
			w.do("ALTER ROLE %s SUPERUSER", role)
		}
		for _, group := range slices.Concat(roles[:i], []string{"pg_read_all_data", "pg_write_all_data"}) {
			if !w.chance(22) || strings.HasPrefix(group, "pg_") && w.chance(65) {
				continue
			}
			options := ""
			if w.major >= 16 && w.chance(60) {
				options = fmt.Sprintf("WITH INHERIT %t, SET %t", w.chance(50), w.chance(50))
			}
			w.do("GRANT %s TO %s %s", group, role, options)
		}
	}
}

func (w *world) tables() {
	const shape = "(id int DEFAULT current_setting('trial.id')::int, a int, b int)"
	columns := []string{"id", "a", "b"}
	parent := w.named("parent")
	w.do("CREATE TABLE %s %s PARTITION BY RANGE (id)", parent, shape)
	w.relations = append(w.relations, relation{name: parent, columns: columns})
	for i := range 3 {
		name := w.named(fmt.Sprint("t", i))
		if i == 0 {
			w.do("CREATE TABLE %s PARTITION OF %s DEFAULT", name, parent)
		} else {
			w.do("CREATE TABLE %s %s", name, shape)
		}
		w.markers[name+".a"], w.markers[name+".b"] = 100+i, 200+i
		w.do("INSERT INTO %s SELECT n, %d, %d FROM generate_series(1, %d) n", name, 100+i, 200+i, rowsEach)
		w.relations = append(w.relations, relation{name: name, columns: columns})
	}
	for _, r := range w.relations {
		if w.chance(60) {
			w.do("ALTER TABLE %s ENABLE ROW LEVEL SECURITY", r.name)
		}
		if w.chance(40) {
			w.do("ALTER TABLE %s FORCE ROW LEVEL SECURITY", r.name)
		}
		for i := range w.IntN(6) {
			command, clauses := pick(w, "ALL", "ALL", "SELECT", "INSERT", "UPDATE", "DELETE"), ""
			if command != "INSERT" && w.chance(92) {
				clauses = " USING (" + pick(w, conditions...) + ")"
			}
			if command == "INSERT" || (command == "ALL" || command == "UPDATE") && w.chance(30) {
				clauses += " WITH CHECK (" + pick(w, conditions...) + ")"
			}
			w.do("CREATE POLICY p%d ON %s AS %s FOR %s TO %s%s", i, r.name, pick(w, "PERMISSIVE", "PERMISSIVE", "RESTRICTIVE"), command, pick(w, w.grantee(), w.grantee(), "PUBLIC"), clauses)
		}
	}
}

func (w *world) views() {
	tables := slices.Clone(w.relations)
	options := func() string { return fmt.Sprintf("WITH (security_invoker = %t)", w.chance(40)) }
	for i := range 4 {
		source := pick(w, w.relations[len(w.relations)-4:]...)
		view := relation{name: w.named(fmt.Sprint("v", i)), columns: source.columns[:pick(w, 2, len(source.columns))]}
		w.do("CREATE VIEW %s %s AS SELECT %s FROM %s x", view.name, options(), strings.Join(view.columns, ", "), source.name)
		w.relations = append(w.relations, view)
	}
	union, stored, calling := w.named("joined"), w.named("stored"), w.named("calling")
	w.do("CREATE VIEW %s %s AS SELECT a FROM %s UNION ALL SELECT a FROM %s", union, options(), pick(w, w.relations...).name, pick(w, tables...).name)
	w.do("CREATE MATERIALIZED VIEW %s AS SELECT id, b FROM %s", stored, pick(w, tables...).name)
	w.do("CREATE FUNCTION s0.one() RETURNS int %s LANGUAGE plpgsql AS 'BEGIN RETURN 1; END'", pick(w, "STABLE", "VOLATILE"))
	w.do("REVOKE ALL ON FUNCTION s0.one FROM PUBLIC")
	w.grant(2, "FUNCTION s0.one", "EXECUTE")
	w.do("CREATE VIEW %s %s AS SELECT b, (SELECT 1) AS c FROM %s", calling+"_not", options(), pick(w, tables...).name)
	w.do("CREATE VIEW %s %s AS SELECT n AS id, s0.one() AS a FROM generate_series(1, 4) n %s", calling, options(), pick(w, "", "WHERE s0.one() = 1"))
	w.relations = append(w.relations,
		relation{name: union, columns: []string{"a"}, countless: true},
		relation{name: stored, columns: []string{"id", "b"}, readOnly: true},
		relation{name: calling + "_not", columns: []string{"b", "c"}, readOnly: true},
		relation{name: calling, columns: []string{"id", "a"}, readOnly: true})
}

func (w *world) functions() {
	for i := range 4 {
		source := pick(w, w.relations[:8]...)
		name, query := w.named(fmt.Sprint("f", i)), fmt.Sprintf("SELECT %s FROM %s", pick(w, source.columns[1:]...), source.name)
		if i > 0 && w.chance(30) {
			query = "SELECT " + pick(w, w.routines...) + "()"
		}
		body := pick(w, "LANGUAGE sql AS '%s'", "LANGUAGE plpgsql AS 'BEGIN RETURN QUERY %s; END'", "LANGUAGE sql BEGIN ATOMIC %s; END",
			"LANGUAGE plpgsql AS $$BEGIN RETURN QUERY EXECUTE '%s'; END$$")
		w.do("CREATE FUNCTION %s() RETURNS SETOF int SECURITY %s "+body, name, pick(w, "DEFINER", "DEFINER", "INVOKER"), query)
		w.do("ALTER FUNCTION %s OWNER TO %s", name, pick(w, roles...))
		if w.chance(70) {
			w.do("REVOKE ALL ON FUNCTION %s FROM PUBLIC", name)
		}
		w.grant(1, "FUNCTION "+name, "EXECUTE")
		w.routines = append(w.routines, name)
	}
}
