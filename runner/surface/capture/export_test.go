package capture

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain/surface"
)

// Uncommitted captures what an open transaction sees, so that a test can try a
// change, roles included, and roll it back.
func Uncommitted(ctx context.Context, conn *pgconn.PgConn) (*surface.Snapshot, error) {
	snapshot, err := read(ctx, conn, "SAVEPOINT capture; SET TRANSACTION READ ONLY")
	return snapshot, errors.Join(err, conn.Exec(ctx, "ROLLBACK TO capture; RELEASE capture").Close())
}
