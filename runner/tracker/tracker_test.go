package tracker

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/contract"
	"chassis/runner/tracker/githubtest"
	"chassis/runner/workspace/gittest"
	"chassis/storage/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

var shop = contract.Repository{Owner: "acme", Name: "shop"}

// fixture is an adapter on a scripted GitHub, with short waits.
type fixture struct {
	*testing.T
	*GitHub
	server *githubtest.Server
	by     Writer
}

func writer(t *testing.T) Writer { return Writer{DB: pgtest.Open(t), Run: "run"} }

func newFixture(t *testing.T, by Writer, bare string) fixture {
	server := githubtest.Start(bare)
	t.Cleanup(server.Close)
	g, err := Open(server.Environ(), config.GitHub{Repository: shop}, "")
	if err != nil {
		t.Fatal(err)
	}
	g.pause, g.settle = time.Millisecond, time.Minute
	return fixture{t, g, server, by}
}

func (f fixture) create(text Text) (Issue, error) {
	creator, err := f.Creator(f.by, contract.Repository{}, f.Name())
	f.must(err)
	return creator.Create(f.Context(), text)
}

func (f fixture) reader(number int) *Reader {
	reader, err := f.Reader(contract.Ref{Repository: shop, Number: number})
	f.must(err)
	return reader
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) refused(err error, code domain.Code, words string) {
	f.Helper()
	if !domain.IsRefusal(err, code) || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), githubtest.Token) {
		f.Fatalf("got %v, want a refusal %s with %q", err, code, words)
	}
}

func (f fixture) wrote(op githubtest.Op, want int) {
	f.Helper()
	if got := f.server.Writes(op); got != want {
		f.Fatalf("%s happened %d times, want %d", op, got, want)
	}
}

var sample = Text{Title: "Export\nfor @all", Body: "Fixes #1, cc @lead. " + githubtest.Token}

func TestAnIssueIsCreatedOnce(t *testing.T) {
	by := writer(t)
	for name, trouble := range map[string]func(f fixture){
		"no trouble":         func(fixture) {},
		"renamed repository": func(f fixture) { f.server.Rename() },
		"reply lost":         func(f fixture) { f.server.Drop(githubtest.CreateIssue, githubtest.After) },
		"502 after the write, and lists that lag over pages": func(f fixture) {
			f.server.PageSize(1)
			f.server.Lag(5)
			f.server.Fail(githubtest.CreateIssue, githubtest.After, http.StatusBadGateway, "", nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, by, "")
			f.server.AddIssue("guest", "Export for all", "Another.")
			trouble(f)
			var runs sync.WaitGroup
			for range 4 {
				runs.Go(func() {
					issue, err := f.create(sample)
					if err != nil || issue.Ref.String() != githubtest.Ref(2) || !issue.Open {
						t.Errorf("got %+v, %v", issue, err)
					}
				})
			}
			runs.Wait()
			f.wrote(githubtest.CreateIssue, 1)
			made := f.server.Issues()[1]
			for _, live := range []string{"@all", "@lead", "#1", githubtest.Token, "Export\n"} {
				if strings.Contains(made.Title+made.Body, live) {
					t.Errorf("%q was posted", live)
				}
			}
		})
	}
}

func TestACopyOfTheMarkerIsNotTakenForTheIssue(t *testing.T) {
	f := newFixture(t, writer(t), "")
	f.server.PageSize(1)
	held := f.server.Hold(githubtest.CreateIssue, githubtest.After)
	go func() {
		<-held.Reached()
		f.server.AddIssue("guest", "A copy", f.server.Issues()[0].Body)
		held.Drop()
	}()
	if issue, err := f.create(sample); err != nil || issue.Ref.Number != 1 {
		t.Fatalf("got %+v, %v", issue, err)
	}
}

func TestACreationThatStaysUnclearWaitsForAPerson(t *testing.T) {
	f := newFixture(t, writer(t), "")
	f.settle = 0
	for sends := 1; sends <= 2; sends++ {
		f.server.Drop(githubtest.CreateIssue, githubtest.Before)
		for range 2 {
			_, err := f.create(Text{Title: "Export", Resend: sends - 1})
			if unclear, ok := errors.AsType[*Unclear](err); !ok || unclear.Sends != sends || f.server.Requests(githubtest.CreateIssue) != sends {
				t.Fatalf("got %v after %d requests", err, f.server.Requests(githubtest.CreateIssue))
			}
		}
	}
	_, err := f.create(Text{Title: "Export", Resend: 2})
	f.must(err)
	f.wrote(githubtest.CreateIssue, 1)
}

func TestALimitSaysWhenToTryAgainAndLeavesNothingUnclear(t *testing.T) {
	f := newFixture(t, writer(t), "")
	reset := time.Now().Add(30 * time.Minute)
	f.server.Limit(githubtest.CreateIssue, http.StatusForbidden, 600)
	f.server.Limit(githubtest.CreateIssue, http.StatusTooManyRequests, 1200)
	f.server.Exhaust(githubtest.CreateIssue, http.StatusForbidden, reset)
	f.server.Fail(githubtest.CreateIssue, githubtest.Before, http.StatusForbidden, "You have exceeded a secondary rate limit.", nil)
	for _, wait := range []time.Duration{10 * time.Minute, 20 * time.Minute, 25 * time.Minute, time.Minute} {
		earliest := time.Now().Add(wait)
		_, err := f.create(sample)
		if u, ok := errors.AsType[*Unavailable](err); !ok || u.Kind != domain.Quota || u.RetryAt.Before(earliest) {
			t.Fatalf("got %#v, want to wait %s", err, wait)
		}
	}
	f.server.Fail(githubtest.CreateIssue, githubtest.Before, http.StatusForbidden, "Resource not accessible by "+githubtest.Token, nil)
	_, err := f.create(sample)
	f.refused(err, domain.Forbidden, "not accessible")
	_, err = f.create(sample)
	f.must(err)
	f.wrote(githubtest.CreateIssue, 1)
}

func TestReading(t *testing.T) {
	f := newFixture(t, Writer{}, "")
	for range 3 {
		f.server.AddIssue("guest", "Export", "Text.")
	}
	f.server.Delete(2)
	f.server.Transfer(3)
	for number, words := range map[int]string{2: "deleted", 3: "transferred", 4: "404"} {
		_, err := f.reader(number).Read(t.Context())
		f.refused(err, domain.NotFound, words)
	}
	f.server.Fail(githubtest.ReadIssue, githubtest.Before, http.StatusBadGateway, "", nil)
	for range 2 {
		if issue, err := f.reader(1).Read(t.Context()); err != nil || issue.Body != "Text." {
			t.Fatalf("got %+v, %v", issue, err)
		}
	}
	if f.server.Unchanged() != 1 {
		t.Error("the second reading was not conditional")
	}
	f.token = "another-token"
	_, err := f.reader(1).Read(t.Context())
	f.refused(err, domain.Unauthenticated, config.GitHubTokenVariable)

	f.timeout = 20 * time.Millisecond
	for range readAttempts {
		f.server.Hold(githubtest.ReadIssue, githubtest.Before)
	}
	_, err = f.reader(1).Read(t.Context())
	if u, ok := errors.AsType[*Unavailable](err); !ok || u.Kind != domain.Outage || u.RetryAt.IsZero() {
		t.Fatalf("after time-outs: %v", err)
	}
}

func TestTheTokenGoesToOneAddress(t *testing.T) {
	f, elsewhere := newFixture(t, Writer{}, ""), githubtest.Start("")
	defer elsewhere.Close()
	f.server.AddIssue("guest", "Export", "Text.")
	host := strings.TrimSuffix(strings.TrimPrefix(elsewhere.URL, "http://"), "/api/v3")

	_, err := Open(f.server.Environ(), config.GitHub{API: elsewhere.URL}, "")
	f.refused(err, domain.Forbidden, config.GitHubAPIVariable)
	_, err = Open(f.server.Environ()[:1], config.GitHub{}, "")
	f.refused(err, domain.Unauthenticated, config.GitHubTokenVariable)
	_, err = f.Reader(contract.Ref{Repository: contract.Repository{Host: host, Owner: "acme", Name: "shop"}, Number: 1})
	f.refused(err, domain.Forbidden, host)
	byOrigin, err := Open(f.server.Environ(), config.GitHub{}, "http://"+host+"/acme/shop.git")
	f.must(err)
	_, err = byOrigin.Protected(t.Context(), "main")
	f.refused(err, domain.Forbidden, host)

	issues := elsewhere.URL + "/repos/acme/shop/issues"
	f.server.Fail(githubtest.ListIssues, githubtest.Before, http.StatusMovedPermanently, "", http.Header{"Location": {issues}})
	_, err = f.Labelled(t.Context(), "go")
	f.refused(err, domain.Forbidden, host)
	_, err = f.send(t.Context(), http.MethodGet, issues, nil) // as a page's link would have it
	f.refused(err, domain.Forbidden, host)
	if elsewhere.Requests(githubtest.ListIssues) != 0 {
		t.Error("the other server was asked")
	}
}

func TestClosing(t *testing.T) {
	by := writer(t)
	const op = githubtest.CloseIssue
	for name, tc := range map[string]struct {
		before  func(*githubtest.Server)
		writes  int
		refusal string
	}{
		"a box was ticked": {func(s *githubtest.Server) { s.Edit(1, "guest", "- [x] Export") }, 1, ""},
		"request lost":     {func(s *githubtest.Server) { s.Drop(op, githubtest.Before) }, 1, ""},
		"reply lost":       {func(s *githubtest.Server) { s.Drop(op, githubtest.After) }, 1, ""},
		"closed already":   {func(s *githubtest.Server) { s.SetState(1, "closed", "completed") }, 0, ""},
		"edited":           {func(s *githubtest.Server) { s.Edit(1, "guest", "- [ ] Import") }, 0, "no longer the version"},
		"withdrawn":        {func(s *githubtest.Server) { s.SetState(1, "closed", "not_planned") }, 0, "not planned"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, by, "")
			closer, err := f.Closer(by, contract.Ref{Repository: shop, Number: f.server.AddIssue("guest", "Export", "- [ ] Export")})
			f.must(err)
			closeIt := func() (Issue, error) {
				return closer.Close(t.Context(), domain.Commit(name), contract.Version([]byte("- [ ] Export")))
			}
			tc.before(f.server)
			for range 2 {
				if issue, err := closeIt(); tc.refusal == "" && (err != nil || issue.Open) || tc.refusal != "" && (err == nil || !strings.Contains(err.Error(), tc.refusal)) {
					t.Fatalf("got %+v, %v", issue, err)
				}
			}
			if tc.writes == 1 {
				f.server.SetState(1, "open", "reopened")
				_, err := closeIt()
				f.refused(err, domain.Conflict, "reopened")
			}
			f.wrote(op, tc.writes)
		})
	}
}

func TestPullRequests(t *testing.T) {
	repo := gittest.New(t, gittest.Files{"a": "1"})
	origin := repo.Publish()
	f := newFixture(t, writer(t), origin.Dir)
	open := func(branch string, commit domain.Commit) (Pull, error) {
		opener, err := f.Opener(f.by, branch)
		f.must(err)
		return opener.Open(t.Context(), commit, sample)
	}
	f.server.Protect("main")
	if protected, err := f.Protected(t.Context(), "main"); err != nil || !protected {
		t.Fatalf("protected: %v, %v", protected, err)
	}
	f.server.Lag(2)
	for i, merge := range []func(int) (string, error){f.server.Squash, f.server.Merge} {
		branch, base := "chassis/run"+strings.Repeat("x", i), repo.Head()
		commit := repo.Commit(gittest.Files{branch: "2"})
		repo.Git("push", "--quiet", "origin", "HEAD:refs/heads/"+branch)
		_, err := open(branch, base)
		f.refused(err, domain.Conflict, "Push the commit")

		f.server.Drop(githubtest.OpenPull, githubtest.After)
		for range 2 {
			if pull, err := open(branch, commit); err != nil || pull.Number != i+1 || pull.State != PullOpen || pull.MergeCommit != "" || pull.Base != "main" {
				t.Fatalf("got %+v, %v", pull, err)
			}
		}
		f.wrote(githubtest.OpenPull, i+1)
		_, err = open(branch, base)
		f.refused(err, domain.Conflict, "who else has pushed")
		_, err = f.reader(i + 1).Read(t.Context())
		f.refused(err, domain.Invalid, "is a pull request")

		_, err = merge(i + 1)
		f.must(err)
		pull, err := f.ReadPull(t.Context(), i+1)
		if err != nil || pull.State != PullMerged || pull.Head != commit || string(pull.MergeCommit) != origin.Git("rev-parse", "main") {
			t.Fatalf("got %+v, %v", pull, err)
		}
	}
}
