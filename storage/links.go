package storage

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

const (
	sweepLinks = `WITH swept AS (DELETE FROM links WHERE expires_at < now()) `
	openSetup  = `
		SELECT FROM links
		WHERE hash = $1 AND purpose = 'setup' AND expires_at > now() AND NOT EXISTS (SELECT FROM users)`
)

func deadSetupLink() error {
	return domain.Refuse(domain.Unauthenticated, "This set-up link has expired or has been used.").
		Then("Sign in, or if there is no user yet, start `chassis serve` again for a new link.")
}

func deadSignInLink() error {
	return domain.Refuse(domain.Unauthenticated, "This sign-in link has expired or has been used.").
		Then("Sign in with your password, or get a new link.")
}

// CreateSetupLink returns the token of a link that creates the first admin. Once
// any user exists it is a Conflict refusal.
func (db *DB) CreateSetupLink(ctx context.Context, ttl time.Duration) (string, error) {
	token := rand.Text()
	done := domain.Refuse(domain.Conflict, "Chassis is set up already.").Then("Sign in, or add a user with `chassis user add`.")
	err := db.change(ctx, "create the set-up link", done, sweepLinks+`
		INSERT INTO links (hash, purpose, expires_at)
		SELECT $1, 'setup', now() + $2::interval WHERE NOT EXISTS (SELECT FROM users)`, hashOf(token), ttl)
	if err != nil {
		return "", err
	}
	return token, nil
}

// CheckSetupLink returns an Unauthenticated refusal unless the link would work. It changes nothing.
func (db *DB) CheckSetupLink(ctx context.Context, token string) error {
	return db.change(ctx, "check the set-up link", deadSetupLink(), openSetup, hashOf(token))
}

// CompleteSetup creates the first admin and spends every set-up link. A refused
// name or password spends nothing.
func (db *DB) CompleteSetup(ctx context.Context, token, name, password string) (domain.User, error) {
	if err := db.CheckSetupLink(ctx, token); err != nil {
		return domain.User{}, err
	}
	if err := checkUser(name, domain.Admin); err != nil {
		return domain.User{}, err
	}
	hash, err := hashPassword(ctx, password)
	if err != nil {
		return domain.User{}, err
	}
	err = transact(ctx, db.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockUsers); err != nil {
			return err
		}
		tag, err := tx.Exec(ctx, `
			WITH spent AS (DELETE FROM links WHERE purpose = 'setup')
			INSERT INTO users (name, role, password) SELECT $2, 'admin', $3 WHERE EXISTS (`+openSetup+`)`,
			hashOf(token), name, hash)
		if err == nil && tag.RowsAffected() == 0 {
			return deadSetupLink()
		}
		return err
	})
	if err != nil {
		return domain.User{}, db.failed("complete the set-up", err)
	}
	return domain.User{Name: name, Role: domain.Admin}, nil
}

// CreateSignInLink returns the token of a link that signs the user in once.
func (db *DB) CreateSignInLink(ctx context.Context, user string, ttl time.Duration) (string, error) {
	token := rand.Text()
	err := db.change(ctx, "create the sign-in link", noSuchUser(user), sweepLinks+`
		INSERT INTO links (hash, purpose, user_name, expires_at)
		SELECT $2, 'sign_in', name, now() + $3::interval FROM users WHERE `+named, user, hashOf(token), ttl)
	if err != nil {
		return "", err
	}
	return token, nil
}

// CheckSignInLink returns whom the link would sign in, or an Unauthenticated refusal. It changes nothing.
func (db *DB) CheckSignInLink(ctx context.Context, token string) (domain.User, error) {
	return db.linkUser(ctx, token, `
		SELECT name, role FROM links JOIN users ON name = user_name WHERE hash = $1 AND expires_at > now()`)
}

// SpendSignInLink uses the link up and returns its user. Of several callers, one succeeds.
func (db *DB) SpendSignInLink(ctx context.Context, token string) (domain.User, error) {
	return db.linkUser(ctx, token, `
		DELETE FROM links USING users WHERE name = user_name AND hash = $1 AND expires_at > now() RETURNING name, role`)
}

func (db *DB) linkUser(ctx context.Context, token, sql string) (domain.User, error) {
	user, found, err := find(ctx, db, "check the sign-in link", pgx.RowToStructByPos[domain.User], sql, hashOf(token))
	if err == nil && !found {
		err = deadSignInLink()
	}
	return user, err
}
