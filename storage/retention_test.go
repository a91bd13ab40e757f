package storage_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/storage"
)

func TestOnlyWhatIsNothingButAnOldTranscriptIsPruned(t *testing.T) {
	db, conn := open(t)
	ctx := t.Context()
	for _, id := range []string{"old", "older", "recent", "open"} {
		start(t, db, id)
	}
	execute(t, conn, `
		UPDATE runs SET status = 'closed', owner = NULL, lease_until = NULL, due_at = NULL,
			closed_at = now() - CASE WHEN id = 'recent' THEN interval '1 min' ELSE '2 h' END WHERE id <> 'open'`)
	// Each piece's content lists its links.
	pruned := map[string]bool{
		"old:transcript": true, "old:transcript older:transcript": true,
		"old:result": false, "old:bundle": false, "old:transcript old:artifact": false, "old:transcript older:result": false,
		"recent:transcript": false, "old:transcript recent:transcript": false,
		"open:transcript": false, "old:transcript open:transcript": false, "old:transcript unborn:transcript": false,
	}
	for links := range pruned {
		for link := range strings.FieldsSeq(links) {
			run, kind, _ := strings.Cut(link, ":")
			ok(t, db.PutEvidence(ctx, run, kind, domain.NewBlob([]byte(links))))
		}
	}
	for _, dryRun := range []bool{true, false} {
		equal(t, count(t, conn, "evidence_chunks"), len(pruned))
		freed, err := db.PruneTranscripts(ctx, time.Hour, dryRun)
		ok(t, err)
		equal(t, freed, storage.Freed{Count: 2, Bytes: 45})
	}
	equal(t, count(t, conn, "evidence_chunks"), len(pruned)-2)
	for links, want := range pruned {
		if _, err := db.Evidence(ctx, domain.DigestOf([]byte(links))); domain.IsRefusal(err, domain.Pruned) != want || !want && err != nil {
			t.Errorf("%s: %v", links, err)
		}
	}
	equal(t, strings.Join(column(t, conn, `SELECT run FROM pruned_evidence ORDER BY run`), " "), "old old older")

	// Content that comes again is stored again.
	again := domain.NewBlob([]byte("old:transcript"))
	ok(t, db.PutEvidence(ctx, "open", "transcript", again))
	_, err := db.Evidence(ctx, again.Digest)
	ok(t, err)

	ok(t, db.CachePut(ctx, "old", []byte("12")))
	execute(t, conn, `UPDATE cached_results SET created_at = now() - interval '2 h'`)
	ok(t, db.CachePut(ctx, "recent", []byte("1")))
	for i, dryRun := range []bool{true, false} {
		freed, err := db.PruneCache(ctx, time.Hour, dryRun)
		ok(t, err)
		equal(t, freed, storage.Freed{Count: 1, Bytes: 2})
		equal(t, count(t, conn, "cached_results"), 2-i)
	}
}

func TestPruningSparesWhatARunIsLinkingTo(t *testing.T) {
	db, conn := open(t)
	start(t, db, "old")
	execute(t, conn, `UPDATE runs SET status = 'closed', owner = NULL, lease_until = NULL, due_at = NULL, closed_at = now() - interval '2 h'`)
	shared := domain.NewBlob([]byte("ok"))
	ok(t, db.PutEvidence(t.Context(), "old", "transcript", shared))

	// The writer has found the content stored, and has yet to link to it.
	execute(t, conn, fmt.Sprintf(`BEGIN; INSERT INTO evidence (digest, size) VALUES ('%s', 2) ON CONFLICT DO NOTHING`, shared.Digest))
	done := make(chan error, 1)
	go func() {
		_, err := db.PruneTranscripts(t.Context(), time.Hour, false)
		done <- err
	}()
	for count(t, conn, "pg_locks WHERE relation = 'evidence'::regclass AND NOT granted") == 0 && len(done) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	execute(t, conn, fmt.Sprintf(`INSERT INTO run_evidence VALUES ('new', '%s', 'transcript'); COMMIT`, shared.Digest))
	ok(t, receive(t, done))
	_, err := db.Evidence(t.Context(), shared.Digest)
	ok(t, err)
}
