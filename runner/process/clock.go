package process

import (
	"context"
	"time"
)

// awakeClock measures the time that Chassis was running.
type awakeClock struct {
	*time.Ticker
	last time.Time
}

func newAwakeClock() *awakeClock { return &awakeClock{time.NewTicker(tick), time.Now()} }

// step returns the time awake since it was last called.
func (c *awakeClock) step() time.Duration {
	now := time.Now()
	step := min(now.Sub(c.last), longestTick)
	c.last = now
	return step
}

// within reports whether done closes before Chassis has been awake for limit.
func within(limit time.Duration, done <-chan struct{}) bool {
	clock := newAwakeClock()
	defer clock.Stop()
	for limit > 0 {
		select {
		case <-done:
			return true
		case <-clock.C:
			limit -= clock.step()
		}
	}
	return false
}

// WithAwakeTimeout is context.WithTimeout for time that Chassis is awake. When
// that runs out, the context's cause is context.DeadlineExceeded.
func WithAwakeTimeout(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		if !within(limit, ctx.Done()) {
			cancel(context.DeadlineExceeded)
		}
	}()
	return ctx, func() { cancel(nil) }
}
