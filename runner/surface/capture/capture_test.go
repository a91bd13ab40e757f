package capture_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/runner/surface/capture"
	"chassis/runner/surface/surfacetest"
)

const readerAndSecrets = `CREATE ROLE reader LOGIN PASSWORD 'reader-secret';
	ALTER ROLE reader SET TimeZone = 'Asia/Tokyo'; ALTER ROLE reader SET search_path = shop, desk; ALTER ROLE reader SET DateStyle = 'German';
	ALTER ROLE reader SET quote_all_identifiers = on; ALTER ROLE reader SET extra_float_digits = -3;
	ALTER DATABASE postgres SET app.jwt_secret = 'setting-secret'; ALTER ROLE shop_clerk SET app.upstream = 'https://u:value-secret@x.invalid';
	CREATE FUNCTION shop.remote() RETURNS text LANGUAGE sql
		AS $$ SELECT 'postgres://u:body-secret@x.invalid/d' || 'dbname=d password=conninfo-secret' || 'Bearer token-secret-0123456789' $$;
	CREATE SUBSCRIPTION inflow CONNECTION 'password=subscription-secret' PUBLICATION other WITH (connect = false)`

func TestCapture(t *testing.T) {
	t.Parallel()
	surfacetest.EachVersion(t, func(t *testing.T, version surfacetest.Version) {
		db := surfacetest.Start(t, version)
		migrate(t, db)
		db.Exec(t, readerAndSecrets)
		want, reader := db.Capture(t), db.As(t, "reader", "reader-secret")
		same := func(t *testing.T, got *surface.Snapshot) {
			t.Helper()
			if got.Digest() != want.Digest() {
				wantSame(t, want, got)
				t.Error("the digests differ")
			}
		}
		t.Run("by a role with no grants and odd settings", func(t *testing.T) { same(t, reader.Capture(t)) })
		t.Run("through a file", func(t *testing.T) {
			parsed, err := surface.Parse(want.Encode())
			if err != nil {
				t.Fatal(err)
			}
			same(t, parsed)
		})
		t.Run("holds no secret", func(t *testing.T) {
			for _, secret := range []string{"-secret", "warehouse.invalid", "SCRAM", config(t, db).Password, config(t, db).Host} {
				if strings.Contains(string(want.Encode()), secret) {
					t.Errorf("the snapshot holds %q", secret)
				}
			}
		})
		t.Run("through a transaction pooler", func(t *testing.T) {
			pooled := startPooler(t, reader)
			const state = `SELECT pg_backend_pid() || (SELECT string_agg(setting, ' ' ORDER BY name) FROM pg_settings) || (SELECT count(*) FROM pg_prepared_statements)`
			before := scalar(t, pooled, state)
			same(t, pooled.Capture(t))
			if after := scalar(t, pooled, state); after != before {
				t.Errorf("the pooled session went from\n%s\nto\n%s", before, after)
			}
		})
		t.Run("on a replica", func(t *testing.T) {
			replica := startReplica(t, db).As(t, "reader", "reader-secret")
			if scalar(t, replica, "SELECT pg_is_in_recovery()") != "t" {
				t.Fatal("this is no replica")
			}
			same(t, replica.Capture(t))
		})
		t.Run("failures name no address", func(t *testing.T) { testFailures(t, db) })
		t.Run("with a catalog withheld", func(t *testing.T) {
			db.Exec(t, "REVOKE SELECT ON pg_publication FROM PUBLIC")
			gaps := fmt.Sprint(reader.Capture(t).NotCompared)
			if !strings.Contains(gaps, "{publication permission denied for table pg_publication true}") {
				t.Errorf("got the gaps %s", gaps)
			}
			db.Exec(t, "REVOKE SELECT ON pg_policy FROM PUBLIC")
			if _, err := capture.Capture(t.Context(), reader.URL); !domain.IsRefusal(err, domain.Forbidden) {
				t.Errorf("got %v", err)
			}
		})
		t.Run("under a held lock", func(t *testing.T) {
			if err := db.Connect(t).PgConn().Exec(t.Context(), "BEGIN; LOCK TABLE desk.tickets").Close(); err != nil {
				t.Fatal(err)
			}
			if snapshot, err := capture.Capture(t.Context(), db.URL); snapshot != nil || !domain.IsRefusal(err, domain.Unavailable) || !strings.Contains(err.Error(), "exclusive lock") {
				t.Errorf("got %v", err)
			}
		})
	})
}

func testFailures(t *testing.T, db surfacetest.Database) {
	actual := config(t, db)
	for _, tc := range []struct{ url, want string }{
		{db.As(t, "reader", "wrong-secret").URL, "password is wrong"},
		{strings.Replace(db.URL, "/postgres?", "/absent-secret?", 1), "no database of that name"},
		{at(t, db, t.TempDir()).URL, "nothing is listening"},
		{"postgres://reader:bad-secret@[oops/db", "malformed"},
		{" \n", "empty"},
	} {
		_, err := capture.Capture(t.Context(), tc.url)
		refusal, ok := errors.AsType[*domain.Refusal](err)
		if !ok || !strings.Contains(refusal.Reason, tc.want) {
			t.Fatalf("got %v, want %q", err, tc.want)
		}
		for _, secret := range []string{"-secret", "reader", actual.Password, actual.Host, os.TempDir()} {
			if strings.Contains(refusal.Reason+refusal.Remedy, secret) {
				t.Errorf("%v holds %q", err, secret)
			}
		}
	}
	if _, err := capture.Capture(t.Context(), db.URL+"&schema=public&pgbouncer=true\r\n"); err != nil {
		t.Errorf("another driver's parameters: %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := capture.Capture(ended, db.URL); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func config(t *testing.T, db surfacetest.Database) *pgconn.Config {
	t.Helper()
	parsed, err := pgconn.ParseConfig(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func scalar(t *testing.T, db surfacetest.Database, query string) string {
	t.Helper()
	results, err := db.Connect(t).PgConn().Exec(t.Context(), query).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return string(results[0].Rows[0][0])
}

// at returns the database's address with its socket in another folder.
func at(t *testing.T, db surfacetest.Database, folder string) surfacetest.Database {
	t.Helper()
	address, err := url.Parse(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	query := address.Query()
	query.Set("host", folder)
	address.RawQuery = query.Encode()
	return surfacetest.Database{URL: address.String()}
}

// serverFolder makes a folder for a server, and says how to run one: never as root.
// That account is let through the test cluster's temporary home, to its socket.
func serverFolder(t *testing.T, db surfacetest.Database) (string, *syscall.SysProcAttr) {
	t.Helper()
	folder, err := os.MkdirTemp("/tmp", "chassis-server-") // A socket's path must be short.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	if os.Geteuid() != 0 {
		return folder, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		t.Fatal(err)
	}
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	socket, err := filepath.EvalSymlinks(config(t, db).Host)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.Chown(folder, uid, gid), os.Chmod(filepath.Dir(filepath.Dir(socket)), 0o711)); err != nil {
		t.Fatal(err)
	}
	return folder, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
}

// serve runs a server until the test ends, and waits until it answers.
func serve(t *testing.T, db surfacetest.Database, as *syscall.SysProcAttr, program string, args ...string) surfacetest.Database {
	t.Helper()
	var log strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr, cmd.Stderr = "/", as, &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGQUIT)
		if _ = cmd.Wait(); t.Failed() {
			t.Log(log.String())
		}
	})
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		conn, err := pgconn.Connect(t.Context(), db.URL)
		if err == nil {
			conn.Close(t.Context())
			return db
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func startPooler(t *testing.T, db surfacetest.Database) surfacetest.Database {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			t.Fatal("pgbouncer is not installed. Run `make test`, which installs it.")
		}
	}
	folder, as := serverFolder(t, db)
	target, settings := config(t, db), filepath.Join(folder, "pgbouncer.ini")
	text := fmt.Sprintf("[databases]\npostgres = host=%s user=%s password=%s\n[pgbouncer]\nlisten_port = %d\nunix_socket_dir = %s\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n",
		target.Host, target.User, target.Password, target.Port, folder)
	if err := os.WriteFile(settings, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return serve(t, at(t, db, folder), as, program, settings)
}

func startReplica(t *testing.T, db surfacetest.Database) surfacetest.Database {
	t.Helper()
	folder, as := serverFolder(t, db)
	data := filepath.Join(folder, "data")
	backup := exec.Command(db.Program(t, "pg_basebackup"), "--dbname", db.URL, "--pgdata", data, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	backup.Dir, backup.SysProcAttr = "/", as
	if out, err := backup.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return serve(t, at(t, db, folder), as, db.Program(t, "postgres"), "-D", data, "-k", folder, "-c", "listen_addresses=", "-c", "fsync=off")
}
