package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/audit/standing"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner"
	"chassis/runner/transport"
	"chassis/storage"
)

// report prints where a run stands, what proves it, and what it cost.
func (a *app) report(ctx context.Context, run runner.Run) error {
	s := run.Summary().Linked(a.baseURL(ctx))
	if s.Status != state.StatusClosed {
		s.Stranded, _ = a.runs.Stranded(ctx, s.ID) // the rest is worth printing without it
	}
	if a.json {
		return a.printJSON(s)
	}
	if !asking(s) {
		a.say("%s", s.Standing())
		for _, reason := range slices.Concat(s.Reasons, s.Stranded) {
			a.say("  %s", reason)
		}
		a.say("")
	}
	rows := [][]string{
		{"Run", s.ID + " (" + s.Profile + ") on " + s.Repository},
		{"Commit", s.Commit.Short() + ", from " + s.Baseline.Short()},
		{"Gates", gateLine(s.Gates)},
		{"Decisions", fmt.Sprintf("%d by rule, %d by the operator, %d by a person", s.Decisions.Auto, s.Decisions.Elevated, s.Decisions.Human)},
		{"Dispatches", dispatchLine(s)},
	}
	rows = append(rows, steeredRows(s)...)
	if len(s.Sandboxes) > 0 {
		rows = append(rows, []string{"Sandbox", strings.Join(s.Sandboxes, ", ")})
	}
	rows = append(rows, []string{"Log", fmt.Sprintf("%d entries, head %s", s.Seq, s.Head)})
	if s.Branch != nil {
		diff := "git diff " + run.State.Track(state.Root).Base.Short() + " "
		if transport.IsURL(s.Repository) {
			diff = "git fetch origin && " + diff + "origin/"
		}
		rows = append(rows, []string{"Changes", diff + *s.Branch})
	}
	if !standing.Audits(run.Profile) && standing.Artifact(run.Profile, run.State, audit.MarkdownArtifact) != "" {
		rows = append(rows, []string{"Report", "chassis report " + s.ID})
	}
	if _, up := a.serverURL(ctx); up {
		rows = append(rows, []string{"Page", s.URL})
	}
	if err := a.table(rows); err != nil {
		return err
	}
	if err := a.printDelivery(ctx, run, s.Delivery); err != nil {
		return err
	}
	if !standing.Audits(run.Profile) {
		if !a.printTasks(ctx, run) {
			a.printFindings(ctx, run)
		}
	} else if err := a.printAudit(ctx, run); err != nil {
		return err
	}
	a.printProblems(ctx, run)
	a.printWaits(ctx, run, s)
	return nil
}

// asking reports whether a run's standing is its question, which printQuestion says along with how to answer it.
func asking(s state.Summary) bool { return s.WaitingOn != nil && *s.WaitingOn == state.OnHuman }

func gateLine(g state.GateCounts) string {
	line := fmt.Sprintf("%d of %d verified, %d unverified", g.Verified, g.Total, g.Unverified)
	if g.NotApplicable > 0 {
		line += fmt.Sprintf(", %d not applicable", g.NotApplicable)
	}
	return line
}

func dispatchLine(s state.Summary) string {
	if s.Dispatches == 0 {
		return "none"
	}
	line := fmt.Sprintf("%d, cost %s", s.Dispatches, s.Cost)
	if s.Cost.Tokens > 0 {
		line += ", " + domain.Plural(s.Cost.Tokens, "token")
	}
	if s.Scripted {
		line += " (scripted worker, no model)"
	}
	return line
}

// printFindings prints the last accepted result of a closed run's workers, which
// is all there is to show of a run that only reads.
func (a *app) printFindings(ctx context.Context, run runner.Run) {
	var last *state.Record
	var stage string
	for id, record := range run.State.Track(state.Root).Records {
		if run.Profile.Stage(id).Agent != nil && record.Result != "" && (last == nil || record.Seq > last.Seq) {
			last, stage = record, id
		}
	}
	if last == nil || !run.State.Closed() {
		return
	}
	if content, err := a.runs.Evidence(ctx, run.State.Run, last.Result); err == nil {
		a.say("")
		a.say("The worker's last accepted result, at %s:", stage)
		for line := range strings.Lines(domain.Clip(strings.TrimSpace(string(content)), maxWords)) {
			a.say("  │ %s", strings.TrimRight(line, "\r\n"))
		}
	}
}

const problemsShown = 10

// printProblems prints what the action found that a run ended on.
func (a *app) printProblems(ctx context.Context, run runner.Run) {
	if !run.State.Closed() {
		return
	}
	stage := run.State.Ending.Stage
	record := run.State.Track(state.Root).Records[stage]
	if record == nil || record.Result == "" || run.Profile.Stage(stage).Use == nil {
		return
	}
	var result struct{ Problems []string }
	content, err := a.runs.Evidence(ctx, run.State.Run, record.Result)
	if err != nil || json.Unmarshal(content, &result) != nil || len(result.Problems) == 0 {
		return
	}
	a.say("")
	a.say("The check at %s found %s:", stage, domain.Plural(len(result.Problems), "problem"))
	for _, problem := range result.Problems[:min(len(result.Problems), problemsShown)] {
		a.say("  │ %s", problem)
	}
}

func (a *app) printWaits(ctx context.Context, run runner.Run, s state.Summary) {
	for _, asked := range s.Escalations {
		a.printQuestion(ctx, run, asked)
	}
	if _, up := a.serverURL(ctx); !up && len(s.Escalations) > 0 {
		a.say("No server is up, so the link works once you run chassis serve or chassis resume %s.", s.ID)
	}
	for _, h := range s.Handoffs {
		a.printHandoff(s.ID, h)
	}
}

func (a *app) showCommand() *cobra.Command {
	return command("show RUN", "Say where a run stands", a.connected(func(cmd *cobra.Command, args []string) error {
		run, err := a.runs.Load(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return a.report(cmd.Context(), run)
	}))
}

func (a *app) listCommand() *cobra.Command {
	var filter storage.Filter
	var limit int
	cmd := command("list", "List the runs, newest first", func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if !slices.Contains([]state.Status{"", state.StatusRunning, state.StatusWaiting, state.StatusClosed}, state.Status(filter.Status)) {
			return domain.Refuse(domain.Invalid, "%q is not a status.", filter.Status).Then("Use running, waiting or closed.")
		}
		if limit < 0 {
			return domain.Refuse(domain.Invalid, "--limit is %d.", limit).Then("Give a number of runs, or leave it out for all.")
		}
		if err := a.connect(ctx); err != nil {
			return err
		}
		var runs []state.Summary
		base := a.baseURL(ctx)
		for filter.Limit = 1000; limit == 0 || len(runs) < limit; {
			if limit > 0 {
				filter.Limit = min(limit-len(runs), 1000)
			}
			page, next, err := a.runs.List(ctx, filter)
			if err != nil {
				return err
			}
			for _, s := range page {
				runs = append(runs, s.Linked(base))
			}
			if filter.Before = next; next == "" {
				break
			}
		}
		none := "No runs. Start one with chassis run PROFILE."
		if filter.Status != "" || filter.Profile != "" {
			none = "No runs match. chassis list shows them all."
		}
		return listing(a, runs, none, []string{"RUN", "PROFILE", "STARTED", "GATES", "COST", "STANDING"},
			func(s state.Summary) []string {
				gates := fmt.Sprintf("%d/%d", s.Gates.Verified, s.Gates.Total)
				stands := strings.Join(append([]string{s.Standing()}, s.Stranded...), " ")
				return []string{s.ID, s.Profile, s.StartedAt.Local().Format("Jan 2 15:04"), gates, s.Cost.String(), stands}
			})
	})
	cmd.Flags().StringVar(&filter.Status, "status", "", "only runs that have this `status`: running, waiting or closed")
	cmd.Flags().StringVar(&filter.Profile, "profile", "", "only runs of this `profile`")
	cmd.Flags().IntVar(&limit, "limit", 0, "at most this `number` of runs (default all)")
	return cmd
}

func (a *app) logCommand() *cobra.Command {
	var follow bool
	var after int64
	cmd := command("log RUN", "Print a run's log; with --json, one entry a line", a.connected(func(cmd *cobra.Command, args []string) error {
		read := a.runs.Log
		if follow {
			read = a.runs.Follow
		}
		notePruned, err := a.prunedNotes(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return read(cmd.Context(), args[0], max(after, 0), func(e runlog.Sealed) error {
			if !a.json {
				a.printEntry(e)
				notePruned(e)
				return nil
			}
			return a.writeJSON(append(runlog.Line(e.Body, e.Hash), '\n'))
		})
	}))
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the run closes")
	cmd.Flags().Int64Var(&after, "after", 0, "start after this `entry`")
	return cmd
}
