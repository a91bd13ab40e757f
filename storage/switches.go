package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Switch is a kill switch that is off, with who turned it off and when.
type Switch struct {
	Name, By string
	At       time.Time
}

// SetSwitch turns a kill switch off or back on, and hints that anything may have
// changed. Turning it off again keeps the first record.
func (db *DB) SetSwitch(ctx context.Context, name string, off bool, by string) error {
	var statements pgx.Batch
	if off {
		statements.Queue(`INSERT INTO switches_off (name, actor) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, by)
	} else {
		statements.Queue(`DELETE FROM switches_off WHERE name = $1`, name)
	}
	statements.Queue(`SELECT pg_notify($1, '')`, hintChannel)
	return db.failed("set the kill switch", db.pool.execBatch(ctx, &statements))
}

// SwitchesOff returns the kill switches that are off, by name.
func (db *DB) SwitchesOff(ctx context.Context) ([]Switch, error) {
	return list(ctx, db, "read the kill switches", pgx.RowToStructByPos[Switch],
		`SELECT name, actor, since FROM switches_off ORDER BY name`)
}
