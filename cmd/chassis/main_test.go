package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"chassis/runner/process"
	"chassis/runner/provider"
	"chassis/runner/workspace"
	"chassis/storage/cluster"
	"chassis/storage/pgtest"
)

// patience bounds every wait. It is reached only when a test fails.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	process.Main()
	provider.Main()
	testscript.Main(pgtest.Wrap(m), map[string]func(){"chassis": main})
}

// systemTools is all that a test's PATH holds besides chassis, so that no agent CLI of the machine can be found.
var systemTools = strings.Fields(`
	sh bash env git bwrap sandbox-exec
	awk basename cat chmod cmp cp cut date dd diff dirname echo expr false find flock grep gzip head id kill
	ln ls mkdir mkfifo mktemp mv nohup od printf ps pwd readlink rm rmdir sed seq setsid sleep sort stat
	tail tar tee test touch tr true uname uniq wc xargs yes`)

// toolFolder is the folder in which testscript has put chassis, with links to the system tools added.
var toolFolder = sync.OnceValues(func() (string, error) {
	self, err := exec.LookPath("chassis")
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(self)
	for _, tool := range systemTools {
		if path, missing := exec.LookPath(tool); missing == nil {
			err = errors.Join(err, os.Symlink(path, filepath.Join(dir, tool)))
		}
	}
	return dir, err
})

// newEnvironment returns the whole environment of a user who has a database and
// homes of their own. Dashboards listen on a free port, never on the default one.
func newEnvironment(t testing.TB) []string {
	t.Helper()
	tools, err := toolFolder()
	must(t, err)
	root, err := os.MkdirTemp("", "chassis-test-")
	must(t, err)
	root, err = filepath.EvalSymlinks(root)
	must(t, err)
	userHome, dataHome := filepath.Join(root, "home"), filepath.Join(root, "data")
	// An embedded cluster that root starts runs as another user, who must reach its folder.
	must(t, errors.Join(os.Chmod(root, 0o755), os.Mkdir(userHome, 0o700)))
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		must(t, errors.Join(cluster.Stop(ctx, dataHome), racesIn(root), workspace.Remove(root)))
	})
	env := []string{
		"PATH=" + tools, "HOME=" + userHome, "LANG=C.UTF-8", "TZ=UTC",
		"GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(root, "race"),
		"CHASSIS_HOME=" + dataHome, "CHASSIS_DATABASE_URL=" + pgtest.URL(t), "CHASSIS_LISTEN=127.0.0.1:0",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	if _, measuring := t.(*testing.B); !measuring {
		// A short command would spend a seventh of its time collecting garbage.
		env = append(env, "GOGC=400")
	}
	if postgres, err := exec.LookPath("postgres"); err == nil {
		env = append(env, "CHASSIS_POSTGRES_BIN="+filepath.Dir(postgres))
	}
	for _, name := range []string{"CHASSIS_POSTGRES_BIN", "GOCOVERDIR"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// racesIn returns what the race detector reported of a test's processes. Their exit status
// would not tell, since many are killed or are expected to fail.
func racesIn(root string) error {
	reports, err := filepath.Glob(filepath.Join(root, "race.*"))
	for _, name := range reports {
		report, unread := os.ReadFile(name)
		err = errors.Join(err, unread, fmt.Errorf("the race detector, in a chassis process:\n%s", report))
	}
	return err
}

// freeAddress returns a loopback address on which nothing listens.
func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// poll reports whether the condition came to hold.
func poll(holds func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; !holds(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
