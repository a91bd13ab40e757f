package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"chassis/runner"
)

// load is how the two engines are compared at one level of concurrency.
type load struct {
	atOnce, runsInRound, rounds int
	target                      float64
	// pools holds the sizes of connection pool that the peer may choose from. Its default is 20.
	pools []int
}

var (
	oneAtATime  = load{atOnce: 1, runsInRound: 10, rounds: 15, target: 1.5, pools: []int{20}}
	manyAtATime = load{atOnce: 64, runsInRound: 128, rounds: 7, target: 5, pools: []int{8, 20, 64}}
)

// round returns the gates or steps a second, from the first run's start to the last one's end.
func (l load) round(ctx context.Context, runs int, run func(context.Context) error) (float64, error) {
	runtime.GC() // neither side collects the other's garbage
	began := time.Now()
	err := each(ctx, runs, l.atOnce, func(ctx context.Context, _ int) error { return run(ctx) })
	return float64(runs*gatesInRun) / time.Since(began).Seconds(), err
}

// bestPeer warms a peer up for each size of pool, and keeps the fastest.
func (l load) bestPeer(ctx context.Context, r *rig) (best *peer, err error) {
	var fastest float64
	for _, pool := range l.pools {
		p, err := r.newPeer(ctx, pool)
		if err != nil {
			return best, err
		}
		var rate float64
		for i := 0; i < 2 && err == nil; i++ {
			rate, err = l.round(ctx, l.atOnce, p.run)
		}
		if len(l.pools) > 1 {
			note("trial of DBOS with %d connections: %.0f/s", pool, rate)
		}
		if rate > fastest {
			best, p, fastest = p, best, rate
		}
		if p != nil {
			p.close()
		}
		if err != nil {
			return best, err
		}
	}
	return best, nil
}

// contender is one side of the comparison, with its rate in each round.
type contender struct {
	run   func(context.Context) error
	rates []float64
}

// race gives each side a round in turn, and changes who goes first. The first round is a warm-up.
func (l load) race(ctx context.Context, sides ...*contender) error {
	for round := range l.rounds + 1 {
		for i := range sides {
			side := sides[(round+i)%len(sides)]
			rate, err := l.round(ctx, l.runsInRound, side.run)
			if err != nil {
				return err
			}
			if round > 0 {
				side.rates = append(side.rates, rate)
			}
		}
	}
	return nil
}

// against is the median of the rounds' ratios.
func (c *contender) against(other *contender) float64 {
	ratios := make([]float64, len(c.rates))
	for i := range ratios {
		ratios[i] = c.rates[i] / other.rates[i]
	}
	return median(ratios)
}

func measureGates(ctx context.Context, r *rig, l load) error {
	p, err := l.bestPeer(ctx, r)
	if p != nil {
		defer p.close()
	}
	if err != nil {
		return err
	}
	e, err := r.newEngine(ctx)
	if err != nil {
		return err
	}
	defer e.close()
	f, err := r.newFloor(ctx, p.pool)
	if err != nil {
		return err
	}
	defer f.Close()
	registered, err := e.plan(ctx, "gates")
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var ids []string
	finish := func(ctx context.Context, plan *runner.Plan) error {
		run, err := e.drive(ctx, plan, runner.Closed)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			ids = append(ids, run.State.Run)
		}
		return err
	}
	theirs, bare := &contender{run: p.run}, &contender{run: f.run}
	ours := &contender{run: func(ctx context.Context) error { return finish(ctx, registered) }}
	afresh := &contender{run: func(ctx context.Context) error {
		plan, err := e.plan(ctx, "gates")
		if err != nil {
			return err
		}
		return finish(ctx, plan)
	}}
	if err := l.race(ctx, theirs, ours, afresh, bare); err != nil {
		return err
	}
	if err := errors.Join(p.check(ctx), e.checkFinished(ctx, ids, gatesInRun), e.checkCommits(ctx, gatesInRun)); err != nil {
		return err
	}
	r.atLeast(fmt.Sprintf("Durable gates against DBOS's steps, %d at a time", l.atOnce), ours.against(theirs), l.target, times)
	note("Chassis %s; DBOS %s with %d connections; %d runs verified", spread(ours.rates), spread(theirs.rates), p.pool, len(ids))
	note("reading the profile and asking git anew for each run: %s, %.2f×", spread(afresh.rates), afresh.against(theirs))
	note("a bare INSERT of one row for each step: %s, %.2f×", spread(bare.rates), bare.against(theirs))
	return nil
}
