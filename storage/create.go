package storage

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

// maxRunID keeps an id within a NOTIFY payload and an index row.
const maxRunID = 255

// NewRun is what never changes about a run, and who owns it first.
type NewRun struct {
	ID, Profile, Repository string
	// Exclusive, when set, is a key that no other open run on the repository may hold.
	Exclusive string
	// Schedule, when set, names a schedule that may have no other open run.
	Schedule string
	// Inherits, when set, is a run whose evidence and bundles become this one's too.
	Inherits string
	// Node, when set, gets the claim for Lease, which defaults to DefaultLease.
	Node  string
	Lease time.Duration
}

// CreateRun stores a run with its first transition. The claim is zero unless
// run.Node is set. A taken id and a held exclusive key are Conflict refusals
// that match ErrRunExists and ErrExclusive.
func (db *DB) CreateRun(ctx context.Context, run NewRun, t Transition) (Claim, error) {
	if run.ID == "" || len(run.ID) > maxRunID {
		return Claim{}, domain.Refuse(domain.Invalid, "A run's id has %d bytes.", len(run.ID)).Then("Use 1 to %d.", maxRunID)
	}
	if t.After != 0 {
		return Claim{}, fmt.Errorf("the first transition of run %q follows entry %d", run.ID, t.After)
	}
	if err := t.bind(run.ID); err != nil {
		return Claim{}, err
	}
	args, err := unfenced(&t)
	if err != nil {
		return Claim{}, err
	}
	var claim Claim
	if run.Node != "" {
		claim = Claim{Run: run.ID, Node: run.Node, Fence: 1}
	}
	// A pgx batch is one transaction and one round trip.
	var statements pgx.Batch
	statements.Queue(`
		INSERT INTO runs (id, profile, repository, exclusive_key, owner, fence, lease_until, schedule)
		VALUES ($1, $2, $3, $4, nullif($5, ''), $6, CASE WHEN $5 <> '' THEN clock_timestamp() + $7::interval END, $8)`,
		run.ID, run.Profile, run.Repository, run.Exclusive, run.Node, claim.Fence, cmp.Or(run.Lease, DefaultLease), run.Schedule)
	if run.Inherits != "" {
		statements.Queue(`INSERT INTO run_evidence (run, digest, kind)
			SELECT $1, digest, kind FROM run_evidence WHERE run = $2 ON CONFLICT DO NOTHING`, run.ID, run.Inherits)
		statements.Queue(`INSERT INTO pruned_evidence (run, digest, size, pruned_at)
			SELECT $1, digest, size, pruned_at FROM pruned_evidence WHERE run = $2`, run.ID, run.Inherits)
		statements.Queue(`INSERT INTO bundles (run, commit, digest)
			SELECT $1, commit, digest FROM bundles WHERE run = $2 ORDER BY number ON CONFLICT DO NOTHING`, run.ID, run.Inherits)
	}
	statements.Queue(writeTransitions, args...)
	if err := db.locking.execBatch(ctx, &statements); err != nil {
		return Claim{}, db.notCreated(ctx, run, err)
	}
	if t.wakes() {
		db.nudgeRiver()
	}
	db.Hint(run.ID)
	return claim, nil
}

func (db *DB) notCreated(ctx context.Context, run NewRun, cause error) error {
	const doing = "create the run"
	exists := marked{domain.Refuse(domain.Conflict, "Run %s exists already.", run.ID).Then("Choose another id."), ErrRunExists}
	switch serverError(cause).ConstraintName {
	case "runs_pkey":
		return exists
	case "runs_scheduled":
		return db.overlapped(ctx, run, exists)
	case "runs_exclusive":
		// The holder may have closed since, so take the latest run with the key.
		holder, _, err := find(ctx, db, doing, pgx.RowTo[string], `
			SELECT id FROM runs WHERE repository = $1 AND exclusive_key = $2 ORDER BY number DESC LIMIT 1`,
			run.Repository, run.Exclusive)
		if err != nil {
			return err
		}
		if holder == run.ID {
			return exists
		}
		return marked{domain.Refuse(domain.Conflict, "Run %s holds the exclusive key %q on this repository.", holder, run.Exclusive).
			Then("Wait for it to close, or end it with `chassis cancel %s`.", holder), ErrExclusive}
	}
	return db.failed(doing, cause)
}
