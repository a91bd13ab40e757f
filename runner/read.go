package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"chassis/domain"
	"chassis/domain/bounds"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/feed"
	"chassis/storage"
)

// List returns a page of runs, newest first, and the cursor of the next page.
func (r *Runner) List(ctx context.Context, filter storage.Filter) ([]state.Summary, string, error) {
	rows, next, err := r.db.Runs(ctx, filter)
	if err != nil {
		return nil, "", err
	}
	stranded, err := r.strandedAmong(ctx, rows)
	if err != nil {
		return nil, "", err
	}
	summaries := make([]state.Summary, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row.Summary, &summaries[i]); err != nil {
			return nil, "", fmt.Errorf("read the summary of %s: %w", row.ID, err)
		}
		summaries[i].Stranded = stranded[row.ID]
	}
	return summaries, next, nil
}

// Follow calls each for every entry after the given one, in order, with no gap
// or repeat, as they are committed. It outlasts a restart of the database, and
// returns nil after a closed run's last entry.
func (r *Runner) Follow(ctx context.Context, id string, after int64, each func(runlog.Sealed) error) error {
	r.attend()
	row, err := r.db.Run(ctx, id)
	if err != nil || row.Status == string(state.StatusClosed) && after >= row.Seq {
		return err
	}
	// The run may close before it has as many entries as after names.
	return r.feed.Follow(ctx, id, min(after, row.Seq), func(e runlog.Sealed) error {
		if e.Seq <= after {
			return nil
		}
		return each(e)
	})
}

// Log calls each for the entries after the given one that the run has now.
func (r *Runner) Log(ctx context.Context, id string, after int64, each func(runlog.Sealed) error) error {
	row, err := r.db.Run(ctx, id)
	if err != nil {
		return err
	}
	return feed.Each(ctx, r.db, id, after, row.Seq, each)
}

// Changes signals, without counting, that some run has changed, until ctx ends.
func (r *Runner) Changes(ctx context.Context) <-chan struct{} {
	r.attend()
	return r.feed.Changes(ctx)
}

// HistoryFilter selects entries. A zero field selects all.
type HistoryFilter struct {
	Stage     string
	Item      string
	Work      int
	DecidedBy runlog.Decider
	// Before is the entry to look back from.
	Before int64
	// Limit is 100 by default.
	Limit int
}

func (f HistoryFilter) matches(e runlog.Sealed) bool {
	return (f.Item == "" || e.Item == f.Item) && (f.Stage == "" || e.Stage == f.Stage) && (f.Work == 0 || e.Work == f.Work) && (f.DecidedBy == "" || e.DecidedBy == f.DecidedBy)
}

// needles are bytes that every matching entry holds, so that the database can pass over the rest.
func (f HistoryFilter) needles() [][]byte {
	var needles [][]byte
	if f.Stage != "" {
		needles = append(needles, fmt.Appendf(nil, `"stage":%q`, f.Stage))
	}
	if f.Item != "" {
		item, _ := json.Marshal(f.Item) // any text can be encoded
		needles = append(needles, append([]byte(`"item":`), item...))
	}
	if f.Work != 0 {
		needles = append(needles, fmt.Appendf(nil, `"work":%d,`, f.Work))
	}
	if f.DecidedBy != "" {
		needles = append(needles, fmt.Appendf(nil, `"decided_by":%q`, f.DecidedBy))
	}
	return needles
}

// History returns the newest entries that match, oldest first.
func (r *Runner) History(ctx context.Context, id string, f HistoryFilter) ([]runlog.Sealed, error) {
	before, limit := cmp.Or(f.Before, math.MaxInt64), cmp.Or(f.Limit, 100)
	var found []runlog.Sealed
	for len(found) < limit {
		wanted := limit - len(found)
		rows, err := r.db.EntriesMarked(ctx, id, before, wanted, f.needles())
		if err != nil {
			return nil, err
		}
		entries, err := feed.Open(rows)
		if err != nil {
			return nil, err
		}
		found = append(slices.DeleteFunc(entries, func(e runlog.Sealed) bool { return !f.matches(e) }), found...)
		if len(rows) < wanted {
			break
		}
		before = rows[0].Seq
	}
	return found, nil
}

const maxDiff = 512 << 10

// Diff returns what a run has changed, up to one of its commits. A long one is cut, and says so.
func (r *Runner) Diff(ctx context.Context, run Run, to domain.Commit) ([]byte, error) {
	if to == run.State.Baseline {
		return nil, nil
	}
	repo, err := r.performer.Session(run.State.Start).Repo(ctx, run.State.Baseline, to)
	if err != nil {
		return nil, err
	}
	diff, err := repo.Diff(ctx, run.State.Baseline, to, maxDiff)
	return r.performer.Redact(diff), err
}

// Reach counts the files at a run's head that some patterns name.
type Reach struct {
	Files int
	// Protected counts those of them that are protected now.
	Protected int
}

// Reach says how much adding some patterns to a run's authority would open.
func (r *Runner) Reach(ctx context.Context, run Run, patterns []string) (Reach, error) {
	head := run.State.Commit()
	repo, err := r.performer.Session(run.State.Start).Repo(ctx, head)
	if err != nil {
		return Reach{}, err
	}
	files, err := repo.Files(ctx, head)
	var reach Reach
	now := run.State.Authority.Bounds()
	for _, file := range files {
		if slices.ContainsFunc(patterns, func(p string) bool { return bounds.Match(p, file.Path) }) {
			reach.Files++
			if now.Protects(file.Path) {
				reach.Protected++
			}
		}
	}
	return reach, err
}
