package main

import (
	"context"
	"encoding/json"

	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner"
)

var rungMarks = map[state.RungStatus]string{state.Reached: "yes", state.NotReached: "no", state.NotAsked: "-"}

// printDelivery says how far the work has come, a state a line, each with who vouches for it.
func (a *app) printDelivery(ctx context.Context, run runner.Run, d *state.Delivery) error {
	if d == nil || d.State == nil {
		return nil
	}
	a.say("")
	a.say("Delivery: %s", d.Headline)
	var rows [][]string
	for _, rung := range d.Rungs {
		says := rung.Says
		if rung.Stage != "" {
			says += " (" + runlog.Words(rung.Role) + ", at " + rung.Stage + ")"
		}
		rows = append(rows, []string{"  " + string(rung.State), rungMarks[rung.Status], says})
	}
	if err := a.table(rows); err != nil {
		return err
	}
	a.say("  %s", d.InstallationSays)
	a.printWeakenedTests(ctx, run)
	return nil
}

// printPullRequest says where a person is wanted while the run waits for a merge.
func (p *progress) printPullRequest(ctx context.Context) {
	run, err := p.runs.Load(ctx, p.id)
	if err != nil {
		return // the run's owner reports what is wrong with it
	}
	if d := run.Summary().Delivery; d != nil && d.PullRequest != "" && !d.Reached(state.Integrated) {
		p.say("%16sThe pull request is %s", "", d.PullRequest)
	}
}

// printWeakenedTests lists the tests that the candidate deletes or skips, even when its auditor accepted that.
func (a *app) printWeakenedTests(ctx context.Context, run runner.Run) {
	for _, stage := range run.Profile.Stages {
		record := run.State.Track(state.Root).Records[stage.ID]
		if stage.Use == nil || stage.Use.Action != "test_changes" || record == nil || record.Result == "" || record.Commit != run.State.Commit() {
			continue
		}
		var result struct{ Problems []string }
		if content, err := a.runs.Evidence(ctx, run.State.Run, record.Result); err == nil && json.Unmarshal(content, &result) == nil {
			for _, problem := range result.Problems {
				a.say("  flagged: %s", problem)
			}
		}
	}
}
