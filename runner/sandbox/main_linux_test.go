package sandbox_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"chassis/runner/process"
	"chassis/runner/sandbox"
)

var mechanisms = []string{"bubblewrap", "landlock"}

// TestMain gives the tests a home of their own, and plays the programs that they run.
func TestMain(m *testing.M) {
	process.Main()
	if len(os.Args) == 5 && os.Args[1] == "play" {
		if err := play(os.Args[2], os.Args[3], os.Args[4]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	path := os.Getenv("PATH")
	os.Clearenv()
	os.Setenv("PATH", path)
	os.Setenv("HOME", home)
	m.Run()
}

func play(role, a, b string) error {
	switch role {
	case "dial":
		conn, err := net.Dial(a, b)
		if err == nil && a == "udp" {
			_ = conn.SetDeadline(time.Now().Add(time.Minute))
			_, _ = conn.Write([]byte("?"))
			_, err = conn.Read(make([]byte, 1))
		}
		return err
	case "serve":
		listener, err := net.Listen(a, b)
		if err != nil {
			return err
		}
		return play("dial", a, listener.Addr().String())
	default:
		box, err := sandbox.Detect(a)
		if err != nil {
			return err
		}
		launch := box.Launcher(sandbox.Policy{Write: []string{b}})
		return launch(context.Background(), process.Spec{Args: []string{"sh", "-c", stubborn}, Dir: b}).Err
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func detect(t testing.TB, setting string) *sandbox.Sandbox {
	t.Helper()
	box, err := sandbox.Detect(setting)
	must(t, err)
	return box
}

// files makes a folder of files that hold the word "content". "a -> b" is a link.
func files(t testing.TB, root string, names ...string) {
	t.Helper()
	for _, name := range names {
		name, target, link := strings.Cut(name, " -> ")
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if link {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte("content\n"), 0o700))
		}
	}
}

// sh runs a script, in which $SELF is this binary and $CHASSIS this process.
func sh(t testing.TB, launch process.Launcher, dir, script string, env ...string) (process.Exit, string) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	var out strings.Builder
	exit := launch(t.Context(), process.Spec{
		Args: []string{"sh", "-c", script}, Dir: dir, Stdout: &out, Stderr: &out, Timeout: 2 * time.Minute,
		Env: append(append(os.Environ(), "SELF="+self, fmt.Sprint("CHASSIS=", os.Getpid())), env...),
	})
	return exit, out.String()
}

// Root and other users get their confinement by different means.
func TestAsUnprivilegedUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run unprivileged")
	}
	dir, err := os.MkdirTemp("", "unprivileged")
	must(t, err)
	defer os.RemoveAll(dir)
	must(t, os.Chmod(dir, 0o755))
	self, err := os.Executable()
	must(t, err)
	must(t, exec.Command("install", "-m", "755", self, dir).Run())
	cmd := exec.Command(filepath.Join(dir, filepath.Base(self)), "-test.run=^TestGuard", "-test.v")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestGuardFiles") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func BenchmarkStart(b *testing.B) {
	for _, setting := range []string{"none", "bubblewrap", "landlock"} {
		b.Run(setting, func(b *testing.B) {
			root, policy := world(b)
			launch := detect(b, setting).Launcher(policy)
			for b.Loop() {
				if exit, out := sh(b, launch, root, "true"); !exit.OK() {
					b.Fatal(exit, out)
				}
			}
		})
	}
}
