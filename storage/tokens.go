package storage

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"chassis/domain"
)

// TokenPrefix starts every token, so that one can be recognised and redacted.
const TokenPrefix = "chassis_"

// Token describes a token without revealing it.
type Token struct {
	ID, User string
	// LastUsed is right to the minute, and zero for a token never used.
	CreatedAt, LastUsed time.Time
}

// hashOf is what is stored of a token, session or link. They are 130 random bits, so a fast hash will do.
func hashOf(secret string) domain.Digest { return domain.DigestOf([]byte(secret)) }

// TokenID is the name by which a token is listed and revoked.
func TokenID(token string) string { return hashOf(token).Short() }

// CreateToken returns a new token for the user. It cannot be read again.
func (db *DB) CreateToken(ctx context.Context, user string) (string, error) {
	token := TokenPrefix + rand.Text()
	err := db.change(ctx, "create the token", noSuchUser(user),
		`INSERT INTO tokens (hash, id, user_name) SELECT $2, $3, name FROM users WHERE `+named,
		user, hashOf(token), TokenID(token))
	if err != nil {
		return "", err
	}
	return token, nil
}

// TokenUser returns a token's user, or an Unauthenticated refusal.
func (db *DB) TokenUser(ctx context.Context, token string) (domain.User, error) {
	user, found, err := find(ctx, db, "check the token", pgx.RowToStructByPos[domain.User], `
		WITH used AS (
			UPDATE tokens SET used_at = now() WHERE hash = $1 AND (used_at IS NULL OR used_at < now() - interval '1 minute')
		)
		SELECT name, role FROM tokens JOIN users ON name = user_name WHERE hash = $1`, hashOf(token))
	if err == nil && !found {
		err = domain.Refuse(domain.Unauthenticated, "The token is unknown or has been revoked.").
			Then("Create one with `chassis token create NAME`.")
	}
	return user, err
}

// Tokens lists a user's tokens, or everyone's for "", oldest first.
func (db *DB) Tokens(ctx context.Context, user string) ([]Token, error) {
	scan := func(row pgx.CollectableRow) (Token, error) {
		var token Token
		var used pgtype.Timestamptz
		err := row.Scan(&token.ID, &token.User, &token.CreatedAt, &used)
		token.LastUsed = used.Time
		return token, err
	}
	return list(ctx, db, "list the tokens", scan, `
		SELECT id, name, t.created_at, used_at FROM tokens t JOIN users ON name = user_name
		WHERE $1 = '' OR `+named+` ORDER BY t.created_at, id`, user)
}

// RevokeToken ends the token with the given id, which must be the user's unless user is "".
func (db *DB) RevokeToken(ctx context.Context, user, id string) error {
	missing := domain.Refuse(domain.NotFound, "There is no token %q.", domain.Clip(id, 12)).Then("Take the id from the list of tokens.")
	return db.change(ctx, "revoke the token", missing,
		`DELETE FROM tokens USING users WHERE name = user_name AND id = $2 AND ($1 = '' OR `+named+`)`, user, id)
}

// Secret returns 32 random bytes that are made once for each name and shared by every node.
func (db *DB) Secret(ctx context.Context, name string) ([]byte, error) {
	secret, _, err := find(ctx, db, "read a secret", pgx.RowTo[[]byte], `SELECT value FROM secrets WHERE name = $1`, name)
	if secret != nil || err != nil {
		return secret, err
	}
	// The update changes nothing; it makes the statement return what a faster node stored.
	err = db.pool.QueryRow(ctx, `
		INSERT INTO secrets (name, value) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET value = secrets.value RETURNING value`, name, randomBytes(32)).Scan(&secret)
	return secret, db.failed("make a secret", err)
}
