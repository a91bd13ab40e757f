package runner

import (
	"context"

	"chassis/runner/archive"
	"chassis/storage"
)

// Restored is what became of the runs of a backup. Its JSON is a promise.
type Restored struct {
	Runs int `json:"runs"`
	// Open names the runs that have not closed, and Broken holds the verdicts of those that do not verify.
	Open   []string          `json:"open"`
	Broken []archive.Verdict `json:"broken"`
}

// AfterRestore verifies every run.
func (r *Runner) AfterRestore(ctx context.Context) (Restored, error) {
	found := Restored{Open: []string{}, Broken: []archive.Verdict{}}
	for filter := (storage.Filter{Limit: 500}); ; {
		rows, next, err := r.db.Runs(ctx, filter)
		if err != nil {
			return found, err
		}
		for _, row := range rows {
			verdict, err := archive.VerifyStored(ctx, r.db, row.ID)
			if ctx.Err() != nil {
				return found, ctx.Err()
			} else if err != nil {
				verdict.Problem = err.Error()
			}
			if found.Runs++; !verdict.OK {
				found.Broken = append(found.Broken, verdict)
			}
			if row.ClosedAt.IsZero() {
				found.Open = append(found.Open, row.ID)
			}
		}
		if filter.Before = next; next == "" {
			return found, nil
		}
	}
}
