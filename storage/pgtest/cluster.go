package pgtest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"chassis/domain"
	"chassis/storage/cachetest"
	"chassis/storage/cluster"
)

// hasty spares a cluster the work that only guards against a crash of the machine, or serves a long life.
const hasty = `
fsync = off
full_page_writes = off
wal_init_zero = off
autovacuum = off
`

// Cluster starts a fresh, temporary cluster. While benchmarks run it is as the
// product makes one, since they measure its work too. Otherwise it is a hasty copy of a blank.
// It is not in quickFolder, which every sandbox hides: a test that its socket is out of reach could not fail.
func Cluster(ctx context.Context) (*cluster.Member, error) { return clusterIn(ctx, "") }

func benchmarking() bool { return flag.Lookup("test.bench").Value.String() != "" }

func clusterIn(ctx context.Context, folder string) (*cluster.Member, error) {
	if benchmarking() {
		return cluster.JoinTemporary(ctx)
	}
	blank, err := blankHome(ctx)
	if err != nil {
		return nil, fmt.Errorf("make a blank cluster: %w", err)
	}
	home, err := os.MkdirTemp(folder, "chassis-cluster-")
	if err != nil {
		return nil, err
	}
	// cp keeps the modes, on which PostgreSQL insists.
	if output, err := exec.CommandContext(ctx, "cp", "-Rp", cluster.Folder(blank), home).CombinedOutput(); err != nil {
		return nil, errors.Join(fmt.Errorf("copy %s, which may be deleted: %w: %s", blank, err, output), os.RemoveAll(home))
	}
	return cluster.JoinTemporaryAt(ctx, home)
}

// quickFolder is for the cluster in which databases come and go. It is held in
// memory, if there is such a folder with room. Otherwise it is empty, for the usual one.
var quickFolder = sync.OnceValue(func() string {
	const folder, room = "/dev/shm", 4 << 30
	var disk syscall.Statfs_t
	if benchmarking() || syscall.Statfs(folder, &disk) != nil || float64(disk.Bavail)*float64(disk.Bsize) < room {
		return ""
	}
	return folder
})

// blankHome holds a stopped cluster on which nothing has been done. It is made
// once for each build of PostgreSQL, and stays in the user's cache folder.
func blankHome(ctx context.Context) (string, error) {
	bin, _, err := cluster.Nearest(0)
	if err != nil {
		return "", err
	}
	program, err := os.Stat(filepath.Join(bin, "postgres"))
	if err != nil {
		return "", err
	}
	kind := domain.DigestOf(fmt.Append(nil, bin, program.ModTime().UnixNano(), hasty, passwordRounds)).Short()
	return cachetest.Folder("postgres-"+kind, func(home string) error { return makeBlank(ctx, home) })
}

func makeBlank(ctx context.Context, home string) error {
	member, err := cluster.Join(ctx, home)
	if err != nil {
		return err
	}
	err = cheapenPassword(ctx, member.URL())
	member.Leave()
	if err := errors.Join(err, cluster.Stop(ctx, home)); err != nil {
		return err
	}
	settings, err := os.OpenFile(filepath.Join(cluster.Folder(home), "data", "postgresql.conf"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = settings.WriteString(hasty)
	return errors.Join(err, settings.Close())
}
