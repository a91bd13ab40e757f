package storage

import (
	"context"
	"regexp"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

const maxUserName = 64

// Names are ASCII, so that none can pass for another in a log. They are matched in any case.
var userName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@+-]*$`)

// named is the condition that picks the user whose name is the first argument.
const named = `lower(name) = lower($1 COLLATE "C")`

func checkUser(name string, role domain.Role) error {
	if len(name) > maxUserName || !userName.MatchString(name) {
		return domain.Refuse(domain.Invalid, "%q cannot name a user.", domain.Clip(name, maxUserName)).
			Then("Use up to %d letters, digits and . _ @ + -, starting with a letter or digit.", maxUserName)
	}
	_, err := domain.ParseRole(string(role))
	return err
}

func noSuchUser(name string) error {
	return domain.Refuse(domain.NotFound, "There is no user %q.", domain.Clip(name, maxUserName)).
		Then("Check the name, or add the user with `chassis user add`.")
}

// AddUser creates a user who signs in with a password.
func (db *DB) AddUser(ctx context.Context, name string, role domain.Role, password string) error {
	if err := checkUser(name, role); err != nil {
		return err
	}
	hash, err := hashPassword(ctx, password)
	if err != nil {
		return err
	}
	taken := domain.Refuse(domain.Conflict, "User %s exists already.", name).Then("Choose another name.")
	return db.change(ctx, "add the user", taken,
		`INSERT INTO users (name, role, password) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, name, role, hash)
}

// EnsureUser creates a user who has no password and signs in by link. A user who
// has that name already is left unchanged.
func (db *DB) EnsureUser(ctx context.Context, name string, role domain.Role) error {
	if err := checkUser(name, role); err != nil {
		return err
	}
	return db.exec(ctx, "add the user", `INSERT INTO users (name, role) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, role)
}

// Users returns every user, by name.
func (db *DB) Users(ctx context.Context) ([]domain.User, error) {
	return list(ctx, db, "list the users", pgx.RowToStructByPos[domain.User], `SELECT name, role FROM users ORDER BY lower(name)`)
}

// CheckPassword returns the user whose name and password these are. Every other
// case takes as long and is the same Unauthenticated refusal.
func (db *DB) CheckPassword(ctx context.Context, name, password string) (domain.User, error) {
	var user domain.User
	var stored string
	err := db.pool.QueryRow(ctx, `SELECT name, role, coalesce(password, '') FROM users WHERE `+named, name).
		Scan(&user.Name, &user.Role, &stored)
	if err != nil && !absent(err) {
		return domain.User{}, db.failed("check the password", err)
	}
	matches, err := passwordMatches(ctx, stored, password)
	if err != nil {
		return domain.User{}, err
	}
	if !matches {
		return domain.User{}, domain.Refuse(domain.Unauthenticated, "The name or the password is wrong.").
			Then("Try again, or ask an admin for a new password.")
	}
	return user, nil
}

// SetPassword replaces a user's password, and revokes their sessions and sign-in links.
func (db *DB) SetPassword(ctx context.Context, name, password string) error {
	hash, err := hashPassword(ctx, password)
	if err != nil {
		return err
	}
	return db.change(ctx, "set the password", noSuchUser(name), `
		WITH changed AS (UPDATE users SET password = $2 WHERE `+named+` RETURNING name),
		     signed_out AS (DELETE FROM sessions WHERE user_name IN (SELECT name FROM changed)),
		     unlinked AS (DELETE FROM links WHERE user_name IN (SELECT name FROM changed))
		SELECT FROM changed`, name, hash)
}

// SetRole changes a user's role. The last admin stays one.
func (db *DB) SetRole(ctx context.Context, name string, role domain.Role) error {
	if _, err := domain.ParseRole(string(role)); err != nil {
		return err
	}
	return db.keepingAnAdmin(ctx, "set the role", `UPDATE users SET role = $2 WHERE `+named, name, role)
}

// RemoveUser removes a user with their tokens, sessions and links. The last
// admin can go only as the last user, after which set-up is open again.
func (db *DB) RemoveUser(ctx context.Context, name string) error {
	return db.keepingAnAdmin(ctx, "remove the user", `DELETE FROM users WHERE `+named, name)
}

// lockUsers makes changes to who exists take turns. Reading goes on.
const lockUsers = `LOCK TABLE users IN SHARE ROW EXCLUSIVE MODE`

// keepingAnAdmin runs a statement on one user, unless it would take the last admin from the others.
func (db *DB) keepingAnAdmin(ctx context.Context, doing, sql, name string, args ...any) error {
	return db.failed(doing, transact(ctx, db.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockUsers); err != nil {
			return err
		}
		var was domain.Role
		err := tx.QueryRow(ctx, `SELECT role FROM users WHERE `+named, name).Scan(&was)
		if absent(err) {
			return noSuchUser(name)
		}
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, sql, append([]any{name}, args...)...); err != nil {
			return err
		}
		var governed bool
		if err := tx.QueryRow(ctx, `SELECT coalesce(bool_or(role = 'admin'), true) FROM users`).Scan(&governed); err != nil {
			return err
		}
		if was == domain.Admin && !governed {
			return domain.Refuse(domain.Conflict, "%s is the last admin.", name).Then("Make someone else an admin first.")
		}
		return nil
	}))
}
