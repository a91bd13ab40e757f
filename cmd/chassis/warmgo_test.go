package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"

	"chassis/cmd/chassis/demo"
	"chassis/storage/cachetest"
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
var seedCache = sync.OnceValues(func() (string, error) { return cachetest.Folder(runtime.Version(), buildSample) })

func buildSample(cache string) error {
	home, err := os.MkdirTemp("", "chassis-sample-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	sample := filepath.Join(home, "sample")
	if err := demo.Create(context.Background(), sample); err != nil {
		return err
	}
	build := exec.Command("sh", "-ec", "go test -run '^$' ./...; go vet ./...")
	build.Dir, build.Env = sample, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GOCACHE=" + cache, "CGO_ENABLED=0", "GOTOOLCHAIN=local"}
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the sample: %w: %s", err, output)
	}
	return nil
}
