package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/schedule"
	"chassis/runner"
)

func (a *app) scheduleCommand() *cobra.Command {
	change := func(use, short string, do func(ctx context.Context, name, by string) error) *cobra.Command {
		return command(use, short, func(cmd *cobra.Command, args []string) error {
			by, err := a.openAs(cmd.Context(), domain.Member)
			if err != nil {
				return err
			}
			return do(cmd.Context(), args[0], by)
		})
	}
	return family("schedule", "Start runs at set times, while chassis serve is up",
		a.addScheduleCommand(),
		command("list", "List the schedules", a.opened(func(cmd *cobra.Command, _ []string) error {
			return a.listSchedules(cmd.Context())
		})),
		command("show NAME", "Show a schedule's last firings", a.opened(func(cmd *cobra.Command, args []string) error {
			return a.listFirings(cmd.Context(), args[0])
		})),
		change("pause NAME", "Stop a schedule's firings; its open run goes on", func(ctx context.Context, name, by string) error {
			return a.saySchedule(ctx, name, a.db.PauseSchedule(ctx, name, by))
		}),
		change("resume NAME", "Let a paused schedule fire again", func(ctx context.Context, name, _ string) error {
			return a.saySchedule(ctx, name, a.runner.ResumeSchedule(ctx, name))
		}),
		change("remove NAME", "Remove a schedule; its runs stay", func(ctx context.Context, name, _ string) error {
			return a.did(a.db.RemoveSchedule(ctx, name), "Removed the schedule %s.", name)
		}),
		change("run NAME", "Start a schedule's run now, and leave it to a server", func(ctx context.Context, name, by string) error {
			run, err := a.runner.FireSchedule(ctx, name, by)
			if err != nil {
				return err
			}
			return a.result(run.Summary().Linked(a.baseURL(ctx)), "Started the run %s. A server carries it on, and so does chassis resume %[1]s.", run.State.Run)
		}),
	)
}

func (a *app) addScheduleCommand() *cobra.Command {
	var (
		req    runner.NewSchedule
		inputs []string
	)
	cmd := command("add NAME PROFILE", "Make a schedule for a registered repository", func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		if req.Run.Repository == "" || req.Cron == "" || req.Zone == "" {
			return domain.Refuse(domain.Invalid, "A schedule needs --repo, --cron and --zone.").
				Then("For example: chassis schedule add nightly mend --repo shop --cron '0 2 * * *' --zone Europe/Berlin")
		}
		req.Name, req.Run.Profile = args[0], args[1]
		if req.Run.Inputs, err = readInputs(inputs); err != nil {
			return err
		}
		if req.Run.By, err = a.openAs(ctx, domain.Member); err != nil {
			return err
		}
		_, err = a.runner.AddSchedule(ctx, req)
		return a.saySchedule(ctx, req.Name, err)
	})
	flags := cmd.Flags()
	flags.StringVar(&req.Run.Repository, "repo", "", "the registered repository's `name`")
	flags.StringVar(&req.Cron, "cron", "", "when, as a cron `expression` such as '0 2 * * mon-fri'")
	flags.StringVar(&req.Zone, "zone", "", "the time `zone` of that expression, such as Europe/Berlin")
	flags.StringVar(&req.Run.Ref, "ref", "", "the `branch` to start from (default: the repository's own)")
	flags.StringArrayVar(&inputs, "input", nil, "an input, as `NAME=VALUE` or NAME=@FILE, which is read now")
	flags.StringVar(&req.Run.Provider, "provider", "", "who takes the dispatches: a `name` that the repository configures")
	return cmd
}

// saySchedule reports how a change has left a schedule.
func (a *app) saySchedule(ctx context.Context, name string, changeErr error) error {
	if changeErr != nil {
		return changeErr
	}
	s, err := a.db.Schedule(ctx, name)
	if err != nil {
		return err
	}
	if s.PausedBy != "" {
		return a.result(s, "The schedule %s is paused.", name)
	}
	return a.result(s, "The schedule %s fires next at %s, if chassis serve is up.", name, timeIn(s, s.NextAt))
}

// timeIn writes a time by the schedule's own clock.
func timeIn(s schedule.Schedule, at time.Time) string {
	zone, _ := time.LoadLocation(s.Zone) // the text names the zone that it is in
	return at.In(cmp.Or(zone, time.UTC)).Format("Mon 2006-01-02 15:04 MST")
}

func (a *app) listSchedules(ctx context.Context) error {
	all, err := a.db.Schedules(ctx)
	if err != nil {
		return err
	}
	header := []string{"NAME", "PROFILE", "REPOSITORY", "CRON", "ZONE", "NEXT", "LAST"}
	return listing(a, all, "No schedules. See chassis schedule add --help.", header, func(s schedule.Schedule) []string {
		next, last := "paused by "+s.PausedBy, "-"
		if s.PausedBy == "" {
			next = timeIn(s, s.NextAt)
		}
		if len(s.Firings) > 0 {
			last = string(s.Firings[0].Outcome)
		}
		return []string{s.Name, s.Profile, s.Repository, s.Cron, s.Zone, next, last}
	})
}

func (a *app) listFirings(ctx context.Context, name string) error {
	s, err := a.db.Schedule(ctx, name)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(s)
	}
	return listing(a, s.Firings, "The schedule "+name+" has not fired yet.", []string{"TIME", "OUTCOME", "RUN OR REASON"}, func(f schedule.Firing) []string {
		return []string{timeIn(s, f.At), string(f.Outcome), cmp.Or(f.Reason, f.ID)}
	})
}
