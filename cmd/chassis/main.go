// Command chassis takes AI coding agents through long procedures: it decides each step, and they only carry out tasks.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"chassis/domain"
	"chassis/runner/process"
	"chassis/runner/provider"
	"chassis/storage/cluster"
)

// The exit statuses, besides 0 and 128 plus a signal's number.
const (
	exitNo      = 1
	exitRefused = 2
	exitWaiting = 3
)

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	// This binary is also its own supervisor, database keeper and tool server.
	process.Main()
	provider.Main()
	cluster.Main()
	os.Exit(execute())
}

func execute() int {
	ctx, stop := untilSignalled()
	defer stop()
	app := &app{stdout: os.Stdout, stderr: os.Stderr}
	cmd, err := app.root().ExecuteContextC(ctx)
	app.rememberRuns(ctx, cmd)
	app.close()
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status), errors.As(context.Cause(ctx), &status):
		return int(status)
	}
	app.fail(withAllMissing(err))
	return exitRefused
}

// untilSignalled ends at the first signal, with the exit status as its cause. A second one kills the process.
func untilSignalled() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		select {
		case s := <-signals:
			// First, or a second signal that follows at once would be swallowed.
			signal.Stop(signals)
			cancel(exitStatus(128 + s.(syscall.Signal)))
		case <-ctx.Done():
			signal.Stop(signals)
		}
	}()
	return ctx, func() { cancel(nil) }
}

// fail says why a command could not do its job.
func (a *app) fail(err error) {
	fmt.Fprintln(a.stderr, "chassis:", domain.Printable(err.Error()))
	// The flags after a bad one have not been parsed.
	if wanted := a.json || slices.Contains(os.Args, "--json"); !wanted || a.printed {
		return
	}
	refusal, ok := errors.AsType[*domain.Refusal](err)
	if !ok {
		refusal = &domain.Refusal{Code: domain.Invalid, Reason: err.Error()}
	}
	_ = a.printJSON(map[string]*domain.Refusal{"error": refusal}) // standard error has it already
}
