package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"

	"chassis/cmd/chassis/demo"
)

// seedingGo is a go that begins each new build cache as a copy of another.
const seedingGo = `#!/bin/sh
if [ -n "$GOCACHE" ] && [ ! -e "$GOCACHE" ]; then cp -R '%s' "$GOCACHE.$$" && mv "$GOCACHE.$$" "$GOCACHE"; fi
exec '%s' "$@"
`

// withWarmGo is withGo for a run that keeps a build cache of its own, and need not compile the standard library into it.
func (term terminal) withWarmGo() terminal {
	term.t.Helper()
	program, err := exec.LookPath("go")
	must(term.t, err)
	seed, err := seedCache()
	must(term.t, err)
	dir := filepath.Join(filepath.Dir(term.getenv("HOME")), "go-only")
	must(term.t, os.Mkdir(dir, 0o755))
	// A child that is forked while the script is open for writing would keep it from being run.
	write := exec.Command("sh", "-c", `printf %s "$1" >go && chmod 755 go`, "sh", fmt.Sprintf(seedingGo, seed, program))
	write.Dir = dir
	must(term.t, write.Run())
	return term.with("PATH=" + term.getenv("PATH") + ":" + dir)
}

// seedCache is a build cache with as much of the standard library as the demo's sample needs.
// It is made once for each version of Go, and stays in the user's cache folder.
var seedCache = sync.OnceValues(func() (string, error) {
	caches, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	seed := filepath.Join(caches, "chassis-tests", runtime.Version())
	if _, err := os.Stat(seed); err == nil {
		return seed, nil
	}
	if err := os.MkdirAll(filepath.Dir(seed), 0o755); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(filepath.Dir(seed), "draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	sample, cache := filepath.Join(draft, "sample"), filepath.Join(draft, "cache")
	if err := demo.Create(context.Background(), sample); err != nil {
		return "", err
	}
	build := exec.Command("sh", "-ec", "go test -run '^$' ./...; go vet ./...")
	build.Dir, build.Env = sample, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + draft, "GOCACHE=" + cache, "CGO_ENABLED=0", "GOTOOLCHAIN=local"}
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the sample: %w: %s", err, output)
	}
	// Another test binary may have been quicker.
	if err := os.Rename(cache, seed); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return seed, nil
})
