package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// TakeChore reports whether it is the caller's turn at a chore. Over all nodes, one caller is told so in each interval.
func (db *DB) TakeChore(ctx context.Context, name string, interval time.Duration) (bool, error) {
	_, taken, err := find(ctx, db, "take a chore", pgx.RowTo[string], `
		INSERT INTO chores AS c (name) VALUES ($1)
		ON CONFLICT (name) DO UPDATE SET taken_at = now() WHERE c.taken_at + $2::interval <= now() AND c.not_before <= now()
		RETURNING name`, name, interval)
	return taken, err
}

// PostponeChore gives nobody a turn at a chore for a while.
func (db *DB) PostponeChore(ctx context.Context, name string, wait time.Duration) error {
	return db.exec(ctx, "postpone a chore", `UPDATE chores SET not_before = now() + $2::interval WHERE name = $1`, name, wait)
}
