package storage_test

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/migrations"
	"chassis/storage"
	"chassis/storage/pgtest"
)

func withOption(t *testing.T, address, name, value string) string {
	t.Helper()
	parsed, err := url.Parse(address)
	ok(t, err)
	query := parsed.Query()
	query.Set(name, value)
	parsed.RawQuery = query.Encode()
	return parsed.String()
}

func TestNodesThatStartTogetherMigrateOnce(t *testing.T) {
	address := pgtest.EmptyURL(t)
	ok(t, errors.Join(together(8, func(int) error {
		db, err := storage.Open(t.Context(), address)
		if err != nil {
			return err
		}
		defer db.Close()
		_, err = db.CountRuns(t.Context())
		return err
	})...))
	files, err := fs.Glob(migrations.Files, "*.sql")
	ok(t, err)
	equal(t, count(t, connect(t, address), "chassis_migrations WHERE version_id > 0"), len(files))
}

func TestNewerSchemaIsRefused(t *testing.T) {
	for _, sql := range []string{
		`INSERT INTO chassis_migrations (version_id, is_applied) VALUES (9999, true)`,
		`INSERT INTO river_migration (line, version) VALUES ('main', 9999)`,
	} {
		address := pgtest.URL(t)
		execute(t, connect(t, address), sql)
		_, err := storage.Open(t.Context(), address)
		refused(t, err, domain.Conflict)
		equal(t, strings.Contains(err.Error(), "9999"), true)
	}
}

func TestUnusableDatabaseIsRefusedWithoutItsPassword(t *testing.T) {
	// This listener accepts connections and never answers.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	defer silent.Close()
	empty := t.TempDir()
	for _, tc := range []struct {
		name, url string
		code      domain.Code
		says      string
	}{
		{"malformed", "postgres://u:hunter2%zz@[/db", domain.Invalid, "cannot be read"},
		{"no server", "postgres://u:hunter2@/db?host=" + empty, domain.Unavailable, empty},
		{"silent", "postgres://u:hunter2@" + silent.Addr().String() + "/db?connect_timeout=1&sslmode=disable",
			domain.Unavailable, silent.Addr().String() + ": it did not answer in time"},
		{"no database", withOption(t, pgtest.EmptyURL(t), "dbname", "absent"), domain.Unavailable, `"absent" does not exist`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := storage.Open(t.Context(), tc.url)
			refused(t, err, tc.code)
			if !strings.Contains(err.Error(), tc.says) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %q, want it to say %q", err, tc.says)
			}
		})
	}
}

func TestCommitAfterCloseFails(t *testing.T) {
	db := pgtest.Open(t)
	claim := start(t, db, "r")
	ok(t, db.Ping(t.Context()))
	db.Close()
	if db.Commit(t.Context(), claim, step(1, "x")) == nil || db.Ping(t.Context()) == nil {
		t.Error("a closed database still works")
	}
}

func TestCallersWaitWhileTheServerIsFull(t *testing.T) {
	address, role := pgtest.URL(t), "limited_"+strings.ToLower(rand.Text())
	admin := connect(t, address)
	execute(t, admin, "CREATE ROLE "+role+" LOGIN PASSWORD 'limited' CONNECTION LIMIT 1 IN ROLE pg_read_all_data")
	defer execute(t, admin, "DROP ROLE "+role)
	db, err := storage.Open(t.Context(), withOption(t, withOption(t, address, "user", role), "password", "limited"))
	ok(t, err)
	defer db.Close()
	ok(t, errors.Join(together(12, func(int) error {
		_, _, err := db.Runs(t.Context(), storage.Filter{})
		return err
	})...))
}
