package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner"
)

// steered prints how a run stands after a change, and says so if nothing will carry it on.
func (a *app) steered(ctx context.Context, run runner.Run, did string) error {
	s := run.Summary().Linked(a.baseURL(ctx))
	if err := a.result(s, "%s %s", did, s.Standing()); err != nil {
		return err
	}
	if a.heldByRestore(ctx, s.ID) {
		a.say("%s", runner.HeldByRestore)
		return nil
	}
	if _, up := a.serverURL(ctx); up {
		return nil
	}
	if row, err := a.db.Run(ctx, s.ID); err == nil && !row.Claimed && run.State.Effects().Busy() {
		a.say("No process is driving the run. Carry it on with chassis resume %s, or leave chassis serve running.", s.ID)
	}
	return nil
}

func (a *app) heldByRestore(ctx context.Context, id string) bool {
	causes, _ := a.runs.Stranded(ctx, id) // whatever would carry the run checks for itself
	return slices.Contains(causes, runner.HeldByRestore)
}

func (a *app) pauseCommand() *cobra.Command {
	return command("pause RUN", "Let the work under way finish, and start nothing new", func(cmd *cobra.Command, args []string) error {
		by, err := a.connectAs(cmd.Context(), domain.Member)
		if err != nil {
			return err
		}
		run, err := a.runs.Pause(cmd.Context(), args[0], by)
		if err != nil {
			return err
		}
		return a.result(run.Summary().Linked(a.baseURL(cmd.Context())), "%s", run.Summary().Standing())
	})
}

func (a *app) cancelCommand() *cobra.Command {
	var note string
	cmd := command("cancel RUN", "Stop a run's work, and close it", func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		by, err := a.connectAs(ctx, domain.Member)
		if err != nil {
			return err
		}
		run, err := a.runs.Cancel(ctx, args[0], by, note)
		if err != nil {
			return err
		}
		if a.heldByRestore(ctx, args[0]) {
			return a.result(run.Summary().Linked(a.baseURL(ctx)), "Cancelled. It closes once its commits are on its branch. %s", runner.HeldByRestore)
		}
		// A run with commits closes once they are on its branch.
		if run, err = a.runs.Carry(ctx, args[0], runner.Waiting); err != nil {
			return err
		}
		return a.result(run.Summary().Linked(a.baseURL(ctx)), "%s", run.Summary().Standing())
	})
	cmd.Flags().StringVar(&note, "note", "", "a `text` for the log, that says why")
	return cmd
}

func (a *app) answerCommand() *cobra.Command {
	var note, digest string
	var fromStdin bool
	cmd := command("answer ESCALATION CHOICE", "Answer a question, with an approver's token in CHASSIS_TOKEN", func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if err := a.connect(ctx); err != nil {
			return err
		}
		_, fork, err := a.runs.Question(ctx, args[0])
		if err != nil {
			return err
		}
		// What a fork instance shows never changes, so its id stands for its digest.
		run, err := a.runs.Answer(ctx, runner.Answer{
			Fork: fork.ID, Choice: args[1], Digest: cmp.Or(domain.Digest(digest), fork.Digest), Note: note,
		}, func() (string, error) { return a.passwordToConfirm(ctx, fromStdin) })
		if err != nil {
			return err
		}
		return a.steered(ctx, run, "Answered "+args[1]+".")
	})
	cmd.Flags().StringVar(&note, "note", "", "a `text` for the log and the worker; it grants nothing")
	cmd.Flags().StringVar(&digest, "digest", "", "refuse unless the question has this `digest`")
	cmd.Flags().BoolVar(&fromStdin, "password-stdin", false, "read your password from standard input, if the choice needs confirming")
	return cmd
}

func (a *app) submitCommand() *cobra.Command {
	var work int
	cmd := command("submit RUN FOLDER", "Return a handoff's result.json and artifacts", func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		by, err := a.openAs(ctx, domain.Member)
		if err != nil {
			return err
		}
		run, refused, err := a.runner.Submit(ctx, runner.Submission{Run: args[0], Folder: args[1], Work: work, By: by, Conversation: ownConversation().Conversation})
		if err != nil {
			return err
		}
		if refused != nil {
			return a.refuseSubmission(ctx, run, refused)
		}
		return a.steered(ctx, run, "Submitted.")
	})
	cmd.Flags().IntVar(&work, "work", 0, "the handoff's `number`, when several are open")
	return cmd
}

// refuseSubmission first has the task handed off again, so that a corrected submission is all that it takes.
func (a *app) refuseSubmission(ctx context.Context, run runner.Run, refused *runner.Refused) error {
	refusal := domain.Refuse(domain.Invalid, "The submission was refused. %s", strings.Join(runlog.Sentences(refused.Reasons), " "))
	if !refused.Again {
		return refusal.Then("Your edits are still in the checkout. %s", run.Summary().Standing())
	}
	if _, err := a.runs.Carry(ctx, run.State.Run, runner.Waiting); err != nil {
		return errors.Join(refusal, err)
	}
	return refusal.Then("Your edits are still in the checkout. Correct them, and submit again.")
}

// opened runs a command with the database open.
func (a *app) opened(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.open(cmd.Context()); err != nil {
			return err
		}
		return run(cmd, args)
	}
}

func converted[A, B any](items []A, convert func(A) B) []B {
	out := make([]B, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}
