package main

import (
	"context"
	"io"
	"os"

	"chassis/domain"
	"chassis/domain/queue"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner"
	"chassis/runner/archive"
	"chassis/runner/client"
	"chassis/storage"
)

// backend is where the runs are: in this machine's database, or behind the server that CHASSIS_SERVER names.
type backend interface {
	reading
	steering
}

type reading interface {
	List(context.Context, storage.Filter) ([]state.Summary, string, error)
	Load(ctx context.Context, id string) (runner.Run, error)
	Log(ctx context.Context, id string, after int64, each func(runlog.Sealed) error) error
	Follow(ctx context.Context, id string, after int64, each func(runlog.Sealed) error) error
	Evidence(ctx context.Context, run string, digest domain.Digest) ([]byte, error)
	Question(ctx context.Context, id string) (runner.Run, *state.Fork, error)
	Queue(context.Context, runner.Run) (*queue.Queue, error)
	Openings(context.Context, runner.Run) ([]reducer.Opening, error)
	Report(ctx context.Context, id, format string) (runner.ReportFile, error)
	SwitchesOff(context.Context) ([]storage.Switch, error)
	Nodes(context.Context) ([]domain.Node, error)
	Stranded(ctx context.Context, id string) ([]string, error)
	Export(ctx context.Context, id string, to io.Writer) error
	Verify(ctx context.Context, id string) (archive.Verdict, error)
}

type steering interface {
	Carry(ctx context.Context, id string, until runner.Until) (runner.Run, error)
	Pause(ctx context.Context, id, by string) (runner.Run, error)
	Resume(ctx context.Context, id, by string) (runner.Run, error)
	Cancel(ctx context.Context, id, by, note string) (runner.Run, error)
	AddNote(ctx context.Context, id, by, note, stage string) (runner.Run, error)
	// Answer calls password only if the choice needs confirming. That gives "" when there is none to be had.
	Answer(ctx context.Context, answer runner.Answer, password func() (string, error)) (runner.Run, error)
	SetInput(context.Context, runner.Change) (runner.Run, error)
	AddItems(context.Context, runner.Change) (runner.Run, error)
	Unblock(ctx context.Context, id, by, key, note string) (runner.Run, error)
	Switch(ctx context.Context, name string, off bool, by string) error
	StopEverything(ctx context.Context, by string, cancel bool) error
}

func throughServer() bool { return os.Getenv("CHASSIS_SERVER") != "" }

func newClient() (*client.Client, error) {
	return client.New(os.Getenv("CHASSIS_SERVER"), os.Getenv("CHASSIS_TOKEN"))
}

// connect sets a.runs, for a command that also works through a server.
func (a *app) connect(ctx context.Context) (err error) {
	if !throughServer() {
		return a.open(ctx)
	}
	if a.server, err = newClient(); err == nil {
		a.runs = a.server
	}
	return err
}

// connectAs also names who is acting. A server does that itself, from the token, and checks the role.
func (a *app) connectAs(ctx context.Context, role domain.Role) (string, error) {
	if throughServer() {
		return "", a.connect(ctx)
	}
	return a.openAs(ctx, role)
}

// local is the backend of this machine's database.
type local struct {
	*runner.Runner
	app *app
}

func (l local) Evidence(ctx context.Context, _ string, digest domain.Digest) ([]byte, error) {
	return l.app.db.Evidence(ctx, digest)
}

func (l local) SwitchesOff(ctx context.Context) ([]storage.Switch, error) {
	return l.app.db.SwitchesOff(ctx)
}

func (l local) Export(ctx context.Context, id string, to io.Writer) error {
	return archive.Export(ctx, l.app.db, id, to)
}

func (l local) Verify(ctx context.Context, id string) (archive.Verdict, error) {
	return archive.VerifyStored(ctx, l.app.db, id)
}

func (l local) Answer(ctx context.Context, answer runner.Answer, password func() (string, error)) (runner.Run, error) {
	user, err := l.app.tokenUser(ctx, domain.Approver)
	if err != nil {
		return runner.Run{}, err
	}
	answer.Confirm = l.app.confirmWithPassword(user, password)
	return l.Runner.Answer(ctx, user, answer)
}
