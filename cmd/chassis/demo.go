package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chassis/cmd/chassis/demo"
	"chassis/domain"
	"chassis/runner"
	"chassis/runner/workspace"
	"chassis/storage/cluster"
	"chassis/web"
)

const (
	demoUser     = "demo"
	demoLinkLife = 12 * time.Hour
)

func (a *app) demoCommand() *cobra.Command {
	var address string
	cmd := command("demo", "Serve the dashboard, and audit a sample application with a scripted worker", func(cmd *cobra.Command, _ []string) error {
		dir, err := a.setUpDemo(cmd.Context())
		if err != nil {
			return err
		}
		return a.serve(cmd.Context(), address, func(ctx context.Context, url string) error { return a.runDemo(ctx, url, dir) })
	})
	cmd.Flags().StringVar(&address, "listen", "", listenUsage)
	worker := command("worker", "Play the scripted worker's part in CHASSIS_TASK", func(*cobra.Command, []string) error {
		return demo.Work(os.Getenv("CHASSIS_TASK"), os.Getenv("CHASSIS_OUT"), a.stdout)
	})
	worker.Hidden = true
	cmd.AddCommand(worker)
	return cmd
}

func demoRepository(dir string) string { return filepath.Join(dir, "shop") }

// setUpDemo makes the sample and its production database, in a folder that goes when the command ends.
func (a *app) setUpDemo(ctx context.Context) (string, error) {
	if err := a.requireDemoPrograms(); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "chassis-demo-")
	if err != nil {
		return "", err
	}
	a.atClose(func() { _ = workspace.Remove(dir) }) // it is in the temporary folder in any case
	stopAtClose := func(home string) {
		a.atClose(func() { _ = cluster.Stop(context.WithoutCancel(ctx), home) }) // or it stops by itself
	}
	// Unless a home is named, the demo has one of its own.
	if os.Getenv("CHASSIS_HOME") == "" {
		own := filepath.Join(dir, "home")
		if err := errors.Join(os.Setenv("CHASSIS_HOME", own), os.Unsetenv("CHASSIS_DATABASE_URL")); err != nil {
			return "", err
		}
		stopAtClose(own)
	}
	if err := demo.Create(ctx, demoRepository(dir)); err != nil {
		return "", err
	}
	productionHome := filepath.Join(dir, "production")
	production, err := cluster.Join(ctx, productionHome)
	if err != nil {
		return "", err
	}
	stopAtClose(productionHome)
	a.atClose(production.Leave)
	return dir, errors.Join(demo.Deploy(ctx, production.URL()), os.Setenv(demo.ProductionVariable, production.URL()))
}

// runDemo keeps the run in this process, since no other knows where the sample's production is.
func (a *app) runDemo(ctx context.Context, url, dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	id := strings.TrimPrefix(filepath.Base(dir), "chassis-")
	plan, err := runner.Prepare(ctx, runner.Request{
		Profile: demo.Profile, Repository: demoRepository(dir), ID: id, By: demoUser,
		Worker: "'" + strings.ReplaceAll(self, "'", `'\''`) + "' demo worker", Scripted: true,
	})
	if err != nil {
		return err
	}
	token, err := a.demoSignIn(ctx)
	if err != nil {
		return err
	}
	run, _, err := a.runner.StartHere(ctx, plan, runner.Closed)
	if err != nil {
		return err
	}
	// A run whose repository is about to go is not left open.
	a.atClose(func() { _, _ = a.runner.Cancel(context.WithoutCancel(ctx), id, demoUser, "The demo ended.") })

	a.say("Chassis audits, repairs and certifies a small shop, whose production database has drifted.")
	a.say("The worker is a script, and no model. The gates, git, tests and databases are real.")
	a.say("The sample repository is %s.", plan.Repository)
	a.say("")
	link := url + web.SignInPath(token, "/runs/"+id)
	if err := a.result(map[string]string{"run": id, "url": link}, "Open this link, which signs you in once: %s", link); err != nil {
		return err
	}
	return a.narrate(ctx, run, url)
}

// demoSignIn makes a user who has no password, and who is removed when the demo ends.
func (a *app) demoSignIn(ctx context.Context) (string, error) {
	name := fmt.Sprintf("%s-%d", demoUser, os.Getpid())
	if users, err := a.db.Users(ctx); err == nil && len(users) == 0 {
		name = demoUser
	}
	if err := a.db.EnsureUser(ctx, name, domain.Approver); err != nil {
		return "", err
	}
	a.atClose(func() { _ = a.db.RemoveUser(context.WithoutCancel(ctx), name) }) // its one link expires anyway
	return a.db.CreateSignInLink(ctx, name, demoLinkLife)
}
