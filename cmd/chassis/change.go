package main

import (
	"context"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/tasklist"
	"chassis/runner"
)

// changing makes a command that hands one NAME=VALUE or NAME=@FILE to an open run.
func (a *app) changing(use, short, example string, do func(context.Context, runner.Change) error) *cobra.Command {
	cmd := command(use, short, func(cmd *cobra.Command, args []string) (err error) {
		inputs, err := readInputs(args[1:])
		if err != nil {
			return err
		}
		change := runner.Change{Run: args[0]}
		for change.Input, change.Given = range inputs {
			break
		}
		if change.By, err = a.connectAs(cmd.Context(), domain.Member); err != nil {
			return err
		}
		return do(cmd.Context(), change)
	})
	cmd.Example = example
	return cmd
}

func (a *app) setCommand() *cobra.Command {
	return a.changing("set RUN NAME=VALUE", "Change an open run's goal, or another changeable input", "  chassis set RUN goal='The importer reads CSV too'",
		func(ctx context.Context, c runner.Change) error {
			run, err := a.runs.SetInput(ctx, c)
			if err != nil {
				return err
			}
			return a.steered(ctx, run, "Set "+c.Input+".")
		})
}

func (a *app) addCommand() *cobra.Command {
	return a.changing("add RUN NAME=ITEMS", "Add tasks, or other items, to the end of an open run's list",
		"  chassis add RUN tasks=@more.json\n  chassis add RUN tasks='{task_id: docs, intent: The README explains imports}'",
		func(ctx context.Context, c runner.Change) error {
			run, err := a.runs.AddItems(ctx, c)
			if err != nil {
				return err
			}
			if in, _ := run.Profile.Input(c.Input); in.Type == profile.Tasks {
				if q, err := a.runs.Queue(ctx, run); err == nil {
					a.sayNotes(tasklist.Notes(q.Tasks))
				}
			}
			return a.steered(ctx, run, "Added to "+c.Input+".")
		})
}

func (a *app) unblockCommand() *cobra.Command {
	var note string
	cmd := command("unblock RUN ITEM", "Queue a blocked task, or another failed item, again", func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		by, err := a.connectAs(ctx, domain.Member)
		if err != nil {
			return err
		}
		run, err := a.runs.Unblock(ctx, args[0], by, args[1], note)
		if err != nil {
			return err
		}
		return a.steered(ctx, run, "Unblocked "+args[1]+".")
	})
	cmd.Flags().StringVar(&note, "note", "", "a `text` for the log and the worker; it grants nothing")
	return cmd
}
