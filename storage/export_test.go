package storage

import (
	"context"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgxpool"
)

// SelectUnattended lets a test read the sweep's plan.
const SelectUnattended = selectUnattended

// CommitAsOneBatch flushes the transitions together, as if their commits had coincided.
func (db *DB) CommitAsOneBatch(claims []Claim, transitions []Transition) []error {
	members := make([]*pendingCommit, len(claims))
	for i, claim := range claims {
		transitions[i].Run = claim.Run
		members[i] = &pendingCommit{claim: claim, transition: transitions[i], done: make(chan error, 1)}
	}
	db.flush(members)
	errs := make([]error, len(members))
	for i, member := range members {
		errs[i] = <-member.done
	}
	return errs
}

// Hold takes a connection of the pool for reads.
func (db *DB) Hold(ctx context.Context) (*pgxpool.Conn, error) { return db.pool.Acquire(ctx) }

// Pauses counts down as callers of that pool wait for a busy connection.
func (db *DB) Pauses() *atomic.Int32 { return db.pool.pauses }
