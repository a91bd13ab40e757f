package storage

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// TakeSlot reports whether a work has one of a provider's places, of which all nodes together
// have limit. Only a claim that is held gets one, and it lapses with that claim.
func (db *DB) TakeSlot(ctx context.Context, claim Claim, work int, provider string, limit int) (taken bool, err error) {
	// A pgx batch is one transaction and one round trip, so a frozen process cannot keep the lock.
	var statements pgx.Batch
	statements.Queue(`SELECT pg_advisory_xact_lock(hashtextextended('slot ' || $1, 0))`, provider)
	statements.Queue(`
		DELETE FROM slots s USING runs r WHERE s.provider = $1 AND r.id = s.run AND (r.fence <> s.fence OR r.owner IS NULL)`, provider)
	statements.Queue(`
		WITH added AS (
			INSERT INTO slots (run, work, fence, provider)
			SELECT id, $3, fence, $4 FROM runs WHERE id = $1 AND fence = $2 AND owner IS NOT NULL AND lease_until > now() AND $5 > (
				SELECT count(*) FROM slots s JOIN runs r ON r.id = s.run AND r.fence = s.fence
				WHERE s.provider = $4 AND still_held(s.taken_at, r.lease_until) AND (s.run, s.work) <> ($1, $3))
			ON CONFLICT (run, work, fence) DO UPDATE SET provider = $4 RETURNING run
		)
		SELECT EXISTS (SELECT FROM added)`, claim.Run, claim.Fence, work, provider, limit).
		QueryRow(func(row pgx.Row) error { return row.Scan(&taken) })
	err = db.pool.execBatch(ctx, &statements)
	return taken && err == nil, db.failed("take a place at the provider", err)
}

// FreeSlot gives a work's place up.
func (db *DB) FreeSlot(ctx context.Context, claim Claim, work int) error {
	return db.exec(ctx, "give a place at the provider up", `DELETE FROM slots WHERE run = $1 AND work = $2 AND fence = $3`, claim.Run, work, claim.Fence)
}
