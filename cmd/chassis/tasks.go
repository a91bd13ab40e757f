package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/document"
	"chassis/domain/queue"
	"chassis/domain/runlog"
	"chassis/runner"
)

func (a *app) tasksCommand() *cobra.Command {
	var status string
	var remaining bool
	cmd := command("tasks RUN", "List a run's tasks, and how each stands", a.connected(func(cmd *cobra.Command, args []string) error {
		if status != "" && !slices.Contains(queue.Statuses(), queue.Status(status)) {
			return domain.Refuse(domain.Invalid, "%q is not a task's status.", status).
				Then("Use %s.", document.Either(converted(queue.Statuses(), func(s queue.Status) string { return string(s) })))
		}
		run, err := a.runs.Load(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		q, err := a.runs.Queue(cmd.Context(), run)
		if err != nil {
			return err
		}
		if remaining {
			content, err := json.MarshalIndent(q.Remaining(), "", "  ")
			if err != nil {
				return err
			}
			return a.writeJSON(append(content, '\n'))
		}
		return a.listTasks(q, queue.Status(status))
	}))
	cmd.Flags().StringVar(&status, "status", "", "only the tasks that have this `status`")
	cmd.Flags().BoolVar(&remaining, "remaining", false, "print the tasks that are not done, as a list for a new run")
	cmd.MarkFlagsMutuallyExclusive("status", "remaining")
	return cmd
}

func (a *app) listTasks(q *queue.Queue, status queue.Status) error {
	entries, err := q.Page(status, 0, q.Total)
	if err != nil || a.json {
		if err == nil {
			err = a.printJSON(queue.Listing{Queue: q, Entries: entries})
		}
		return err
	}
	a.say("Goal: %s", domain.Clip(strings.TrimSpace(q.Goal), maxWords))
	a.say("%s", q.Tally())
	a.say("")
	return listing(a, entries, "No tasks to show.", []string{"TASK", "STATUS", "ATTEMPTS", "TIME", "COST", "INTENT"}, func(e queue.Entry) []string {
		took, cost := "-", "-"
		if !e.StartedAt.IsZero() {
			took = e.Took(time.Now()).Round(time.Second).String()
		}
		if e.Attempts > 0 {
			cost = e.Cost.String()
		}
		return []string{e.ID, runlog.Words(e.Status), fmt.Sprint(e.Attempts), took, cost, domain.Clip(e.Intent, 70)}
	})
}

func (a *app) continueCommand() *cobra.Command {
	var (
		req    runner.Request
		inputs []string
		how    carrying
	)
	cmd := command("continue RUN", "Start a new run with the tasks that a closed one has left", a.connected(func(cmd *cobra.Command, args []string) (err error) {
		if throughServer() {
			if err := onlyHere(cmd, "ref", "input", "provider", "worker", "scripted", "listen"); err != nil {
				return err
			}
			return a.startThere(cmd.Context(), req.ID, how, func() (runner.Run, error) { return a.server.Continue(cmd.Context(), args[0], req.ID) })
		}
		if req.Inputs, err = readInputs(inputs); err != nil {
			return err
		}
		plan, err := a.runner.PrepareRest(cmd.Context(), args[0], req)
		if err != nil {
			return err
		}
		return a.startPlan(cmd.Context(), plan, how)
	}))
	flags := cmd.Flags()
	flags.StringVar(&req.ID, "id", "", "the new run's `id`")
	flags.StringVar(&req.Ref, "ref", "", "the `commit` to start from (default where the closed run got to)")
	flags.StringArrayVar(&inputs, "input", nil, "an input to replace, as `NAME=VALUE` or NAME=@FILE")
	flags.StringVar(&req.Provider, "provider", "", "another provider, as `NAME` or NAME:MODEL")
	flags.StringVar(&req.Worker, "worker", "", "another `command` that takes every dispatch")
	flags.BoolVar(&req.Scripted, "scripted", false, "label that worker as a script, and no model")
	how.addFlags(cmd)
	return cmd
}

func (a *app) sayNotes(notes []string) {
	for _, note := range notes {
		a.say("Note: %s", note)
	}
}

// tasksShown is how many tasks of one status the report names.
const tasksShown = 10

// printTasks adds to a run's report how its tasks stand, and why it halted. It reports whether the run has tasks.
func (a *app) printTasks(ctx context.Context, run runner.Run) bool {
	q, err := a.runs.Queue(ctx, run)
	if err != nil {
		return false
	}
	a.say("")
	a.say("%s", q.Tally())
	for _, status := range []queue.Status{queue.Blocked, queue.AlreadySatisfied} {
		entries, _ := q.Page(status, 0, tasksShown) // chassis tasks says why, if they cannot be read
		for _, e := range entries {
			a.printTask(e)
		}
		if more := q.Counts[status] - len(entries); more > 0 {
			a.say("  and %d more: chassis tasks %s --status %s", more, q.Run, status)
		}
	}
	for _, flag := range q.FlaggedTests[:min(len(q.FlaggedTests), problemsShown)] {
		a.say("Flagged: %s", flag)
	}
	if more := len(q.FlaggedTests) - problemsShown; more > 0 {
		a.say("  and %d more: chassis tasks %s --json", more, q.Run)
	}
	if q.Verdict != nil {
		a.say("The goal checker found the goal %s: “%s”", runlog.Words(q.Verdict.Outcome), q.Verdict.Reason)
	}
	switch reasons := q.HaltReasons(); {
	case !run.State.Closed() && q.Counts[queue.Blocked] > 0:
		a.say("To try one again: chassis unblock %s TASK --note TEXT", q.Run)
	case run.State.Closed() && len(reasons) > 0:
		a.say("")
		a.say("Why it stopped: %s", strings.Join(reasons, " "))
		a.say("To go on: %s", q.WayOn())
	}
	return true
}

func (a *app) printTask(e queue.Entry) {
	if e.Status == queue.AlreadySatisfied {
		a.say("  %s was already satisfied: its checks passed before the work too, so they prove none.", e.ID)
		return
	}
	a.say("  %s is blocked: %s", e.ID, domain.Clip(e.Intent, 100))
	for _, reason := range e.Reasons[:min(len(e.Reasons), problemsShown)] {
		a.say("    %s", reason)
	}
	if e.Words != "" {
		a.say("    The worker's words: “%s”", e.Words)
	}
}
