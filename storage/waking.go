package storage

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
)

// wakeQueue and wakeUp's kind and field are also written by enqueue_wake_up in the schema.
const wakeQueue = "wake_ups"

type wakeUp struct {
	Run string `json:"run"`
}

func (wakeUp) Kind() string { return "wake_up" }

// StartWaking works wake-ups until stop is called or ctx ends. wake should try
// to claim the run and return at once: it may be called for a run that is owned,
// closed or not due, and more than once. An error has it called again, twice at
// most; after that the run is left to Unattended. deliver is called when a
// notification is due, and must return at once too.
func (db *DB) StartWaking(ctx context.Context, wake func(ctx context.Context, run string) error, deliver func()) (stop func(), err error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[wakeUp]) error {
		return wake(ctx, job.Args.Run)
	}))
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[deliveryJob]) error {
		deliver()
		return nil
	}))
	client, err := river.NewClient(riverpgxv5.New(db.direct), &river.Config{
		Queues:        map[string]river.QueueConfig{wakeQueue: {MaxWorkers: 16}},
		Workers:       workers,
		FetchCooldown: time.Millisecond,
		// Only timers wait for the poll: a wake-up that is due at once comes with a nudge.
		FetchPollInterval:           500 * time.Millisecond,
		JobTimeout:                  30 * time.Second,
		RescueStuckJobsAfter:        time.Minute,
		CompletedJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: time.Hour,
		Logger:                      quietLogger(),
	})
	if err != nil {
		return nil, fmt.Errorf("set up River: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	if err := client.Start(ctx); err != nil {
		cancel()
		return nil, db.failed("start River", err)
	}
	stopped := client.Stopped()
	return func() {
		cancel()
		<-stopped
	}, nil
}

// quietLogger passes River's warnings and errors to the default logger as debug
// records, and drops the rest. River retries by itself, and an outage is
// reported by the calls that it fails.
func quietLogger() *slog.Logger {
	return slog.New(quiet{slog.Default().Handler()})
}

type quiet struct{ next slog.Handler }

func (q quiet) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && q.next.Enabled(ctx, slog.LevelDebug)
}

func (q quiet) Handle(ctx context.Context, record slog.Record) error {
	record.Level = slog.LevelDebug
	return q.next.Handle(ctx, record)
}

func (q quiet) WithAttrs(attrs []slog.Attr) slog.Handler { return quiet{q.next.WithAttrs(attrs)} }
func (q quiet) WithGroup(name string) slog.Handler       { return quiet{q.next.WithGroup(name)} }
