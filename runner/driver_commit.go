package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/storage"
)

// offer applies an event that something else may have overtaken.
func (d *driver) offer(ctx context.Context, ev runlog.Event) error {
	return unlessOvertaken(d.apply(ctx, ev))
}

func unlessOvertaken(err error) error {
	if domain.IsRefusal(err, domain.Stale) || domain.IsRefusal(err, domain.RunClosed) {
		return nil
	}
	return err
}

// apply commits an event. When someone else has appended first, it reads what they wrote and decides again.
func (d *driver) apply(ctx context.Context, ev runlog.Event) error {
	for {
		var c change
		err := d.patiently(ctx, func(ctx context.Context) (err error) {
			c, err = d.reduce(ctx, d.run, ev)
			return err
		})
		if err != nil {
			return err
		}
		err = d.patiently(ctx, func(ctx context.Context) error { return d.db.Commit(ctx, d.claim, c.transition) })
		if err == nil {
			d.advance(c.after())
			d.committed(c)
			d.db.Hint(d.claim.Run)
			return nil
		}
		if !errors.Is(err, storage.ErrBehind) && !errors.Is(err, storage.ErrFenced) {
			return err
		}
		entries, readErr := d.refresh(ctx)
		switch {
		case readErr != nil:
			return readErr
		case len(entries) > 0 && entries[0].Hash == c.Log[0].Hash:
			// An earlier try was stored, and only its reply was lost.
			d.committed(c)
			d.db.Hint(d.claim.Run)
			return nil
		case errors.Is(err, storage.ErrFenced) && !d.run.State.Closed():
			return err
		case len(entries) == 0:
			return domain.Refuse(domain.Broken, "The log of %s does not end where its row says.", d.claim.Run).
				Then("chassis verify %s says more.", d.claim.Run)
		}
	}
}

func (d *driver) advance(run Run) {
	d.run = run
	d.seq.Store(run.State.Seq)
}

func (d *driver) refresh(ctx context.Context) (entries []runlog.Sealed, err error) {
	err = d.patiently(ctx, func(ctx context.Context) error {
		run, read, err := d.catchUp(ctx, d.run)
		d.advance(run)
		entries = read
		return err
	})
	return entries, err
}

func (d *driver) syncSwitches(ctx context.Context) error {
	var off, by []string
	err := d.patiently(ctx, func(ctx context.Context) (err error) {
		if off, err = d.switchesOff(ctx); err == nil && !slices.Equal(off, d.run.State.Off) {
			by, err = d.db.FlippedBy(ctx, d.run.State.Off, off)
		}
		return err
	})
	if err != nil {
		return err
	}
	return d.offer(ctx, runlog.Event{Kind: runlog.SwitchesChanged, By: strings.Join(by, " and "), Off: off})
}

const (
	databaseRetry = 500 * time.Millisecond
	// oneTry bounds a call to the database. It is not cut short when the driver
	// stops, so that the reports of work that has just ended are still stored.
	oneTry = 30 * time.Second
)

// patiently repeats a call while the database is away, until the driver is stopped.
func (d *driver) patiently(ctx context.Context, call func(context.Context) error) error {
	for warned := false; ; warned = true {
		try, cancel := context.WithTimeout(context.WithoutCancel(ctx), oneTry)
		err := call(try)
		cancel()
		if !domain.IsRefusal(err, domain.Unavailable) && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		if !warned {
			d.log.Warn("waiting for the database", "run", d.claim.Run, "error", err)
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(databaseRetry):
		}
	}
}
