package storage

import (
	"context"
	"encoding/json"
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

// RecordScan stores what a scan reports. It never opens a finding that is settled.
func (db *DB) RecordScan(ctx context.Context, report watchdog.Report) error {
	ids, contents := make([]string, len(report.Findings)), make([][]byte, len(report.Findings))
	for i, f := range report.Findings {
		content, err := json.Marshal(f)
		if err != nil {
			return err
		}
		ids[i], contents[i] = f.ID, content
	}
	return db.exec(ctx, "record the scan", `
		WITH kept AS (
			INSERT INTO watchdog_findings AS f (id, finding) SELECT * FROM unnest($1::text[], $2::bytea[])
			ON CONFLICT (id) DO UPDATE SET finding = excluded.finding WHERE f.settled_at IS NULL AND f.finding <> excluded.finding
		), resolved AS (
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
