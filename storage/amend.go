package storage

import (
	"context"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

// maxAmending leaves connections in the locking pool for commits and renewals.
const maxAmending = 2

// Amend writes a transition for someone who does not own the run, and hints it
// to every node. It locks the run's row and asks decide what to write, so
// amendments never race with each other or with the owner.
//
// An error from decide is returned as it is, and nothing is written; nor is
// anything written for a transition with no Status and no Entries. decide is
// called for a closed run too, so that it can give its own refusal. It may read
// from db and put evidence, but must not call CreateRun, Commit, Amend, Acquire,
// Renew or Release, and has five seconds.
func (db *DB) Amend(ctx context.Context, run string, decide func(RunRow) (Transition, error)) error {
	select {
	case db.amending <- struct{}{}:
		defer func() { <-db.amending }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var t Transition
	var declined error
	err := transact(ctx, db.locking, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, selectRuns+` WHERE id = $1 FOR NO KEY UPDATE`, run) // CollectOneRow reports the error.
		row, err := pgx.CollectOneRow(rows, scanRun)
		if absent(err) {
			return noSuchRun(run)
		}
		if err != nil {
			return err
		}
		if t, declined = decide(row); declined != nil {
			return declined
		}
		return writeAmendment(ctx, tx, row, &t)
	})
	if declined != nil {
		return declined
	}
	if err == nil && t.wakes() {
		db.nudgeRiver()
	}
	return db.failed("amend the run", err)
}

func writeAmendment(ctx context.Context, tx pgx.Tx, row RunRow, t *Transition) error {
	if t.Status == "" && len(t.Entries) == 0 {
		return nil
	}
	if row.Status == statusClosed {
		return domain.Refuse(domain.RunClosed, "Run %s is closed.", row.ID).Then("Start a new run to go on from it.")
	}
	if err := t.bind(row.ID); err != nil {
		return err
	}
	if t.After != row.Seq {
		return ErrBehind
	}
	args, err := unfenced(t)
	if err != nil {
		return err
	}
	var statements pgx.Batch
	statements.Queue(writeTransitions, args...)
	statements.Queue(`SELECT pg_notify($1, $2)`, hintChannel, row.ID)
	return tx.SendBatch(ctx, &statements).Close()
}
