package web

import (
	"context"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/state"
	"chassis/runner"
	"chassis/runner/process"
	"chassis/runner/provider"
	"chassis/runner/workspace/gittest"
	"chassis/storage"
	"chassis/storage/pgtest"
)

func TestMain(m *testing.M) {
	process.Main()
	provider.Main()
	os.Exit(pgtest.Main(m))
}

const (
	password = "correct horse"
	// patience bounds a wait that ends at once unless something is broken.
	patience = 2 * time.Minute
)

// site is a server with its database, its runner and a repository whose test fails.
type site struct {
	*Server
	t    testing.TB
	url  string
	repo *gittest.Repo
}

type settings struct {
	publicURL string
	// sandbox is CHASSIS_SANDBOX. It is "none" unless a test says otherwise.
	sandbox string
	// adjust changes the server before it listens.
	adjust func(*Server)
}

func newSite(t testing.TB, changes ...func(*settings)) *site {
	t.Helper()
	set := settings{sandbox: "none", adjust: func(*Server) {}}
	for _, change := range changes {
		change(&set)
	}
	db := pgtest.Open(t)
	s := &site{t: t, repo: gittest.New(t, gittest.Files{
		"src/cart.txt": "total = price + tax\n", "billing/rates.txt": "region = north\nrate = 19\n", "billing/AGENTS.md": "Ask first.\n",
		"test.sh":                      "grep -q 'rate = 20' billing/rates.txt || { echo 'FAIL: total is 119, want 120'; exit 1; }\n",
		".chassis/profiles/story.yaml": testdata(t, "story.yaml"),
		".chassis/config.yaml":         "providers:\n  script: {command: sh worker.sh}\n",
		"worker.sh":                    testdata(t, "story.sh"),
	})}
	r, err := runner.New(db, runner.Options{Home: t.TempDir(), Environ: []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir(), "CHASSIS_SANDBOX=" + set.sandbox}})
	ok(t, err)
	s.Server, err = New(Options{DB: db, Runner: r, PublicURL: set.publicURL, Log: slog.New(slog.NewTextHandler(faults{t}, nil))})
	ok(t, err)
	set.adjust(s.Server)

	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := r.Serve(ctx); err != nil && ctx.Err() == nil {
			t.Errorf("serve runs: %v", err)
		}
	})
	listener := httptest.NewServer(s.Server)
	t.Cleanup(func() { s.Close(); listener.Close(); stop(); serving.Wait(); r.Close() })
	s.url = listener.URL
	return s
}

// faults fails the test when the server logs anything.
type faults struct{ t testing.TB }

func (f faults) Write(line []byte) (int, error) {
	f.t.Errorf("the server logged: %s", line)
	return len(line), nil
}

func testdata(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	ok(t, err)
	return string(content)
}

// start starts a run of a profile, given as YAML, with a worker given as a shell script.
func (s *site) start(id, profile, worker string) {
	s.t.Helper()
	path := s.t.TempDir() + "/profile.yaml"
	ok(s.t, os.WriteFile(path, []byte(profile), 0o600))
	plan, err := runner.Prepare(s.t.Context(), runner.Request{Profile: path, Repository: s.repo.Dir, ID: id, Worker: worker, Scripted: worker != "", By: "lead"})
	ok(s.t, err)
	_, _, err = s.runner.StartHere(s.t.Context(), plan, runner.Waiting)
	ok(s.t, err)
}

// story runs the four-gate profile up to its question about scope.
func (s *site) story(id string) state.Asked {
	s.t.Helper()
	s.start(id, testdata(s.t, "story.yaml"), "sh worker.sh")
	return s.asked(id)
}

// question runs a profile that does nothing but ask a person.
func (s *site) question(id string) state.Asked {
	s.t.Helper()
	s.start(id, `
version: 1
name: ask
terminals: {shipped: success, held: failure}
stages:
  - id: release
    fork:
      question: Ship it?
      options: {ship: {label: Ship it now, description: Customers get it at once., irreversible: true}, hold: {}}
      otherwise: human
    next: {ship: shipped, hold: held}
`, "")
	return s.asked(id)
}

// flood is a profile that asks a person, passes a pure gate so many times, and asks again.
func flood(passes int) string {
	items := strings.TrimSuffix(strings.Repeat("0,", passes), ",")
	return fmt.Sprintf(`
version: 1
name: flood
terminals: {over: success}
stages:
  - {id: first, fork: {question: "Begin?", options: {go: {}, stop: {}}, otherwise: human}, next: {go: each, stop: over}}
  - id: each
    for_each: {in: {expr: "[%s].map(i, {})"}}
    require: ["true"]
    next: {all: last, some: last, none: last, passed: item_done, failed: item_failed}
  - {id: last, fork: {question: "End?", options: {go: {}, stop: {}}, otherwise: human}, next: {go: over, stop: over}}
`, items)
}

func (s *site) summary(id string) state.Summary {
	s.t.Helper()
	run, err := s.runner.Load(s.t.Context(), id)
	ok(s.t, err)
	return run.Summary()
}

func (s *site) until(id, what string, holds func(state.Summary) bool) (sum state.Summary) {
	s.t.Helper()
	eventually(s.t, id+" "+what, func() bool {
		sum = s.summary(id)
		if !holds(sum) && sum.Terminal != nil {
			s.t.Fatalf("%s closed before it %s: %s %q", id, what, sum.Standing(), sum.Reasons)
		}
		return holds(sum)
	})
	return sum
}

func (s *site) asked(id string) state.Asked {
	s.t.Helper()
	return *s.until(id, "asks", func(sum state.Summary) bool { return sum.Escalation != nil && sum.Status == state.StatusWaiting }).Escalation
}

func (s *site) closed(id string) state.Summary {
	s.t.Helper()
	return s.until(id, "closes", func(sum state.Summary) bool { return sum.Terminal != nil })
}

func (s *site) decide(asked state.Asked, choice string) {
	s.t.Helper()
	_, err := s.runner.Answer(s.t.Context(), domain.User{Name: "lead", Role: domain.Approver}, runner.Answer{Fork: asked.ID, Choice: choice, Digest: asked.Digest})
	ok(s.t, err)
}

func (s *site) token(name string, role domain.Role) string {
	s.t.Helper()
	ok(s.t, s.db.EnsureUser(s.t.Context(), name, role))
	token, err := s.db.CreateToken(s.t.Context(), name)
	ok(s.t, err)
	return token
}

func (s *site) link(name string, role domain.Role, next string) string {
	s.t.Helper()
	ok(s.t, s.db.EnsureUser(s.t.Context(), name, role))
	token, err := s.db.CreateSignInLink(s.t.Context(), name, time.Hour)
	ok(s.t, err)
	return SignInPath(token, next)
}

func (s *site) sessions(name string) []storage.Session {
	s.t.Helper()
	sessions, err := s.db.Sessions(s.t.Context(), name)
	ok(s.t, err)
	return sessions
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	// Asking takes CPU from what is being waited for, so the pauses grow.
	for pause := 10 * time.Millisecond; !holds(); pause = min(pause+pause/2, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}
