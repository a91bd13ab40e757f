package storage

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
	"chassis/domain/watchdog"
)

// OpenFindings returns the watchdog's open findings, oldest first.
func (db *DB) OpenFindings(ctx context.Context) ([]watchdog.Finding, error) {
	return list(ctx, db, "read the findings", func(row pgx.CollectableRow) (f watchdog.Finding, err error) {
		var content []byte
		if err := row.Scan(&content); err != nil {
			return f, err
		}
		err = json.Unmarshal(content, &f)
		return f, err
	}, `SELECT finding FROM watchdog_findings WHERE settled_at IS NULL ORDER BY found_at, id`)
}

// CountOpenFindings returns how many there are.
func (db *DB) CountOpenFindings(ctx context.Context) (int, error) {
	count, _, err := find(ctx, db, "count the findings", pgx.RowTo[int], `SELECT count(*) FROM watchdog_findings WHERE settled_at IS NULL`)
	return count, err
}

// SettledFindings returns those of the ids that were resolved or dismissed.
func (db *DB) SettledFindings(ctx context.Context, ids []string) ([]string, error) {
	return list(ctx, db, "read the findings", pgx.RowTo[string], `SELECT id FROM watchdog_findings WHERE id = ANY ($1) AND settled_at IS NOT NULL`, ids)
}

// keepFindings stores the ids in $1 with the contents in $2. It never opens a finding that is settled.
const keepFindings = `
	INSERT INTO watchdog_findings AS f (id, finding) SELECT DISTINCT ON (id) * FROM unnest($1::text[], $2::bytea[]) AS given (id, finding)
	ON CONFLICT (id) DO UPDATE SET finding = excluded.finding WHERE f.settled_at IS NULL AND f.finding <> excluded.finding`

func encodeFindings(findings []watchdog.Finding) (ids []string, contents [][]byte, err error) {
	ids, contents = make([]string, len(findings)), make([][]byte, len(findings))
	for i, f := range findings {
		ids[i] = f.ID
		if contents[i], err = json.Marshal(f); err != nil {
			return nil, nil, err
		}
	}
	return ids, contents, nil
}

// RecordPoll replaces the findings of label polling. One that is gone is forgotten, so that its return is reported.
func (db *DB) RecordPoll(ctx context.Context, findings []watchdog.Finding) error {
	ids, contents, err := encodeFindings(findings)
	if err != nil {
		return err
	}
	return db.exec(ctx, "record the poll", `WITH kept AS (`+keepFindings+`)
		DELETE FROM watchdog_findings WHERE starts_with(id, $3) AND id <> ALL ($1)`, ids, contents, watchdog.LabelPrefix)
}

// RecordScan stores what a scan reports, but for the findings that are label polling's.
func (db *DB) RecordScan(ctx context.Context, report watchdog.Report) error {
	ids, contents, err := encodeFindings(slices.DeleteFunc(slices.Clone(report.Findings), func(f watchdog.Finding) bool { return f.Kind == watchdog.NotStarted }))
	if err != nil {
		return err
	}
	return db.exec(ctx, "record the scan", `
		WITH kept AS (`+keepFindings+`), resolved AS (
			UPDATE watchdog_findings SET settled_at = now() WHERE id = ANY ($3) AND settled_at IS NULL
		)
		INSERT INTO watchdog_scans (scanned_at) VALUES ($4) ON CONFLICT (only_row) DO UPDATE SET scanned_at = $4`,
		ids, contents, report.Resolved, report.ScannedAt)
}

// LastScan returns when the watchdog last recorded a scan, or nil.
func (db *DB) LastScan(ctx context.Context) (*time.Time, error) {
	at, _, err := find(ctx, db, "read the last scan", pgx.RowTo[*time.Time], `SELECT scanned_at FROM watchdog_scans`)
	return at, err
}

// DismissFinding settles a finding on a person's word. Doing it twice is harmless.
func (db *DB) DismissFinding(ctx context.Context, id, by string) error {
	missing := domain.Refuse(domain.NotFound, "There is no finding %q.", domain.Clip(id, 40)).Then("`chassis watchdog` lists them.")
	return db.change(ctx, "dismiss the finding", missing, `
		UPDATE watchdog_findings SET dismissed_by = CASE WHEN settled_at IS NULL THEN $2 ELSE dismissed_by END, settled_at = coalesce(settled_at, now())
		WHERE id = $1`, id, by)
}
