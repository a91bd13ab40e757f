package storage_test

import (
	"testing"
	"time"

	"chassis/storage/pgtest"
)

func TestNowFollowsTheDatabasesClock(t *testing.T) {
	t.Parallel()
	db := pgtest.Open(t)
	for _, off := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		if err := db.ReadClockFrom(t.Context(), off); err != nil {
			t.Fatal(err)
		}
		if left := time.Until(db.Now()); left.Abs() > time.Hour {
			t.Errorf("a clock that was off by %s is still off by %s", off, left)
		}
	}
}
