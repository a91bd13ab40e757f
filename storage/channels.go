package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
	"chassis/domain/notice"
)

const maxChannels = 100

// Sealed is a channel's address and secrets, encrypted. Storage cannot read them.
type Sealed struct {
	Content []byte
	// KeyID names the key that opens Content. Fingerprint is the same for the same address.
	KeyID, Fingerprint string
}

// NoSuchChannel is the refusal for a name that no channel has. It does not quote the name, which may be a URL.
func NoSuchChannel() error {
	return domain.Refuse(domain.NotFound, "There is no channel of that name.").Then("`chassis channel list` shows the names.")
}

// AddChannel stores a channel. Its first digest is due at digestAt, unless that is zero.
func (db *DB) AddChannel(ctx context.Context, c notice.Channel, sealed Sealed, digestAt time.Time) error {
	var statements pgx.Batch
	statements.Queue(`
		INSERT INTO channels (name, kind, host, sealed, key_id, fingerprint, elevations, digest)
		SELECT $1, $2, $3, $4, $5, $6, $7, $8 WHERE (SELECT count(*) FROM channels WHERE user_name IS NULL) < $9 RETURNING name`,
		c.Name, c.Kind, c.Host, sealed.Content, sealed.KeyID, sealed.Fingerprint, c.Elevations, c.Digest, maxChannels).
		QueryRow(func(row pgx.Row) error { return row.Scan(nil) })
	queueDigest(&statements, c.Name, digestAt, c.CreatedAt)
	err := db.pool.execBatch(ctx, &statements)
	switch {
	case absent(err):
		return domain.Refuse(domain.Conflict, "There are %d channels already.", maxChannels).Then("Remove one first.")
	case serverError(err).ConstraintName == "channels_pkey":
		return domain.Refuse(domain.Conflict, "A channel named %s exists already.", c.Name).Then("Choose another name.")
	case serverError(err).ConstraintName == "channels_differ":
		return domain.Refuse(domain.Conflict, "A channel with that URL exists already.").Then("`chassis channel list` shows the channels.")
	}
	return db.failed("add the channel", err)
}

// queueDigest schedules a channel's next digest, unless it has one or wants none.
func queueDigest(statements *pgx.Batch, channel string, at, since time.Time) {
	if !at.IsZero() {
		statements.Queue(`
			SELECT enqueue_delivery(name, $2, NULL, $3) FROM channels WHERE name = $1 AND digest <> '' AND NOT EXISTS (
				SELECT FROM deliveries WHERE channel = $1 AND status = 'pending' AND message ->> 'kind' = 'digest')`,
			channel, notice.Message{Kind: notice.Digest, Title: "Digest", At: at, Since: since}, at)
	}
}

// SetChannel changes what a channel is told. Its next digest is due at digestAt, unless that is zero.
func (db *DB) SetChannel(ctx context.Context, c notice.Channel, digestAt, now time.Time) error {
	var statements pgx.Batch
	statements.Queue(`
		DELETE FROM deliveries USING channels
		WHERE channel = $1 AND name = $1 AND digest <> $2 AND status = 'pending' AND message ->> 'kind' = 'digest'`, c.Name, c.Digest)
	statements.Queue(`UPDATE channels SET elevations = $2, digest = $3 WHERE name = $1 AND user_name IS NULL RETURNING name`,
		c.Name, c.Elevations, c.Digest).QueryRow(func(row pgx.Row) error { return row.Scan(nil) })
	queueDigest(&statements, c.Name, digestAt, now)
	err := db.pool.execBatch(ctx, &statements)
	if absent(err) {
		return NoSuchChannel()
	}
	return db.failed("change the channel", err)
}

// RemoveChannel removes a channel with its deliveries.
func (db *DB) RemoveChannel(ctx context.Context, name string) error {
	return db.change(ctx, "remove the channel", NoSuchChannel(), `DELETE FROM channels WHERE name = $1 AND user_name IS NULL`, name)
}

// ChannelRow is a channel with the name of the key that it needs.
type ChannelRow struct {
	notice.Channel
	KeyID string
}

// deliveryJSON is the delivery d of the channel c, as a notice.Delivery.
const deliveryJSON = `jsonb_build_object(
	'id', d.id, 'kind', d.message -> 'kind', 'title', d.message -> 'title', 'status', d.status, 'attempts', d.attempts,
	'detail', d.detail, 'updated_at', d.updated_at,
	'next_attempt_at', CASE WHEN d.status = 'pending' THEN greatest(d.due_at, c.ready_at) END)`

// Channels lists the channels that are not devices, by name, each with its ten latest
// deliveries. Reminders and digests that are not yet due are left out.
func (db *DB) Channels(ctx context.Context) ([]ChannelRow, error) {
	return list(ctx, db, "list the channels", pgx.RowToStructByPos[ChannelRow], `
		SELECT name, kind, host, elevations, digest, stopped, created_at, ARRAY(
			SELECT `+deliveryJSON+` FROM deliveries d
			WHERE d.channel = c.name AND (d.status <> 'pending' OR d.attempts > 0 OR d.due_at <= now())
			ORDER BY d.updated_at DESC, d.id DESC LIMIT 10), key_id
		FROM channels c WHERE user_name IS NULL ORDER BY name`)
}
