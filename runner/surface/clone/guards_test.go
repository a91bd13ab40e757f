package clone

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"chassis/domain/surface/finding"
	"chassis/runner/sandbox"
)

func eachSandbox(t *testing.T, test func(t *testing.T, setting string)) {
	settings := []string{"bubblewrap", "landlock", "none"}
	if runtime.GOOS != "linux" {
		settings = []string{"", "none"}
	}
	for _, setting := range settings {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			test(t, setting)
		})
	}
}

// openFolder makes a folder that every account may use, so that only the sandbox can guard it.
func openFolder(t *testing.T) string {
	dir, err := os.MkdirTemp("/var/tmp", "chassis-test-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o777))
	return dir
}

// attempt makes a table of the given name if the statement succeeds.
func attempt(name, statement string) string {
	return fmt.Sprintf("DO $do$ BEGIN %s; CREATE TABLE %s (); EXCEPTION WHEN OTHERS THEN NULL; END $do$;\n", statement, name)
}

func TestGuards(t *testing.T) {
	home, data, elsewhere := openFolder(t), openFolder(t), openFolder(t)
	for _, dir := range []string{home, data} {
		must(t, errors.Join(os.WriteFile(dir+"/key", []byte("key"), 0o600), os.Chmod(dir+"/key", 0o644)))
	}
	t.Setenv("HOME", home)
	t.Setenv("CHASSIS_PRODUCTION_URL", "postgres://app:secret@127.0.0.1:1/app")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	program := func(command string) string { return "COPY (SELECT WHERE false) TO PROGRAM $$" + command + "$$" }
	sql := attempt("ran", program("true")) +
		attempt("read_home", "PERFORM pg_read_file('"+home+"/key')") +
		attempt("read_data", program("cat "+data+"/key")) +
		attempt("wrote", program("touch "+elsewhere+"/$PPID")) +
		attempt("network", program("bash -c ': >/dev/tcp/"+strings.Replace(listener.Addr().String(), ":", "/", 1)+"'")) +
		attempt("saw_url", program("env | grep -q PRODUCTION")) +
		attempt("was_root", program("id | grep -q '[=,]0(root)'")) +
		attempt("had_capability", program("grep -Eq '^Cap(Prm|Eff|Amb):.*[1-9a-f]' /proc/self/status")) +
		// The next file's session must still reach the clone.
		attempt("moved_socket", program("ln -sf "+elsewhere+"/socket ../"+socketName))
	eachSandbox(t, func(t *testing.T, setting string) {
		box, err := sandbox.Detect(setting)
		must(t, err)
		c := build(t, Options{Sandbox: box, Hide: []string{data}}, sourceOf("db/1.sql", sql, "db/2.sql", "SELECT 1"), finding.Built)
		var got []string
		for _, relation := range c.Snapshot.Relations {
			got = append(got, relation.Name)
		}
		want := "moved_socket ran"
		if setting == "none" {
			want = "moved_socket network ran read_data read_home wrote"
		}
		if strings.Join(got, " ") != want {
			t.Errorf("the SQL achieved %v, want %s", got, want)
		}
	})
}

// linger builds a clone, prints its folder, and waits in a migration to be killed.
func linger(setting string) {
	box, err := sandbox.Detect(setting)
	if err != nil {
		panic(err)
	}
	c, err := open(context.Background(), Options{Sandbox: box}, sourceOf("db/1.sql", "SELECT 1"))
	if err != nil {
		panic(err)
	}
	fmt.Println(c.folder.top)
	panic(c.administer(context.Background(), "SELECT pg_sleep(3600)"))
}

func TestNothingOutlivesAKilledCommand(t *testing.T) {
	t.Parallel()
	eachSandbox(t, func(t *testing.T, setting string) {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "linger", setting)
		cmd.Stderr = os.Stderr
		out, err := cmd.StdoutPipe()
		must(t, errors.Join(err, cmd.Start()))
		line, err := bufio.NewReader(out).ReadString('\n')
		must(t, err)
		top := strings.TrimSpace(line)
		running := func() bool {
			processes, err := exec.Command("ps", "-Aww", "-o", "args").Output()
			must(t, err)
			return strings.Contains(string(processes), top)
		}
		sweep(filepath.Dir(top))
		if _, err := os.Stat(top); err != nil || !running() {
			t.Fatalf("a clone in use is gone: %v", err)
		}
		must(t, cmd.Process.Kill())
		_ = cmd.Wait() // it was killed
		for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
			next, err := newFolder()
			must(t, err)
			next.remove()
			if _, err := os.Stat(top); err != nil && !running() {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("%s, or its server, is still there", top)
			}
		}
	})
}

// Root and other users get their clone by different means.
func TestGuardsAsUnprivilegedUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run unprivileged")
	}
	t.Parallel()
	self, err := os.Executable()
	must(t, err)
	dir := openFolder(t)
	must(t, exec.Command("install", "-m", "755", self, dir).Run())
	cmd := exec.Command(filepath.Join(dir, filepath.Base(self)), "-test.run=^TestGuards$", "-test.v")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "CHASSIS_POSTGRES_BIN=" + os.Getenv("CHASSIS_POSTGRES_BIN")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestGuards") {
		t.Fatalf("%v\n%s", err, out)
	}
}
