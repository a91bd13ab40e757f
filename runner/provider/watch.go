package provider

import (
	"context"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"chassis/domain"
	"chassis/domain/transcript"
	"chassis/runner/process"
)

const (
	// tick is how often the login and the journal are looked at.
	tick = 500 * time.Millisecond
	// maxJournalRead bounds what one look at the journal reads.
	maxJournalRead = 64 << 20
)

// graceTicks is how long a CLI may stay after its final event.
var graceTicks = 20

// watch follows a running CLI, and stops it at its cap or when it outstays its final event.
type watch struct {
	cli    *cli
	cap    domain.Cap
	launch process.Launcher
	folder *os.Root
	loan   *loan
	stop   context.CancelFunc

	// mu guards the rest while the CLI runs.
	mu     sync.Mutex
	report *report
	parser parser
	// journal takes the journal's bytes from offset on.
	journal io.Writer
	offset  int64
	// stayed counts the ticks since the final event.
	stayed           int
	capped, lingered bool
}

func newWatch(c *cli, j job, folder *os.Root, log *transcript.Writer) *watch {
	w := &watch{cli: c, cap: j.Cap, launch: j.Launch, folder: folder}
	w.report = &report{log: log, before: j.Resume.Total, total: j.Resume.Total}
	w.parser = c.parser(w.report)
	w.journal = transcript.SplitLines(maxEvent, func(line []byte, _ bool) {
		if !crowded(line) {
			w.parser.record(line)
		}
	})
	return w
}

func (w *watch) run(ctx context.Context, spec process.Spec) *domain.Failure {
	running, stop := context.WithCancel(ctx)
	defer stop()
	w.stop = stop
	stdout := transcript.SplitLines(maxEvent, w.take)
	stderr := Output(w.report.log)
	spec.Stdout, spec.Stderr = stdout, stderr

	exited := make(chan process.Exit, 1)
	go func() { exited <- w.launch(running, spec) }()
	exit := w.await(exited)
	stdout.Close()
	stderr.Close()
	w.readJournal()
	w.parser.end(exit)
	if err := w.syncLogin(); err != nil {
		w.report.notice("A refreshed login could not be saved, so you may have to sign in again: %v.", err)
	}
	return w.judge(exit, ctx.Err() != nil)
}

func (w *watch) await(exited <-chan process.Exit) process.Exit {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case exit := <-exited:
			return exit
		case <-ticker.C:
			// What fails here is tried again, and reported after the last try.
			_ = w.syncLogin()
			w.look()
		}
	}
}

func (w *watch) syncLogin() error {
	if w.loan == nil {
		return nil
	}
	return w.loan.sync()
}

func (w *watch) take(line []byte, cut bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.report.take(w.parser, line, cut)
	w.enforceCap()
}

func (w *watch) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.readJournal()
	w.enforceCap()
	if w.stayed++; !w.report.final {
		w.stayed = 0
	}
	if w.stayed > graceTicks {
		w.lingered = true
		w.stop()
	}
}

// enforceCap lets a closing reply through: stopping would lose the work and save nothing.
func (w *watch) enforceCap() {
	r := w.report
	if !r.final && !r.closing && w.cap.Reached(knownCost(r.usage), r.usage.Tokens()) {
		w.capped = true
		w.stop()
	}
}

func (w *watch) readJournal() {
	if w.cli.journal == nil || w.report.id == "" {
		return
	}
	names, _ := fs.Glob(nonblockingFS{w.folder}, w.cli.journal(w.report.id))
	if len(names) == 0 {
		return
	}
	file, err := openRegular(w.folder, names[len(names)-1])
	if err != nil {
		return
	}
	defer file.Close()
	read, _ := io.Copy(w.journal, io.NewSectionReader(file, w.offset, maxJournalRead))
	w.offset += read
}

// judge weighs the exit against the stream.
func (w *watch) judge(exit process.Exit, interrupted bool) *domain.Failure {
	r := w.report
	// Chassis ended a CLI that had finished, so there is no exit status to contradict the event.
	outstayed := r.final && (exit.Ending == process.Cancelled && (w.lingered || w.capped) ||
		exit.Ending == process.Silent || exit.Ending == process.TimedOut)
	if outstayed {
		r.notice("%s had not exited after its final event, and was ended.", w.cli.title)
	}
	switch {
	case r.final && r.fault == "" && (exit.OK() || outstayed):
		return nil
	case interrupted:
		return fail(domain.Interrupted, "Chassis stopped %s.", w.cli.title)
	case w.capped:
		r.fault = domain.OverBudget
		return r.failure(w.cli)
	case r.fault != "":
		return r.failure(w.cli)
	case exit.OK():
		return fail(domain.Crashed, "%s exited without finishing its turn.", w.cli.title)
	}
	return exitFailure(w.cli.title, exit)
}
