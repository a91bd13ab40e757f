package storage_test

import (
	"testing"

	"chassis/storage"
)

// A transition with nothing but entries takes another statement when it is alone than in a batch.
func TestPlainTransitionIsGuardedAndStoredAlike(t *testing.T) {
	db, conn := open(t)
	ctx, alone, first, second := t.Context(), start(t, db, "alone"), start(t, db, "first"), start(t, db, "second")
	equal(t, db.Commit(ctx, alone, step(0, "behind")), storage.ErrBehind)
	equal(t, db.Commit(ctx, alone, step(7, "ahead")), storage.ErrBehind)
	for _, wrong := range []storage.Claim{{Run: "alone", Node: "a", Fence: 9}, {Run: "alone", Node: "b", Fence: 1}} {
		equal(t, db.Commit(ctx, wrong, step(1, "fenced")), storage.ErrFenced)
	}
	equal(t, count(t, conn, "log"), 3)

	waits := step(1, "waits")
	waits.Status, waits.WaitingOn, waits.Due = "waiting", "human", runnable.AddDate(1, 0, 0)
	for _, claim := range []storage.Claim{alone, first, second} {
		ok(t, db.Commit(ctx, claim, waits))
	}
	bodies := []string{"nul\x00 and \xff", "", "last"}
	next := step(2, bodies...)
	ok(t, db.Commit(ctx, alone, next))
	for _, err := range db.CommitAsOneBatch([]storage.Claim{first, second}, []storage.Transition{next, next}) {
		ok(t, err)
	}
	for _, run := range []string{"alone", "first", "second"} {
		row := read(t, db, run)
		equal(t, row.Seq == 5 && row.Head == next.Entries[2].Hash && row.Status == "running" && row.WaitingOn == "" && row.Due.Equal(runnable), true)
		equal(t, string(row.Summary), string(next.Summary))
		entries, err := db.Entries(ctx, run, 2, 0)
		ok(t, err)
		equal(t, len(entries), len(bodies))
		for i, entry := range entries {
			equal(t, entry.Seq == next.Entries[i].Seq && entry.Hash == next.Entries[i].Hash, true)
			equal(t, string(entry.Body), bodies[i])
		}
	}
}
