package tracker

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"

	"chassis/runner/tracker/githubtest"
	"chassis/storage/pgtest"
)

func TestARestoredRunAsksBeforeItCreatesAnIssue(t *testing.T) {
	address := pgtest.URL(t)
	f := newFixture(t, Writer{DB: pgtest.OpenAt(t, address), Run: "run"}, "")
	f.settle = 0
	conn, err := pgx.Connect(t.Context(), address)
	f.must(err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `
		INSERT INTO runs (id, profile, repository, exclusive_key) VALUES ('run', 'contract', '/shop', '');
		INSERT INTO restores (taken_at) VALUES (now())`)
	f.must(err)

	text := sample
	for range 2 {
		_, err := f.create(sample)
		unclear, ok := errors.AsType[*Unclear](err)
		if !ok {
			t.Fatalf("got %v, want it unclear", err)
		}
		text.Resend = unclear.Sends
	}
	f.wrote(githubtest.CreateIssue, 0)
	for range 2 {
		_, err = f.create(text)
		f.must(err)
	}
	f.wrote(githubtest.CreateIssue, 1)
}
