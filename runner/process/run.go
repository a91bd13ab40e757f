package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"chassis/domain"
	"chassis/runner/process/internal/supervisor"
)

const (
	// tick is how often deadlines are looked at. No tick counts for more than
	// longestTick, however long the machine slept or Chassis was stopped in it.
	tick        = 25 * time.Millisecond
	longestTick = 250 * time.Millisecond
	// patience is how long a supervisor may take to end everything.
	patience    = supervisor.Grace + 8*time.Second
	reportLimit = 16 << 10
	defaultPath = "/usr/local/bin:/usr/bin:/bin"
)

// Run runs a command inside the enclosure, and returns once it and its descendants have ended.
func (e Enclosure) Run(ctx context.Context, spec Spec) Exit {
	if ctx.Err() != nil {
		return Exit{Ending: Cancelled, Code: -1, Err: context.Cause(ctx)}
	}
	began := time.Now()
	c := &child{}
	defer c.close()
	if err := c.start(e, spec); err != nil {
		return Unstarted(cannotStart(spec, err))
	}
	exit := c.wait(ctx, spec)
	exit.Duration = time.Since(began)
	return exit
}

func cannotStart(spec Spec, err error) error {
	var refusal *domain.Refusal
	if errors.As(err, &refusal) {
		return refusal
	}
	return domain.Refuse(domain.Unavailable, "Could not start %q: %s.", spec.Args[0], domain.OneLine(err.Error())).
		Then("Check that the program and its folder exist and may be used.")
}

// child is a running supervisor, seen from Chassis.
type child struct {
	cmd           *exec.Cmd
	order, report *os.File
	output        output
	ours, theirs  []*os.File
	err           error // the first failure to make a pipe
}

func (c *child) start(e Enclosure, spec Spec) error {
	order, err := orderFor(e, spec)
	if err != nil {
		return err
	}
	if err := c.command(e); err != nil {
		return err
	}
	orderRead, orderWrite := c.pipeIn()
	reportRead, reportWrite := c.pipeOut()
	c.order, c.report = orderWrite, reportRead
	c.cmd.ExtraFiles = append([]*os.File{orderRead, reportWrite}, c.cmd.ExtraFiles...)
	c.connect(spec)
	if c.err != nil {
		return c.err
	}
	err = c.cmd.Start()
	closeAll(c.theirs)
	// A supervisor that does not take its order gives no report, which wait notices.
	go orderWrite.Write(order) //nolint:errcheck // see above
	return err
}

func (c *child) command(e Enclosure) error {
	self, err := supervisor.Self()
	if err != nil {
		return err
	}
	extra := e.Ruleset
	if len(e.Wrapper) > 0 && runtime.GOOS == "linux" {
		// The wrapper may hide the folder that the binary is in.
		if extra, err = os.Open(self); err != nil {
			return err
		}
		c.theirs = append(c.theirs, extra)
		self = fmt.Sprintf("/proc/self/fd/%d", supervisor.ExtraFD)
	}
	args := slices.Concat(e.Wrapper, []string{self, supervisor.Argument})
	c.cmd = &exec.Cmd{
		// In a build with the race detector, a race ends the supervisor, and the command with it.
		Path: args[0], Args: args, Env: []string{"GOMAXPROCS=2", "GORACE=halt_on_error=1"},
		// A session of its own keeps off the terminal, and signals to Chassis's group.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if extra != nil {
		c.cmd.ExtraFiles = []*os.File{extra}
	}
	return nil
}

func orderFor(e Enclosure, spec Spec) ([]byte, error) {
	if len(spec.Args) == 0 {
		return nil, domain.Refuse(domain.Invalid, "The command is empty.").Then("Name a program to run.")
	}
	dir, err := filepath.Abs(spec.Dir)
	if err != nil {
		return nil, err
	}
	path, err := LookPath(spec.Args[0], spec.Env)
	if err != nil {
		return nil, err
	}
	return supervisor.Order{
		Path: path, Dir: dir, Args: spec.Args, Env: lastValues(spec.Env),
		Linger: spec.Linger, Landlock: e.Ruleset != nil, Offline: e.Offline, Account: spec.Account(),
	}.Encode()
}

// LookPath finds a program on environ's PATH. It skips relative entries, which
// would let a checkout supply the program. A name with a slash is returned as it is.
func LookPath(name string, environ []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	path, set := Lookup(environ, "PATH")
	if !set {
		path = defaultPath
	}
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return found, nil
		}
	}
	return "", domain.Refuse(domain.NotFound, "There is no program %q on PATH.", name).Then("Install it, or give its full path.")
}

func (c *child) wait(ctx context.Context, spec Spec) Exit {
	done := make(chan struct{})
	go func() {
		_ = c.cmd.Wait() // the report and ProcessState say more
		close(done)
	}()
	early := c.watch(ctx, spec, done)
	if early != "" {
		c.order.Close()
		_ = c.cmd.Process.Signal(syscall.SIGCONT)
		if !within(patience, done) {
			_ = c.cmd.Process.Kill()
			<-done
		}
	}
	c.order.Close()
	c.output.finish()
	switch early {
	case "":
		return c.reported(spec)
	case Cancelled:
		return Exit{Ending: early, Code: -1, Err: context.Cause(ctx)}
	default:
		return Exit{Ending: early, Code: -1}
	}
}

// watch returns the reason to end the command early, or nothing once it is done.
func (c *child) watch(ctx context.Context, spec Spec, done <-chan struct{}) Ending {
	clock := newAwakeClock()
	defer clock.Stop()
	if spec.Timeout == 0 && spec.Idle == 0 {
		clock.Stop()
	}
	var total, quiet time.Duration
	for {
		select {
		case <-done:
			return ""
		case <-ctx.Done():
			return Cancelled
		case <-clock.C:
		}
		step := clock.step()
		total, quiet = total+step, quiet+step
		if c.output.heard.Swap(false) {
			quiet = 0
		}
		if spec.Timeout > 0 && total >= spec.Timeout {
			return TimedOut
		}
		if spec.Idle > 0 && quiet >= spec.Idle {
			return Silent
		}
	}
}

func (c *child) reported(spec Spec) Exit {
	// A supervisor whose wrapper was killed may still hold the pipe.
	_ = c.report.SetReadDeadline(time.Now().Add(patience))
	text, _ := io.ReadAll(io.LimitReader(c.report, reportLimit))
	report, found := supervisor.ParseReport(string(text))
	switch {
	case len(text) == 0:
		return Unstarted(domain.Refuse(domain.Unavailable, "The sandbox or supervisor for %q did not start (%s): %s",
			spec.Args[0], c.cmd.ProcessState, domain.OneLine(c.output.opening())).Then("Run `chassis doctor`."))
	case !found:
		// The supervisor was killed, and the command dies with it.
		return Exit{Ending: Signalled, Code: -1, Signal: "SIGKILL"}
	case report.Failure != "":
		return Unstarted(cannotStart(spec, errors.New(report.Failure)))
	case report.Status.Signaled():
		name := unix.SignalName(report.Status.Signal())
		if name == "" {
			name = report.Status.Signal().String()
		}
		return Exit{Ending: Signalled, Code: -1, Signal: name}
	default:
		return Exit{Ending: Exited, Code: report.Status.ExitStatus()}
	}
}
