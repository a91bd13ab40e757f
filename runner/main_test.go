package runner

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"chassis/domain/runlog"
	"chassis/runner/archive"
	"chassis/runner/latchtest"
	"chassis/runner/process"
	"chassis/runner/workspace/gittest"
	"chassis/storage"
	"chassis/storage/pgtest"
)

const (
	// patience bounds every wait. It is reached only when a test fails.
	patience = 2 * time.Minute
	// shortLease is for owners that are meant to be lost.
	shortLease = time.Second
	// An owner drives a run once, and a rival waits for its chance to.
	ownerArg = "own-a-run"
	rivalArg = "compete-for-a-run"
)

func TestMain(m *testing.M) {
	process.Main()
	if len(os.Args) == 5 && (os.Args[1] == ownerArg || os.Args[1] == rivalArg) {
		if err := ownOnce(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(pgtest.Main(m))
}

// ownOnce is a process that drives a run until that closes or the claim is lost.
func ownOnce(role, address, home, id string) error {
	ctx := context.Background()
	db, err := storage.Open(ctx, address)
	if err != nil {
		return err
	}
	defer db.Close()
	r, err := New(db, Options{Home: home, Environ: os.Environ(), Lease: shortLease})
	if err != nil {
		return err
	}
	defer r.Close()
	if role == rivalArg {
		_, err := r.Carry(ctx, id, Closed)
		return err
	}
	d, err := r.own(ctx, id, true)
	if d == nil {
		return fmt.Errorf("the run was not claimed: %w", err)
	}
	<-d.done
	return d.err
}

// world is a database and a repository, for any number of nodes.
type world struct {
	testing.TB
	ctx     context.Context
	address string
	repo    *gittest.Repo
	environ []string
	latch   latchtest.Latch
}

// newWorld commits the profile as "sample".
func newWorld(t testing.TB, profile string) *world {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	home := t.TempDir()
	return &world{
		TB: t, ctx: ctx, address: pgtest.URL(t), latch: latchtest.New(t, home),
		repo:    gittest.New(t, gittest.Files{".chassis/profiles/sample.yaml": "version: 1\nname: sample\n" + profile}),
		environ: []string{"PATH=/usr/bin:/bin", "HOME=" + home},
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// node returns a runner with its own connections, and a new home unless one is given.
func (w *world) node(o Options) *Runner {
	w.Helper()
	if o.Environ = w.environ; o.Home == "" {
		o.Home = w.TempDir()
	}
	r, err := New(pgtest.OpenAt(w.TB, w.address), o)
	w.must(err)
	w.Cleanup(r.Close)
	return r
}

// server returns a node that serves until the test ends.
func (w *world) server(o Options) *Runner {
	r := w.node(o)
	ctx, cancel := context.WithCancel(w.ctx)
	served := make(chan error)
	go func() { served <- r.Serve(ctx) }()
	w.Cleanup(func() {
		stopped := ctx.Err() != nil
		if cancel(); <-served != nil && !stopped {
			w.Error("the server failed")
		}
	})
	return r
}

func (w *world) plan(id, worker string) *Plan {
	w.Helper()
	p, err := Prepare(w.ctx, Request{Profile: "sample", Repository: w.repo.Dir, ID: id, Worker: worker, By: "test"})
	w.must(err)
	return p
}

// start creates the run "run".
func (w *world) start(r *Runner, worker string) {
	w.Helper()
	_, _, err := r.Start(w.ctx, w.plan("run", worker))
	w.must(err)
}

func (w *world) carry(r *Runner, id string, until Until) Run {
	w.Helper()
	run, err := r.Carry(w.ctx, id, until)
	w.must(err)
	return run
}

// owner drives a run in another process, with a short lease.
func (w *world) owner(home, id string) *exec.Cmd { return w.process(ownerArg, home, id) }

func (w *world) process(role, home, id string) *exec.Cmd {
	w.Helper()
	self, err := os.Executable()
	w.must(err)
	cmd := exec.CommandContext(w.ctx, self, role, w.address, home, id)
	cmd.Env, cmd.Stderr = w.environ, os.Stderr
	w.must(cmd.Start())
	w.Cleanup(func() { _ = cmd.Wait() }) // the context has ended it by now
	return cmd
}

// closed follows that run to its end without driving it, verifies it, and returns it with its log.
func (w *world) closed(r *Runner) (Run, []runlog.Sealed) {
	w.Helper()
	const id = "run"
	var log []runlog.Sealed
	w.must(r.Follow(w.ctx, id, 0, func(e runlog.Sealed) error {
		log = append(log, e)
		return nil
	}))
	verdict, err := archive.VerifyStored(w.ctx, r.db, id)
	w.must(err)
	w.equal("what verifying finds", verdict.Problem, "")
	run, err := r.Load(w.ctx, id)
	w.must(err)
	return run, log
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for !holds() {
		if w.ctx.Err() != nil {
			w.Fatalf("never so: %s", what)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func checkouts(home string) []string {
	found, _ := filepath.Glob(filepath.Join(home, "work", "*", "checkouts", "*"))
	return found
}

func count(log []runlog.Sealed, kind runlog.Kind) int {
	return len(slices.DeleteFunc(slices.Clone(log), func(e runlog.Sealed) bool { return e.Kind != kind }))
}

// result is a shell command that returns an outcome.
func result(outcome string) string {
	return `echo "{\"outcome\": \"` + outcome + `\"}" >"$CHASSIS_OUT/result.json"`
}
