package gittest

import (
	"os"
	"path/filepath"
)

// Publish makes a bare copy of the repository its remote origin, and returns that.
func (r *Repo) Publish() *Repo {
	r.t.Helper()
	origin := At(r.t, r.t.TempDir())
	r.Git("clone", "--quiet", "--bare", "--template=", ".", origin.Dir)
	r.Git("remote", "add", "origin", origin.Dir)
	return origin
}

// Hook gives a bare repository a hook that runs the script.
func (r *Repo) Hook(name, script string) {
	r.t.Helper()
	r.Write(Files{"hooks/" + name: "#!/bin/sh\n" + script + "\n"})
	if err := os.Chmod(filepath.Join(r.Dir, "hooks", name), 0o755); err != nil {
		r.t.Fatal(err)
	}
}
