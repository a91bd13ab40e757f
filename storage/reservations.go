package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

// Day is what a repository's dispatches have spent since some time, and what those under way may still spend.
type Day struct {
	Cost     domain.Money
	Tokens   int64
	Reserved domain.Cap
}

// Reserve asks decide whether a run's work may set something aside, and stores
// what it answers. Callers for one repository take turns, on every node. It
// returns ErrFenced in place of storing for a claim that is lost.
func (db *DB) Reserve(ctx context.Context, claim Claim, work int, since time.Time, decide func(Day) (domain.Cap, bool)) error {
	return db.failed("reserve spending", transact(ctx, db.pool, func(tx pgx.Tx) error {
		var repository string
		err := tx.QueryRow(ctx, `
			SELECT repository FROM runs, pg_advisory_xact_lock(hashtextextended('reserve ' || repository, 0)) WHERE id = $1`,
			claim.Run).Scan(&repository)
		if err != nil {
			return err
		}
		var day Day
		err = tx.QueryRow(ctx, `
			SELECT * FROM (
				SELECT least(coalesce(sum(cost), 0), 1e18)::bigint,
				       least(coalesce(sum(input_tokens::numeric + cached_tokens + output_tokens), 0), 1e18)::bigint
				FROM spend WHERE repository = $1 AND at >= $2
			) spent, (
				SELECT coalesce(sum(v.cost), 0)::bigint, coalesce(sum(v.tokens), 0)::bigint
				FROM reservations v JOIN runs r ON r.id = v.run AND r.fence = v.fence AND still_held(v.taken_at, r.lease_until)
				WHERE r.repository = $1 AND (v.run, v.work) <> ($3, $4)
			) reserved`, repository, since, claim.Run, work).
			Scan((*int64)(&day.Cost), &day.Tokens, (*int64)(&day.Reserved.USD), &day.Reserved.Tokens)
		if err != nil {
			return err
		}
		amount, granted := decide(day)
		if !granted {
			return nil
		}
		tag, err := tx.Exec(ctx, `
			INSERT INTO reservations SELECT id, $2, fence, $3, $4 FROM runs WHERE id = $1 AND fence = $5
			ON CONFLICT (run, work) DO UPDATE SET fence = excluded.fence, cost = excluded.cost, tokens = excluded.tokens, taken_at = now()`,
			claim.Run, work, int64(amount.USD), amount.Tokens, claim.Fence)
		if err == nil && tag.RowsAffected() == 0 {
			return ErrFenced
		}
		return err
	}))
}

// Unreserve ends a work's reservation, with any that the run's earlier owners left.
func (db *DB) Unreserve(ctx context.Context, claim Claim, work int) error {
	_, err := db.pool.Exec(ctx, `
		DELETE FROM reservations WHERE run = $1 AND (work = $2 AND fence = $3 OR fence < $3)`, claim.Run, work, claim.Fence)
	return db.failed("end a reservation", err)
}

// LiftHolds lets every provider be tried now. Their counts of failures stay, for the next back-off.
func (db *DB) LiftHolds(ctx context.Context) error {
	_, err := db.pool.Exec(ctx, `UPDATE provider_holds SET held_until = 'epoch'`)
	return db.failed("lift the holds on providers", err)
}
