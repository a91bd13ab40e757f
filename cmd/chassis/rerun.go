package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/domain/state"
	"chassis/runner"
)

func (a *app) rerunCommand() *cobra.Command {
	var (
		req  runner.Rerun
		list bool
		how  carrying
	)
	cmd := command("rerun RUN", "Start a new run from a closed one's gate, with its still-valid evidence", a.connected(func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		switch req.Run = args[0]; {
		case list:
			return a.listOpenings(ctx, req.Run)
		case throughServer():
			return a.startThere(ctx, req.ID, how, func() (runner.Run, error) { return a.server.Rerun(ctx, req) })
		}
		plan, err := a.runner.PrepareRerun(ctx, req)
		if err != nil {
			return err
		}
		return a.startPlan(ctx, plan, how)
	}))
	cmd.Flags().StringVar(&req.Gate, "gate", "", "the `gate` to start from (default the last that a run can start from)")
	cmd.Flags().StringVar(&req.ID, "id", "", "the new run's `id`; the same one again attaches to that run")
	cmd.Flags().BoolVar(&list, "list", false, "start nothing, and list the gates with what each would inherit")
	how.addFlags(cmd)
	return cmd
}

func (a *app) listOpenings(ctx context.Context, id string) error {
	run, err := a.runs.Load(ctx, id)
	if err != nil {
		return err
	}
	openings, err := a.runs.Openings(ctx, run)
	if err != nil {
		return err
	}
	return listing(a, openings, "No run can start from any gate of this one.", []string{"GATE", "COMMIT", "INHERITS"}, func(o reducer.Opening) []string {
		if o.Barred != "" {
			return []string{o.Gate, "-", "Not from here. " + o.Barred}
		}
		return []string{o.Gate, o.Commit.Short(), cmp.Or(strings.Join(o.Inherits, ", "), "nothing")}
	})
}

// steeredRows adds to a run's report what it has from another run, and the notes that no worker has read.
func steeredRows(s state.Summary) (rows [][]string) {
	if from := s.Follows; from != nil && from.Gate != "" {
		rows = append(rows, []string{"Inherited", cmp.Or(strings.Join(from.Inherited, ", "), "nothing") + " (a rerun of " + from.Run + ", from its gate " + from.Gate + ")"})
	}
	for _, note := range s.Notes {
		if note.Work == 0 {
			rows = append(rows, []string{"Unread note", domain.Clip(note.Text, titleShown) + " (" + note.By + ")"})
		}
	}
	return rows
}

func (a *app) noteCommand() *cobra.Command {
	var stage string
	cmd := command("note RUN TEXT", "Leave a note for the next worker that starts; it grants nothing", func(cmd *cobra.Command, args []string) error {
		by, err := a.connectAs(cmd.Context(), domain.Member)
		if err != nil {
			return err
		}
		run, err := a.runs.AddNote(cmd.Context(), args[0], by, args[1], stage)
		if err != nil {
			return err
		}
		return a.steered(cmd.Context(), run, "Noted.")
	})
	cmd.Flags().StringVar(&stage, "stage", "", "only for a worker of this `stage`")
	return cmd
}
