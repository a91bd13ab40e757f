package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"chassis/cmd/chassis/demo"
	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner/archive"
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
	cmd := command("demo", "Serve the dashboard, and show a sample run with a scripted worker", func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		dir, err := os.MkdirTemp("", "chassis-demo-")
		if err != nil {
			return err
		}
		a.atClose(func() { _ = workspace.Remove(dir) }) // it is in the temporary folder in any case
		// Unless a home is named, the demo has one of its own, which goes when it ends.
		if os.Getenv("CHASSIS_HOME") == "" {
			own := filepath.Join(dir, "home")
			if err := errors.Join(os.Setenv("CHASSIS_HOME", own), os.Unsetenv("CHASSIS_DATABASE_URL")); err != nil {
				return err
			}
			a.atClose(func() { _ = cluster.Stop(context.WithoutCancel(ctx), own) }) // or it stops by itself
		}
		repository := filepath.Join(dir, "shop")
		if err := demo.Create(ctx, repository); err != nil {
			return err
		}
		return a.serve(ctx, address, func(ctx context.Context, url string) error { return a.tellStory(ctx, url, repository) })
	})
	cmd.Flags().StringVar(&address, "listen", "", listenUsage)
	return cmd
}

// tellStory has another process start the run, kills that process once the
// question is answered, and leaves the rest to this one's server.
func (a *app) tellStory(ctx context.Context, url, repository string) error {
	id := "demo-" + strings.TrimPrefix(filepath.Base(filepath.Dir(repository)), "chassis-demo-")
	token, err := a.demoSignIn(ctx)
	if err != nil {
		return err
	}
	owner, err := a.startDemoRun(ctx, id, repository)
	if err != nil {
		return err
	}
	a.say("The worker in this demo is a script, and no model. The gates, git, tests and database are real.")
	a.say("The sample repository is %s.", repository)
	a.say("")
	link := url + web.SignInPath(token, "/runs/"+id)
	if err := a.result(map[string]string{"run": id, "url": link}, "Open this link, which signs you in once: %s", link); err != nil {
		return err
	}
	a.say("")
	approved := false
	err = a.runner.Follow(ctx, id, 0, func(e runlog.Sealed) error {
		if e.Kind != runlog.StageStarted {
			a.printEntry(e)
		}
		switch {
		case e.Kind == runlog.ForkEscalated:
			a.say("Answer it on the page: %s/e/%s", url, e.Fork)
		case e.Kind == runlog.AuthorityWidened:
			approved = true
		case e.Kind == runlog.WorkStarted && approved:
			approved = false
			a.say("Killing the process that owns the run, with SIGKILL. The server takes over when its claim lapses.")
			_ = owner.Kill() // if it has gone already, the story is the same
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.endStory(ctx, id)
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

// startDemoRun returns once the run exists.
func (a *app) startDemoRun(ctx context.Context, id, repository string) (*os.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var complaint strings.Builder
	run := exec.Command(self, "run", "mend", "--repo", repository, "--id", id, "--worker", demo.Worker, "--scripted")
	run.Env, run.Stderr = append(os.Environ(), "CHASSIS_TOKEN="), &complaint
	if err := run.Start(); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = run.Wait() // it is meant to be killed
	}()
	a.atClose(func() {
		// A run whose repository is about to go is not left open.
		_, _ = a.runner.Cancel(context.WithoutCancel(ctx), id, demoUser, "The demo ended.")
		_ = run.Process.Signal(syscall.SIGTERM)
		<-ended
	})
	for {
		if _, err := a.db.Run(ctx, id); !domain.IsRefusal(err, domain.NotFound) {
			return run.Process, err
		}
		select {
		case <-ended:
			return nil, errors.New(strings.TrimPrefix(strings.TrimSpace(complaint.String()), "chassis: "))
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (a *app) endStory(ctx context.Context, id string) error {
	run, err := a.runner.Load(ctx, id)
	if err != nil {
		return err
	}
	verdict, err := archive.VerifyStored(ctx, a.db, id)
	if err != nil {
		return err
	}
	if !verdict.OK {
		return domain.Refuse(domain.Broken, "The demo's run does not verify: %s", verdict.Problem)
	}
	a.say("")
	a.say("%s", run.Summary().Standing())
	a.say("Verified: %d entries replayed, head %s.", verdict.Entries, verdict.Head)
	a.say("The dashboard stays up until you press Ctrl-C.")
	return nil
}
