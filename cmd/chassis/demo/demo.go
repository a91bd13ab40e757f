// Package demo holds the sample repository of chassis demo: a shop whose test
// fails because of a defect outside the paths that a run may change.
package demo

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
)

//go:embed all:sample
var files embed.FS

// Worker is the command of the sample's scripted worker.
const Worker = "sh .chassis/scripted-worker.sh"

// Create makes the sample a git repository in dir, which must not exist.
func Create(ctx context.Context, dir string) error {
	sample, err := fs.Sub(files, "sample")
	if err == nil {
		err = os.CopyFS(dir, sample)
	}
	if err != nil {
		return err
	}
	for _, args := range [][]string{{"init", "-q", "-b", "main"}, {"add", "."}, {"commit", "-q", "-m", "Add the shop"}} {
		git := exec.CommandContext(ctx, "git", append([]string{"-c", "user.name=Chassis", "-c", "user.email=chassis@localhost"}, args...)...)
		git.Dir, git.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		if output, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("make the sample repository, for which git must be installed: %w: %s", err, output)
		}
	}
	return nil
}
