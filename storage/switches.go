package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Switch is a kill switch that is off, with who turned it off and when. Its JSON is a promise.
type Switch struct {
	Name string    `json:"name"`
	By   string    `json:"by"`
	At   time.Time `json:"at"`
}

// SetSwitch turns a kill switch off or back on, and hints that anything may have
// changed. Turning it off again keeps the first record.
func (db *DB) SetSwitch(ctx context.Context, name string, off bool, by string) error {
	flip := `DELETE FROM switches_off WHERE name = $1`
	if off {
		flip = `INSERT INTO switches_off (name, actor) VALUES ($1, $2) ON CONFLICT DO NOTHING`
	}
	var statements pgx.Batch
	statements.Queue(`
		WITH flipped AS (`+flip+` RETURNING name)
		INSERT INTO switch_flips SELECT name, $2 FROM flipped ON CONFLICT (name) DO UPDATE SET actor = $2`, name, by)
	statements.Queue(`SELECT pg_notify($1, '')`, hintChannel)
	return db.failed("set the kill switch", db.pool.execBatch(ctx, &statements))
}

// FlippedBy returns who last flipped the switches that are in one of the lists and not in the other.
func (db *DB) FlippedBy(ctx context.Context, was, now []string) ([]string, error) {
	return list(ctx, db, "read who flipped the kill switches", pgx.RowTo[string], `
		SELECT DISTINCT actor FROM switch_flips
		WHERE coalesce(name = ANY ($1), false) <> coalesce(name = ANY ($2), false) ORDER BY actor`, was, now)
}

// SwitchesOff returns the kill switches that are off, by name.
func (db *DB) SwitchesOff(ctx context.Context) ([]Switch, error) {
	return list(ctx, db, "read the kill switches", pgx.RowToStructByPos[Switch],
		`SELECT name, actor, since FROM switches_off ORDER BY name`)
}
