package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

// Spend is the ledger's row for one dispatch. It is written with a transition.
type Spend struct {
	Repository, Provider, Role string
	Work                       int
	At                         time.Time
	Duration                   time.Duration
	Usage                      domain.Usage
}

// spendRow is a row of the spend table, as write_transitions takes it.
type spendRow struct {
	Member       int64     `json:"member"`
	Run          string    `json:"run"`
	Work         int       `json:"work"`
	Repository   string    `json:"repository"`
	Provider     string    `json:"provider"`
	Role         string    `json:"role"`
	At           time.Time `json:"at"`
	DurationMS   int64     `json:"duration_ms"`
	InputTokens  int64     `json:"input_tokens"`
	CachedTokens int64     `json:"cached_tokens"`
	OutputTokens int64     `json:"output_tokens"`
	Cost         *int64    `json:"cost"`
	Equivalent   bool      `json:"equivalent"`
}

func (s *Spend) row(member int64, run string) spendRow {
	return spendRow{
		Member: member, Run: run, Work: s.Work, Repository: s.Repository, Provider: s.Provider, Role: s.Role,
		At: s.At.UTC(), DurationMS: s.Duration.Milliseconds(),
		InputTokens: s.Usage.InputTokens, CachedTokens: s.Usage.CachedTokens, OutputTokens: s.Usage.OutputTokens,
		Cost: (*int64)(s.Usage.Cost), Equivalent: s.Usage.Equivalent,
	}
}

// KeepSpend adds the row of a dispatch whose report no transition took, as when its
// run was cancelled. It adds nothing if the ledger has one for that work since it began.
func (db *DB) KeepSpend(ctx context.Context, run string, s Spend, began time.Time) error {
	return db.exec(ctx, "record the spending", `
		INSERT INTO spend SELECT (jsonb_populate_record(NULL::spend, $1)).*
		WHERE NOT EXISTS (SELECT FROM spend WHERE run = $2 AND work = $3 AND at >= $4)`,
		s.row(0, run), run, s.Work, began)
}

// Hold keeps every node's dispatches away from a provider for a while.
type Hold struct {
	Kind  domain.FailureKind
	Until time.Time
	// Failures counts the holds since the provider was last cleared.
	Failures int
}

// HoldProvider records one more failure of a provider. A hold is never shortened.
func (db *DB) HoldProvider(ctx context.Context, name string, kind domain.FailureKind, until time.Time) error {
	return db.exec(ctx, "hold the provider", `
		INSERT INTO provider_holds AS h (provider, kind, held_until, failures) VALUES ($1, $2, $3, 1)
		ON CONFLICT (provider) DO UPDATE SET
			kind = CASE WHEN $3 >= h.held_until THEN $2 ELSE h.kind END,
			held_until = greatest(h.held_until, $3), failures = h.failures + 1`, name, kind, until)
}

// ProviderHold returns a provider's hold. One that has run out is found until it
// is cleared, because its count sets the next back-off.
func (db *DB) ProviderHold(ctx context.Context, name string) (hold Hold, found bool, err error) {
	return find(ctx, db, "read the provider's hold", pgx.RowToStructByPos[Hold],
		`SELECT kind, held_until, failures FROM provider_holds WHERE provider = $1`, name)
}

// ClearProvider records that a provider works again.
func (db *DB) ClearProvider(ctx context.Context, name string) error {
	return db.exec(ctx, "clear the provider's hold", `DELETE FROM provider_holds WHERE provider = $1`, name)
}
