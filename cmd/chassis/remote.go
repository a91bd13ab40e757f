package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/runner"
	"chassis/runner/transport"
)

// connected runs a command that reads runs, here or through a server.
func (a *app) connected(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.connect(cmd.Context()); err != nil {
			return err
		}
		return run(cmd, args)
	}
}

// onlyHere refuses the flags that a server takes from nobody.
func onlyHere(cmd *cobra.Command, flags ...string) error {
	for _, flag := range flags {
		if cmd.Flags().Changed(flag) {
			return domain.Refuse(domain.Invalid, "%s --%s does not work through a server, and CHASSIS_SERVER is set.", cmd.CommandPath(), flag).
				Then("Leave it out, or unset CHASSIS_SERVER to run on this machine.")
		}
	}
	return nil
}

// startThere has the server start a run, or attaches to the one of that id, and follows it.
func (a *app) startThere(ctx context.Context, id string, how carrying, start func() (runner.Run, error)) error {
	if err := a.connect(ctx); err != nil {
		return err
	}
	var before runner.Run
	if id != "" {
		before, _ = a.runs.Load(ctx, id) // starting meets the same failure, unless that is only the run's absence
	}
	run, err := start()
	if err != nil {
		return err
	}
	if before.State != nil {
		a.say("Attached to the run %s.", id)
		return a.carry(ctx, run, before.State.Seq, how)
	}
	a.say("Run %s", run.State.Run)
	a.say("It runs on %s, from commit %s there. Nothing in this folder is sent along.", a.server.URL, run.State.Baseline.Short())
	return a.carry(ctx, run, 0, how)
}

// runThere starts a run on a registered repository: the one that --repo names, or else the one with this folder's origin.
func (a *app) runThere(cmd *cobra.Command, req runner.Request, how carrying) error {
	ctx := cmd.Context()
	if err := onlyHere(cmd, "worker", "scripted", "include-uncommitted", "listen"); err != nil {
		return err
	}
	there := runner.Registered{Repository: req.Repository, Profile: req.Profile, Ref: req.Ref, ID: req.ID, Provider: req.Provider, Inputs: req.Inputs}
	var identity string
	// No registered name begins with a dot or holds a slash.
	if strings.HasPrefix(req.Repository, ".") || strings.Contains(req.Repository, "/") {
		origin, err := transport.Origin(ctx, req.Repository, os.Environ())
		if errors.Is(err, transport.ErrNoOrigin) {
			return domain.Refuse(domain.Invalid, "This folder has no remote called origin, by which the server could find its repository.").
				Then("Give --repo NAME, as the server has it registered.")
		} else if err != nil {
			return err
		}
		there.Repository, identity = "", transport.Identity(origin.URL())
	}
	return a.startThere(ctx, req.ID, how, func() (runner.Run, error) { return a.server.Start(ctx, there, identity) })
}
