package storage_test

import (
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
	"chassis/storage"
	"chassis/storage/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const (
	// patience bounds a wait that ends at once unless something is broken.
	patience = 30 * time.Second
	// lapsed is a lease that has run out as soon as it is given.
	lapsed = -time.Second
)

var runnable = time.Unix(1, 0)

// open returns a new database, and a plain connection for looking behind the package's back.
func open(t testing.TB) (*storage.DB, *pgx.Conn) {
	t.Helper()
	url := pgtest.URL(t)
	return pgtest.OpenAt(t, url), connect(t, url)
}

func connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	ok(t, err)
	t.Cleanup(func() { conn.Close(t.Context()) })
	return conn
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func refused(t testing.TB, err error, code domain.Code) {
	t.Helper()
	if !domain.IsRefusal(err, code) {
		t.Fatalf("got %v, want a refusal with the code %s", err, code)
	}
}

func execute(t testing.TB, conn *pgx.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	ok(t, err)
}

func count(t testing.TB, conn *pgx.Conn, from string) (n int) {
	t.Helper()
	ok(t, conn.QueryRow(t.Context(), "SELECT count(*) FROM "+from).Scan(&n))
	return n
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing arrived")
	}
	return value
}

// together runs n calls at once and returns their errors.
func together(n int, call func(i int) error) []error {
	errs := make([]error, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { errs[i] = call(i) })
	}
	all.Wait()
	return errs
}

func successes(errs []error) (n int) {
	for _, err := range errs {
		if err == nil {
			n++
		}
	}
	return n
}

// step is a running transition that appends one entry for each body.
func step(after int64, bodies ...string) storage.Transition {
	t := storage.Transition{After: after, Status: "running", Due: runnable, Summary: fmt.Appendf(nil, `{"after":%d}`, after)}
	for i, body := range bodies {
		t.Entries = append(t.Entries, storage.Entry{Seq: after + int64(i) + 1, Hash: domain.DigestOf([]byte(body)), Body: []byte(body)})
	}
	return t
}

// closing and waiting follow the entry that start writes.
func closing() storage.Transition {
	t := step(1, "closed")
	t.Status, t.Terminal = "closed", "done"
	return t
}

func waiting() storage.Transition {
	t := step(1, "waiting")
	t.Status, t.WaitingOn, t.Due = "waiting", "human", time.Time{}
	return t
}

// start creates a run with one entry, claimed by node "a" for the rest of the test.
func start(t testing.TB, db *storage.DB, id string) storage.Claim {
	t.Helper()
	claim, err := db.CreateRun(t.Context(),
		storage.NewRun{ID: id, Profile: "mend", Repository: "/repo", Node: "a", Lease: time.Hour}, step(0, "started"))
	ok(t, err)
	return claim
}

func read(t testing.TB, db *storage.DB, id string) storage.RunRow {
	t.Helper()
	row, err := db.Run(t.Context(), id)
	ok(t, err)
	return row
}
