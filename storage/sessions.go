package storage

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

const maxDeviceLabel = 200

// Session describes a signed-in device without revealing its secret.
type Session struct {
	ID, User, Device string
	// LastSeen is right to the minute.
	CreatedAt, LastSeen, ExpiresAt time.Time
}

// SessionID returns the ID under which the session with this secret is listed and revoked.
func SessionID(secret string) string { return hashOf(secret).Short() }

// CreateSession signs a user in on a device for ttl, and returns the secret for its cookie.
func (db *DB) CreateSession(ctx context.Context, user, device string, ttl time.Duration) (string, error) {
	secret := rand.Text()
	err := db.change(ctx, "sign in", noSuchUser(user), `
		WITH swept AS (DELETE FROM sessions WHERE expires_at < now())
		INSERT INTO sessions (hash, id, user_name, device, expires_at)
		SELECT $2, $3, name, $4, now() + $5::interval FROM users WHERE `+named,
		user, hashOf(secret), SessionID(secret), domain.Clip(domain.OneLine(device), maxDeviceLabel), ttl)
	if err != nil {
		return "", err
	}
	return secret, nil
}

// SessionUser returns a live session's user, or an Unauthenticated refusal.
func (db *DB) SessionUser(ctx context.Context, secret string) (domain.User, error) {
	user, found, err := find(ctx, db, "check the session", pgx.RowToStructByPos[domain.User], `
		WITH seen AS (
			UPDATE sessions SET seen_at = now() WHERE hash = $1 AND seen_at < now() - interval '1 minute'
		)
		SELECT name, role FROM sessions JOIN users ON name = user_name WHERE hash = $1 AND expires_at > now()`, hashOf(secret))
	if err == nil && !found {
		err = domain.Refuse(domain.Unauthenticated, "The session has ended.").Then("Sign in again.")
	}
	return user, err
}

// Sessions lists a user's live sessions, the last seen first.
func (db *DB) Sessions(ctx context.Context, user string) ([]Session, error) {
	return list(ctx, db, "list the sessions", pgx.RowToStructByPos[Session], `
		SELECT id, name, device, s.created_at, seen_at, expires_at FROM sessions s JOIN users ON name = user_name
		WHERE `+named+` AND expires_at > now() ORDER BY seen_at DESC, id`, user)
}

// RevokeSession ends one of the user's sessions. Anyone else's is a NotFound refusal.
func (db *DB) RevokeSession(ctx context.Context, user, id string) error {
	missing := domain.Refuse(domain.NotFound, "That session has ended already.").Then("Reload the list of devices.")
	return db.change(ctx, "revoke the session", missing,
		`DELETE FROM sessions USING users WHERE name = user_name AND id = $2 AND `+named, user, id)
}

// RevokeDevice is RevokeSession for a device that should hear no more: the pushes that the session turned on end too.
func (db *DB) RevokeDevice(ctx context.Context, user, id string) error {
	if err := db.RevokeSession(ctx, user, id); err != nil {
		return err
	}
	return db.exec(ctx, "end the device's pushes", `DELETE FROM channels WHERE session_id = $1`, id)
}

// RevokeSessions signs a user out everywhere, ends their pushes, and voids their unused sign-in links.
func (db *DB) RevokeSessions(ctx context.Context, user string) error {
	return db.change(ctx, "revoke the sessions", noSuchUser(user), `
		WITH signed_out AS (DELETE FROM sessions USING users WHERE name = user_name AND `+named+`),
		     silenced AS (DELETE FROM channels WHERE lower(user_name) = lower($1 COLLATE "C")),
		     unlinked AS (DELETE FROM links USING users WHERE name = user_name AND `+named+`)
		SELECT FROM users WHERE `+named, user)
}
