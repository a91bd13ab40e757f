package pgtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const nobody = 65534

func ownerOf(path string) uint32 {
	var info syscall.Stat_t
	if syscall.Stat(path, &info) != nil {
		return nobody
	}
	return info.Uid
}

// Pooler puts a real PgBouncer, in a pool mode, before the database at address, and returns its own address.
func Pooler(t testing.TB, address, mode string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer"
	}
	target, err := pgconn.ParseConfig(address)
	dir, dirErr := os.MkdirTemp(quickFolder(), "chassis-pooler-")
	if err := errors.Join(err, dirErr); err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	user := &syscall.Credential{Uid: nobody, Gid: nobody}
	settings, logged := filepath.Join(dir, "pgbouncer.ini"), filepath.Join(dir, "log")
	if socket := fmt.Sprint(".s.PGSQL.", target.Port); os.Getuid() == 0 && filepath.IsAbs(target.Host) {
		// PgBouncer will run as another user, to whom the cluster's folders are closed.
		if err := os.Link(filepath.Join(target.Host, socket), filepath.Join(dir, socket)); err != nil {
			t.Fatalf("pgtest: %v", err)
		}
		user.Uid, target.Host = ownerOf(filepath.Join(dir, socket)), dir
	}
	err = os.WriteFile(settings, fmt.Appendf(nil, `[databases]
chassis = host=%s port=%d dbname=%s user=%s password=%s
[pgbouncer]
unix_socket_dir = %s
logfile = %s
auth_type = any
pool_mode = %s
`, target.Host, target.Port, target.Database, target.User, cmp.Or(target.Password, "none"), dir, logged, mode), 0o600)

	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), program, settings)
	if os.Getuid() == 0 {
		// PgBouncer refuses to run as root.
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
		err = errors.Join(err, os.Chown(dir, int(user.Uid), nobody), os.Chown(settings, int(user.Uid), -1))
	}
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatalf("pgtest: %v (scripts/need.sh pgbouncer installs it)", err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if said, _ := os.ReadFile(logged); t.Failed() {
			t.Logf("PgBouncer logged:\n%s", said[max(len(said)-2000, 0):])
		}
	})
	for deadline := time.Now().Add(timeout); ; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("unix", filepath.Join(dir, ".s.PGSQL.6432")); err == nil {
			_ = conn.Close()
			return "postgres://" + target.User + "@/chassis?port=6432&host=" + url.QueryEscape(dir)
		} else if time.Now().After(deadline) {
			t.Fatal("pgtest: PgBouncer did not start")
		}
	}
}
