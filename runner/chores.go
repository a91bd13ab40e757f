package runner

import (
	"context"
	"errors"
	"sync"
	"time"

	"chassis/domain"
	"chassis/domain/document"
	"chassis/runner/process"
	"chassis/runner/tracker"
)

// chore is recurring work, which as a rule one server does for all. Two turns can overlap, so it must be safe to do twice.
type chore struct {
	name string
	// variable sets the interval, or switches the chore off on this node.
	variable string
	interval time.Duration
	do       func(context.Context) error
	// everywhere has each node do it for itself. No turn then waits for the one before, and do bounds its own time.
	everywhere bool
}

const choreTimeout = 10 * time.Minute

func (r *Runner) chores() []chore {
	all := []chore{
		{name: "watchdog", variable: "CHASSIS_WATCHDOG_INTERVAL", interval: 15 * time.Minute, do: r.scanOnSchedule},
		{name: "insights", variable: "CHASSIS_INSIGHTS_INTERVAL", interval: 30 * time.Second, do: r.countOnSchedule},
		{name: "prune", variable: "CHASSIS_PRUNE_INTERVAL", interval: time.Hour, do: r.retaining(r.pruneDatabase)},
		{name: "prune the disk", variable: "CHASSIS_PRUNE_INTERVAL", interval: time.Hour, everywhere: true, do: r.retaining(r.pruneDisk)},
		{
			name: "schedules", variable: "CHASSIS_SCHEDULE_INTERVAL", interval: 15 * time.Second, everywhere: true,
			do: func(ctx context.Context) error { return r.fireDue(ctx, r.db.Now()) },
		},
	}
	labels := &labelPoller{Runner: r}
	if tracker.Configured(r.performer.Environ) {
		return append(all, chore{name: "labels", variable: "CHASSIS_GITHUB_INTERVAL", interval: time.Minute, do: labels.poll})
	}
	return append(all, chore{name: "labels without a token", variable: "CHASSIS_GITHUB_INTERVAL", interval: 15 * time.Minute, do: labels.lackToken})
}

// startChores takes this node's turns until stop is called or ctx ends.
func (r *Runner) startChores(ctx context.Context, chores ...chore) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	stop = func() {
		cancel()
		running.Wait()
	}
	for _, c := range chores {
		text, _ := process.Lookup(r.performer.Environ, c.variable)
		if text == "off" {
			continue
		} else if text != "" {
			c.interval = new(document.Reader).Duration(&document.Node{Kind: document.Scalar, Text: text}, c.variable, 0)
		}
		if c.interval == 0 {
			stop()
			return nil, domain.Refuse(domain.Invalid, "%s cannot be %s.", c.variable, document.Quote(text)).Then("Write a length of time, such as 90s or 2h, or off.")
		}
		running.Go(func() { r.takeTurns(ctx, c) })
	}
	return stop, nil
}

func (r *Runner) takeTurns(ctx context.Context, c chore) {
	report := func(err error) {
		if err != nil && ctx.Err() == nil {
			r.log.Warn("a chore failed", "chore", c.name, "error", string(r.performer.Redact([]byte(err.Error()))))
		}
	}
	ticker := time.NewTicker(min(c.interval/4, time.Minute))
	defer ticker.Stop()
	var turns sync.WaitGroup
	defer turns.Wait()
	for {
		if c.everywhere {
			ticker.Reset(c.interval)
			turns.Go(func() { report(c.do(ctx)) })
		} else {
			report(r.takeTurn(ctx, c))
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (r *Runner) takeTurn(ctx context.Context, c chore) error {
	ctx, cancel := context.WithTimeout(ctx, choreTimeout)
	defer cancel()
	taken, err := r.db.TakeChore(ctx, c.name, c.interval)
	if !taken {
		return err
	}
	err = c.do(ctx)
	if unavailable, ok := errors.AsType[*tracker.Unavailable](err); ok {
		err = errors.Join(err, r.db.PostponeChore(ctx, c.name, time.Until(unavailable.RetryAt)))
	}
	return err
}
