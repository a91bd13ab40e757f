package storage_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain"
	"chassis/storage"
	"chassis/storage/pgtest"
)

func TestEverythingWorksBehindPgBouncer(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"session", "transaction"} {
		t.Run(mode, func(t *testing.T) {
			ctx, direct := t.Context(), pgtest.EmptyURL(t)
			pooled := pgtest.Pooler(t, direct, mode)
			if mode == "session" {
				direct = ""
			}
			var nodes [2]*storage.DB
			ok(t, errors.Join(together(len(nodes), func(i int) (err error) {
				if nodes[i], err = storage.OpenPooled(ctx, pooled, direct); err == nil {
					t.Cleanup(nodes[i].Close)
				}
				return err
			})...))
			db, other := nodes[0], nodes[1]

			hints, woken := make(chan string, 1000), make(chan string, 16)
			go other.Listen(ctx, func(run string) { hints <- run })
			equal(t, receive(t, hints), "")
			stop, err := other.StartWaking(ctx, func(_ context.Context, run string) error {
				woken <- run
				return nil
			}, func() {})
			ok(t, err)
			defer stop()
			ok(t, db.Release(ctx, start(t, db, "r")))
			equal(t, receive(t, hints), "r")
			equal(t, receive(t, woken), "r")

			// Statements that coincide change backends.
			ok(t, errors.Join(together(12, func(i int) error {
				db, id := nodes[i%2], fmt.Sprint("r", i)
				claim, err := db.CreateRun(ctx, storage.NewRun{ID: id, Node: "a", Lease: time.Hour}, step(0, "started"))
				_, slotErr := db.TakeSlot(ctx, claim, 1, "claude", 3)
				return errors.Join(err, slotErr, db.Commit(ctx, claim, step(1, "x")),
					db.Amend(ctx, id, func(row storage.RunRow) (storage.Transition, error) { return step(row.Seq, "y"), nil }))
			})...))
		})
	}
}

func TestAPoolerThatCannotWorkIsRefused(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	transactions := pgtest.Pooler(t, url, "transaction")
	cases := []struct {
		url, direct, want string
		code              domain.Code
	}{
		{transactions, "", "drops LISTEN", domain.Invalid},
		{transactions, transactions, "is not heard", domain.Invalid},
		{transactions, pgtest.EmptyURL(t), "is not heard", domain.Invalid},
		{transactions, "postgres://u:hunter2222@/d?host=" + t.TempDir(), "at " + storage.DirectVariable, domain.Unavailable},
		{transactions, "postgres://u:hunter2222@[", "cannot be read", domain.Invalid},
		{pgtest.Pooler(t, url, "statement"), url, "no transactions", domain.Invalid},
	}
	for i, err := range together(len(cases), func(i int) error {
		_, err := storage.OpenPooled(t.Context(), cases[i].url, cases[i].direct)
		return err
	}) {
		refused(t, err, cases[i].code)
		if !strings.Contains(err.Error(), cases[i].want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v, want %q and no password", err, cases[i].want)
		}
	}
}

// A pooler passes on whatever a backend hears during a statement, such as the echo of a node that starts at the same time.
func TestAnotherListenersNotificationIsNoEcho(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), pgtest.URL(t)
	pooled := pgtest.Pooler(t, url, "transaction")
	earlier, err := pgconn.Connect(ctx, pooled)
	ok(t, err)
	ok(t, errors.Join(earlier.Exec(ctx, "LISTEN other").Close(), earlier.Close(ctx)))
	notifier, err := pgconn.Connect(ctx, url)
	ok(t, err)
	defer notifier.Close(ctx)
	results := together(5, func(i int) (err error) {
		if i > 0 {
			time.Sleep(time.Duration(i) * 100 * time.Millisecond)
			_, err = storage.OpenPooled(ctx, pooled, "")
			return err
		}
		for until := time.Now().Add(600 * time.Millisecond); err == nil && time.Now().Before(until); {
			err = notifier.Exec(ctx, "NOTIFY other").Close()
		}
		return err
	})
	ok(t, results[0])
	for _, err := range results[1:] {
		refused(t, err, domain.Invalid)
	}
}
