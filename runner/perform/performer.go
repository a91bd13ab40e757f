// Package perform does the work that the reducer asks for, and reports what
// Chassis itself observed of it. It decides nothing.
package perform

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/evidence"
	"chassis/runner/sandbox"
	"chassis/runner/turn"
	"chassis/runner/workspace"
	"chassis/storage"
)

// Options describes the node that work runs on.
type Options struct {
	Node string
	// Home is Chassis's data folder, and Environ its environment.
	Home    string
	Environ []string
	// Hide lists what work must not see besides Home.
	Hide []string
	// Parallel bounds the commands and dispatches under way, over all processes of this home.
	Parallel int
	// Providers names the only ones that a server takes dispatches for. Empty allows all.
	Providers []string
	Log       *slog.Logger
}

// Performer does work for any number of runs at once.
type Performer struct {
	Options
	db       *storage.DB
	evidence *evidence.Store

	// Sandbox returns what confines work on this node.
	Sandbox func() (*sandbox.Sandbox, error)

	// collecting has room for the work whose artifacts are in memory.
	collecting chan struct{}
	// reserving gives the dispatches that wait for the day's cap their next looks, one at a time.
	reserving <-chan time.Time

	mu     sync.Mutex
	opened *scratch
}

// New returns a performer. It touches nothing until it has work.
func New(db *storage.DB, store *evidence.Store, o Options) *Performer {
	p := &Performer{Options: o, db: db, evidence: store, collecting: make(chan struct{}, 1), reserving: time.Tick(reserveRetry)}
	p.Sandbox = sync.OnceValues(func() (*sandbox.Sandbox, error) { return sandbox.Detect(p.setting("CHASSIS_SANDBOX")) })
	return p
}

// Job is one piece of work, with the state in which it was queued.
type Job struct {
	Def   *reducer.Definition
	State *state.State
	Visit *state.Visit
	// Claim is what the places and the spending that it sets aside lapse with.
	Claim storage.Claim
	// Started commits the work's start. After an error, the work must not run.
	Started func(runlog.Launch) error
	// Ended commits its report. It is not called when Started failed.
	Ended func(runlog.Report)
}

// job is a Job under way.
type job struct {
	Job
	*Performer
	session *Session
	work    *state.Work

	launched time.Time
	provider string
	report   runlog.Report
	// secrets adds to those of the environment. wentLive says that a live transcript was stored.
	secrets  []string
	wentLive bool
	// cleanups run in reverse, after the report is committed.
	cleanups []func()
	// wanted holds those of them that the next work may be waiting for.
	wanted []func()
}

// errHandedOff ends a job whose report will come with a submission.
var errHandedOff = errors.New("handed off")

// notWanted is Started's refusal: the run has moved on.
type notWanted struct{ error }

// failure is an error that says what kind of failure it is.
type failure struct{ domain.Failure }

func (f *failure) Error() string { return f.Detail }

func failed(kind domain.FailureKind, format string, args ...any) error {
	return &failure{domain.Failure{Kind: kind, Detail: fmt.Sprintf(format, args...)}}
}

// Do performs a job, and returns when all that it started has ended.
func (s *Session) Do(ctx context.Context, given Job) {
	j := &job{Job: given, Performer: s.performer, session: s, work: given.Visit.Work}
	defer j.cleanUp()
	err := j.performSoundly(ctx)
	if errors.Is(err, errHandedOff) || errors.As(err, &notWanted{}) {
		return
	}
	if err != nil {
		j.report.Failure = j.classify(ctx, err)
	}
	if !j.launched.IsZero() {
		j.report.DurationMS = time.Since(j.launched).Milliseconds()
	}
	if err == nil && j.work.Kind != runlog.Action {
		for _, release := range j.wanted {
			release()
		}
	}
	j.Ended(j.report)
	j.keepSpending(ctx)
}

func (j *job) perform(ctx context.Context) (err error) {
	defer func() {
		// A defect met in one run's work must not take the other runs down.
		if panicked := recover(); panicked != nil {
			j.Log.Error("work panicked", "run", j.State.Run, "panic", panicked, "stack", string(debug.Stack()))
			err = fmt.Errorf("a defect in Chassis: %v", panicked)
		}
	}()
	switch j.work.Kind {
	case runlog.Command:
		return j.command(ctx)
	case runlog.Dispatch, runlog.Elevation:
		return j.dispatch(ctx)
	case runlog.Action, runlog.Watch:
		return j.action(ctx)
	case runlog.Handover:
		if err := j.start(runlog.Launch{}); err != nil {
			return err
		}
		return j.handOver(ctx)
	}
	return fmt.Errorf("unknown kind of work %q", j.work.Kind)
}

func (j *job) classify(ctx context.Context, err error) *domain.Failure {
	f := domain.Failure{Kind: domain.Crashed, Detail: err.Error()}
	var known *failure
	switch {
	case errors.As(err, &known):
		f = known.Failure
	case ctx.Err() != nil:
		f = domain.Failure{Kind: domain.Interrupted, Detail: "Chassis stopped it."}
	case j.launched.IsZero():
		f.Kind = domain.NotStarted
	}
	f.Detail = domain.Clip(string(j.redactor().Redact([]byte(f.Detail))), 1000)
	return &f
}

func (j *job) start(launch runlog.Launch) error {
	launch.Node = j.Node
	if err := j.Started(launch); err != nil {
		return notWanted{err}
	}
	j.launched, j.provider = time.Now(), launch.Provider
	return nil
}

func (j *job) atEnd(cleanup func()) { j.cleanups = append(j.cleanups, cleanup) }

// beforeNext is atEnd for what the work that follows should find free, as a retry does its checkout.
func (j *job) beforeNext(release func()) {
	release = sync.OnceFunc(release)
	j.wanted = append(j.wanted, release)
	j.atEnd(release)
}

func (j *job) cleanUp() {
	for _, cleanup := range slices.Backward(j.cleanups) {
		cleanup()
	}
	j.cleanups = nil
}

// stage is the stage whose work this is.
func (j *job) stage() *profile.Stage {
	if j.work.Kind == runlog.Watch {
		return j.Def.Profile.Stage(j.Def.Profile.Watch.Stage)
	}
	return j.State.StageIn(j.Def.Profile, j.Visit.Track, j.Visit.Stage)
}

// takeSlot waits for a place among the work under way on this node.
func (j *job) takeSlot(ctx context.Context) error {
	slot, err := turn.Slot(ctx, filepath.Join(j.Home, "slots", "node"), j.Parallel)
	j.atEnd(slot.Release)
	return err
}

func (p *Performer) remove(dir string) {
	if err := workspace.Remove(dir); err != nil && !errors.Is(err, os.ErrNotExist) {
		p.Log.Warn("a work folder could not be removed", "folder", dir, "error", err)
	}
}
