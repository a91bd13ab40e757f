package storage_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/storage"
	"chassis/storage/pgtest"
)

func lapse(t *testing.T, db *storage.DB, claim storage.Claim) {
	t.Helper()
	_, err := db.Renew(t.Context(), claim.Node, []storage.Claim{claim}, lapsed)
	ok(t, err)
}

func TestOneOfManyClaimantsWins(t *testing.T) {
	db := pgtest.Open(t)
	ok(t, db.Release(t.Context(), start(t, db, "free")))
	lapse(t, db, start(t, db, "lapsed"))
	for _, run := range []string{"free", "lapsed"} {
		winners := make(chan storage.Acquired, 16)
		ok(t, errors.Join(together(cap(winners), func(i int) error {
			acquired, won, err := db.Acquire(t.Context(), run, fmt.Sprint("n", i), time.Hour)
			if won {
				winners <- acquired
			}
			return err
		})...))
		equal(t, len(winners), 1)
		winner := <-winners
		equal(t, winner.Lapsed, run == "lapsed")
		equal(t, winner.Node, read(t, db, run).Owner)
	}
}

func TestStaleOwnerIsFenced(t *testing.T) {
	db := pgtest.Open(t)
	ctx := t.Context()
	// The same node may come back to a run that it lost.
	for _, successor := range []string{"b", "a"} {
		stale, kept := start(t, db, "lost to "+successor), start(t, db, "kept from "+successor)
		lapse(t, db, stale)
		equal(t, read(t, db, stale.Run).Claimed, false)
		acquired, won, err := db.Acquire(ctx, stale.Run, successor, time.Hour)
		ok(t, err)
		equal(t, won, true)

		equal(t, db.Commit(ctx, stale, step(1, "stale")), storage.ErrFenced)
		equal(t, db.Release(ctx, stale), storage.ErrFenced)
		held, err := db.Renew(ctx, "a", []storage.Claim{stale, kept}, time.Hour)
		ok(t, err)
		equal(t, fmt.Sprint(held), fmt.Sprint(map[string]int64{kept.Run: 1}))
		ok(t, db.Commit(ctx, acquired.Claim, step(1, "fresh")))
	}
}

func TestUnattendedFindsOnlyRunsThatNeedAnOwner(t *testing.T) {
	db, conn := open(t)
	ctx := t.Context()
	later := waiting()
	later.Due = time.Now().Add(time.Hour)
	for id, transition := range map[string]storage.Transition{"due": step(1, "x"), "waiting": waiting(), "later": later} {
		claim := start(t, db, id)
		ok(t, db.Commit(ctx, claim, transition))
		ok(t, db.Release(ctx, claim))
	}
	ok(t, db.Commit(ctx, start(t, db, "closed"), closing()))
	start(t, db, "owned")
	lapse(t, db, start(t, db, "lapsed"))
	execute(t, conn, `
		INSERT INTO runs (id, profile, repository, exclusive_key, status) SELECT n, '', '', '', 'waiting' FROM generate_series(1, 10000) n;
		ANALYZE runs`)

	runs, err := db.Unattended(ctx, "a", 10)
	ok(t, err)
	equal(t, fmt.Sprint(runs), "[lapsed due]")
	equal(t, count(t, conn, "river_job"), 2)
	rows, _ := conn.Query(ctx, "EXPLAIN "+storage.SelectUnattended, 10, "a")
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	ok(t, err)
	if plan := strings.Join(lines, "\n"); !strings.Contains(plan, "runs_claimed") || !strings.Contains(plan, "runs_due") {
		t.Errorf("the sweep does not use its indexes:\n%s", plan)
	}
}

func TestWakeUpsReachAnotherNode(t *testing.T) {
	url := pgtest.URL(t)
	db, worker, conn := pgtest.OpenAt(t, url), pgtest.OpenAt(t, url), connect(t, url)
	ctx, woken := t.Context(), make(chan string, 16)
	stop, err := worker.StartWaking(ctx, func(_ context.Context, run string) error {
		woken <- run
		return nil
	}, func() {})
	ok(t, err)
	defer stop()
	create := func(id string, due time.Time) {
		first := step(0, "x")
		first.Due, first.Wake = due, true
		_, err := db.CreateRun(ctx, storage.NewRun{ID: id}, first)
		ok(t, err)
	}
	create("tomorrow", time.Now().Add(24*time.Hour))
	create("soon", time.Now().Add(100*time.Millisecond))
	equal(t, receive(t, woken), "soon")

	// The owner releases a run that it believes to be waiting, unaware of the amendment.
	claim := start(t, db, "amended")
	ok(t, db.Commit(ctx, claim, waiting()))
	ok(t, db.Amend(ctx, "amended", func(row storage.RunRow) (storage.Transition, error) { return step(row.Seq, "answer"), nil }))
	ok(t, db.Release(ctx, claim))
	equal(t, receive(t, woken), "amended")
	equal(t, count(t, conn, "river_job WHERE attempt = 0 AND args->>'run' = 'tomorrow'"), 1)
}

func TestDueWakeUpNudgesRiver(t *testing.T) {
	db, conn := open(t)
	execute(t, conn, `LISTEN "public.river_insert"`)
	ok(t, db.Release(t.Context(), start(t, db, "r")))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	nudge, err := conn.WaitForNotification(ctx)
	ok(t, err)
	equal(t, strings.Contains(nudge.Payload, `"wake_ups"`), true)
}

func TestHintsReachAListenerAcrossReconnects(t *testing.T) {
	url := pgtest.URL(t)
	db, listener := pgtest.OpenAt(t, url), pgtest.OpenAt(t, url)
	ctx, hints := t.Context(), make(chan string, 16)
	go listener.Listen(ctx, func(run string) { hints <- run })
	equal(t, receive(t, hints), "")
	start(t, db, "r")
	equal(t, receive(t, hints), "r")
	ok(t, db.Amend(ctx, "r", func(storage.RunRow) (storage.Transition, error) { return step(1, "x"), nil }))
	equal(t, receive(t, hints), "r")
	ok(t, db.SetSwitch(ctx, "rules", true, "admin"))
	equal(t, receive(t, hints), "")

	execute(t, connect(t, url), `
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'`)
	equal(t, receive(t, hints), "")
	db.Hint("last")
	db.Close()
	equal(t, receive(t, hints), "last")
}
