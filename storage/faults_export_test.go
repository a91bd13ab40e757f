package storage

import (
	"context"
	"time"
)

// ReadClockFrom makes Now wrong, as on a machine whose clock is off, and reads the database's clock again.
func (db *DB) ReadClockFrom(ctx context.Context, off time.Duration) error {
	db.ahead.Store(int64(off))
	return db.readClock(ctx)
}

// Failed is what callers get for one of the driver's errors.
func (db *DB) Failed(err error) error { return db.failed("try", err) }
