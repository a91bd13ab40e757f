package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"chassis/domain/runlog"
	"chassis/runner"
)

const (
	answerCount = 300
	answerGap   = 25 * time.Millisecond
)

// measureAnswers answers runs that nobody owns, so that each must be woken, claimed and loaded by one of two nodes.
func measureAnswers(ctx context.Context, r *rig) error {
	e, err := r.newEngine(ctx)
	if err != nil {
		return err
	}
	defer e.close()
	plan, err := e.plan(ctx, "question")
	if err != nil {
		return err
	}
	runs, ids := make([]runner.Run, answerCount), make([]string, answerCount)
	for i := range runs {
		if runs[i], err = e.drive(ctx, plan, runner.Waiting); err != nil {
			return err
		}
		ids[i] = runs[i].State.Run
	}
	nodes, stop, err := r.servePair(ctx, e)
	if err != nil {
		return err
	}
	defer stop()
	for i, run := range runs {
		if err := pause(ctx, answerGap); err != nil {
			return err
		}
		asked := run.Summary().Escalation
		_, err := nodes[i%2].call(ctx, http.MethodPost, "/api/v1/escalations/"+asked.ID+"/answer", fmt.Sprintf(`{"choice": "go", "digest": %q}`, asked.Digest))
		if err != nil {
			return err
		}
	}
	if err := e.awaitRuns(ctx, "status = 'closed'", answerCount); err != nil {
		return err
	}
	if err := e.checkFinished(ctx, ids, 2); err != nil {
		return err
	}
	delays := make([]time.Duration, answerCount)
	for i, run := range runs {
		log, err := e.entries(ctx, ids[i], run.State.Seq)
		if err != nil {
			return err
		}
		started := slices.IndexFunc(log, func(entry runlog.Sealed) bool { return entry.Kind == runlog.StageStarted })
		if started < 0 || log[0].Kind != runlog.Answered {
			return fmt.Errorf("the run %s has no answer with a stage after it", ids[i])
		}
		delays[i] = log[started].At.Sub(log[0].At)
	}
	r.atMost("An answer to the start of the next stage, p99", ms(percentile(delays, 99)), 100, milliseconds)
	note("median %.1f ms, most %.1f ms; %d runs closed and verified", ms(median(delays)), ms(percentile(delays, 100)), answerCount)
	return nil
}

// awaitRuns waits until that many runs meet an SQL condition and have no owner.
func (e *engine) awaitRuns(ctx context.Context, condition string, want int) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for have := 0; ; {
		err := queryRow(ctx, e.address, `SELECT count(*) FROM runs WHERE owner IS NULL AND `+condition, &have)
		if err == nil && have == want {
			return nil
		}
		if err == nil {
			err = pause(ctx, 250*time.Millisecond)
		}
		if err != nil {
			return fmt.Errorf("%d of %d runs have %s: %w", have, want, condition, err)
		}
	}
}
