package clone

import (
	"os"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"chassis/domain/surface/finding"
	"chassis/runner/process"
	"chassis/runner/sandbox"
	"chassis/runner/surface/migrate"
	"chassis/storage/cluster"
)

func TestMain(m *testing.M) {
	process.Main()
	cluster.Main()
	if len(os.Args) == 3 && os.Args[1] == "linger" {
		linger(os.Args[2])
	}
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var usualSandbox = sync.OnceValues(func() (*sandbox.Sandbox, error) { return sandbox.Detect("") })

func usual(t *testing.T) Options {
	t.Helper()
	box, err := usualSandbox()
	must(t, err)
	return Options{Sandbox: box}
}

// sourceOf takes names and texts in turn. The migrations are in db, and setup.sql is run first.
func sourceOf(files ...string) Source {
	tree := fstest.MapFS{}
	source := Source{Migrations: migrate.Place{FS: tree, Path: "db", Shown: "db"}, Project: func() (Project, error) {
		return Project{Dir: "/", Env: []string{"PATH=" + os.Getenv("PATH")}, Policy: sandbox.Policy{Network: true}}, nil
	}}
	for i := 0; i < len(files); i += 2 {
		if tree[files[i]] = (&fstest.MapFile{Data: []byte(files[i+1])}); files[i] == "setup.sql" {
			source.Setup = []migrate.Place{{FS: tree, Path: files[i], Shown: files[i]}}
		}
	}
	return source
}

func build(t *testing.T, o Options, source Source, outcome string) *Clone {
	t.Helper()
	c, err := Build(t.Context(), o, source)
	must(t, err)
	if c.Report.Outcome != outcome || outcome == finding.Built && c.Snapshot == nil {
		t.Fatalf("got %+v, %v; want %s", c.Report, c.Report.Failure, outcome)
	}
	if _, err := os.Stat(c.address.host); err == nil {
		t.Errorf("%s is still there", c.address.host)
	}
	return c
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("got %q, want %q in it", text, want)
	}
}
