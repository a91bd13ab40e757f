package storage

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

// Intent is the record of a write to a tracker.
type Intent struct {
	// Nonce is random, and the same for every sending.
	Nonce string
	// Sends counts the sendings that may have taken effect. Number is 0 until one is known to have.
	Sends, Number int
	FirstAt       time.Time
	// Age is the time since the last sending, by the database's clock.
	Age time.Duration
}

const intentColumns = `nonce, sends, number, first_at, now() - sent_at`

// Intent returns what is on record under a key.
func (db *DB) Intent(ctx context.Context, key domain.Digest) (Intent, bool, error) {
	return find(ctx, db, "read an intent", pgx.RowToStructByPos[Intent], `SELECT `+intentColumns+` FROM tracker_intents WHERE key = $1`, key)
}

// Intend records one more sending of a write that has had so many. Of all who ask at once, one is told true, and only that one may send.
func (db *DB) Intend(ctx context.Context, key domain.Digest, run, request string, sends int) (Intent, bool, error) {
	return find(ctx, db, "record an intent", pgx.RowToStructByPos[Intent], `
		INSERT INTO tracker_intents AS i (key, run, request, nonce, sends) VALUES ($1, $2, $3, $4, 1)
		ON CONFLICT (key) DO UPDATE SET run = $2, sends = i.sends + 1, sent_at = now() WHERE i.sends = $5 AND i.number = 0
		RETURNING `+intentColumns, key, run, request, rand.Text(), sends)
}

// WithdrawIntent takes back the latest of so many sendings, which is known to have had no effect.
func (db *DB) WithdrawIntent(ctx context.Context, key domain.Digest, sends int) error {
	return db.exec(ctx, "withdraw an intent", `UPDATE tracker_intents SET sends = sends - 1 WHERE key = $1 AND sends = $2`, key, sends)
}

// FulfilIntent records that an intended write has happened, to an issue or a pull request.
func (db *DB) FulfilIntent(ctx context.Context, key domain.Digest, number int) error {
	return db.exec(ctx, "fulfil an intent", `UPDATE tracker_intents SET number = $2 WHERE key = $1 AND number = 0`, key, number)
}

// BindingKind says what a run is bound to.
type BindingKind string

// The kinds of binding.
const (
	BoundIssue BindingKind = "issue"
	BoundPull  BindingKind = "pull"
)

// Bind records that an issue or a pull request is a run's own.
func (db *DB) Bind(ctx context.Context, run string, kind BindingKind, target string) error {
	return db.exec(ctx, "bind the run", `INSERT INTO tracker_bindings (run, kind, target) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, run, kind, target)
}

// Bindings lists what Bind has recorded, oldest first.
func (db *DB) Bindings(ctx context.Context, run string, kind BindingKind) ([]string, error) {
	return list(ctx, db, "read the run's bindings", pgx.RowTo[string],
		`SELECT target FROM tracker_bindings WHERE run = $1 AND kind = $2 ORDER BY bound_at, target`, run, kind)
}
