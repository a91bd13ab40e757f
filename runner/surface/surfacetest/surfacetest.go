// Package surfacetest gives tests real PostgreSQL clusters, of the default major
// version and of a newer one. TestMain must call cluster.Main first.
package surfacetest

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"chassis/domain/surface"
	"chassis/runner/surface/capture"
	"chassis/storage/pgtest"
)

const (
	binSetting   = "CHASSIS_POSTGRES_BIN"
	newerSetting = "CHASSIS_TEST_NEWER_POSTGRES_BIN"
)

// Version picks one of the two installations.
type Version string

// Default is what Chassis finds by itself, and Newer is what `make test` installs.
const (
	Default Version = "default"
	Newer   Version = "newer"
)

// EachVersion runs a parallel subtest for each installation.
func EachVersion(t *testing.T, test func(t *testing.T, version Version)) {
	t.Helper()
	for _, version := range []Version{Default, Newer} {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

// NewerBin returns the newer installation's bin folder.
func NewerBin(t testing.TB) string {
	t.Helper()
	bin := os.Getenv(newerSetting)
	if bin == "none" {
		t.Skipf("%s says that this machine has no second version of PostgreSQL", newerSetting)
	}
	if bin == "" {
		module, err := exec.Command("go", "env", "GOMOD").Output()
		if err != nil {
			t.Fatalf("find the module's root: %v", err)
		}
		bin = filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), ".cache", "postgres-newer", "bin")
	}
	if _, err := os.Stat(filepath.Join(bin, "initdb")); err != nil {
		t.Fatalf("There is no newer PostgreSQL in %s. Run `make test`, which installs one, or set %s to the bin folder of version 16 or later.", bin, newerSetting)
	}
	return bin
}

// Database is one database of a cluster, reached as the bootstrap superuser.
type Database struct {
	URL string
}

// starting keeps one cluster's setting from reaching another.
var starting sync.RWMutex

// Start makes a fresh cluster, which ends with the test, and returns its first
// database. Starting a Newer one sets CHASSIS_POSTGRES_BIN for a moment, so tests
// that run beside it must start their clusters through this package too.
func Start(t testing.TB, version Version) Database {
	t.Helper()
	if version == Newer {
		bin := NewerBin(t)
		starting.Lock()
		defer starting.Unlock()
		defer os.Setenv(binSetting, os.Getenv(binSetting))
		os.Setenv(binSetting, bin)
	} else {
		starting.RLock()
		defer starting.RUnlock()
	}
	member, err := pgtest.Cluster(t.Context())
	if err != nil {
		t.Fatalf("start the %s PostgreSQL: %v", version, err)
	}
	t.Cleanup(member.Leave)
	return Database{URL: member.URL()}
}

// Connect opens a connection, which ends with the test.
func (d Database) Connect(t testing.TB) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), d.URL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

// Exec runs scripts in one session, each as a transaction of its own.
func (d Database) Exec(t testing.TB, scripts ...string) {
	t.Helper()
	conn := d.Connect(t)
	defer conn.Close(t.Context())
	for _, script := range scripts {
		if err := conn.PgConn().Exec(t.Context(), script).Close(); err != nil {
			t.Fatalf("%v, in:\n%s", err, script)
		}
	}
}

// Capture takes a snapshot.
func (d Database) Capture(t testing.TB) *surface.Snapshot {
	t.Helper()
	snapshot, err := capture.Capture(t.Context(), d.URL)
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

var databases atomic.Int64

// Another makes an empty database in the same cluster, and so with the same roles.
func (d Database) Another(t testing.TB) Database {
	t.Helper()
	name := fmt.Sprintf("test_%d", databases.Add(1))
	d.Exec(t, "CREATE DATABASE "+name+" TEMPLATE template0")
	return d.with(t, func(u *url.URL) { u.Path = "/" + name })
}

// As returns the same database, reached as another role.
func (d Database) As(t testing.TB, role, password string) Database {
	t.Helper()
	return d.with(t, func(u *url.URL) { u.User = url.UserPassword(role, password) })
}

func (d Database) with(t testing.TB, change func(*url.URL)) Database {
	t.Helper()
	u, err := url.Parse(d.URL)
	if err != nil {
		t.Fatal(err)
	}
	change(u)
	return Database{URL: u.String()}
}

// Program returns the path of one of the cluster's own programs, such as pg_dump.
func (d Database) Program(t testing.TB, name string) string {
	t.Helper()
	conn := d.Connect(t)
	defer conn.Close(t.Context())
	var bin string
	if err := conn.QueryRow(t.Context(), "SELECT setting FROM pg_config WHERE name = 'BINDIR'").Scan(&bin); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(bin, name)
}
