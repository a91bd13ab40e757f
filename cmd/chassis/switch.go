package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/profile"
	"chassis/domain/reducer"
	"chassis/domain/state"
	"chassis/runner"
	"chassis/storage"
)

func (a *app) switchCommand() *cobra.Command {
	list := func(cmd *cobra.Command) error {
		switches, err := a.runs.SwitchesOff(cmd.Context())
		if err != nil {
			return err
		}
		return listing(a, switches, "Every kill switch is on.", []string{"OFF", "BY", "SINCE"}, func(s storage.Switch) []string {
			return []string{s.Name, s.By, s.At.Local().Format(time.DateTime)}
		})
	}
	flip := func(off bool, role domain.Role) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			by, err := a.connectAs(cmd.Context(), role)
			if err == nil {
				err = a.runs.Switch(cmd.Context(), args[0], off, by)
			}
			if err != nil {
				return err
			}
			if err = list(cmd); err == nil && off && a.switchesNothing(cmd.Context(), args[0]) {
				a.say("Check the spelling: %s is not built in, and no open run has it. chassis switch on %[1]s undoes this.", args[0])
			}
			return err
		}
	}
	return family("switch", "Flip kill switches: rules, operator, dispatch, work, fork:NAME, provider:NAME",
		command("off NAME", "Add oversight or delay to every run", flip(true, domain.Member)),
		command("on NAME", "Go back to what the profiles say", flip(false, domain.Approver)),
		command("list", "List the switches that are off", a.connected(func(cmd *cobra.Command, _ []string) error { return list(cmd) })),
	)
}

// switchesNothing reports whether a switch names a provider or a fork that is nowhere to be seen.
// That is no refusal, since a later run may have it.
func (a *app) switchesNothing(ctx context.Context, name string) bool {
	if provider, ok := strings.CutPrefix(name, state.SwitchProvider); ok {
		builtIn := slices.Concat(config.AgentCLIs(), []string{state.HandoffProvider, reducer.CommandProvider})
		return !slices.Contains(builtIn, provider) && a.noOpenRun(ctx, func(run runner.Run) bool {
			_, configured := run.Config.Providers[provider]
			return configured
		})
	}
	fork, ok := strings.CutPrefix(name, state.SwitchFork)
	return ok && !slices.Contains(profile.ControlForks(), profile.ControlFork(fork)) && a.noOpenRun(ctx, func(run runner.Run) bool {
		stage := run.Profile.Stage(fork)
		return stage != nil && stage.Fork != nil
	})
}

// noOpenRun is false also when it cannot tell: a run cannot be read, or there are too many to read them all.
func (a *app) noOpenRun(ctx context.Context, has func(runner.Run) bool) bool {
	for _, status := range []state.Status{state.StatusRunning, state.StatusWaiting} {
		open, more, err := a.runs.List(ctx, storage.Filter{Status: string(status), Limit: 100})
		if err != nil || more != "" {
			return false
		}
		for _, s := range open {
			if run, err := a.runs.Load(ctx, s.ID); err != nil || has(run) {
				return false
			}
		}
	}
	return true
}
