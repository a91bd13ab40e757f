package clone

import (
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain/surface"
	"chassis/domain/surface/finding"
	"chassis/runner/surface/surfacetest"
	"chassis/storage/cluster"
)

func TestMigrationsAsTheyAreWritten(t *testing.T) {
	t.Parallel()
	o := usual(t)
	o.Production = &surface.Snapshot{ServerVersion: 990001, Bootstrap: "Big Boss", Database: surface.Database{Name: "shop/eu"}}
	c := build(t, o, sourceOf(
		"setup.sql", "CREATE ROLE given; CREATE SCHEMA platform;",
		"db/1.sql", "CREATE TABLE t (a text); LOCK TABLE t; GRANT SELECT ON t TO first, given; CREATE TYPE mood AS ENUM ('sad');",
		"db/2.sql", "BEGIN; CREATE TABLE u (); ALTER TABLE u OWNER TO \"Second\"; COMMIT; CREATE INDEX CONCURRENTLY i ON t (a);",
		"db/3.sql", "CREATE TABLE v (); CREATE INDEX CONCURRENTLY j ON t (a); SET ROLE third;",
		"db/4.sql", "ALTER TYPE mood ADD VALUE 'glad'; CREATE TABLE w (m mood DEFAULT 'glad'); SET search_path = '';",
		"db/5.sql", "\\restrict x\nCOPY t FROM stdin;\na;b\n\\.\nSELECT 1 / count(*) FROM t WHERE a = 'a;b';",
		"db/6.sql", `ALTER ROLE "Big Boss" PASSWORD 'other'; GRANT CONNECT ON DATABASE "shop/eu" TO first;`,
		"db/10.sql", "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END;",
	), finding.Built)
	if got := c.Report.Supplied; !slices.Equal(got.Roles, []string{"Second", "first", "given", "third"}) || !slices.Equal(got.Objects, []string{"schema platform"}) {
		t.Errorf("supplied %+v", got)
	}
	table := c.Snapshot.Relation("public", "t")
	if grant, found := table.ACL.Find("first", surface.Select); !found || grant.CloneOnly || len(table.Indexes) != 2 {
		t.Errorf("got %+v", table)
	}
	if c.Snapshot.Routine("public", "f", "").Owner != "Big Boss" {
		t.Error("one migration's session reached another's")
	}
	contains(t, fmt.Sprint(c.Report.Notes), "Production runs PostgreSQL 99 and the clone")
}

func TestFailureIsNamed(t *testing.T) {
	t.Parallel()
	c, err := open(t.Context(), usual(t), sourceOf("db/1.sql", "CREATE TABLE t (a int)"))
	defer c.close()
	must(t, err)
	for text, want := range map[string]string{
		"-- é\nSELECT 'é';\nCREATE VIEW v AS\n  SELECT 'ééééééé',\n  b FROM t;": `db/2_b.sql:5: column "b" does not exist`,
		"-- +goose Up\n\nCREATE INDEX CONCURRENTLY ON t (a);":                   "db/2_b.sql:3: CREATE INDEX CONCURRENTLY cannot run inside a transaction block",
		"SELECT 1;\nSELECT $$open;\n":                                           "db/2_b.sql:2: unterminated dollar-quoted string",
		"BEGIN;\nDROP TABLE t;":                                                 "db/2_b.sql:2: the file ends inside a transaction",
		"GRANT pg_unknown TO postgres":                                          `db/2_b.sql:1: role "pg_unknown" does not exist`,
		"SELECT pg_terminate_backend(pg_backend_pid())":                         "db/2_b.sql:1: terminating connection",
	} {
		_, set, err := sourceOf("db/2_b.sql", text).read()
		must(t, err)
		contains(t, fmt.Sprint(c.applyAll(t.Context(), set.Migrations)), want)
	}
}

func TestAMigrationMayUseItsToolsHistory(t *testing.T) {
	t.Parallel()
	o := usual(t)
	o.Production = &surface.Snapshot{ServerVersion: 150000, Bootstrap: "postgres", Database: surface.Database{Name: "shop"}}
	c := build(t, o, sourceOf("db/V1__a.sql", "CREATE TABLE t (); DELETE FROM public.flyway_schema_history WHERE NOT success"), finding.Built)
	contains(t, fmt.Sprint(c.Report.Notes), "an empty flyway_schema_history")
	for format := range histories {
		c.set.Format = format
		if c.supplyHistory(t.Context(), `relation "orders" does not exist`) {
			t.Errorf("%s supplied an application's table", format)
		}
	}
}

func TestEmptyFolderFails(t *testing.T) {
	c := build(t, usual(t), sourceOf("db/README.md", ""), finding.Failed)
	contains(t, c.Report.Failure.String(), "holds no SQL")
}

func TestSupabaseWithAMissingExtension(t *testing.T) {
	t.Parallel()
	c := build(t, usual(t), sourceOf("db/1_a.sql", `
		CREATE EXTENSION IF NOT EXISTS no_such_thing;
		CREATE TABLE notes (id uuid DEFAULT uuid_generate_v4(), author uuid REFERENCES auth.users);
		CREATE POLICY own ON notes TO authenticated USING (author = auth.uid());
		CREATE POLICY own ON storage.objects USING ((storage.foldername(name))[1] = auth.uid()::text);
		ALTER PUBLICATION supabase_realtime ADD TABLE notes;`), finding.Incomplete)
	contains(t, fmt.Sprint(c.Report.Incomplete), "db/1_a.sql:2 needs the extension no_such_thing")
	if c.Snapshot == nil {
		t.Fatal(c.Report.Failure)
	}
	notes := c.Snapshot.Relation("public", "notes")
	if grant, _ := notes.ACL.Find("anon", surface.Select); !grant.CloneOnly || notes.CloneOnly || !c.Snapshot.Relation("auth", "users").CloneOnly {
		t.Errorf("got %+v", notes)
	}
	contains(t, fmt.Sprint(c.Snapshot.NotCompared), "no_such_thing")
}

func TestProductionsVersionIsUsed(t *testing.T) {
	usualBin, usualMajor, err := cluster.Nearest(14)
	must(t, err)
	t.Setenv("CHASSIS_POSTGRES_BIN", surfacetest.NewerBin(t))
	_, newer, err := cluster.Nearest(0)
	must(t, err)
	t.Setenv("CHASSIS_POSTGRES_BIN", usualBin+":"+surfacetest.NewerBin(t))
	if _, major, _ := cluster.Nearest(usualMajor); major != usualMajor {
		t.Errorf("got %d for %d", major, usualMajor)
	}
	o := usual(t)
	o.Production = &surface.Snapshot{ServerVersion: newer * 10000, Bootstrap: "postgres", Database: surface.Database{Name: "postgres"}}
	if c := build(t, o, sourceOf("db/1.sql", "CREATE TABLE t (); GRANT ALL ON t TO app"), finding.Built); c.Report.Postgres != newer || len(c.Report.Notes) > 0 {
		t.Errorf("got %+v", c.Report)
	}
}

func psql(t *testing.T) string {
	return "'" + filepath.Join(surfacetest.NewerBin(t), "psql") + "' -X"
}

func TestProjectsOwnCommand(t *testing.T) {
	t.Parallel()
	source := sourceOf()
	source.Migrate = psql(t) + ` "$DATABASE_URL" -c 'CREATE TABLE t ()' && ` + psql(t) + ` -c 'GRANT SELECT ON t TO app'`
	c := build(t, usual(t), source, finding.Built)
	if c.Snapshot.Relation("public", "t") == nil || !slices.Equal(c.Report.Supplied.Roles, []string{"app"}) {
		t.Errorf("got %+v", c.Report)
	}
	source.Migrate = "true"
	contains(t, build(t, usual(t), source, finding.Failed).Report.Failure.String(), "changed nothing")
}

// onLoopback returns a URL that reaches a test's cluster over TCP.
func onLoopback(t *testing.T, db surfacetest.Database) string {
	config, err := pgconn.ParseConfig(db.URL)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	network, socket := pgconn.NetworkAddress(config.Host, config.Port)
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial(network, socket); err == nil {
				go relay(client, server)
				go relay(server, client)
			}
		}
	}()
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	return address{"127.0.0.1", port, config.User, config.Password, config.Database, "disable"}.url()
}

func TestProvidedDatabase(t *testing.T) {
	t.Parallel()
	db := surfacetest.Start(t, surfacetest.Default)
	url, beside := onLoopback(t, db), onLoopback(t, db.Another(t))
	source := sourceOf("db/1.sql", "CREATE TABLE t ()")
	refused := func(command, production, want string) {
		t.Helper()
		o := usual(t)
		o.Command, o.ProductionURL = command, production
		_, err := Build(t.Context(), o, source)
		if contains(t, fmt.Sprint(err), want); strings.Contains(fmt.Sprint(err), "postgres://chassis") {
			t.Errorf("a URL is in %v", err)
		}
	}
	refused("echo '"+url+"'", url, "is in production's cluster")
	refused("echo '"+db.URL+"'", "", "no socket inside CHASSIS_CLONE_DIR")
	refused("echo no image >&2; exit 3", "", "exited with code 3. no image")

	o := usual(t)
	o.Command = "echo starting; echo '" + url + "'; sleep 1000"
	if c := build(t, o, source, finding.Built); c.Snapshot.Relation("public", "t") == nil {
		t.Error("the migration was not applied")
	}
	refused("echo '"+url+"'", "", "is not empty: it holds public.t")
	refused("echo '"+beside+"'", "", "may be production")
}
