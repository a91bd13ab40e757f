package storage_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/storage"
	"chassis/storage/pgtest"
)

// full is a transition with every part.
func full(after int64, text string) storage.Transition {
	t := step(after, text, text+" again")
	t.State, t.Wake = []byte(text), true
	t.Evidence = []domain.Blob{domain.NewBlob([]byte(text)), domain.NewBlob([]byte(text)), domain.NewBlob(nil)}
	t.Spend = &storage.Spend{Repository: "/repo", Provider: "p", At: time.Unix(100, 0),
		Usage: domain.Usage{InputTokens: 1, CachedTokens: 2, OutputTokens: 4, Cost: new(domain.Dollars(0.5))}}
	return t
}

func TestTransitionIsStoredWholeWithAnyBytes(t *testing.T) {
	db, conn := open(t)
	ctx, claim := t.Context(), start(t, db, "r")
	const odd = "nul\x00 and \xff"
	ok(t, db.Commit(ctx, claim, full(1, odd)))
	next := step(3, "keeps the checkpoint")
	next.Summary = []byte(odd)
	next.Spend = &storage.Spend{Repository: "/repo", At: time.Unix(200, 0), Usage: domain.Usage{OutputTokens: 10}}
	ok(t, db.Commit(ctx, claim, next))

	row := read(t, db, "r")
	equal(t, row.Seq, 4)
	equal(t, row.Head, next.Entries[0].Hash)
	equal(t, string(row.Summary), odd)
	equal(t, row.Claimed && row.Owner == "a" && row.Due.Equal(runnable) && row.ClosedAt.IsZero(), true)
	seq, state, err := db.Checkpoint(ctx, "r")
	ok(t, err)
	equal(t, seq, 3)
	equal(t, string(state), odd)
	entries, err := db.Entries(ctx, "r", 1, 2)
	ok(t, err)
	equal(t, len(entries), 2)
	equal(t, string(entries[0].Body), odd)
	entries, err = db.EntriesHolding(ctx, "r", 4, 2, nil)
	ok(t, err)
	equal(t, fmt.Sprint(len(entries), entries[0].Seq, entries[1].Seq), "2 2 3")
	content, err := db.Evidence(ctx, domain.DigestOf([]byte(odd)))
	ok(t, err)
	equal(t, string(content), odd)
	equal(t, count(t, conn, "run_evidence WHERE run = 'r' AND kind = 'log'"), 2)
	equal(t, count(t, conn, "river_job"), 1)
	equal(t, count(t, conn, "spend WHERE cost IS NULL"), 1)

	for since, want := range map[int64]string{100: "$0.50 17", 101: "$0.00 10"} {
		var day storage.Day
		ok(t, db.Reserve(ctx, storage.Claim{Run: "r"}, 0, time.Unix(since, 0), func(d storage.Day) (domain.Cap, bool) {
			day = d
			return domain.Cap{}, false
		}))
		equal(t, fmt.Sprint(day.Cost, day.Tokens), want)
	}
}

func TestRefusedCommitWritesNothing(t *testing.T) {
	db, conn := open(t)
	ctx, claim := t.Context(), start(t, db, "r")
	equal(t, db.Commit(ctx, claim, full(0, "behind")), storage.ErrBehind)
	equal(t, db.Commit(ctx, claim, full(7, "ahead")), storage.ErrBehind)
	for _, wrong := range []storage.Claim{{Run: "r", Node: "a", Fence: 9}, {Run: "r", Node: "b", Fence: 1}, {Run: "x", Node: "a", Fence: 1}, {}} {
		equal(t, db.Commit(ctx, wrong, full(1, "fenced")), storage.ErrFenced)
	}
	gap, forged, other := full(1, "gap"), full(1, "forged"), full(1, "other")
	gap.Entries[1].Seq++
	forged.Evidence[0].Content = []byte("something else")
	other.Run = "other"
	for _, bad := range []storage.Transition{gap, forged, other} {
		if db.Commit(ctx, claim, bad) == nil {
			t.Errorf("%s was accepted", bad.State)
		}
	}
	equal(t, count(t, conn, "log"), 1)
	for _, table := range []string{"checkpoints", "evidence", "run_evidence", "spend", "river_job"} {
		equal(t, count(t, conn, table), 0)
	}
}

func TestDatabaseGuardsTheLogAndClosedRuns(t *testing.T) {
	db, conn := open(t)
	ctx, claim := t.Context(), start(t, db, "r")
	ok(t, db.Commit(ctx, claim, closing()))
	for sql, want := range map[string]string{
		`UPDATE log SET body = 'x'`: "append-only",
		`DELETE FROM log`:           "append-only",
		`TRUNCATE log`:              "append-only",
		`DELETE FROM runs`:          "never deleted",
		`UPDATE runs SET seq = 3`:   "final",
		`UPDATE runs SET status = 'running', closed_at = NULL`: "final",
		`INSERT INTO log VALUES ('r', 3, 'h', 'x')`:            "outside its run",
		`INSERT INTO log VALUES ('r', 0, 'h', 'x')`:            "outside its run",
		`INSERT INTO log VALUES ('unknown', 1, 'h', 'x')`:      "outside its run",
	} {
		if _, err := conn.Exec(ctx, sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", sql, err, want)
		}
	}
	row := read(t, db, "r")
	equal(t, row.Owner == "" && !row.Claimed && row.Due.IsZero() && !row.ClosedAt.IsZero(), true)
	equal(t, db.Commit(ctx, claim, step(2, "more")), storage.ErrFenced)
	refused(t, db.Amend(ctx, "r", func(storage.RunRow) (storage.Transition, error) { return step(2, "more"), nil }), domain.RunClosed)
	_, acquired, err := db.Acquire(ctx, "r", "b", time.Hour)
	ok(t, err)
	equal(t, acquired, false)
}

func TestCoincidingCommitsShareTransactions(t *testing.T) {
	db, conn := open(t)
	const runs, steps = 32, 10
	claims := make([]storage.Claim, runs)
	for i := range claims {
		claims[i] = start(t, db, fmt.Sprint("r", i))
	}
	// Renewals lock the same rows meanwhile, and every run stores the same evidence.
	ok(t, errors.Join(together(runs+1, func(i int) (err error) {
		for n := int64(0); n < steps && err == nil; n++ {
			if i == runs {
				_, err = db.Renew(t.Context(), "a", claims, time.Hour)
			} else {
				err = db.Commit(t.Context(), claims[i], full(1+2*n, fmt.Sprint(n)))
			}
		}
		return err
	})...))
	equal(t, count(t, conn, "log"), runs*(1+2*steps))
	equal(t, count(t, conn, "spend"), runs*steps)
	if n := count(t, conn, "(SELECT DISTINCT xmin::text FROM log WHERE seq > 1) x"); n >= runs*steps {
		t.Errorf("%d commits took %d transactions", runs*steps, n)
	}
}

func TestBadMemberOfABatchFailsAlone(t *testing.T) {
	db, conn := open(t)
	good, bad, behind, fenced := start(t, db, "good"), start(t, db, "bad"), start(t, db, "behind"), start(t, db, "fenced")
	fenced.Fence++
	unknown := step(1, "x")
	unknown.Status = "no such status"
	claims := []storage.Claim{bad, good, behind, fenced}

	errs := db.CommitAsOneBatch(claims, []storage.Transition{unknown, full(1, "x"), full(0, "y"), full(1, "z")})
	if errs[0] == nil || !strings.Contains(errs[0].Error(), "runs_status_known") {
		t.Errorf("the bad member got %v", errs[0])
	}
	equal(t, [3]error(errs[1:]), [3]error{nil, storage.ErrBehind, storage.ErrFenced})

	// Without a bad member the verdicts come from the batch itself, also for one run twice.
	errs = db.CommitAsOneBatch([]storage.Claim{fenced, good, behind, good},
		[]storage.Transition{full(1, "z"), full(3, "w"), full(0, "y"), full(2, "v")})
	equal(t, [4]error(errs), [4]error{storage.ErrFenced, nil, storage.ErrBehind, storage.ErrBehind})
	equal(t, count(t, conn, "log WHERE seq > 1"), 4)
	for _, table := range []string{"checkpoints", "run_evidence", "spend"} {
		equal(t, count(t, conn, table+" WHERE run <> 'good'"), 0)
	}
}

func TestRetryRecognisesACommitWhoseReplyWasLost(t *testing.T) {
	db := pgtest.Open(t)
	landed, bad := start(t, db, "landed"), start(t, db, "bad")
	ok(t, db.Commit(t.Context(), landed, step(1, "once")))
	errs := db.CommitAsOneBatch([]storage.Claim{landed, bad}, []storage.Transition{step(1, "once"), {After: 1}})
	ok(t, errs[0])
	equal(t, read(t, db, "landed").Seq, 2)
}

func TestConcurrentAmendmentsTakeTurnsOnASmallPool(t *testing.T) {
	url := pgtest.URL(t)
	db := pgtest.OpenAt(t, withOption(t, url, "pool_max_conns", "1"))
	ctx, claim := t.Context(), start(t, db, "r")
	const callers = 24
	ok(t, errors.Join(together(2*callers, func(i int) error {
		if i >= callers {
			_, err := db.Renew(ctx, "a", []storage.Claim{claim}, time.Hour)
			return err
		}
		return db.Amend(ctx, "r", func(row storage.RunRow) (storage.Transition, error) {
			entries, err := db.Entries(ctx, "r", 0, 0)
			if int64(len(entries)) != row.Seq {
				t.Errorf("the row is at %d and the log has %d entries", row.Seq, len(entries))
			}
			return step(row.Seq, fmt.Sprint(i)), err
		})
	})...))
	equal(t, read(t, db, "r").Seq, 1+callers)
	equal(t, db.Commit(ctx, claim, step(1, "late")), storage.ErrBehind)
	ok(t, db.Commit(ctx, claim, step(1+callers, "caught up")))
}

func TestAmendmentThatDeclinesWritesNothing(t *testing.T) {
	db := pgtest.Open(t)
	start(t, db, "r")
	amend := func(run string, transition storage.Transition, err error) error {
		return db.Amend(t.Context(), run, func(storage.RunRow) (storage.Transition, error) { return transition, err })
	}
	declined := errors.New("declined")
	equal(t, amend("r", step(1, "x"), declined), declined)
	ok(t, amend("r", storage.Transition{}, nil))
	equal(t, errors.Is(amend("r", step(0, "x"), nil), storage.ErrBehind), true)
	refused(t, amend("unknown", step(1, "x"), nil), domain.NotFound)
	equal(t, read(t, db, "r").Seq, 1)
}

// BenchmarkCommit writes transitions of two 300-byte entries and a 600-byte
// summary, with a 4 KB checkpoint every 16th time.
func BenchmarkCommit(b *testing.B) {
	for _, runs := range []int{1, 64} {
		b.Run(fmt.Sprint("runs=", runs), func(b *testing.B) {
			db := pgtest.Open(b)
			claims := make([]storage.Claim, runs)
			for i := range claims {
				claims[i] = start(b, db, fmt.Sprint("r", i))
			}
			body, summary, state := strings.Repeat("e", 300), make([]byte, 600), make([]byte, 4096)
			b.ResetTimer()
			ok(b, errors.Join(together(runs, func(i int) (err error) {
				for n := 0; n*runs+i < b.N && err == nil; n++ {
					t := step(int64(1+2*n), body, body)
					if t.Summary = summary; n%16 == 15 {
						t.State = state
					}
					err = db.Commit(b.Context(), claims[i], t)
				}
				return err
			})...))
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "commits/s")
		})
	}
}
