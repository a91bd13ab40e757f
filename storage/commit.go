package storage

import (
	"context"
	"sync"
	"time"
)

const (
	flushers      = 2
	maxBatchRuns  = 256
	maxBatchBytes = 4 << 20
	flushTimeout  = 30 * time.Second
	// After a batch of crowd members or more, the next may wait for linger to be as large.
	crowd  = 4
	linger = 5 * time.Millisecond
)

type pendingCommit struct {
	claim      Claim
	transition Transition
	done       chan error
}

// Commit writes the owner's next transition in one statement, which it shares
// with other runs' commits when they coincide. It returns ErrFenced when the
// claim is lost and ErrBehind when the log has moved past t.After; nothing is
// written then. After any other error, a cancelled ctx included, the transition
// may or may not be stored: read the run to find out.
//
// Commit tells no other node. Call Hint for that.
func (db *DB) Commit(ctx context.Context, claim Claim, t Transition) error {
	if claim.Node == "" {
		return ErrFenced
	}
	if err := t.bind(claim.Run); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	pending := &pendingCommit{claim: claim, transition: t, done: make(chan error, 1)}
	select {
	case db.commits <- pending:
	case <-db.open.Done():
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-pending.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// flushCommits sends as one batch whatever queued during the last one. A statement
// costs as much as many of its members, so after a crowded batch it also waits a
// moment for as many to come back.
func (db *DB) flushCommits() {
	var expected int
	var until time.Time
	for {
		select {
		case first := <-db.commits:
			members := db.gather(first, expected, until)
			db.flush(members)
			expected, until = len(members), time.Now().Add(linger)
		case <-db.open.Done():
			return
		}
	}
}

func (db *DB) gather(first *pendingCommit, expected int, until time.Time) []*pendingCommit {
	members, size := []*pendingCommit{first}, first.transition.size()
	var late <-chan time.Time
	for len(members) < maxBatchRuns && size < maxBatchBytes {
		var next *pendingCommit
		select {
		case next = <-db.commits:
		default:
			if expected < crowd || len(members) >= expected {
				return members
			}
			if late == nil {
				late = time.After(time.Until(until))
			}
			select {
			case next = <-db.commits:
			case <-late:
				return members
			}
		}
		members = append(members, next)
		size += next.transition.size()
	}
	return members
}

func (db *DB) flush(members []*pendingCommit) {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	words, err := db.write(ctx, members...)
	for i, member := range members {
		var result error
		if err == nil {
			result = verdict(words[i])
		} else {
			result = db.writeAlone(ctx, member)
		}
		if result == nil && member.transition.wakes() {
			db.nudgeRiver()
		}
		member.done <- result
	}
}

// packings holds buffers for batches' packed bytes.
var packings = sync.Pool{New: func() any { return new([]byte) }}

func (db *DB) write(ctx context.Context, members ...*pendingCommit) (words []string, err error) {
	if only := members[0]; len(members) == 1 && only.transition.plain() {
		var written bool
		if err := db.locking.QueryRow(ctx, writeStep, only.transition.stepArgs(only.claim)...).Scan(&written); err != nil {
			return nil, err
		} else if written {
			return []string{wordWritten}, nil
		}
	}
	buffer := packings.Get().(*[]byte)
	b := batch{packed: (*buffer)[:0]}
	defer func() {
		*buffer = b.packed
		packings.Put(buffer)
	}()
	for _, member := range members {
		b.add(member.claim, &member.transition)
	}
	args, err := b.args()
	if err != nil {
		return nil, err
	}
	err = db.locking.QueryRow(ctx, writeTransitions, args...).Scan(&words)
	return words, err
}

// writeAlone retries a member of a failed batch, so that one bad member fails
// only itself. The batch may also have committed and lost its reply, in which
// case the member's own last entry is what now stands in its way.
func (db *DB) writeAlone(ctx context.Context, member *pendingCommit) error {
	const doing = "commit a transition"
	words, err := db.write(ctx, member)
	if err != nil {
		return db.failed(doing, err)
	}
	refused, t := verdict(words[0]), &member.transition
	if refused == nil || len(t.Entries) == 0 {
		return refused
	}
	var landed bool
	err = db.locking.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM log JOIN runs ON runs.id = log.run
		               WHERE log.run = $1 AND log.seq = $2 AND log.hash = $3 AND runs.fence = $4)`,
		t.Run, t.last(), t.Entries[len(t.Entries)-1].Hash, member.claim.Fence).Scan(&landed)
	if err != nil || landed {
		return db.failed(doing, err)
	}
	return refused
}
