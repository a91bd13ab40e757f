package runner

import (
	"bytes"
	"context"
	"slices"
	"time"

	"chassis/domain/metrics"
	"chassis/domain/runlog"
	"chassis/runner/feed"
	"chassis/storage"
)

const (
	// promptBlocks is how many blocks of log a reader of the insights waits to have counted.
	promptBlocks = 20
	choreBlocks  = 5000
	maxResumed   = 50
)

// Insights sums up the last days, today included. An empty profile selects all.
func (r *Runner) Insights(ctx context.Context, days int, profile string) (in metrics.Insights, err error) {
	if in.Behind, err = r.countLogs(ctx, promptBlocks); err != nil {
		return in, err
	}
	first := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-days)
	for i := range days {
		in.Days = append(in.Days, metrics.Row{Day: first.AddDate(0, 0, i).Format(time.DateOnly)})
	}
	rows, err := r.db.CountsSince(ctx, in.Days[0].Day, profile)
	if err != nil {
		return in, err
	}
	for _, row := range rows {
		if i := slices.IndexFunc(in.Days, func(day metrics.Row) bool { return day.Day == row.Day }); i >= 0 {
			in.Days[i] = row
			in.Total.Add(row.Counts)
		} else if row.Stage != "" {
			in.Stages = append(in.Stages, row)
		}
	}
	in.Resumed, err = r.db.ResumedSince(ctx, first, profile, maxResumed)
	return in, err
}

func (r *Runner) countOnSchedule(ctx context.Context) error {
	_, err := r.countLogs(ctx, choreBlocks)
	return err
}

// countLogs counts up to so many blocks of new entries, and reports whether it had to leave any.
func (r *Runner) countLogs(ctx context.Context, blocks int) (behind bool, err error) {
	runs, err := r.db.UncountedRuns(ctx, blocks+1)
	for i := 0; i < len(runs) && err == nil; blocks-- {
		if blocks == 0 {
			return true, nil
		}
		var more bool
		if more, err = r.countBlock(ctx, &runs[i]); !more {
			i++
		}
	}
	return false, err
}

// countBlock counts as far as the end of a block, and reports whether it got there.
func (r *Runner) countBlock(ctx context.Context, run *storage.Uncounted) (full bool, err error) {
	room := int(storage.BlockSize - run.Counted%storage.BlockSize)
	entries, err := feed.Entries(ctx, r.db, run.Run, run.Counted, room)
	if err != nil || len(entries) == 0 {
		return false, err
	}
	counted := storage.Counted{Uncounted: *run, Last: entries[len(entries)-1].Seq, Marks: marksOf(entries)}
	counted.Rows, counted.Resumes = metrics.Count(entries, run.CreatedAt)
	run.Counted = counted.Last
	return len(entries) == room, r.db.AddCounts(ctx, counted)
}

func marksOf(entries []runlog.Sealed) [][]byte {
	var marks [][]byte
	for _, e := range entries {
		marks = append(marks, HistoryFilter{Stage: e.Stage, Item: e.Item, Work: e.Work, DecidedBy: e.DecidedBy}.needles()...)
	}
	slices.SortFunc(marks, bytes.Compare)
	return slices.CompactFunc(marks, bytes.Equal)
}
