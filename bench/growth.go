package main

import (
	"context"
	"fmt"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner"
)

const growthRounds = 41

// longLogs holds two runs that wait at a question, after 20,000 entries and after 100,000.
type longLogs struct {
	*engine
	middling, old runner.Run
}

func (r *rig) longLogs(ctx context.Context) (*longLogs, error) {
	if r.logs != nil {
		return r.logs, nil
	}
	e, err := r.newEngine(ctx)
	if err != nil {
		return nil, err
	}
	r.logs = &longLogs{engine: e}
	runs := []*runner.Run{&r.logs.middling, &r.logs.old}
	err = each(ctx, len(runs), len(runs), func(ctx context.Context, i int) error {
		plan, err := e.plan(ctx, []string{"middling", "old"}[i])
		if err == nil {
			*runs[i], err = e.drive(ctx, plan, runner.Waiting)
		}
		return err
	})
	if err == nil && r.logs.old.State.Seq < 100_000 {
		err = fmt.Errorf("the long run stopped at entry %d", r.logs.old.State.Seq)
	}
	return r.logs, err
}

// measureGrowth times, in turn, a lap of the long run and the first lap of a new one.
func measureGrowth(ctx context.Context, r *rig) error {
	logs, err := r.longLogs(ctx)
	if err != nil {
		return err
	}
	plan, err := logs.plan(ctx, "young")
	if err != nil {
		return err
	}
	var costs [2][]time.Duration
	var ratios []float64
	from := [2]int64{1: logs.old.State.Seq}
	for round := range growthRounds {
		young, err := logs.drive(ctx, plan, runner.Waiting)
		if err != nil {
			return err
		}
		from[0] = young.State.Seq
		runs := [2]*runner.Run{&young, &logs.old}
		for _, i := range []int{round % 2, 1 - round%2} {
			cost, err := logs.lap(ctx, runs[i])
			if err != nil {
				return err
			}
			costs[i] = append(costs[i], cost)
		}
		ratios = append(ratios, float64(costs[1][round])/float64(costs[0][round]))
	}
	r.atMost("A transition at entry 100,000 against one at entry 100", median(ratios), 1.2, times)
	note("%.3f ms from entry %d on; %.3f ms from entry %d on", ms(median(costs[1])), from[1], ms(median(costs[0])), from[0])
	return nil
}

// lap sends a run round once more, and returns the mean time from one gate's start to the next one's.
func (e *engine) lap(ctx context.Context, run *runner.Run) (time.Duration, error) {
	id, after, asked := run.State.Run, run.State.Seq, run.Summary().Escalation
	_, err := e.Answer(ctx, domain.User{Name: "bench", Role: domain.Approver}, runner.Answer{Fork: asked.ID, Choice: "go", Digest: asked.Digest})
	if err != nil {
		return 0, err
	}
	if *run, err = e.Carry(ctx, id, runner.Waiting); err != nil {
		return 0, err
	}
	log, err := e.entries(ctx, id, after)
	if err != nil {
		return 0, err
	}
	var starts []time.Time
	for _, entry := range log {
		if entry.Kind == runlog.StageStarted {
			starts = append(starts, entry.At)
		}
	}
	// The question's start ends the last gate.
	if len(starts) != gatesInLap+1 || run.Summary().Escalation == nil {
		return 0, fmt.Errorf("a lap of %s started %d stages. %s", id, len(starts), run.Summary().Standing())
	}
	return starts[gatesInLap].Sub(starts[0]) / gatesInLap, nil
}
