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

// chore is recurring work that one server does for all. Two turns can overlap, so it must be safe to do twice.
type chore struct {
	name string
	// variable sets the interval, or switches the chore off on this node.
	variable string
	interval time.Duration
	do       func(context.Context) error
}

const choreTimeout = 10 * time.Minute

func (r *Runner) chores() []chore {
	all := []chore{{"watchdog", "CHASSIS_WATCHDOG_INTERVAL", 15 * time.Minute, r.scanOnSchedule}}
	all = append(all, chore{"insights", "CHASSIS_INSIGHTS_INTERVAL", 30 * time.Second, r.countOnSchedule})
	all = append(all, chore{"schedules", "CHASSIS_SCHEDULE_INTERVAL", 15 * time.Second, func(ctx context.Context) error { return r.fireDue(ctx, time.Now()) }})
	if tracker.Configured(r.performer.Environ) {
		all = append(all, chore{"labels", "CHASSIS_GITHUB_INTERVAL", time.Minute, (&labelPoller{Runner: r}).poll})
	} else {
		all = append(all, chore{"labels without a token", "CHASSIS_GITHUB_INTERVAL", 15 * time.Minute, (&labelPoller{Runner: r}).lackToken})
	}
	return all
}

// startChores takes this node's turns until stop is called or ctx ends.
func (r *Runner) startChores(ctx context.Context) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	stop = func() {
		cancel()
		running.Wait()
	}
	for _, c := range r.chores() {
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
	ticker := time.NewTicker(min(c.interval/4, time.Minute))
	defer ticker.Stop()
	for {
		if err := r.takeTurn(ctx, c); err != nil && ctx.Err() == nil {
			r.log.Warn("a chore failed", "chore", c.name, "error", string(r.performer.Redact([]byte(err.Error()))))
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
