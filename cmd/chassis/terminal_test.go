package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"chassis/domain/state"
	"chassis/runner/latchtest"
	"chassis/runner/process"
)

// terminal starts the chassis binary as a process, for tests that send it signals.
type terminal struct {
	t       testing.TB
	program string
	dir     string
	env     []string
	stdin   string
}

// newTerminal works in dir, with homes and a database of its own.
func newTerminal(t testing.TB, dir string) terminal {
	t.Helper()
	env := append(newEnvironment(t), "TMPDIR="+os.TempDir())
	program, err := process.LookPath("chassis", env)
	must(t, err)
	return terminal{t: t, program: program, dir: dir, env: env}
}

// with returns a terminal that has these NAME=VALUE settings too.
func (term terminal) with(settings ...string) terminal {
	term.env = slices.Concat(term.env, settings)
	return term
}

func (term terminal) getenv(name string) string {
	value, _ := process.Lookup(term.env, name)
	return value
}

// latch makes one where sandboxed workers find it, because their home is beside it.
func (term terminal) latch() latchtest.Latch {
	return latchtest.New(term.t, filepath.Dir(term.getenv("CHASSIS_HOME")))
}

// summary is what chassis show says of a run.
func (term terminal) summary(id string) (s state.Summary) {
	term.t.Helper()
	must(term.t, json.Unmarshal([]byte(term.run(0, "show", id, "--json")), &s))
	return s
}

const testPassword = "a long enough password"

func (term terminal) addUser(name, role string) {
	term.t.Helper()
	term.stdin = testPassword + "\n"
	term.run(0, "user", "add", name, "--role", role, "--password-stdin")
}

// serve starts a server, and returns it with its address.
func (term terminal) serve() (*child, string) {
	term.t.Helper()
	server := term.start("serve")
	return server, server.await(`serving at (\S+)\n`)
}

// run runs chassis, which must exit with the status, and returns its standard output.
func (term terminal) run(status int, args ...string) string {
	term.t.Helper()
	return term.start(args...).wait(status)
}

// start starts chassis. It is killed when the test ends, if it is still there.
func (term terminal) start(args ...string) *child {
	term.t.Helper()
	c := &child{t: term.t, cmd: exec.Command(term.program, args...), ended: make(chan struct{})}
	c.cmd.Dir, c.cmd.Env, c.cmd.Stdout, c.cmd.Stderr = term.dir, term.env, &c.stdout, &c.stderr
	c.cmd.Stdin = strings.NewReader(term.stdin)
	must(term.t, c.cmd.Start())
	go func() {
		defer close(c.ended)
		_ = c.cmd.Wait() // wait reads the status
	}()
	term.t.Cleanup(func() {
		_ = c.cmd.Process.Kill() // it has usually ended
		<-c.ended
		if term.t.Failed() {
			term.t.Logf("chassis %q printed:\n%s", args, c.output())
		}
	})
	return c
}

// child is a chassis process.
type child struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	ended          chan struct{}
}

func (c *child) output() string { return c.stdout.String() + c.stderr.String() }

func (c *child) signal(s os.Signal) {
	c.t.Helper()
	must(c.t, c.cmd.Process.Signal(s))
}

// killed is the status of a process that a signal has ended.
const killed = -1

// wait waits until the process exits, with that status, and returns its standard output.
func (c *child) wait(status int) string {
	c.t.Helper()
	select {
	case <-c.ended:
	case <-time.After(patience):
		c.t.Fatalf("%q did not end", c.cmd.Args[1:])
	}
	if got := c.cmd.ProcessState.ExitCode(); got != status {
		c.t.Fatalf("%q exited with %d, want %d", c.cmd.Args[1:], got, status)
	}
	return c.stdout.String()
}

// await waits until either output matches, and returns the pattern's last group, or else the match.
func (c *child) await(pattern string) string {
	c.t.Helper()
	compiled := regexp.MustCompile("(?m)" + pattern)
	poll(func() bool {
		select {
		case <-c.ended:
			return true
		default:
			return compiled.MatchString(c.output())
		}
	})
	match := compiled.FindStringSubmatch(c.output())
	if match == nil {
		c.t.Fatalf("%q never printed %s", c.cmd.Args[1:], pattern)
	}
	return match[len(match)-1]
}

type lockedBuffer struct {
	mu      sync.Mutex
	content bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.content.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.content.String()
}
