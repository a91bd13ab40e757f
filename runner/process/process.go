// Package process runs commands so that nothing they start outlives them, and
// bounds and cleans what goes in and comes out.
package process

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"chassis/runner/process/internal/supervisor"
)

// Spec is a command to run.
type Spec struct {
	// Args[0] is looked up on Env's PATH, unless it holds a slash.
	Args []string
	Dir  string
	// Env is the whole environment. Of two values for a name, the later counts.
	Env   []string
	Stdin []byte
	// Stdout and Stderr may be nil or the same writer. One that fails gets no
	// more, and the command carries on. One that blocks delays no deadline.
	Stdout, Stderr io.Writer
	// Timeout bounds the whole command, and Idle a stretch with no output. Both
	// count only time that Chassis was awake. Zero sets no bound.
	Timeout, Idle time.Duration

	// Linger is for a command that daemonises: if it exits 0, Run goes on until
	// its descendants have ended too.
	Linger bool
	// Loopback says that the command is of no use without the machine's loopback
	// interface. A launcher that would cut it off refuses to start it.
	Loopback bool
	// NotRoot is for a program that refuses root. When Chassis is root, the
	// command runs as nobody, and can use only the files that nobody may.
	NotRoot bool
}

// nobody is the user and group id of that name.
const nobody = 65534

// Account returns the user and group id that the command runs as, or zero when they are ours.
func (s Spec) Account() int {
	switch {
	case !s.NotRoot || os.Geteuid() != 0:
		return 0
	case runtime.GOOS == "darwin":
		return -2
	}
	return nobody
}

// Ending is the way that a command ended.
type Ending string

// Only Exited comes with an exit code.
const (
	Exited     Ending = "exited"
	Signalled  Ending = "signalled"
	TimedOut   Ending = "timed_out"
	Silent     Ending = "silent"
	Cancelled  Ending = "cancelled"
	NotStarted Ending = "not_started"
)

// Exit is what became of a command.
type Exit struct {
	Ending Ending
	// Code is -1 unless the command Exited.
	Code int
	// Signal is a name such as SIGKILL, when the command was Signalled.
	Signal string
	// Err says why the command was NotStarted or Cancelled.
	Err      error
	Duration time.Duration
}

// OK reports whether the command exited 0.
func (e Exit) OK() bool { return e.Ending == Exited && e.Code == 0 }

// String completes a sentence that begins "The command".
func (e Exit) String() string {
	switch e.Ending {
	case Exited:
		return fmt.Sprintf("exited with code %d", e.Code)
	case Signalled:
		return "was ended by " + e.Signal
	case TimedOut:
		return "ran out of time"
	case Silent:
		return "printed nothing for too long"
	case Cancelled:
		return "was cancelled"
	default:
		return strings.TrimSuffix(fmt.Sprintf("did not start: %v", e.Err), ".")
	}
}

// Unstarted is the exit of a command that err kept from starting.
func Unstarted(err error) Exit { return Exit{Ending: NotStarted, Code: -1, Err: err} }

// Launcher runs a command, as Run does or inside a sandbox.
type Launcher func(context.Context, Spec) Exit

// Enclosure is how a sandbox takes hold of a command. The zero value confines nothing.
type Enclosure struct {
	// Wrapper is a program with its arguments that runs the supervisor, whose own are appended.
	Wrapper []string
	// Ruleset is a Landlock ruleset for the command, which also loses every
	// capability. It excludes Wrapper.
	Ruleset *os.File
	// Offline, with Ruleset, refuses the command network sockets.
	Offline bool
}

// Run runs a command unconfined, and returns once it and its descendants have ended.
func Run(ctx context.Context, spec Spec) Exit { return Enclosure{}.Run(ctx, spec) }

// Main belongs first in main and TestMain. Run starts this binary again as a
// supervisor, where Main does not return. In an ordinary process it returns at once.
func Main() { supervisor.Main() }
