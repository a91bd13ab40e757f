package storage_test

import (
	"math"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"chassis/storage/pgtest"
)

func TestABusyConnectionIsAwaitedOnlyForAWhile(t *testing.T) {
	t.Parallel()
	db := pgtest.Open(t)
	hold := func() *pgxpool.Conn {
		conn, err := db.Hold(t.Context())
		ok(t, err)
		t.Cleanup(conn.Release)
		return conn
	}
	first := hold()
	backend := first.Conn().PgConn().PID()
	db.Pauses().Store(math.MaxInt32)
	released := make(chan struct{})
	go func() {
		defer close(released)
		for db.Pauses().Load() == math.MaxInt32 && t.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
		first.Release()
	}()
	if hold().Conn().PgConn().PID() != backend {
		t.Fatal("a second connection was opened")
	}
	<-released

	db.Pauses().Store(3)
	equal(t, hold().Conn().PgConn().PID() != backend, true)
	equal(t, db.Pauses().Load(), 0)
}
