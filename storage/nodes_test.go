package storage_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"chassis/domain"
	"chassis/storage"
)

func TestAProvidersPlacesAreSharedAndLapseWithTheClaim(t *testing.T) {
	db, conn := open(t)
	ctx := t.Context()
	var claims []storage.Claim
	for i := range 8 {
		claims = append(claims, start(t, db, fmt.Sprint("r", i)))
	}
	take := func(claim storage.Claim) error {
		taken, err := db.TakeSlot(ctx, claim, 1, "claude", 2)
		if err == nil && !taken {
			return errors.New("full")
		}
		return err
	}
	var holders, waiters []storage.Claim
	for i, err := range together(len(claims), func(i int) error { return take(claims[i]) }) {
		if err == nil {
			holders = append(holders, claims[i])
		} else {
			equal(t, err.Error(), "full")
			waiters = append(waiters, claims[i])
		}
	}
	equal(t, len(holders), 2)
	ok(t, take(holders[0])) // as after a reply that was lost
	ok(t, db.FreeSlot(ctx, holders[0], 1))
	ok(t, take(waiters[0]))
	equal(t, take(waiters[1]).Error(), "full")

	lapse(t, db, holders[1])
	heir, _, err := db.Acquire(ctx, holders[1].Run, "b", time.Hour)
	ok(t, err)
	equal(t, take(holders[1]).Error(), "full")
	ok(t, take(heir.Claim))
	ok(t, db.FreeSlot(ctx, holders[1], 1))
	equal(t, take(waiters[1]).Error(), "full")

	lapse(t, db, heir.Claim) // and nobody takes its run
	ok(t, take(waiters[1]))
	equal(t, count(t, conn, "slots WHERE fence = 1 AND run = '"+heir.Run+"'"), 0)
}

func TestAStaleOwnerNeitherMakesNorEndsAReservation(t *testing.T) {
	db, _ := open(t)
	ctx, stale, other := t.Context(), start(t, db, "r"), start(t, db, "other")
	reserve := func(claim storage.Claim, tokens int64) (reserved int64, err error) {
		err = db.Reserve(ctx, claim, 1, time.Time{}, func(day storage.Day) (domain.Cap, bool) {
			reserved = day.Reserved.Tokens
			return domain.Cap{Tokens: tokens}, tokens > 0
		})
		return reserved, err
	}
	lapse(t, db, stale)
	heir, _, err := db.Acquire(ctx, "r", "b", time.Hour)
	ok(t, err)
	_, err = reserve(heir.Claim, 70)
	ok(t, err)
	_, err = reserve(stale, 5)
	equal(t, errors.Is(err, storage.ErrFenced), true)
	ok(t, db.Unreserve(ctx, stale, 1))
	equal(t, fmt.Sprint(reserve(other, 0)), "70 <nil>")
	lapse(t, db, heir.Claim)
	equal(t, fmt.Sprint(reserve(other, 0)), "0 <nil>")
}

func TestARunIsStrandedOnlyWhenEveryLivingRunnerHasDeclined(t *testing.T) {
	db, _ := open(t)
	ctx, claim := t.Context(), start(t, db, "r")
	is := func(want string) {
		t.Helper()
		s, stranded, err := db.Stranded(ctx, "r")
		ok(t, err)
		sweep, err := db.Unattended(ctx, "a", 10)
		ok(t, err)
		equal(t, fmt.Sprint(stranded, len(s.Declines), sweep), want)
	}
	announce := func(name string, role domain.NodeRole, draining bool, ttl time.Duration) {
		ok(t, db.AnnounceNode(ctx, storage.Presence{Name: name, Role: role, Draining: draining}, ttl))
	}
	is("false 0 []")
	ok(t, db.Release(ctx, claim))
	announce("web", domain.WebNode, false, time.Hour)
	announce("dead", domain.AllNode, false, lapsed)
	announce("draining", domain.RunnerNode, true, time.Hour)
	is("true 0 [r]")
	announce("a", domain.AllNode, false, time.Hour)
	is("false 0 [r]")
	decline := storage.Decline{Run: "r", Node: "a", Seq: 1, Need: "disk", Cause: "It is full."}
	ok(t, db.Decline(ctx, decline))
	ok(t, db.KeepDeclines(ctx, "a", []string{"disk"}))
	is("true 1 []")
	equal(t, fmt.Sprint(db.Peers(ctx, "b", []string{"r"})), "[{0 0 [r]}] <nil>")
	ok(t, db.KeepDeclines(ctx, "a", nil))
	is("false 0 [r]")
	ok(t, db.Decline(ctx, decline))
	ok(t, db.Amend(ctx, "r", func(storage.RunRow) (storage.Transition, error) { return step(1, "cancelled"), nil }))
	is("false 0 [r]")
}

// BenchmarkReserve shows what the day's cap costs each dispatch, by the number of that day's dispatches on its repository.
func BenchmarkReserve(b *testing.B) {
	for _, today := range []int{100, 10_000, 100_000} {
		b.Run(fmt.Sprint(today), func(b *testing.B) {
			db, conn := open(b)
			claim := start(b, db, "r")
			execute(b, conn, fmt.Sprintf(`
				INSERT INTO spend SELECT 'r', n, '/repo', 'claude', 'worker', now() - CASE WHEN n > 300000 THEN interval '0' ELSE '2 days' END,
					1, 1, 1, 1, 1, false FROM generate_series(1, 300000 + %d) n;
				ANALYZE spend`, today))
			for b.Loop() {
				ok(b, db.Reserve(b.Context(), claim, 1, time.Now().Add(-time.Hour), func(storage.Day) (domain.Cap, bool) { return domain.Cap{Tokens: 1}, true }))
			}
		})
	}
}
