package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"chassis/domain"
)

// MaxPasskeys is how many passkeys one user may have.
const MaxPasskeys = 20

// Passkey is the public half of a WebAuthn credential.
type Passkey struct {
	// Host is the only one that it works at. Device is the user agent that created it.
	ID, Host, Device string
	Credential       []byte
	// LastUsed is zero for a passkey never used.
	CreatedAt, LastUsed time.Time
}

// PasskeyID returns the ID under which a credential is stored.
func PasskeyID(credentialID []byte) string { return string(domain.DigestOf(credentialID)) }

// UserHandle returns the random bytes that a user's passkeys know them by.
func (db *DB) UserHandle(ctx context.Context, user string) ([]byte, error) {
	handle, found, err := find(ctx, db, "read the user", pgx.RowTo[[]byte], `SELECT uuid_send(handle) FROM users WHERE `+named, user)
	if err == nil && !found {
		err = noSuchUser(user)
	}
	return handle, err
}

// AddPasskey stores a user's new passkey.
func (db *DB) AddPasskey(ctx context.Context, user string, p Passkey) error {
	refused := domain.Refuse(domain.Conflict, "That passkey is here already, or you have %d of them.", MaxPasskeys).Then("Remove one first.")
	return db.change(ctx, "add the passkey", refused, `
		INSERT INTO passkeys (id, user_name, host, device, credential)
		SELECT $2, name, $3, $4, $5 FROM users
		WHERE `+named+` AND (SELECT count(*) FROM passkeys WHERE user_name = name) < $6
		ON CONFLICT DO NOTHING`,
		user, p.ID, p.Host, domain.Clip(domain.OneLine(p.Device), maxDeviceLabel), p.Credential, MaxPasskeys)
}

// Passkeys lists a user's passkeys, oldest first.
func (db *DB) Passkeys(ctx context.Context, user string) ([]Passkey, error) {
	scan := func(row pgx.CollectableRow) (p Passkey, err error) {
		var used pgtype.Timestamptz
		err = row.Scan(&p.ID, &p.Host, &p.Device, &p.Credential, &p.CreatedAt, &used)
		p.LastUsed = used.Time
		return p, err
	}
	return list(ctx, db, "list the passkeys", scan, `
		SELECT id, host, device, credential, p.created_at, used_at FROM passkeys p JOIN users ON name = user_name
		WHERE `+named+` ORDER BY p.created_at, id`, user)
}

func unknownPasskey() error {
	return domain.Refuse(domain.Unauthenticated, "That passkey is unknown here, or has been removed.").Then("Use another, or your password.")
}

// PasskeyUser returns whose a passkey is, or an Unauthenticated refusal.
func (db *DB) PasskeyUser(ctx context.Context, id string) (domain.User, error) {
	user, found, err := find(ctx, db, "look the passkey up", pgx.RowToStructByPos[domain.User],
		`SELECT name, role FROM passkeys JOIN users ON name = user_name WHERE id = $1`, id)
	if err == nil && !found {
		err = unknownPasskey()
	}
	return user, err
}

// UsePasskey records a use, with the credential's new counter and flags.
func (db *DB) UsePasskey(ctx context.Context, id string, credential []byte) error {
	return db.change(ctx, "use the passkey", unknownPasskey(), `UPDATE passkeys SET credential = $2, used_at = now() WHERE id = $1`, id, credential)
}

// RemovePasskey removes one of the user's passkeys. Anyone else's is a NotFound refusal.
func (db *DB) RemovePasskey(ctx context.Context, user, id string) error {
	missing := domain.Refuse(domain.NotFound, "That passkey has been removed already.").Then("Reload the list of devices.")
	return db.change(ctx, "remove the passkey", missing,
		`DELETE FROM passkeys USING users WHERE name = user_name AND id = $2 AND `+named, user, id)
}

// RemovePasskeys removes all of a user's passkeys.
func (db *DB) RemovePasskeys(ctx context.Context, user string) error {
	return db.change(ctx, "remove the passkeys", noSuchUser(user), `
		WITH removed AS (DELETE FROM passkeys USING users WHERE name = user_name AND `+named+`)
		SELECT FROM users WHERE `+named, user)
}

// KeepChallenge remembers a passkey ceremony under a key for ttl.
func (db *DB) KeepChallenge(ctx context.Context, key string, ceremony []byte, ttl time.Duration) error {
	return db.exec(ctx, "keep the challenge", `
		WITH swept AS (
			DELETE FROM passkey_challenges WHERE hash IN (
				SELECT hash FROM passkey_challenges WHERE expires_at < now() FOR UPDATE SKIP LOCKED)
		)
		INSERT INTO passkey_challenges (hash, ceremony, expires_at) VALUES ($1, $2, now() + $3::interval)`, hashOf(key), ceremony, ttl)
}

// SpendChallenge returns a ceremony and forgets it. Of several callers, one succeeds.
func (db *DB) SpendChallenge(ctx context.Context, key string) ([]byte, error) {
	ceremony, found, err := find(ctx, db, "spend the challenge", pgx.RowTo[[]byte],
		`DELETE FROM passkey_challenges WHERE hash = $1 AND expires_at > now() RETURNING ceremony`, hashOf(key))
	if err == nil && !found {
		err = domain.Refuse(domain.Unauthenticated, "The passkey's reply is too old, has been used, or was for something else.").Then("Try again.")
	}
	return ceremony, err
}
