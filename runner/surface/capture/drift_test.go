package capture_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain/surface"
	"chassis/domain/surface/drift"
	"chassis/runner/surface/capture"
	"chassis/runner/surface/surfacetest"
	"chassis/storage/cluster"
)

func TestMain(m *testing.M) {
	cluster.Main()
	m.Run()
}

const samples = "../../../domain/surface/drift/testdata"

func files(t testing.TB, pattern string) (names, contents []string) {
	t.Helper()
	names, err := filepath.Glob(pattern)
	if err != nil || len(names) == 0 {
		t.Fatalf("found no %s: %v", pattern, err)
	}
	for _, name := range names {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		contents = append(contents, string(content))
	}
	return names, contents
}

func migrate(t testing.TB, db surfacetest.Database) {
	t.Helper()
	_, desk := files(t, samples+"/migrations/*.sql")
	_, shop := files(t, "testdata/kinds.sql")
	db.Exec(t, append(desk, shop...)...)
}

// bench is a database on which changes are tried and rolled back.
type bench struct {
	conn  *pgconn.PgConn
	clone *surface.Snapshot
	// setup is what the clone was given before its migrations, if anything.
	setup *surface.Snapshot
}

// after captures the database as the scripts would leave it.
func (b bench) after(t *testing.T, scripts ...string) *surface.Snapshot {
	t.Helper()
	defer func() { _ = b.conn.Exec(t.Context(), "ROLLBACK").Close() }()
	for _, script := range slices.Concat([]string{"BEGIN"}, scripts, []string{"RESET ROLE"}) {
		if err := b.conn.Exec(t.Context(), script).Close(); err != nil {
			t.Fatalf("%v, in:\n%s", err, script)
		}
	}
	snapshot, err := capture.Uncommitted(t.Context(), b.conn)
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func describe(differences []drift.Difference) string {
	var out strings.Builder
	for _, d := range differences {
		fmt.Fprintf(&out, "\n%s | %s | %s | %s %v\n  %s\n  clone: %s\n  production: %s", d.Kind, d.Object, d.Attribute, d.Effect, d.Roles, d.Sentence, d.Clone, d.Production)
	}
	return out.String()
}

func wantSame(t *testing.T, clone, production *surface.Snapshot) drift.Report {
	t.Helper()
	report := drift.Compare(clone, production, drift.Options{})
	if len(report.Differences) > 0 || report.Incomplete() {
		t.Errorf("false drift, or gaps %v:%s", report.Incomplete(), describe(report.Differences))
	}
	return report
}

// wantCarried runs CarryAuthority's SQL after the clone's own, and demands that
// exactly the differences of authority that it listed are left.
func (b bench) wantCarried(t *testing.T, clone, production *surface.Snapshot, cloneScripts ...string) (notCarried []string) {
	t.Helper()
	statements, notCarried := drift.CarryAuthority(clone, production)
	rehearsal := clone
	if statements != nil {
		rehearsal = b.after(t, append(cloneScripts, statements...)...)
		if b.setup != nil {
			rehearsal.MarkSetup(b.setup)
		}
	}
	var left []string
	for _, d := range drift.Compare(rehearsal, production, drift.Options{}).Differences {
		if d.Authority {
			left = append(left, d.Sentence)
		}
	}
	if !slices.Equal(left, notCarried) {
		t.Errorf("after\n%s\nthere is left %q, but listed as not carried %q", strings.Join(statements, ";\n"), left, notCarried)
	}
	return notCarried
}

func TestComparingRealDatabases(t *testing.T) {
	t.Parallel()
	versions := []surfacetest.Version{surfacetest.Default, surfacetest.Newer}
	clones := make([]*surface.Snapshot, len(versions))
	t.Run("on", func(t *testing.T) {
		surfacetest.EachVersion(t, func(t *testing.T, version surfacetest.Version) {
			db := surfacetest.Start(t, version)
			empty := db.Another(t)
			t.Run("set-up and migrator", func(t *testing.T) { testRoles(t, bench{conn: empty.Connect(t).PgConn()}) })
			migrate(t, db)
			b := bench{conn: db.Connect(t).PgConn(), clone: db.Capture(t)}
			clones[slices.Index(versions, version)] = b.clone
			t.Run("samples", func(t *testing.T) { testSamples(t, b) })
			t.Run("kinds", func(t *testing.T) { testKinds(t, b) })
			t.Run("dump and restore", func(t *testing.T) {
				dump, err := exec.Command(db.Program(t, "pg_dump"), "--format=custom", "--schema-only", db.URL).Output()
				if err != nil {
					t.Fatal(err)
				}
				restore := exec.Command(db.Program(t, "pg_restore"), "--single-transaction", "--dbname", empty.URL)
				restore.Stdin = strings.NewReader(string(dump))
				if out, err := restore.CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, out)
				}
				wantSame(t, b.clone, empty.Capture(t))
			})
		})
	})
	t.Run("across major versions", func(t *testing.T) {
		surfacetest.NewerBin(t) // which says whether this machine has a second one
		if slices.Contains(clones, nil) || clones[0].Major() == clones[1].Major() {
			t.Fatal("This needs a snapshot from each of two major versions.")
		}
		wantSame(t, clones[0], clones[1])
		wantSame(t, clones[1], clones[0])
		edited := clones[1].Copy()
		view := edited.Relation("shop", "open_orders")
		view.Definition = strings.Replace(view.Definition, "'new'", "'paid'", 1)
		if found := drift.Compare(clones[0], edited, drift.Options{}).Differences; len(found) != 1 {
			t.Errorf("want the changed view, got:%s", describe(found))
		}
	})
}

var expectation = regexp.MustCompile(`^-- expect: (?:same|drift (\w+))`)

// sampleEffects lists the samples of authority that do not widen access.
var sampleEffects = map[string]drift.Effect{"auth_definer_body.sql": drift.Changes, "auth_view_grant_revoked.sql": drift.Narrows}

func testSamples(t *testing.T, b bench) {
	names, scripts := files(t, samples+"/cases/*.sql")
	for i, script := range scripts {
		name := filepath.Base(names[i])
		t.Run(name, func(t *testing.T) {
			word, production := expectation.FindStringSubmatch(script)[1], b.after(t, script)
			if word == "" {
				wantSame(t, b.clone, production)
				return
			}
			effect, listed := sampleEffects[name]
			if !listed {
				effect = drift.None
				if strings.HasPrefix(name, "auth_") {
					effect = drift.Widens
				}
			}
			found := drift.Compare(b.clone, production, drift.Options{}).Differences
			if len(found) != 1 || !strings.Contains(found[0].Sentence, word) || found[0].Effect != effect || found[0].Authority != (effect != drift.None) {
				t.Fatalf("want one difference about %s that %s, got:%s", word, effect, describe(found))
			}
			if left := b.wantCarried(t, b.clone, production); left != nil {
				t.Errorf("not carried: %q", left)
			}
		})
	}
}
