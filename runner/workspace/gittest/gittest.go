// Package gittest makes real git repositories for tests.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"chassis/domain"
)

// Files maps paths to their content.
type Files map[string]string

// Repo is a working tree in which a test runs git.
type Repo struct {
	Dir string
	t   testing.TB
}

// New makes a repository in a temporary folder, with the files in a first commit on main.
func New(t testing.TB, files Files) *Repo {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	repo := At(t, dir)
	repo.Git("init", "--quiet", "--template=", "--initial-branch=main")
	repo.Commit(files)
	return repo
}

// At works in a folder that exists already, such as a checkout.
func At(t testing.TB, dir string) *Repo { return &Repo{Dir: dir, t: t} }

// Git runs git, free of the machine's configuration, and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return r.run("git", args...)
}

// Sh runs a shell script that stops at the first failure, and returns its trimmed output.
func (r *Repo) Sh(script string) string {
	r.t.Helper()
	return r.run("sh", "-ec", script)
}

func (r *Repo) run(program string, args ...string) string {
	r.t.Helper()
	var complaint strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = r.Dir, &complaint
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=gc.auto", "GIT_CONFIG_VALUE_0=0",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("%s %q in %s: %v\n%s%s", program, args, r.Dir, err, out, complaint.String())
	}
	return strings.TrimSpace(string(out))
}

// Write writes the files, with the folders that they need.
func (r *Repo) Write(files Files) {
	r.t.Helper()
	for name, content := range files {
		path := filepath.Join(r.Dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			r.t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			r.t.Fatal(err)
		}
	}
}

// Commit writes the files and commits everything that is not ignored.
func (r *Repo) Commit(files Files) domain.Commit {
	r.t.Helper()
	r.Write(files)
	return domain.Commit(r.Sh("git add --all; git commit --quiet --allow-empty --message 'Change files'; git rev-parse HEAD"))
}

// Head returns the current commit.
func (r *Repo) Head() domain.Commit {
	r.t.Helper()
	return domain.Commit(r.Git("rev-parse", "HEAD"))
}
