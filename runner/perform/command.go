package perform

import (
	"cmp"
	"context"
	"errors"
	"os"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/task"
	"chassis/runner/process"
)

// lastFailedStatus is the highest exit status that a command chooses itself.
// Above it, the shell is saying that the program could not run or was killed.
const lastFailedStatus = 125

// command runs a run stage on a clean checkout. Whatever it changes there is thrown away.
func (j *job) command(ctx context.Context) (err error) {
	if err := j.takeSlot(ctx); err != nil {
		return err
	}
	recording := j.record(ctx)
	defer func() { err = errors.Join(err, j.keepTranscript(ctx, recording)) }()
	t, content, err := j.describe(ctx)
	if err != nil {
		return err
	}
	s, err := j.prepareSite(ctx, true, recording.output)
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.task, content, 0o400); err != nil {
		return err
	}
	services, err := j.startServices(ctx, s, recording.output)
	if err != nil {
		return err
	}
	if err := j.start(runlog.Launch{Sandbox: s.sandbox.Name()}); err != nil {
		return err
	}
	exit := s.plainLauncher()(ctx, shell(t.Values.Command, s.lease.Dir, s.environment(t), j.stage().Timeout, recording.output))
	// A check that ran without its services has neither passed nor failed.
	if stopped := services.Stop(); stopped != nil || exitFailure(exit) != nil {
		return cmp.Or(exitFailure(exit), stopped)
	}
	j.report.Exit = exit.Code
	return j.collect(ctx, s.out, nil)
}

// exitFailure returns why an exit is neither a pass nor a fail, or nil.
func exitFailure(exit process.Exit) error {
	switch {
	case exit.Ending == process.Exited && exit.Code <= lastFailedStatus:
		return nil
	case exit.Ending == process.Exited && exit.Code <= lastFailedStatus+2:
		return failed(domain.NotStarted, "The command %s: a program that it names is missing, or cannot be run. Its checkout holds only what is committed, and what setup and copy add.", exit)
	case exit.Ending == process.Cancelled:
		return failed(domain.Interrupted, "Chassis stopped it.")
	case exit.Ending == process.TimedOut:
		return failed(domain.TimedOut, "The command %s.", exit)
	case exit.Ending == process.NotStarted:
		return failed(domain.NotStarted, "The command %s.", exit)
	}
	return failed(domain.Crashed, "The command %s.", exit)
}

// maxOperatorDiff is how much of the run's diff the operator's task holds.
const maxOperatorDiff = 200 << 10

// describe builds the work's task, and its file's content.
func (j *job) describe(ctx context.Context) (task.Task, []byte, error) {
	var t task.Task
	err := persist(ctx, func(ctx context.Context) (err error) {
		t, err = task.For(j.Def, j.State, j.Visit, j.evidence.In(ctx))
		return err
	})
	if err != nil {
		return t, nil, err
	}
	if t.Fork != nil && t.Commit != t.Baseline {
		repo, err := j.session.Repo(ctx, t.Baseline, t.Commit)
		if err != nil {
			return t, nil, err
		}
		diff, err := repo.Diff(ctx, t.Baseline, t.Commit, maxOperatorDiff)
		if err != nil {
			return t, nil, err
		}
		t.Fork.Diff = domain.Printable(string(diff))
	}
	content, err := t.JSON()
	return t, content, err
}
