package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/tasklist"
	"chassis/runner"
)

// carrying holds the flags of the commands that drive a run.
type carrying struct {
	noWait bool
	listen string
}

func (c *carrying) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.noWait, "no-wait", false, "return, with status 3, once the run waits on someone else")
	cmd.Flags().StringVar(&c.listen, "listen", "", "the `address` to serve the dashboard on, if a question waits and no server is up")
}

func (c *carrying) until() runner.Until {
	if c.noWait {
		return runner.Waiting
	}
	return runner.Closed
}

func (a *app) runCommand() *cobra.Command {
	var (
		req    runner.Request
		inputs []string
		how    carrying
	)
	cmd := command("run PROFILE", "Start a run, and drive it to its end", func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		req.Profile = args[0]
		if req.Inputs, err = readInputs(inputs); err != nil {
			return err
		}
		if throughServer() {
			return a.runThere(cmd, req, how)
		}
		plan, err := runner.Prepare(ctx, req)
		if err != nil {
			return err
		}
		return a.startPlan(ctx, plan, how)
	})
	flags := cmd.Flags()
	flags.StringVar(&req.Repository, "repo", ".", "the repository's `folder`; with CHASSIS_SERVER, its registered name")
	flags.StringVar(&req.Ref, "ref", "", "the `commit` to start from (default HEAD)")
	flags.StringVar(&req.ID, "id", "", "the run's `id`; the same one again attaches to that run")
	flags.StringArrayVar(&inputs, "input", nil, "an input, as `NAME=VALUE` or NAME=@FILE (@@ for a leading @)")
	flags.StringVar(&req.Provider, "provider", "", "who takes the dispatches, as `NAME` or NAME:MODEL")
	flags.StringVar(&req.Worker, "worker", "", "a `command` that takes every dispatch")
	flags.BoolVar(&req.Scripted, "scripted", false, "label the worker as a script, and no model")
	flags.BoolVar(&req.IncludeUncommitted, "include-uncommitted", false, "start from the working folder as it is")
	how.addFlags(cmd)
	return cmd
}

// startPlan starts a run, or attaches to it, and carries it on.
func (a *app) startPlan(ctx context.Context, plan *runner.Plan, how carrying) (err error) {
	if _, err := publicURL(); err != nil {
		return err
	}
	if plan.By, err = a.openAs(ctx, domain.Member); err != nil {
		return err
	}
	a.willHost.Store(!how.noWait)
	run, attached, err := a.runner.StartHere(ctx, plan, how.until())
	if err != nil {
		return err
	}
	if attached {
		return a.attach(ctx, plan, run, how)
	}
	a.say("Run %s", run.State.Run)
	a.sayUncommitted(plan)
	a.sayNotes(tasklist.Notes(plan.Tasks()))
	return a.carry(ctx, run, 0, how)
}

func (a *app) attach(ctx context.Context, plan *runner.Plan, run runner.Run, how carrying) error {
	differing, err := a.runner.Unheeded(ctx, plan, run)
	if err != nil {
		return err
	}
	a.say("Attached to the run %s.", run.State.Run)
	if len(differing) > 0 {
		a.say("It keeps what it started with, which differs in: %s. Another --id starts afresh.", strings.Join(differing, ", "))
	}
	return a.carry(ctx, run, run.State.Seq, how)
}

func (a *app) resumeCommand() *cobra.Command {
	var how carrying
	cmd := command("resume RUN", "Unpause a run and drive it on, or follow it while another process owns it", func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		by, err := a.connectAs(ctx, domain.Member)
		if err != nil {
			return err
		}
		before, err := a.runs.Load(ctx, args[0])
		if err != nil {
			return err
		}
		// A closed run is reported as it ended, so that a script can always wait with resume.
		if _, err := a.runs.Resume(ctx, args[0], by); err != nil && !domain.IsRefusal(err, domain.RunClosed) {
			return err
		}
		run, err := a.runs.Load(ctx, args[0])
		if err != nil {
			return err
		}
		return a.carry(ctx, run, before.State.Seq, how)
	})
	how.addFlags(cmd)
	return cmd
}

// carry drives or follows a run, printing its log after the given entry, and reports how it stands.
func (a *app) carry(ctx context.Context, run runner.Run, after int64, how carrying) error {
	p := &progress{app: a, id: run.State.Run, seq: after}
	if !how.noWait {
		p.host = a.newHost(ctx, how.listen, func() { p.prompt(ctx, "", 0) })
		a.hosting.Store(p.host)
		if after > 0 && !run.State.Closed() {
			if s := run.Summary(); !asking(s) {
				a.say("%s", s.Standing())
			}
			p.prompt(ctx, "", 0)
		}
	}
	host := p.host
	stop := p.follow(ctx)
	run, err := a.runs.Carry(ctx, p.id, how.until())
	host.stop()
	stop()
	if ctx.Err() != nil {
		a.say("Interrupted. The run stays open: a server carries it on, or chassis resume %s.", p.id)
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	a.say("")
	if err := a.report(ctx, run); err != nil {
		return err
	}
	switch {
	case !run.State.Closed():
		return exitStatus(exitWaiting)
	case !run.State.Ending.Success:
		return exitStatus(exitNo)
	}
	return nil
}

const uncommittedShown = 20

func (a *app) sayUncommitted(plan *runner.Plan) {
	paths := plan.Uncommitted
	if len(paths) == 0 {
		return
	}
	if plan.IncludeUncommitted {
		a.say("It includes %s:", domain.Plural(len(paths), "uncommitted change"))
	} else {
		a.say("It leaves out %s (--include-uncommitted takes them along):", domain.Plural(len(paths), "uncommitted change"))
	}
	for _, path := range paths[:min(len(paths), uncommittedShown)] {
		a.say("  %s", path)
	}
	if more := len(paths) - uncommittedShown; more > 0 {
		a.say("  and %d more", more)
	}
}

func readInputs(flags []string) (map[string]profile.Given, error) {
	inputs := map[string]profile.Given{}
	for _, flag := range flags {
		name, value, ok := strings.Cut(flag, "=")
		if _, twice := inputs[name]; twice {
			return nil, domain.Refuse(domain.Invalid, "The input %s is given twice.", name).Then("Give it once; a list is written as a,b or as JSON.")
		}
		if !ok || name == "" {
			return nil, domain.Refuse(domain.Invalid, "--input %s has no name and value.", domain.Clip(flag, 100)).Then("Write NAME=VALUE or NAME=@FILE.")
		}
		path, fromFile := strings.CutPrefix(value, "@")
		if !fromFile || strings.HasPrefix(path, "@") {
			inputs[name] = profile.Given{Text: path}
			continue
		}
		content, err := readInputFile(path)
		if err != nil {
			return nil, domain.Refuse(domain.Invalid, "The file %s of the input %s cannot be read: %v.", path, name, errors.Unwrap(err)).
				Then("For a value that begins with @, write @@.")
		}
		inputs[name] = profile.Given{Text: string(content), FromFile: true, File: path}
	}
	return inputs, nil
}

// readInputFile reads enough for an input that is too large to be refused as that, in any encoding.
func readInputFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 4*profile.MaxInputBytes))
}
