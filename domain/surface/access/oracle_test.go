package access_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"chassis/domain/surface/access"
	"chassis/runner/surface/surfacetest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the random databases")
	seeds     = flag.Uint64("seeds", 12, "how many random databases to try on each version")
)

// trialFunction runs one statement as a role, after SET ROLE to another, and undoes it.
const trialFunction = `
CREATE FUNCTION pg_temp.trial(who text, become text, statement text, id text, OUT refusal text, OUT count int, OUT seen int[])
LANGUAGE plpgsql AS $$
BEGIN
  count := 0;
  PERFORM set_config('trial.id', id, true);
  EXECUTE format('SET LOCAL SESSION AUTHORIZATION %I', who);
  IF become <> who THEN EXECUTE format('SET LOCAL ROLE %I', become); END IF;
  IF statement LIKE 'SELECT%' THEN
    EXECUTE format('SELECT count(*), array_agg(v) FROM (%s) q(v)', statement) INTO count, seen;
  ELSE
    EXECUTE statement;
    GET DIAGNOSTICS count = ROW_COUNT;
  END IF;
  RAISE SQLSTATE 'UNDO0';
EXCEPTION
  WHEN SQLSTATE 'UNDO0' THEN refusal := '';
  WHEN insufficient_privilege OR object_not_in_prerequisite_state THEN refusal := SQLERRM;
END $$`

// trial is a statement. It is whole if, by giving rows rows, it shows that nothing is held back.
type trial struct {
	sql, id string
	whole   bool
	rows    int
}

// probe is a question with the statements that settle it.
type probe struct {
	privilege, object string
	trials            []trial
	// yesOrNo says that only Allowed is checked.
	yesOrNo bool
}

type result struct {
	Refusal string
	Count   int
	Seen    []*int
}

func writes(r relation, columns []string, whole bool) map[string][]trial {
	values, sets := make([]string, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		values[i], sets[i] = "current_setting('trial.id')::int", column+" = current_setting('trial.id')::int"
	}
	insert := fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", r.name, strings.Join(columns, ", "), strings.Join(values, ", "))
	update := fmt.Sprintf("UPDATE %s SET %s", r.name, strings.Join(sets, ", "))
	return map[string][]trial{
		"SELECT": {{fmt.Sprintf("SELECT %s FROM %s", strings.Join(columns, " + "), r.name), "1", whole, rowsEach}},
		"INSERT": {{insert, "1", whole, 1}, {insert, "4", false, 0}},
		"UPDATE": {{update, "1", whole, rowsEach}, {update, "4", false, 0}},
	}
}

func (w *world) probes(database string) []probe {
	simple := func(privilege, object, sql string) probe {
		return probe{privilege, object, []trial{{sql: sql, id: "1"}}, true}
	}
	all := []probe{
		simple("USAGE", "s0.counter", "SELECT 0 * nextval('s0.counter')"), simple("UPDATE", "counter", "SELECT setval('s0.counter', 1)"),
		simple("SELECT", "counter", "SELECT 0 * last_value FROM s0.counter"),
		simple("CREATE", "s0", "CREATE VIEW s0.made AS SELECT"), simple("USAGE", "s1", "SELECT 0 WHERE to_regclass('s1.none') IS NULL"),
		simple("CREATE", database, "CREATE SCHEMA made"), simple("TEMP", database, "CREATE TEMP VIEW made AS SELECT"),
		simple("EXECUTE", "one()", "SELECT s0.one()"),
		simple("TRUNCATE", w.relations[2].name, "TRUNCATE "+w.relations[2].name),
	}
	for _, r := range w.relations {
		privileges := []string{"SELECT", "INSERT", "UPDATE"}
		if r.readOnly {
			privileges = privileges[:1]
		} else {
			all = append(all, probe{"DELETE", r.name, []trial{{"DELETE FROM " + r.name, "1", true, rowsEach}}, r.countless})
		}
		for _, privilege := range privileges {
			table := probe{privilege, r.name, writes(r, r.columns, true)[privilege], r.countless}
			for _, column := range r.columns {
				all = append(all, probe{privilege, r.name + "." + column, writes(r, []string{column}, true)[privilege], r.countless})
				table.trials = append(table.trials, writes(r, []string{column}, false)[privilege]...)
			}
			all = append(all, table)
		}
	}
	return all
}

// tryAll runs every statement as a role and as each role that the server lets it set.
func tryAll(t *testing.T, conn *pgx.Conn, role string, trials [][2]string) map[[2]string][]result {
	t.Helper()
	var statements, ids []string
	for _, trial := range trials {
		statements, ids = append(statements, trial[0]), append(ids, trial[1])
	}
	rows, _ := conn.Query(t.Context(), `
		WITH actors AS MATERIALIZED (
			SELECT name FROM unnest($2::text[]) name WHERE (pg_temp.trial($1, name, 'SELECT 1', '1')).refusal = '')
		SELECT statement, id, r.* FROM actors, unnest($3::text[], $4::text[]) s(statement, id), pg_temp.trial($1, name, statement, id) r`,
		role, append([]string{"pg_read_all_data", "pg_write_all_data", "pg_database_owner"}, roles...), statements, ids)
	results := map[[2]string][]result{}
	var key [2]string
	var r result
	if _, err := pgx.ForEachRow(rows, []any{&key[0], &key[1], &r.Refusal, &r.Count, &r.Seen}, func() error {
		results[key], r = append(results[key], r), result{}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return results
}

// observed sums up what the server did.
func observed(p probe, results map[[2]string][]result) (allowed bool, reach access.Reach, rejected bool) {
	reach = access.No
	for _, trial := range p.trials {
		for _, r := range results[[2]string{trial.sql, trial.id}] {
			allowed = allowed || r.Refusal == ""
			rejected = rejected || strings.Contains(r.Refusal, "row-level security")
			if r.Refusal == "" && trial.whole && r.Count == trial.rows {
				reach = access.Yes
			} else if r.Refusal == "" && r.Count > 0 && reach != access.Yes {
				reach = access.Partly
			}
		}
	}
	return allowed, reach, rejected
}

func agrees(p probe, a access.Answer, results map[[2]string][]result) bool {
	allowed, reach, rejected := observed(p, results)
	// An update that finds some rows fails as a whole when a check rejects one of them.
	if p.privilege == "UPDATE" && rejected && a.Reach == access.Partly && reach != access.Yes {
		return true
	}
	itself := a.Reach
	if itself != access.Yes && itself != access.Partly {
		itself = access.No
	}
	return a.Allowed == allowed && (p.yesOrNo || itself == reach)
}

// mechanisms are told by a phrase among the reasons. Each must be met in an answer that reaches, or in one that does not.
var mechanisms = map[bool][]string{
	true: {
		"USAGE on the schema s0 is granted", "and inherits its privileges", "so it may SET ROLE", "granted to PUBLIC", " owns s", "is a superuser",
		"pg_read_all_data has", "pg_write_all_data has", "owns the database", "on the column", "only the parent's grants", "has BYPASSRLS",
		"is not forced", "is forced", "admits rows", "The restrictive policy", "with the rights of its owner", "with the rights of the current user",
		"is SECURITY DEFINER", "at the last refresh",
	},
	false: {
		"has no USAGE on the schema", "is not granted to", "SET ROLE does not help", "only on the column", "could grant itself", "no permissive policy",
		"is forced", "The restrictive policy", "rejects every row", "lacks the SELECT that the view needs", "lacks the EXECUTE that the view needs",
		"depends on the view", "is not updatable", "with the rights of its owner", "with the rights of the current user", "EXECUTE on s",
	},
}

type oracle struct {
	db       surfacetest.Database
	conn     *pgx.Conn
	database string
	major    int
	met      map[string]int
}

func TestAnswersAgreeWithTheServer(t *testing.T) {
	t.Parallel()
	surfacetest.EachVersion(t, func(t *testing.T, version surfacetest.Version) {
		db := surfacetest.Start(t, version)
		empty := db.Capture(t)
		o := oracle{db, db.Connect(t), empty.Database.Name, empty.Major(), map[string]int{}}
		if _, err := o.conn.Exec(t.Context(), "SET jit = off; "+trialFunction); err != nil {
			t.Fatal(err)
		}
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			w := generate(seed, o.major, o.database)
			db.Exec(t, strings.Join(w.script, ";\n"))
			if o.compare(t, w); t.Failed() {
				t.Fatalf("Repeat with -seed %d -seeds 1. The database:\n%s", seed, strings.Join(w.script, ";\n"))
			}
			everyone := strings.Join(roles, ", ")
			db.Exec(t, fmt.Sprintf(`ALTER DATABASE %[1]s OWNER TO CURRENT_USER; REVOKE ALL ON DATABASE %[1]s FROM PUBLIC, pg_database_owner;
				DROP SCHEMA s0, s1 CASCADE; DROP OWNED BY %[2]s; DROP ROLE %[2]s`, o.database, everyone))
		}
		t.Logf("PostgreSQL %d agreed on %d answers", o.major, o.met["answers"])
		if *seeds == 1 {
			return
		}
		for reaches, phrases := range mechanisms {
			for _, phrase := range phrases {
				if o.met[fmt.Sprint(reaches, phrase)] == 0 {
					t.Errorf("no answer with Reaches() = %t has the reason %q", reaches, phrase)
				}
			}
		}
		if o.major >= 16 && o.met["neither"] == 0 {
			t.Error("no membership without INHERIT and SET was met")
		}
	})
}

func (o oracle) compare(t *testing.T, w *world) {
	asker, probes := access.NewAsker(o.db.Capture(t)), w.probes(o.database)
	trials := map[[2]string]bool{}
	for _, p := range probes {
		for _, trial := range p.trials {
			trials[[2]string{trial.sql, trial.id}] = true
		}
	}
	for _, routine := range w.routines {
		trials[[2]string{"SELECT " + routine + "()", "1"}] = true
	}
	for _, role := range roles {
		results := tryAll(t, o.conn, role, slices.Collect(maps.Keys(trials)))
		for _, p := range probes {
			if a := o.ask(t, asker, role, p.privilege, p.object); !agrees(p, a, results) {
				allowed, reach, _ := observed(p, results)
				t.Errorf("%s %s %s: the server says %t and %s, and the answer %t and %s:\n  %s", role, p.privilege, p.object, allowed, reach, a.Allowed, a.Reach, strings.Join(a.Because, "\n  "))
				return
			}
		}
		for _, routine := range w.routines {
			o.compareCall(t, o.ask(t, asker, role, "execute", routine), results[[2]string{"SELECT " + routine + "()", "1"}])
		}
		leaked := leaks(results)
		for column, marker := range w.markers {
			if a := o.ask(t, asker, role, "read", column); a.Reaches() != leaked[marker] {
				t.Errorf("%s got at %s: %t, and the answer is %s:\n  %s", role, column, leaked[marker], a.Reach, strings.Join(a.Because, "\n  "))
			}
		}
	}
}

// compareCall allows for a call that starts, and is then refused something inside.
func (o oracle) compareCall(t *testing.T, a access.Answer, results []result) {
	schema, name, _ := strings.Cut(strings.TrimSuffix(a.Object, "()"), ".")
	ran := slices.ContainsFunc(results, func(r result) bool { return r.Refusal == "" })
	barred := !slices.ContainsFunc(results, func(r result) bool { return !strings.HasSuffix(r.Refusal, "function "+name) })
	outside := !slices.ContainsFunc(results, func(r result) bool {
		return !strings.HasSuffix(r.Refusal, "function "+name) && !strings.HasSuffix(r.Refusal, "schema "+schema)
	})
	if a.Allowed && barred || !a.Allowed && (ran || !outside) {
		t.Errorf("%s The server says %+v.", a.Sentence, results)
	}
}

// leaks returns the numbers that any statement showed.
func leaks(results map[[2]string][]result) map[int]bool {
	seen := map[int]bool{}
	for trial, all := range results {
		for _, r := range all {
			for _, value := range r.Seen {
				if r.Refusal == "" && value != nil && !strings.Contains(trial[0], "+") {
					seen[*value] = true
				}
			}
		}
	}
	return seen
}

func (o oracle) ask(t *testing.T, asker *access.Asker, role, privilege, object string) access.Answer {
	t.Helper()
	a, err := asker.Can(role, privilege, object)
	if err != nil || len(a.Because) == 0 {
		t.Fatalf("%s %s %s: %+v, %v", role, privilege, object, a, err)
	}
	o.met["answers"]++
	because := strings.Join(a.Because, "\n")
	for _, phrase := range mechanisms[a.Reaches()] {
		o.met[fmt.Sprint(a.Reaches(), phrase)] += strings.Count(because, phrase)
	}
	o.met["neither"] += strings.Count(because, "neither by inheritance")
	return a
}
