package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/jackc/pgx/v5"

	"chassis/storage/cluster"
)

// rig is what the measures share: one PostgreSQL server, one git repository and the built binary.
type rig struct {
	report
	program, dir string
	postgres     *cluster.Member
	databases    int
	// logs is made by the first measure that needs it.
	logs *longLogs
}

func newRig(ctx context.Context, program string) (_ *rig, err error) {
	r := &rig{}
	if r.program, err = filepath.Abs(program); err != nil {
		return nil, err
	}
	if _, err := os.Stat(r.program); err != nil {
		return nil, fmt.Errorf("%w: make build writes it", err)
	}
	if r.postgres, err = cluster.JoinTemporary(ctx); err != nil {
		return nil, err
	}
	if r.dir, err = os.MkdirTemp("", "chassis-bench-"); err == nil {
		err = r.makeRepository(ctx)
	}
	if err == nil {
		err = r.describe(ctx)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *rig) close() {
	if r.logs != nil {
		r.logs.close()
	}
	r.postgres.Leave()
	_ = os.RemoveAll(r.dir) // it is a temporary folder
}

func (r *rig) repository() string { return filepath.Join(r.dir, "repository") }

func (r *rig) makeRepository(ctx context.Context) error {
	folder := filepath.Join(r.repository(), ".chassis", "profiles")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	for name, text := range profiles {
		if err := os.WriteFile(filepath.Join(folder, name+".yaml"), []byte("version: 1\nname: "+name+"\n"+text), 0o600); err != nil {
			return err
		}
	}
	git := exec.CommandContext(ctx, "sh", "-c", "git init -q && git add . && git -c user.name=bench -c user.email=bench@localhost commit -qm Profiles")
	git.Dir, git.Env = r.repository(), environment(r.dir)
	if output, err := git.CombinedOutput(); err != nil {
		return fmt.Errorf("make the repository: %w: %s", err, output)
	}
	return nil
}

// environment keeps the user's settings and keys from what the benchmark starts.
func environment(home string) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "CHASSIS_HOME=" + filepath.Join(home, "chassis")}
}

// tmpfs is the number of that filesystem on Linux.
const tmpfs = 0x01021994

// describe prints the machine, and refuses a server that does not wait for its disk.
func (r *rig) describe(ctx context.Context) error {
	var version, fsync, synchronous string
	err := queryRow(ctx, r.postgres.URL(), `SELECT current_setting('server_version'), current_setting('fsync'), current_setting('synchronous_commit')`,
		&version, &fsync, &synchronous)
	if err != nil {
		return err
	}
	if fsync != "on" || synchronous != "on" {
		return fmt.Errorf("fsync is %s and synchronous_commit is %s", fsync, synchronous)
	}
	var disk syscall.Statfs_t
	if err := syscall.Statfs(os.TempDir(), &disk); err != nil {
		return err
	}
	if disk.Type == tmpfs {
		return fmt.Errorf("%s is in memory, where fsync costs nothing: set TMPDIR to a folder on a disk", os.TempDir())
	}
	fmt.Printf("%d cores, %s, PostgreSQL %s with fsync on\n", runtime.NumCPU(), runtime.Version(), version)
	return nil
}

// newDatabase returns the address of an empty database.
func (r *rig) newDatabase(ctx context.Context) (string, error) {
	address, err := url.Parse(r.postgres.URL())
	if err != nil {
		return "", err
	}
	conn, err := pgx.Connect(ctx, address.String())
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	r.databases++
	name := fmt.Sprint("bench_", r.databases)
	address.Path = "/" + name
	_, err = conn.Exec(ctx, "CREATE DATABASE "+name)
	return address.String(), err
}

func queryRow(ctx context.Context, address, sql string, into ...any) error {
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.QueryRow(ctx, sql).Scan(into...)
}
