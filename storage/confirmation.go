package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Confirmation says whether irreversible choices need a fresh passkey or password,
// and who last changed that. By is empty while nobody has.
type Confirmation struct {
	Required bool      `json:"required"`
	By       string    `json:"by,omitempty"`
	At       time.Time `json:"at,omitzero"`
}

// Confirmation reads the setting.
func (db *DB) Confirmation(ctx context.Context) (Confirmation, error) {
	setting, _, err := find(ctx, db, "read the setting for irreversible choices", pgx.RowToStructByPos[Confirmation],
		`SELECT required, actor, since FROM confirmation`)
	return setting, err
}

// RequireConfirmation changes the setting for every node and every open question.
func (db *DB) RequireConfirmation(ctx context.Context, required bool, by string) error {
	return db.exec(ctx, "change the setting for irreversible choices", `
		INSERT INTO confirmation (required, actor) VALUES ($1, $2)
		ON CONFLICT (single) DO UPDATE SET required = $1, actor = $2, since = now() WHERE confirmation.required <> $1`, required, by)
}

// ConfirmSession notes that a session's user has just shown a passkey or their password.
func (db *DB) ConfirmSession(ctx context.Context, secret string) error {
	return db.exec(ctx, "confirm the session", `UPDATE sessions SET confirmed_at = now() WHERE hash = $1`, hashOf(secret))
}

// SessionConfirmed reports whether a session began, or was confirmed, within the given time.
func (db *DB) SessionConfirmed(ctx context.Context, secret string, within time.Duration) (bool, error) {
	recent, _, err := find(ctx, db, "check the session", pgx.RowTo[bool],
		`SELECT confirmed_at > now() - $2::interval FROM sessions WHERE hash = $1`, hashOf(secret), within)
	return recent, err
}
