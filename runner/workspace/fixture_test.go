package workspace_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/runner/workspace"
	"chassis/runner/workspace/gittest"
)

// TestMain keeps the git configuration of whoever runs the tests out of them.
func TestMain(m *testing.M) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME"} {
		check(os.Setenv(name, os.DevNull))
	}
	m.Run()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func second[T any](_ T, err error) error { return err }

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func refused(t *testing.T, err error, code domain.Code, mention string) {
	t.Helper()
	if !domain.IsRefusal(err, code) || !strings.Contains(err.Error(), mention) {
		t.Errorf("got %v, want a refusal %s that mentions %q", err, code, mention)
	}
}

// wrapGit puts a line of shell before every run of the real git.
func wrapGit(t *testing.T, line string) {
	bin := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n%s\nexec %s \"$@\"\n", line, must(exec.LookPath("git")))
	check(os.WriteFile(filepath.Join(bin, "git"), []byte(script), 0o755))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

// fixture is a user's repository, imported into a mirror.
type fixture struct {
	t    testing.TB
	user *gittest.Repo
	repo *workspace.Repo
	base domain.Commit
}

func newFixture(t testing.TB) fixture {
	return mirror(t, gittest.New(t, gittest.Files{"a.txt": "one\n", "src/b.txt": "two\n", ".gitignore": ".env\nbuild/\n"}))
}

func mirror(t testing.TB, user *gittest.Repo) fixture {
	f := fixture{t: t, user: user, repo: must(must(workspace.Open(t.Context(), t.TempDir(), user.Dir)).ForRun("run")), base: user.Head()}
	check(f.repo.Import(t.Context(), "run", f.base))
	return f
}

func (f fixture) checkout(commit domain.Commit) *workspace.Checkout {
	return must(f.repo.Checkout(f.t.Context(), commit, filepath.Join(f.t.TempDir(), "work")))
}

func (f fixture) sh(dir, script string) string {
	f.t.Helper()
	return gittest.At(f.t, dir).Sh(script)
}

func (f fixture) options() workspace.CaptureOptions {
	return workspace.CaptureOptions{Run: "run", Baseline: f.base, Message: "Work"}
}

// work runs a script in a new checkout and captures the result.
func (f fixture) work(commit domain.Commit, script string) workspace.Captured {
	f.t.Helper()
	checkout := f.checkout(commit)
	f.sh(checkout.Dir, script)
	return must(checkout.Capture(f.t.Context(), f.options()))
}

// summary writes changes as "added a.txt", with any mode but a plain file's.
func summary(changes []domain.Change) string {
	var lines []string
	for _, change := range changes {
		line := fmt.Sprintf("%s %s %s %s", change.Kind, change.Path, strings.TrimPrefix(change.Mode, "100644"), change.Target)
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "; ")
}

// listing shows every file below a folder with its mode and content.
const listing = `{ find . -type d; find . -type l; find . -type f -perm -100; find . -type f ! -path ./.git/index -exec cksum {} +; } | sort`
