package runner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/delivery"
	"chassis/domain/state"
	"chassis/domain/watchdog"
	"chassis/storage"
)

// Findings returns what the watchdog's last scan left open.
func (r *Runner) Findings(ctx context.Context) (watchdog.Report, error) {
	open, err := r.db.OpenFindings(ctx)
	if err != nil {
		return watchdog.Report{}, err
	}
	report := watchdog.Reconcile(open, open, nil, nil, time.Time{})
	report.ScannedAt, err = r.db.LastScan(ctx)
	return report, err
}

// Scan has the watchdog look at every run. Unless it is a dry run, it records what it finds. It changes no run.
func (r *Runner) Scan(ctx context.Context, dryRun bool) (watchdog.Report, error) {
	// Read first, the findings are no newer than the runs, so a slow scan cannot resolve what a faster one has just found.
	open, err := r.db.OpenFindings(ctx)
	if err != nil {
		return watchdog.Report{}, err
	}
	subjects, err := r.subjects(ctx)
	if err != nil {
		return watchdog.Report{}, err
	}
	now := r.db.Now().UTC()
	var found []watchdog.Finding
	var ids, unreadable []string
	for _, subject := range slices.Sorted(maps.Keys(subjects)) {
		runs, failed, err := r.watched(ctx, subjects[subject])
		if err != nil {
			return watchdog.Report{}, err
		} else if failed != "" {
			unreadable = append(unreadable, failed)
		}
		for _, f := range watchdog.Scan(runs, now) {
			found, ids = append(found, f), append(ids, f.ID)
		}
	}
	settled, err := r.db.SettledFindings(ctx, ids)
	if err != nil {
		return watchdog.Report{}, err
	}
	report := watchdog.Reconcile(found, open, settled, unreadable, now)
	if report.DryRun = dryRun; dryRun {
		return report, nil
	}
	return report, r.db.RecordScan(ctx, report)
}

// subjects gathers the runs of each contract that is not plainly finished.
func (r *Runner) subjects(ctx context.Context) (map[string][]state.Summary, error) {
	subjects := map[string][]state.Summary{}
	for filter := (storage.Filter{Limit: 500}); ; {
		page, next, err := r.List(ctx, filter)
		if err != nil {
			return nil, err
		}
		for _, sum := range page {
			if subject := watchdog.Subject(sum); subject != "" {
				subjects[subject] = append(subjects[subject], state.Summary{ID: sum.ID, StartedAt: sum.StartedAt, UpdatedAt: sum.UpdatedAt, Delivery: sum.Delivery})
			}
		}
		if filter.Before = next; next == "" {
			maps.DeleteFunc(subjects, func(_ string, runs []state.Summary) bool { return watchdog.Finished(runs) })
			return subjects, nil
		}
	}
}

// watched loads a subject's runs. When one cannot be read, it names that and returns none.
func (r *Runner) watched(ctx context.Context, summaries []state.Summary) (runs []watchdog.Run, unreadable string, err error) {
	for _, sum := range summaries {
		run, err := r.Load(ctx, sum.ID)
		if ctx.Err() != nil || domain.IsRefusal(err, domain.Unavailable) {
			return nil, "", cmp.Or(err, ctx.Err())
		} else if err != nil {
			r.log.Warn("the watchdog cannot read a run", "run", sum.ID, "error", err)
			return nil, sum.ID, nil
		}
		runs = append(runs, watchdog.Run{
			Summary: run.Summary(), Verdicts: delivery.Verdicts(run.Profile, run.State), SawChange: run.State.Counts.WatchChanges > 0,
		})
	}
	return runs, "", nil
}

func (r *Runner) scanOnSchedule(ctx context.Context) error {
	report, err := r.Scan(ctx, false)
	if len(report.Added) > 0 && err == nil {
		r.log.Info("the watchdog has new findings", "ids", report.Added)
	}
	return err
}
