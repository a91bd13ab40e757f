package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
	"chassis/domain/notice"
)

// maxSubscriptions is how many devices of one user get pushes. One more replaces the oldest.
const maxSubscriptions = 20

// Subscription describes a device that gets pushes, without its endpoint and keys.
type Subscription struct {
	ID, User string
	// Session is the ID of the session that subscribed, which may have ended since. Device is its user agent.
	Session, Device string
	// Host is the push service's.
	Host      string
	CreatedAt time.Time
	// Last is the latest delivery that was tried, or nil.
	Last *notice.Delivery
}

// SubscriptionID returns the ID under which the subscription with this endpoint is listed and removed.
func SubscriptionID(endpoint string) string { return "push_" + string(hashOf(endpoint))[:32] }

// Subscribe stores a subscription. A device that subscribes again belongs to whoever did so last.
func (db *DB) Subscribe(ctx context.Context, s Subscription, sealed Sealed) error {
	var statements pgx.Batch
	statements.Queue(`
		INSERT INTO channels (name, fingerprint, kind, host, sealed, key_id, user_name, session_id, device)
		SELECT $2::text, $2::text, 'push', $3, $4, $5, name, $6, $7 FROM users WHERE `+named+`
		ON CONFLICT (name) DO UPDATE SET sealed = excluded.sealed, key_id = excluded.key_id, stopped = '',
			user_name = excluded.user_name, session_id = excluded.session_id, device = excluded.device
		RETURNING name`,
		s.User, s.ID, s.Host, sealed.Content, sealed.KeyID, s.Session, domain.Clip(domain.OneLine(s.Device), maxDeviceLabel)).
		QueryRow(func(row pgx.Row) error { return row.Scan(nil) })
	statements.Queue(`
		DELETE FROM channels WHERE name IN (
			SELECT name FROM channels WHERE lower(user_name) = lower($1 COLLATE "C") ORDER BY name = $2 DESC, created_at DESC OFFSET $3)`,
		s.User, s.ID, maxSubscriptions)
	err := db.pool.execBatch(ctx, &statements)
	if absent(err) {
		return noSuchUser(s.User)
	}
	return db.failed("subscribe the device", err)
}

// Subscriptions lists a user's subscriptions, newest first.
func (db *DB) Subscriptions(ctx context.Context, user string) ([]Subscription, error) {
	return list(ctx, db, "list the subscriptions", pgx.RowToStructByPos[Subscription], `
		SELECT name, user_name, session_id, device, host, created_at, (
			SELECT `+deliveryJSON+` FROM deliveries d WHERE d.channel = c.name AND d.attempts > 0 ORDER BY d.updated_at DESC LIMIT 1)
		FROM channels c WHERE lower(user_name) = lower($1 COLLATE "C") ORDER BY created_at DESC, name`, user)
}

// RevokeSubscription ends one of the user's subscriptions. Anyone else's is a NotFound refusal.
func (db *DB) RevokeSubscription(ctx context.Context, user, id string) error {
	missing := domain.Refuse(domain.NotFound, "That device gets no pushes for you.").Then("Reload the list of devices.")
	return db.change(ctx, "end the subscription", missing,
		`DELETE FROM channels WHERE name = $2 AND lower(user_name) = lower($1 COLLATE "C")`, user, id)
}

// PassOnSubscriptions is for a browser that has signed in anew, and takes the IDs of its two sessions. The user's pushes
// then end with the new session, and another user's end now.
func (db *DB) PassOnSubscriptions(ctx context.Context, user, from, to string) error {
	return db.exec(ctx, "pass the device's pushes on", `
		WITH others AS (DELETE FROM channels WHERE session_id = $2 AND lower(user_name) <> lower($1 COLLATE "C"))
		UPDATE channels SET session_id = $3 WHERE session_id = $2 AND lower(user_name) = lower($1 COLLATE "C")`, user, from, to)
}
