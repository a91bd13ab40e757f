package main

import (
	"context"
	"time"

	"chassis/runner"
)

const (
	fewWaiting  = 100
	manyWaiting = 10_000
	// quietWindow is long enough for every poll of an idle server, and one turn of its schedules.
	quietWindow = 15 * time.Second
)

// quiet is a server whose runs all wait.
type quiet struct{ peak, goroutines, queries float64 }

// measureWaiting has one server take each run to its question, and then watches the server.
func measureWaiting(ctx context.Context, r *rig) error {
	e, err := r.newEngine(ctx)
	if err != nil {
		return err
	}
	defer e.close()
	plan, err := e.plan(ctx, "question")
	if err != nil {
		return err
	}
	token, err := e.token(ctx, "bench")
	if err != nil {
		return err
	}
	counter, err := countQueries(e.address)
	if err != nil {
		return err
	}
	defer counter.close()
	// The insights count each new entry once. That must be over before the watch, so they are made to come sooner.
	n, err := r.serve(ctx, counter.address, token, "CHASSIS_INSIGHTS_INTERVAL=3s")
	if err != nil {
		return err
	}
	defer n.stop()
	var seen [2]quiet
	for i, batch := range [2]struct{ more, total int }{{fewWaiting, fewWaiting}, {manyWaiting - fewWaiting, manyWaiting}} {
		if err := e.leaveToServer(ctx, plan, batch.more); err != nil {
			return err
		}
		if err := e.awaitRuns(ctx, "status = 'waiting' AND seq = (SELECT c.seq FROM counted_runs c WHERE c.run = id)", batch.total); err != nil {
			return err
		}
		if seen[i], err = watch(ctx, n, counter); err != nil {
			return err
		}
	}
	few, many := seen[0], seen[1]
	r.atMost("Peak memory of a server with 10,000 waiting runs", many.peak, 150, megabytes)
	r.atMost("  its goroutines, against those with 100", many.goroutines/few.goroutines, 1.5, times)
	r.atMost("  its queries, against those with 100", many.queries/few.queries, 1.5, times)
	note("with 100: %.0f MB, %.0f goroutines, %.1f queries/s; with 10,000: %.0f MB, %.0f goroutines, %.1f queries/s",
		few.peak, few.goroutines, few.queries, many.peak, many.goroutines, many.queries)
	return nil
}

func (e *engine) leaveToServer(ctx context.Context, plan *runner.Plan, runs int) error {
	return each(ctx, runs, 4, func(ctx context.Context, _ int) error {
		_, _, err := e.Start(ctx, plan)
		return err
	})
}

func watch(ctx context.Context, n *node, counter *queryCounter) (q quiet, err error) {
	before := counter.queries.Load()
	if err := pause(ctx, quietWindow); err != nil {
		return q, err
	}
	q.queries = float64(counter.queries.Load()-before) / quietWindow.Seconds()
	if q.goroutines, err = n.goroutines(ctx); err != nil {
		return q, err
	}
	q.peak, err = peakMemory(n.cmd.Process)
	return q, err
}
