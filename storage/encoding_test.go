package storage_test

import (
	"crypto/rand"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
	"chassis/storage"
	"chassis/storage/pgtest"
)

// initdb chooses SQL_ASCII on a machine that has no locale, such as a bare container.
func TestADatabaseThatIsNotUTF8IsRefused(t *testing.T) {
	t.Parallel()
	address, err := url.Parse(pgtest.EmptyURL(t))
	if err != nil {
		t.Fatal(err)
	}
	conn, err := pgx.Connect(t.Context(), address.String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	name := "ascii_" + strings.ToLower(rand.Text())
	if _, err := conn.Exec(t.Context(), "CREATE DATABASE "+name+" ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0"); err != nil {
		t.Fatal(err)
	}
	address.Path = "/" + name
	if _, err := storage.Open(t.Context(), address.String()); !domain.IsRefusal(err, domain.Unavailable) || !strings.Contains(err.Error(), "SQL_ASCII") {
		t.Errorf("got %v", err)
	}
	if _, err := conn.Exec(t.Context(), "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
		t.Error(err)
	}
}
