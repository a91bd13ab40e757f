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
// what it answers. Callers for one repository take turns, on every node.
func (db *DB) Reserve(ctx context.Context, run string, work int, since time.Time, decide func(Day) (domain.Cap, bool)) error {
	return db.failed("reserve spending", pgx.BeginFunc(ctx, db.pool, func(tx pgx.Tx) error {
		var repository string
		err := tx.QueryRow(ctx, `
			SELECT repository FROM runs, pg_advisory_xact_lock(hashtextextended('reserve ' || repository, 0)) WHERE id = $1`,
			run).Scan(&repository)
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
				FROM reservations v JOIN runs r ON r.id = v.run AND r.fence = v.fence AND r.lease_until > now()
				WHERE r.repository = $1 AND (v.run, v.work) <> ($3, $4)
			) reserved`, repository, since, run, work).
			Scan((*int64)(&day.Cost), &day.Tokens, (*int64)(&day.Reserved.USD), &day.Reserved.Tokens)
		if err != nil {
			return err
		}
		amount, granted := decide(day)
		if !granted {
			return nil
		}
		_, err = tx.Exec(ctx, `
			INSERT INTO reservations SELECT id, $2, fence, $3, $4 FROM runs WHERE id = $1
			ON CONFLICT (run, work) DO UPDATE SET fence = excluded.fence, cost = excluded.cost, tokens = excluded.tokens`,
			run, work, int64(amount.USD), amount.Tokens)
		return err
	}))
}

// Unreserve ends a work's reservation, with any that the run's earlier owners left.
func (db *DB) Unreserve(ctx context.Context, run string, work int) error {
	_, err := db.pool.Exec(ctx, `
		DELETE FROM reservations v USING runs r
		WHERE v.run = $1 AND r.id = v.run AND (v.work = $2 OR v.fence < r.fence)`, run, work)
	return db.failed("end a reservation", err)
}

// LiftHolds lets every provider be tried now. Their counts of failures stay, for the next back-off.
func (db *DB) LiftHolds(ctx context.Context) error {
	_, err := db.pool.Exec(ctx, `UPDATE provider_holds SET held_until = 'epoch'`)
	return db.failed("lift the holds on providers", err)
}
