package capture_test

import (
	"slices"
	"strings"
	"testing"

	"chassis/domain/surface"
	"chassis/domain/surface/drift"
)

const (
	notesApp = `CREATE SCHEMA app;
		CREATE TABLE app.notes (id serial, body text); CREATE TABLE app.tags (id int); CREATE TABLE public.plain (id int);
		CREATE FUNCTION app.one() RETURNS int LANGUAGE sql SECURITY DEFINER AS 'SELECT 1'; CREATE TYPE app.mood AS ENUM ('calm');
		ALTER TABLE app.notes ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON app.notes TO web USING (body <> current_setting('app.viewer'));
		CREATE POLICY upkeep ON app.notes TO CURRENT_USER USING (true);
		GRANT USAGE ON SCHEMA app TO web; GRANT SELECT ON app.notes TO web; ALTER DEFAULT PRIVILEGES IN SCHEMA app GRANT SELECT ON TABLES TO web`
	webRole    = `CREATE ROLE web`
	asDeployer = `CREATE ROLE deployer LOGIN CREATEROLE; GRANT CREATE ON DATABASE %s TO deployer; GRANT CREATE ON SCHEMA public TO deployer; SET ROLE deployer`
	platform   = `CREATE ROLE web; CREATE SCHEMA auth; CREATE TABLE auth.users (id int); CREATE FUNCTION auth.uid() RETURNS int LANGUAGE sql AS 'SELECT 0';
		GRANT USAGE ON SCHEMA auth TO web`
	platformGrants = `ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO web`
)

// cloneOf builds a clone from set-up and migrations.
func (b *bench) cloneOf(t *testing.T, setup, migrations string) *surface.Snapshot {
	t.Helper()
	clone := b.after(t, setup, migrations)
	clone.Migrator = clone.Bootstrap
	b.setup = b.after(t, setup)
	clone.MarkSetup(b.setup)
	return clone
}

func testRoles(t *testing.T, b bench) {
	clone := b.cloneOf(t, webRole, notesApp)
	deployer := strings.Replace(asDeployer, "%s", clone.Database.Name, 1)
	asWeb := strings.ReplaceAll(deployer, "deployer", "web")
	for _, tc := range []struct {
		name       string
		production []string
		want       []string
		note       string
	}{
		{"another migrator", []string{webRole, deployer, notesApp}, nil, "run as `deployer`"},
		{"another migrator and one table given away", []string{webRole, deployer, notesApp, `RESET ROLE; ALTER TABLE app.tags OWNER TO web`},
			[]string{"widens table app.tags / owner"}, "run as `deployer`"},
		{"most tables given to a role that could not have made them", []string{webRole, notesApp, `CREATE ROLE guest; ALTER TABLE app.tags OWNER TO guest;
			ALTER TABLE app.notes OWNER TO guest; ALTER TABLE plain OWNER TO guest; ALTER TYPE app.mood OWNER TO guest`},
			[]string{"widens type app.mood / owner", "widens table app.notes / owner", "widens table app.tags / owner", "widens table public.plain / owner", "none role guest / existence"}, ""},
		{"a member of the migrator", []string{webRole, deployer, notesApp, `RESET ROLE; GRANT deployer TO web`}, []string{"widens membership web in deployer / existence"}, ""},
		{"the application's role as migrator", []string{asWeb, notesApp}, []string{"widens role web / ownership"}, "run as `web`"},
		{"a supplied role's attributes", []string{`CREATE ROLE web LOGIN NOINHERIT; ALTER ROLE web SET statement_timeout = '3s'`, notesApp}, nil, "it has LOGIN, NOINHERIT"},
		{"a supplied role that bypasses row security", []string{`CREATE ROLE web LOGIN BYPASSRLS`, notesApp}, []string{"widens role web / bypassrls"}, "it has LOGIN"},
		{"a supplied role that can copy all data", []string{`CREATE ROLE web REPLICATION`, notesApp}, []string{"widens role web / replication"}, ""},
		{"a supplied role that owns the database", []string{webRole, notesApp, `ALTER DATABASE ` + clone.Database.Name + ` OWNER TO web`},
			[]string{"widens database database / owner"}, ""},
		{"a supplied role's setting that a policy reads", []string{webRole, notesApp, `ALTER ROLE web SET app.viewer = 'all'; ALTER ROLE web SET app.theme = 'dark'`},
			[]string{"changes role web / setting app.viewer"}, "setting app.theme"},
		{"a supplied role that is a superuser", []string{`CREATE ROLE web SUPERUSER`, notesApp}, []string{"widens role web / superuser"}, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			production := b.after(t, tc.production...)
			report := drift.Compare(clone, production, drift.Options{})
			if !slices.Equal(summaries(report.Differences, nil), tc.want) || !strings.Contains(strings.Join(report.Notes, " "), tc.note) {
				t.Errorf("want %q and the note %q, got %q:%s", tc.want, tc.note, report.Notes, describe(report.Differences))
			}
			b.wantCarried(t, clone, production, webRole, notesApp)
		})
	}
	t.Run("another bootstrap superuser and database name", func(t *testing.T) {
		text := strings.NewReplacer(`"`+clone.Bootstrap+`"`, `"admin"`, clone.Database.Name, "live").Replace(string(b.after(t, webRole, notesApp).Encode()))
		production, err := surface.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		wantSame(t, clone, production)
	})
	t.Run("platform", func(t *testing.T) { testPlatform(t, b) })
}

func testPlatform(t *testing.T, b bench) {
	clone := b.cloneOf(t, platform+";"+platformGrants, notesApp)
	if want := (surface.Setup{Roles: []string{"web"}, Objects: []string{"schema auth", "table auth.users", "function auth.uid()"}}); !slices.Equal(clone.Setup.Roles, want.Roles) || !slices.Equal(clone.Setup.Objects, want.Objects) {
		t.Errorf("got set-up %v, want %v", clone.Setup, want)
	}
	if grant, _ := clone.Relation("app", "notes").ACL.Find("web", surface.Select); grant.CloneOnly {
		t.Error("a migration's grant is marked clone-only")
	}
	const fuller = `ALTER TABLE auth.users ADD email text UNIQUE; CREATE TABLE auth.sessions (); CREATE OR REPLACE FUNCTION auth.uid() RETURNS int LANGUAGE sql AS 'SELECT 1'`
	report := wantSame(t, clone, b.after(t, platform, platformGrants, fuller, notesApp))
	if len(report.Ignored) != 1 || len(report.Ignored[0].Differences) != 4 {
		t.Errorf("the platform's own differences should be shown as ignored, got %+v", report.Ignored)
	}

	production := b.after(t, platform, notesApp, `GRANT SELECT ON auth.users TO web`)
	found := drift.Compare(clone, production, drift.Options{}).Differences
	want := []string{
		"widens table auth.users / granted to web", "narrows table public.plain / not granted to web (set-up)",
		"narrows default_privilege tables of " + clone.Bootstrap + " in public / not granted to web (set-up)",
	}
	if !slices.Equal(summaries(found, nil), want) || found[0].CloneOnly || !found[1].CloneOnly || !found[2].CloneOnly {
		t.Errorf("want %q, got:%s", want, describe(found))
	}
	b.wantCarried(t, clone, production, platform, platformGrants, notesApp)
}
