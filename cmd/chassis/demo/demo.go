// Package demo holds all that knows the sample of chassis demo: a shop with planted
// defects, its drifted production database, and the scripted worker that audits it.
package demo

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/rogpeppe/go-internal/txtar"
)

const (
	// Profile is what the sample is taken through.
	Profile = "cure-v2"
	// ProductionVariable is where the sample's configuration looks for production. It is
	// not the usual one, so the demo never reads a database of the user's.
	ProductionVariable = "CHASSIS_PRODUCTION_URL_DEMO"
)

//go:embed sample.txtar
var sample []byte

// Create makes the sample a git repository in dir.
func Create(ctx context.Context, dir string) error {
	if err := txtar.Write(txtar.Parse(sample), dir); err != nil {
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

const (
	// productionRoles lacks the membership that the clone's set-up gives an analyst.
	productionRoles = "CREATE ROLE guest; CREATE ROLE clerk; CREATE ROLE analyst;\n"
	// drift was granted by hand, so no file of the repository tells of it.
	drift = "GRANT SELECT ON customers TO guest;\n"
)

// Deploy makes an empty database, in a cluster of its own, the sample's production.
func Deploy(ctx context.Context, url string) error {
	script := []string{productionRoles}
	for _, file := range txtar.Parse(sample).Files {
		if strings.HasPrefix(file.Name, "db/migrations/") {
			script = append(script, string(file.Data))
		}
	}
	conn, err := pgx.Connect(ctx, url)
	if err == nil {
		defer conn.Close(ctx)
		_, err = conn.Exec(ctx, strings.Join(append(script, drift), ""))
	}
	if err != nil {
		return fmt.Errorf("make the sample's production database: %w", err)
	}
	return nil
}
