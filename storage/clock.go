package storage

import (
	"context"
	"time"
)

const clockInterval = 30 * time.Second

// Now is the time by the database's clock, which all nodes share. A time that one
// node logs and another waits for must come from here. It sends no query.
func (db *DB) Now() time.Time { return time.Now().Add(time.Duration(db.ahead.Load())) }

// readClock corrects Now by no more than it is known to be wrong. So a slow reply
// spoils nothing, and where the clocks agree, Now is this machine's time exactly.
func (db *DB) readClock(ctx context.Context) error {
	var theirs time.Time
	asked := time.Now()
	if err := db.pool.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&theirs); err != nil {
		return db.failed("read the database's clock", err)
	}
	least, most := time.Until(theirs), theirs.Add(time.Microsecond).Sub(asked)
	db.ahead.Store(min(max(db.ahead.Load(), int64(least)), int64(most)))
	return nil
}

func (db *DB) followClock() {
	for {
		select {
		case <-db.open.Done():
			return
		case <-time.After(clockInterval):
		}
		ctx, cancel := context.WithTimeout(db.open, clockInterval)
		_ = db.readClock(ctx) // the last reading stands
		cancel()
	}
}
