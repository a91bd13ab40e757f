package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain/metrics"
)

// Uncounted is a run whose log goes on beyond what has been counted.
type Uncounted struct {
	Run, Profile string
	CreatedAt    time.Time
	Counted      int64
}

// UncountedRuns lists some of them, the newest first.
func (db *DB) UncountedRuns(ctx context.Context, limit int) ([]Uncounted, error) {
	return list(ctx, db, "look for logs to count", pgx.RowToStructByPos[Uncounted], `
		WITH behind AS MATERIALIZED (
			SELECT r.id, r.profile, r.created_at, coalesce(c.seq, 0) AS counted, r.number
			FROM runs r LEFT JOIN counted_runs c ON c.run = r.id WHERE r.seq > coalesce(c.seq, 0)
		)
		SELECT id, profile, created_at, counted FROM behind ORDER BY number DESC LIMIT $1`, limit)
}

// Counted is what the entries after Uncounted.Counted, up to Last, add up to.
type Counted struct {
	Uncounted
	Last    int64
	Rows    []metrics.Row
	Resumes int
	// Marks holds every needle by which one of the entries can be searched for.
	Marks [][]byte
}

// BlockSize is how many entries share their marks. No Counted spans two blocks.
const BlockSize = 1000

// AddCounts adds them once. If another process has counted those entries meanwhile, it does nothing.
func (db *DB) AddCounts(ctx context.Context, c Counted) error {
	return db.exec(ctx, "count the log", `
		WITH ours AS (
			INSERT INTO counted_runs AS c VALUES ($1, $3, $4)
			ON CONFLICT (run) DO UPDATE SET seq = $3, resumes = c.resumes + $4 WHERE c.seq = $2
			RETURNING run
		), marked AS (
			INSERT INTO log_blocks AS b SELECT run, $2::bigint - $2::bigint % $8 + 1, $3, coalesce($7::bytea[], '{}') FROM ours
			ON CONFLICT (run, first) DO UPDATE SET last = $3, marks = ARRAY(SELECT DISTINCT unnest(b.marks || excluded.marks))
		)
		INSERT INTO day_counts AS d
		SELECT day, $5, coalesce(stage, ''), coalesce(outcome, ''), visits, refusals, dispatches, unpriced,
			round(cost_usd * 1e6), tokens, work_ms, runs, run_ms
		FROM ours, jsonb_to_recordset($6) AS r (day date, stage text, outcome text, visits bigint, refusals bigint, dispatches bigint,
			unpriced bigint, cost_usd numeric, tokens bigint, work_ms bigint, runs bigint, run_ms bigint)
		ORDER BY 1, 3, 4
		ON CONFLICT (day, profile, stage, outcome) DO UPDATE SET
			visits = d.visits + excluded.visits, refusals = d.refusals + excluded.refusals,
			dispatches = d.dispatches + excluded.dispatches, unpriced = d.unpriced + excluded.unpriced,
			cost = d.cost + excluded.cost, tokens = d.tokens + excluded.tokens, work_ms = d.work_ms + excluded.work_ms,
			runs = d.runs + excluded.runs, run_ms = d.run_ms + excluded.run_ms`,
		c.Run, c.Counted, c.Last, c.Resumes, c.Profile, append([]metrics.Row{}, c.Rows...), c.Marks, int64(BlockSize))
}

// CountsSince sums the counts from a day on: for each day, with no stage, and for each stage, with no day.
// An empty profile selects all.
func (db *DB) CountsSince(ctx context.Context, day, profile string) ([]metrics.Row, error) {
	scan := func(row pgx.CollectableRow) (r metrics.Row, err error) {
		err = row.Scan(&r.Day, &r.Profile, &r.Stage, &r.Outcome,
			&r.Visits, &r.Refusals, &r.Dispatches, &r.Unpriced, &r.Cost, &r.Tokens, &r.WorkMS, &r.Runs, &r.RunMS)
		return r, err
	}
	return list(ctx, db, "read the insights", scan, `
		SELECT coalesce(to_char(day, 'YYYY-MM-DD'), ''), coalesce(profile, ''), coalesce(stage, ''),
			CASE WHEN day IS NULL AND min(nullif(outcome, '')) = max(outcome) THEN max(outcome) ELSE '' END,
			sum(visits)::bigint, sum(refusals)::bigint, sum(dispatches)::bigint, sum(unpriced)::bigint, sum(cost)::bigint,
			sum(tokens)::bigint, sum(work_ms)::bigint, sum(runs)::bigint, sum(run_ms)::bigint
		FROM day_counts WHERE day >= $1::text::date AND $2 IN ('', profile)
		GROUP BY GROUPING SETS ((day), (profile, stage)) ORDER BY 1, 2, 3`, day, profile)
}

// ResumedSince lists the runs that needed a manual resume and have moved since then, the neediest first.
func (db *DB) ResumedSince(ctx context.Context, since time.Time, profile string, limit int) ([]metrics.Resumed, error) {
	return list(ctx, db, "read the manual resumes", pgx.RowToStructByPos[metrics.Resumed], `
		SELECT r.id, r.profile, c.resumes FROM counted_runs c JOIN runs r ON r.id = c.run
		WHERE c.resumes > 0 AND r.updated_at >= $1 AND $2 IN ('', r.profile)
		ORDER BY c.resumes DESC, r.number DESC LIMIT $3`, since, profile, limit)
}
