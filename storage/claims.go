package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// DefaultLease is how long a claim lasts without renewal.
const DefaultLease = 10 * time.Second

// Claim is a node's ownership of a run. Fence grows with each new claim, so an
// earlier claim, even of the same node, can write nothing. A claim whose lease
// has run out stays good until someone else takes the run.
type Claim struct {
	Run, Node string
	Fence     int64
}

// Acquired is a claim just taken.
type Acquired struct {
	Claim
	// Lapsed says that it was taken from an owner whose lease ran out.
	Lapsed bool
	// Seq is the run's last entry.
	Seq int64
}

// Acquire claims a run for node. ok is false when the run is unknown, is closed
// or has a live claim, node's own included.
func (db *DB) Acquire(ctx context.Context, run, node string, lease time.Duration) (acquired Acquired, ok bool, err error) {
	acquired.Claim = Claim{Run: run, Node: node}
	err = db.locking.QueryRow(ctx, `
		WITH free AS (
			SELECT id, owner FROM runs
			WHERE id = $1 AND status <> 'closed' AND (owner IS NULL OR lease_until <= clock_timestamp())
			FOR NO KEY UPDATE
		)
		UPDATE runs SET owner = $2, fence = fence + 1, lease_until = clock_timestamp() + $3::interval
		FROM free WHERE runs.id = $1
		RETURNING runs.fence, free.owner IS NOT NULL, runs.seq`, run, node, lease).Scan(&acquired.Fence, &acquired.Lapsed, &acquired.Seq)
	if absent(err) {
		return Acquired{}, false, nil
	}
	if err != nil {
		return Acquired{}, false, db.failed("claim the run", err)
	}
	return acquired, true, nil
}

// Renew extends node's claims in one statement. It returns the current seq of
// each run that is still held, by run id; a run that is left out is lost.
func (db *DB) Renew(ctx context.Context, node string, claims []Claim, lease time.Duration) (map[string]int64, error) {
	held := make(map[string]int64, len(claims))
	if len(claims) == 0 {
		return held, nil
	}
	runs, fences := make([]string, len(claims)), make([]int64, len(claims))
	for i, claim := range claims {
		runs[i], fences[i] = claim.Run, claim.Fence
	}
	// Rows are locked in id order, as in a batch of commits. ForEachRow reports the error.
	rows, _ := db.locking.Query(ctx, `
		WITH held AS MATERIALIZED (
			SELECT r.id FROM runs r JOIN unnest($2::text[], $3::bigint[]) AS c (id, fence) ON r.id = c.id
			WHERE r.owner = $1 AND r.fence = c.fence ORDER BY r.id FOR NO KEY UPDATE OF r
		)
		UPDATE runs SET lease_until = clock_timestamp() + $4::interval
		FROM held WHERE runs.id = held.id RETURNING runs.id, runs.seq`, node, runs, fences, lease)
	var run string
	var seq int64
	_, err := pgx.ForEachRow(rows, []any{&run, &seq}, func() error {
		held[run] = seq
		return nil
	})
	if err != nil {
		return nil, db.failed("renew the claims", err)
	}
	return held, nil
}

// Release gives up a claim. If the run is due, now or later, a wake-up is
// enqueued with it, so an amendment that the owner never saw is not lost. It
// returns ErrFenced for a claim that is not held, which includes a closed run's.
func (db *DB) Release(ctx context.Context, claim Claim) error {
	var woken int
	err := db.locking.QueryRow(ctx, `
		WITH released AS (
			UPDATE runs SET owner = NULL, lease_until = NULL WHERE id = $1 AND owner = $2 AND fence = $3
			RETURNING id, due_at
		), woken AS MATERIALIZED (
			SELECT enqueue_wake_up(id, due_at) FROM released WHERE due_at IS NOT NULL
		)
		SELECT (SELECT count(*) FROM woken) FROM released`, claim.Run, claim.Node, claim.Fence).Scan(&woken)
	if absent(err) {
		return ErrFenced
	}
	if woken > 0 {
		db.nudgeRiver()
	}
	return db.failed("release the claim", err)
}

const notDeclined = `NOT EXISTS (SELECT FROM declines d WHERE d.node = $2 AND d.run = runs.id AND d.seq = runs.seq)`

// Each half reads a partial index, which a run that waits for a person is not in.
const selectUnattended = `
	(SELECT id FROM runs WHERE owner IS NOT NULL AND lease_until <= now() AND ` + notDeclined + ` ORDER BY number LIMIT $1)
	UNION ALL
	(SELECT id FROM runs WHERE owner IS NULL AND due_at <= now() AND ` + notDeclined + ` ORDER BY due_at, number LIMIT $1)
	LIMIT $1`

// Unattended returns the ids of runs that need an owner and that node has not declined:
// first those whose claim has lapsed, then those that are due and unclaimed.
func (db *DB) Unattended(ctx context.Context, node string, limit int) ([]string, error) {
	return list(ctx, db, "look for unattended runs", pgx.RowTo[string], selectUnattended, limit, node)
}
