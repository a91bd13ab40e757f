package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
	"chassis/domain/notice"
)

// deliveriesKept is how many settled deliveries a channel keeps.
const deliveriesKept = 200

// deliveryJob's kind is also written by enqueue_delivery_job in the schema.
type deliveryJob struct{}

func (deliveryJob) Kind() string { return "delivery" }

// noticeRow is a notice as enqueue_notices takes it.
type noticeRow struct {
	Member int64 `json:"member"`
	notice.Notice
}

// Enqueue queues a message that no run caused, and returns its delivery's id. It is for
// one of owner's devices or, with no owner, for one channel that is not a device.
func (db *DB) Enqueue(ctx context.Context, channel, owner string, m notice.Message) (int64, error) {
	id, found, err := find(ctx, db, "queue the message", pgx.RowTo[int64],
		`SELECT enqueue_delivery(name, $2, NULL, NULL) FROM channels WHERE name = $1 AND coalesce(user_name, '') = $3 FOR KEY SHARE`, channel, m, owner)
	if err == nil && !found {
		err = NoSuchChannel()
	}
	return id, err
}

// Announce queues a message that no transition caused, for every channel. Of all that
// are given for one matter in six hours, on any node, only the first is queued.
func (db *DB) Announce(ctx context.Context, matter string, m notice.Message) error {
	// Unlike a notice's Once, this also counts a delivery that failed, which would otherwise be queued at every call.
	return db.exec(ctx, "queue the message", `
		WITH forgotten AS (
			DELETE FROM chores WHERE name IN (
				SELECT name FROM chores WHERE name LIKE 'announce %' AND name <> $1 AND taken_at < now() - interval '1 day' FOR UPDATE SKIP LOCKED)
		), turn AS (
			INSERT INTO chores AS c (name) SELECT $1 WHERE EXISTS (SELECT FROM channels)
			ON CONFLICT (name) DO UPDATE SET taken_at = now() WHERE c.taken_at <= now() - interval '6 hours' RETURNING name
		)
		SELECT enqueue_notices('{written}', $2) FROM turn`,
		"announce "+string(domain.DigestOf([]byte(matter))), []noticeRow{{Member: 1, Notice: notice.Notice{Message: m}}})
}

// Delivery returns how one delivery stands.
func (db *DB) Delivery(ctx context.Context, id int64) (notice.Delivery, error) {
	d, found, err := find(ctx, db, "read the delivery", pgx.RowTo[notice.Delivery],
		`SELECT `+deliveryJSON+` FROM deliveries d JOIN channels c ON c.name = d.channel WHERE d.id = $1`, id)
	if err == nil && !found {
		err = NoSuchChannel()
	}
	return d, err
}

// Backlog is a channel that has something to send.
type Backlog struct {
	Channel, KeyID string
	// Wait is how long until it can be sent, by the database's clock, and zero or less for now.
	Wait time.Duration
}

// Backlogs lists the channels with pending deliveries. After a restore there are none until work is switched on.
func (db *DB) Backlogs(ctx context.Context) ([]Backlog, error) {
	return list(ctx, db, "look for deliveries", pgx.RowToStructByPos[Backlog], `
		SELECT name, key_id, greatest(ready_at, min(due_at)) - now()
		FROM deliveries JOIN channels ON name = channel WHERE status = 'pending' AND NOT `+heldByRestore+` GROUP BY name`)
}

// Turn is the exclusive right to try a channel's next delivery.
type Turn struct {
	Channel         string
	Number          int64
	Kind            notice.Service
	Sealed          []byte
	Digest, Stopped string

	Delivery int64
	Message  notice.Message
	// Attempts counts the earlier ones.
	Attempts int
}

// TakeTurn returns a channel's oldest due delivery, and keeps all other senders from the channel until EndTurn or the lease's end.
func (db *DB) TakeTurn(ctx context.Context, channel string, lease time.Duration) (turn Turn, found bool, err error) {
	// Comparing the turn refuses a delivery that another sender settled after this statement's snapshot.
	return find(ctx, db, "take a delivery", pgx.RowToStructByPos[Turn], `
		WITH next AS (
			SELECT id, message, attempts, turn FROM deliveries JOIN channels ON name = channel
			WHERE channel = $1 AND status = 'pending' AND due_at <= now() ORDER BY due_at, id LIMIT 1
		)
		UPDATE channels c SET turn = c.turn + 1, ready_at = now() + $2::interval FROM next
		WHERE name = $1 AND c.turn = next.turn AND ready_at <= now()
		RETURNING name, c.turn, kind, sealed, digest, stopped, id, message, attempts`, channel, lease)
}

// TurnResult is what became of a turn.
type TurnResult struct {
	Status notice.Status
	Detail string
	// Tried says that a request was made.
	Tried bool
	// Retry is how long a delivery that stays pending waits, and Pause how long the whole channel does.
	Retry, Pause time.Duration
	// Stopped is why the channel gets nothing more, or "". Gone removes it.
	Stopped string
	Gone    bool
	// Sealed, unless nil, replaces the channel's.
	Sealed []byte
	// NextDigest, unless zero, is when the next digest is due. It covers the time after DigestSince.
	NextDigest, DigestSince time.Time
}

// EndTurn records a turn's result, unless another sender has taken over.
func (db *DB) EndTurn(ctx context.Context, turn Turn, r TurnResult) error {
	if r.Gone {
		return db.exec(ctx, "remove the subscription", `DELETE FROM channels WHERE name = $1 AND turn = $2`, turn.Channel, turn.Number)
	}
	return db.failed("record the delivery", transact(ctx, db.pool, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `
			UPDATE channels SET turn = turn + 1, ready_at = now() + $3::interval, stopped = $4, sealed = coalesce($5, sealed)
			WHERE name = $1 AND turn = $2`, turn.Channel, turn.Number, r.Pause, r.Stopped, r.Sealed)
		if err != nil || tag.RowsAffected() == 0 {
			return err
		}
		var statements pgx.Batch
		// Where no server ever works the jobs, they would pile up.
		statements.Queue(`
			DELETE FROM river_job WHERE id = (SELECT job FROM deliveries WHERE id = $1) AND state = 'available'`, turn.Delivery)
		statements.Queue(`
			UPDATE deliveries SET status = $2, detail = $3, attempts = attempts + $4::boolean::integer, message = $5,
				updated_at = now(), due_at = CASE WHEN $6::interval > '0' THEN now() + $6 ELSE due_at END,
				job = CASE WHEN $2 = 'pending' THEN enqueue_delivery_job(now() + greatest($6, $7::interval)) ELSE job END
			WHERE id = $1`, turn.Delivery, r.Status, r.Detail, r.Tried, turn.Message, r.Retry, r.Pause)
		statements.Queue(`
			DELETE FROM deliveries WHERE id IN (
				SELECT id FROM deliveries WHERE channel = $1 AND status <> 'pending' ORDER BY updated_at DESC OFFSET $2)`,
			turn.Channel, deliveriesKept)
		queueDigest(&statements, turn.Channel, r.NextDigest, r.DigestSince)
		return tx.SendBatch(ctx, &statements).Close()
	}))
}

// SummariesSince returns the summaries of the open runs, and then of those that closed after since, newest first.
func (db *DB) SummariesSince(ctx context.Context, since time.Time, limit int) ([][]byte, error) {
	return list(ctx, db, "read the runs for a digest", pgx.RowTo[[]byte], `
		SELECT summary FROM runs WHERE closed_at IS NULL OR closed_at > $1 ORDER BY closed_at DESC NULLS FIRST, number DESC LIMIT $2`,
		since, limit)
}
