package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

// Forever is the length of time for what is never pruned.
const Forever time.Duration = 0

// Retention is how long things are kept once their run has closed.
type Retention struct{ Transcripts, Checkouts time.Duration }

// Retention returns the installation's setting. By default it deletes nothing from the database.
func (db *DB) Retention(ctx context.Context) (Retention, error) {
	set, found, err := find(ctx, db, "read the retention", pgx.RowToStructByPos[Retention],
		`SELECT coalesce(transcripts, '0'), coalesce(checkouts, '0') FROM retention`)
	if err == nil && !found {
		set = Retention{Transcripts: Forever, Checkouts: 30 * 24 * time.Hour}
	}
	return set, err
}

// SetRetention changes it.
func (db *DB) SetRetention(ctx context.Context, r Retention) error {
	return db.exec(ctx, "set the retention", `
		INSERT INTO retention (transcripts, checkouts) VALUES (nullif($1::interval, '0'), nullif($2::interval, '0'))
		ON CONFLICT (single) DO UPDATE SET transcripts = excluded.transcripts, checkouts = excluded.checkouts`, r.Transcripts, r.Checkouts)
}

// Freed counts what was pruned, or would be. Its JSON is a promise.
type Freed struct {
	Count int64 `json:"count"`
	Bytes int64 `json:"bytes"`
}

// Add counts one more thing.
func (f *Freed) Add(bytes int64) { f.Count, f.Bytes = f.Count+1, f.Bytes+bytes }

// prunable selects the evidence that is nothing but a transcript, and only of runs that closed more than $1 ago.
const prunable = `
	SELECT digest, size FROM evidence e
	WHERE EXISTS (SELECT FROM run_evidence l WHERE l.digest = e.digest AND l.kind = 'transcript') AND NOT EXISTS (
		SELECT FROM run_evidence l LEFT JOIN runs r ON r.id = l.run
		WHERE l.digest = e.digest AND (l.kind <> 'transcript' OR r.closed_at IS NULL OR r.closed_at > now() - $1::interval))`

const (
	// pruneBatch is small, because no evidence can be stored while a batch is deleted.
	pruneBatch = 50
	pruneTries = 20
	prunePause = 250 * time.Millisecond

	codeLockNotAvailable = "55P03"
)

type sizedEvidence struct {
	Digest string
	Size   int64
}

// PruneTranscripts deletes the transcripts of runs that closed more than age ago,
// and leaves each run a record of it. What any other run holds, or holds as anything else, stays.
func (db *DB) PruneTranscripts(ctx context.Context, age time.Duration, dryRun bool) (freed Freed, err error) {
	for after := ""; ; {
		batch, err := list(ctx, db, "look for old transcripts", pgx.RowToStructByPos[sizedEvidence],
			prunable+` AND digest > $2 ORDER BY digest LIMIT $3`, age, after, pruneBatch)
		if len(batch) == 0 {
			return freed, err
		}
		if after = batch[len(batch)-1].Digest; !dryRun {
			if batch, err = db.pruneWhenFree(ctx, age, batch); err != nil {
				return freed, err
			}
		}
		for _, e := range batch {
			freed.Add(e.Size)
		}
	}
}

func (db *DB) pruneWhenFree(ctx context.Context, age time.Duration, batch []sizedEvidence) (pruned []sizedEvidence, err error) {
	digests := make([]string, len(batch))
	for i, e := range batch {
		digests[i] = e.Digest
	}
	for range pruneTries {
		err = transact(ctx, db.pool, func(tx pgx.Tx) (err error) {
			pruned, err = prune(ctx, tx, age, digests)
			return err
		})
		if serverError(err).Code != codeLockNotAvailable {
			return pruned, db.failed("prune transcripts", err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(prunePause):
		}
	}
	return nil, domain.Refuse(domain.Unavailable, "Runs are storing evidence without a pause, so pruning has stopped.").Then("Try again later.")
}

// prune shuts out the writers of evidence, since one that finds its content stored only links to it.
// A rerun takes the two locks in the other order, so the second is not waited for.
func prune(ctx context.Context, tx pgx.Tx, age time.Duration, digests []string) ([]sizedEvidence, error) {
	_, err := tx.Exec(ctx, `
		SET LOCAL lock_timeout = '1500ms';
		LOCK evidence IN SHARE ROW EXCLUSIVE MODE; LOCK run_evidence IN SHARE ROW EXCLUSIVE MODE NOWAIT`)
	if err != nil {
		return nil, err
	}
	rows, _ := tx.Query(ctx, `
		WITH doomed AS (`+prunable+` AND digest = ANY ($2)),
		unlinked AS (DELETE FROM run_evidence l USING doomed WHERE l.digest = doomed.digest RETURNING run, l.digest, size),
		recorded AS (INSERT INTO pruned_evidence (run, digest, size) TABLE unlinked ON CONFLICT DO NOTHING)
		DELETE FROM evidence e USING doomed WHERE e.digest = doomed.digest RETURNING e.digest, e.size`, age, digests)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[sizedEvidence])
}

// PruneCache forgets the results that actions cached more than age ago. Each run keeps its own copy.
func (db *DB) PruneCache(ctx context.Context, age time.Duration, dryRun bool) (Freed, error) {
	freed, _, err := find(ctx, db, "prune the cache", pgx.RowToStructByPos[Freed], `
		WITH doomed AS (SELECT key, length(value) AS size FROM cached_results WHERE created_at <= now() - $1::interval),
		gone AS (DELETE FROM cached_results WHERE key IN (SELECT key FROM doomed) AND NOT $2)
		SELECT count(*), coalesce(sum(size), 0) FROM doomed`, age, dryRun)
	return freed, err
}

// Pruned records that a run's transcript was deleted. Its JSON is a promise.
type Pruned struct {
	Digest domain.Digest `json:"digest"`
	Size   int64         `json:"size"`
	At     time.Time     `json:"at"`
}

// PrunedEvidence lists a run's records, by digest.
func (db *DB) PrunedEvidence(ctx context.Context, run string) ([]Pruned, error) {
	records, err := list(ctx, db, "list what was pruned", pgx.RowToStructByPos[Pruned],
		`SELECT digest, size, pruned_at FROM pruned_evidence WHERE run = $1 ORDER BY digest`, run)
	for i := range records {
		records[i].At = records[i].At.UTC()
	}
	return records, err
}

// noEvidence says why there is nothing at an address.
func (db *DB) noEvidence(ctx context.Context, digest domain.Digest) error {
	at, pruned, err := find(ctx, db, "read evidence", pgx.RowTo[time.Time],
		`SELECT pruned_at FROM pruned_evidence WHERE digest = $1 ORDER BY pruned_at DESC LIMIT 1`, digest)
	switch {
	case err != nil:
		return err
	case pruned:
		return domain.Refuse(domain.Pruned, "This transcript was pruned on %s.", at.UTC().Format(time.DateOnly))
	}
	return domain.Refuse(domain.NotFound, "There is no evidence %q.", digest.Short()).Then("Check the digest against the run's log.")
}

// ClosedRuns returns a page of the ids, in order, of the runs that closed more than age ago.
func (db *DB) ClosedRuns(ctx context.Context, age time.Duration, after string) ([]string, error) {
	return list(ctx, db, "list the closed runs", pgx.RowTo[string],
		`SELECT id FROM runs WHERE closed_at <= now() - $1::interval AND id > $2 ORDER BY id LIMIT 1000`, age, after)
}

// ConversationKey names a role's conversation about a repository.
type ConversationKey struct{ Repository, Role, Provider string }

// IdleConversations lists those that were last used more than age ago, about repositories that have no open run.
func (db *DB) IdleConversations(ctx context.Context, age time.Duration) ([]ConversationKey, error) {
	return list(ctx, db, "list the idle conversations", pgx.RowToStructByPos[ConversationKey], `
		SELECT repository, role, provider FROM conversations c WHERE updated_at <= now() - $1::interval
			AND NOT EXISTS (SELECT FROM runs r WHERE r.repository = c.repository AND r.status IN ('running', 'waiting'))`, age)
}
