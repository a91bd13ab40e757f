// Package pgtest gives each test a database of its own on a real PostgreSQL
// server: the one at CHASSIS_TEST_DATABASE_URL, or else a temporary cluster that
// the test binary starts on first use. The package under test needs
//
//	func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }
//
// or, with testscript,
//
//	func TestMain(m *testing.M) { testscript.Main(pgtest.Wrap(m), commands) }
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"chassis/storage"
	"chassis/storage/cluster"
)

const timeout = 2 * time.Minute

// shared is what the tests of one binary have in common.
var shared struct {
	running  bool
	member   *cluster.Member
	template string
}

// Main runs the tests, removes what they shared and returns the exit code. Call
// other re-exec hooks before it; it calls cluster.Main itself.
func Main(m *testing.M) int { return Wrap(m).Run() }

// Suite is a test binary's tests with the clean-up after them.
type Suite struct{ tests *testing.M }

// Wrap is Main for a caller that wants something to Run. It calls cluster.Main at once.
func Wrap(m *testing.M) Suite {
	cluster.Main()
	return Suite{m}
}

// Run runs the tests and returns the exit code.
func (s Suite) Run() int {
	shared.running = true
	code := s.tests.Run()
	if shared.member != nil {
		shared.member.Leave()
	} else if shared.template != "" {
		if err := drop(shared.template); err != nil {
			fmt.Fprintln(os.Stderr, "pgtest:", err)
			return 1
		}
	}
	return code
}

// URL returns the address of a new, migrated database, which is dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	name, err := template()
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	return copyOf(t, name)
}

// EmptyURL is URL without the migrations.
func EmptyURL(t testing.TB) string {
	t.Helper()
	return copyOf(t, "template0")
}

// Open opens a new, migrated database, and closes it when the test ends.
func Open(t testing.TB) *storage.DB {
	t.Helper()
	return OpenAt(t, URL(t))
}

// OpenAt opens the database at address, as one more node would, and closes it when the test ends.
func OpenAt(t testing.TB, address string) *storage.DB {
	t.Helper()
	db, err := storage.Open(t.Context(), address)
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	t.Cleanup(db.Close)
	return db
}

var server = sync.OnceValues(func() (*url.URL, error) {
	if !shared.running {
		return nil, errors.New("TestMain must call pgtest.Main or pgtest.Wrap")
	}
	address := os.Getenv("CHASSIS_TEST_DATABASE_URL")
	if address == "" {
		member, err := clusterIn(context.Background(), quickFolder())
		if err != nil {
			return nil, err
		}
		shared.member, address = member, member.URL()
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme == "" {
		return nil, errors.New("CHASSIS_TEST_DATABASE_URL must be a postgres:// URL")
	}
	return parsed, nil
})

var template = sync.OnceValues(func() (string, error) {
	name, address, err := create("template0")
	if err != nil {
		return "", err
	}
	shared.template = name
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	db, err := storage.Open(ctx, address)
	if err != nil {
		return "", err
	}
	db.Close()
	return name, nil
})

func copyOf(t testing.TB, source string) string {
	t.Helper()
	name, address, err := create(source)
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	t.Cleanup(func() {
		if err := drop(name); err != nil {
			t.Errorf("pgtest: %v", err)
		}
	})
	return address
}

func create(source string) (name, address string, err error) {
	base, err := server()
	if err != nil {
		return "", "", err
	}
	how, err := strategy()
	if err != nil {
		return "", "", err
	}
	name = "chassis_test_" + strings.ToLower(rand.Text())
	database := *base
	database.Path = "/" + name
	return name, database.String(), administer("CREATE DATABASE " + name + " TEMPLATE " + source + how)
}

// strategy has our own cluster copy a template's files, at half the cost of logging its pages.
// That takes a checkpoint, which is cheap only there. Before version 15 there is no other way.
var strategy = sync.OnceValues(func() (string, error) {
	pool, err := admin()
	if err != nil || shared.member == nil || benchmarking() {
		return "", err
	}
	var chooses bool
	err = pool.QueryRow(context.Background(), "SELECT current_setting('server_version_num')::int >= 150000").Scan(&chooses)
	if !chooses {
		return "", err
	}
	return " STRATEGY file_copy", nil
})

func drop(name string) error { return administer("DROP DATABASE " + name + " WITH (FORCE)") }

// admin makes and drops the databases. A new connection would cost as much as its statement.
var admin = sync.OnceValues(func() (*pgxpool.Pool, error) {
	base, err := server()
	if err != nil {
		return nil, err
	}
	return pgxpool.New(context.Background(), base.String())
})

func administer(sql string) error {
	pool, err := admin()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	_, err = pool.Exec(ctx, sql)
	return err
}
