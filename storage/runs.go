package storage

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"chassis/domain"
)

const (
	defaultPage = 50
	maxPage     = 1000
)

// RunRow is a run as of its last transition.
type RunRow struct {
	ID, Profile, Repository, Exclusive string
	// ClosedAt is zero while the run is open.
	CreatedAt, UpdatedAt, ClosedAt time.Time
	Status, WaitingOn, Terminal    string
	// Seq and Head are the number and hash of the last entry.
	Seq     int64
	Head    domain.Digest
	Summary []byte
	// Due is zero when the run needs no owner.
	Due time.Time
	// Owner is the node that holds the claim or let it lapse. Claimed says that
	// its lease has not run out, by the database's clock.
	Owner   string
	Claimed bool

	number int64
}

const selectRuns = `
	SELECT id, profile, repository, exclusive_key, created_at, updated_at, closed_at, status, waiting_on, terminal,
	       seq, head, summary, due_at, coalesce(owner, ''), coalesce(lease_until > clock_timestamp(), false), number
	FROM runs`

func scanRun(row pgx.CollectableRow) (RunRow, error) {
	var r RunRow
	var closed, due pgtype.Timestamptz
	err := row.Scan(&r.ID, &r.Profile, &r.Repository, &r.Exclusive, &r.CreatedAt, &r.UpdatedAt, &closed,
		&r.Status, &r.WaitingOn, &r.Terminal, &r.Seq, &r.Head, &r.Summary, &due, &r.Owner, &r.Claimed, &r.number)
	r.ClosedAt, r.Due = closed.Time, due.Time
	return r, err
}

func noSuchRun(id string) error {
	return domain.Refuse(domain.NotFound, "There is no run %q.", domain.Clip(id, maxRunID)).Then("`chassis list` shows the runs.")
}

// Run returns one run, or a NotFound refusal.
func (db *DB) Run(ctx context.Context, id string) (RunRow, error) {
	row, found, err := find(ctx, db, "read the run", scanRun, selectRuns+` WHERE id = $1`, id)
	if err == nil && !found {
		err = noSuchRun(id)
	}
	return row, err
}

// Filter selects runs. An empty field selects all.
type Filter struct {
	Status, WaitingOn, Profile, Repository string
	// Search is text to find, in any case, in the id, profile, repository or terminal.
	Search string
	// Before is the cursor that came with the previous page.
	Before string
	// Limit is 50 by default and at most 1,000.
	Limit int
}

// Runs returns a page of runs, newest first, and the cursor of the next page,
// which is empty after the last.
func (db *DB) Runs(ctx context.Context, filter Filter) (rows []RunRow, next string, err error) {
	limit := min(filter.Limit, maxPage)
	if limit <= 0 {
		limit = defaultPage
	}
	if filter.Before != "" {
		if _, err := strconv.ParseInt(filter.Before, 10, 64); err != nil {
			return nil, "", domain.Refuse(domain.Invalid, "%q is not a position in the list of runs.", domain.Clip(filter.Before, 40)).
				Then("Start again from the first page.")
		}
	}
	// Only the conditions in use appear, so that each combination has a plan with the right index.
	conditions, args := []string{"true"}, []any{limit + 1}
	for _, c := range []struct{ sql, value string }{
		{"status = $%d", filter.Status},
		{"waiting_on = $%d", filter.WaitingOn},
		{"profile = $%d", filter.Profile},
		{"repository = $%d", filter.Repository},
		{"number < $%d::text::bigint", filter.Before},
		{`strpos(lower(concat_ws(' ', id COLLATE "default", profile, repository, terminal)), lower($%d)) > 0`, filter.Search},
	} {
		if c.value != "" {
			args = append(args, c.value)
			conditions = append(conditions, fmt.Sprintf(c.sql, len(args)))
		}
	}
	rows, err = list(ctx, db, "list the runs", scanRun,
		selectRuns+` WHERE `+strings.Join(conditions, " AND ")+` ORDER BY number DESC LIMIT $1`, args...)
	if len(rows) > limit {
		return rows[:limit], strconv.FormatInt(rows[limit-1].number, 10), nil
	}
	return rows, "", err
}

// CountRuns returns how many runs have each status.
func (db *DB) CountRuns(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	var status string
	var count int
	rows, _ := db.pool.Query(ctx, `SELECT status, count(*) FROM runs GROUP BY status`) // ForEachRow reports the error.
	_, err := pgx.ForEachRow(rows, []any{&status, &count}, func() error {
		counts[status] = count
		return nil
	})
	return counts, db.failed("count the runs", err)
}

// Checkpoint returns the latest stored state and the seq that it reflects: 0 and
// nil when the run has none. An unknown run is a NotFound refusal.
func (db *DB) Checkpoint(ctx context.Context, run string) (seq int64, state []byte, err error) {
	err = db.pool.QueryRow(ctx, `
		SELECT coalesce(c.seq, 0), c.state FROM runs r LEFT JOIN checkpoints c ON c.run = r.id WHERE r.id = $1`,
		run).Scan(&seq, &state)
	if absent(err) {
		return 0, nil, noSuchRun(run)
	}
	return seq, state, db.failed("read the checkpoint", err)
}

// Entries returns the first limit entries after the given seq, in order. A limit of 0 returns all.
func (db *DB) Entries(ctx context.Context, run string, after int64, limit int) ([]Entry, error) {
	return list(ctx, db, "read the log", pgx.RowToStructByPos[Entry], `
		SELECT seq, hash, body FROM log WHERE run = $1 AND seq > $2 ORDER BY seq LIMIT nullif($3::bigint, 0)`,
		run, after, limit)
}
