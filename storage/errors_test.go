package storage_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain"
	"chassis/storage"
	"chassis/storage/pgtest"
)

// Owners wait and try again only after Unavailable. Any other error has them give the run up.
func TestABrokenConnectionIsAnOutageHoweverItShows(t *testing.T) {
	t.Parallel()
	db := pgtest.Open(t)
	for _, cause := range []error{pgconn.ErrConnClosed, io.ErrUnexpectedEOF, &pgconn.PgError{Code: "57P01"}} {
		err := db.Failed(fmt.Errorf("in a transaction: %w", cause))
		if !domain.IsRefusal(err, domain.Unavailable) || !errors.Is(err, storage.ErrUnreachable) {
			t.Errorf("%v gives %v", cause, err)
		}
	}
}
