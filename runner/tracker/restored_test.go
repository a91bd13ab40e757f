package tracker

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
	"chassis/runner/tracker/githubtest"
	"chassis/runner/workspace/gittest"
	"chassis/storage/pgtest"
)

// restored returns an adapter for one of these runs: "run" came from a backup,
// "rerun" follows it, "third" follows that, and "fresh" follows none.
func restored(t *testing.T, run, bare string) fixture {
	address := pgtest.URL(t)
	f := newFixture(t, Writer{DB: pgtest.OpenAt(t, address), Run: run}, bare)
	f.settle = 0
	conn, err := pgx.Connect(t.Context(), address)
	f.must(err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `
		INSERT INTO restores (taken_at) VALUES (now());
		INSERT INTO runs (id, profile, repository, exclusive_key, created_at, summary)
		SELECT id, 'contract', '/shop', '', now() + later::interval, summary::bytea FROM (VALUES
			('run', '0s', '{"follows": null}'), ('fresh', '1s', '{"follows": null}'),
			('rerun', '1s', '{"follows": {"run": "run"}}'), ('third', '2s', '{"follows": {"run": "rerun"}}')
		) AS given (id, later, summary)`)
	f.must(err)
	return f
}

func TestARestoredRunAsksBeforeItCreatesAnIssue(t *testing.T) {
	t.Parallel()
	for _, run := range []string{"run", "third"} {
		f := restored(t, run, "")
		text := sample
		for range 2 {
			_, err := f.create(sample)
			unclear, ok := errors.AsType[*Unclear](err)
			if !ok || unclear.Marker != "" || !strings.Contains(unclear.Error(), "by its title") {
				t.Fatalf("%s: got %v, want it unclear, and to be sought by its title alone", run, err)
			}
			text.Resend = unclear.Sends
		}
		f.wrote(githubtest.CreateIssue, 0)
		for range 2 {
			_, err := f.create(text)
			f.must(err)
		}
		f.wrote(githubtest.CreateIssue, 1)
	}
}

func TestARunThatOwesNothingToTheBackupCreatesItsIssue(t *testing.T) {
	t.Parallel()
	f := restored(t, "fresh", "")
	_, err := f.create(sample)
	f.must(err)
	f.wrote(githubtest.CreateIssue, 1)
}

func TestARestoredRunOpensNoSecondPullRequest(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, gittest.Files{"a": "1"})
	f := restored(t, "run", repo.Publish().Dir)
	original := writer(t)
	push := func(branch, content string) domain.Commit {
		commit := repo.Commit(gittest.Files{branch: content})
		repo.Git("push", "--quiet", "origin", "HEAD:refs/heads/"+branch)
		return commit
	}
	open := func(by Writer, branch string, commit domain.Commit) (Pull, error) {
		opener, err := f.Opener(by, branch)
		f.must(err)
		return opener.Open(t.Context(), commit, sample)
	}
	// GitHub itself refuses a second one only while the first is open.
	deliver := func(branch string) domain.Commit {
		commit := push(branch, "1")
		pull, err := open(original, branch, commit)
		f.must(err)
		_, err = f.server.Squash(pull.Number)
		f.must(err)
		return commit
	}

	if pull, err := open(f.by, "same", deliver("same")); err != nil || pull.Number != 1 || pull.State != PullMerged {
		t.Errorf("got %+v, %v, want the one that was merged", pull, err)
	}
	deliver("redone")
	_, err := open(f.by, "redone", push("redone", "2"))
	f.refused(err, domain.Conflict, "was merged at")
	f.wrote(githubtest.OpenPull, 2)

	_, err = open(f.by, "new", push("new", "1"))
	f.must(err)
	f.wrote(githubtest.OpenPull, 3)
}
