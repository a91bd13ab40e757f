// Package workspace is all of Chassis's git. It keeps one bare mirror for each
// repository, gives work private checkouts, and turns what the work left into
// commits in the mirror. Git never runs with a worker's .git folder, and the
// user's checkout is only read, until a result is handed over as a branch.
package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"chassis/domain"
	"chassis/programs"
)

const (
	maxListing   = 64 << 20 // bytes of one git command's output held in memory
	maxComplaint = 4 << 10  // bytes of its standard error
)

var fixedEnv = []string{
	"LC_ALL=C",
	"GIT_ALLOW_PROTOCOL=none",
	"GIT_ATTR_NOSYSTEM=1",
	"GIT_NO_LAZY_FETCH=1",
	"GIT_NO_REPLACE_OBJECTS=1",
	"GIT_OPTIONAL_LOCKS=0",
	"GIT_TERMINAL_PROMPT=0",
	"GIT_AUTHOR_NAME=Chassis",
	"GIT_AUTHOR_EMAIL=chassis@localhost",
	"GIT_COMMITTER_NAME=Chassis",
	"GIT_COMMITTER_EMAIL=chassis@localhost",
}

// setting is a git configuration value that overrides every file.
type setting struct{ key, value string }

var fixedSettings = []setting{
	{"core.hooksPath", os.DevNull},
	{"core.fsmonitor", ""}, // older versions would take "false" for a program
	{"core.filesRefLockTimeout", "10000"},
	{"gc.auto", "0"},
	{"maintenance.auto", "false"},
}

// git says where and how git runs. Its methods return changed copies.
type git struct {
	dir      string
	env      []string
	settings []setting
	stdin    io.Reader
}

// userGit runs in the user's repository. It reads the user's configuration,
// which says who may own the repository and what is ignored there.
func userGit(dir string) git {
	return git{dir: dir, env: inherit("HOME", "XDG_CONFIG_HOME", "SUDO_UID")}
}

// mirrorGit runs in a mirror, with no configuration but the mirror's.
func mirrorGit(dir string) git {
	return git{dir: dir, env: []string{"GIT_DIR=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}}
}

func inherit(names ...string) []string {
	var env []string
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (g git) withEnv(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) withSettings(settings ...setting) git {
	g.settings = slices.Concat(g.settings, settings)
	return g
}

// withTree lends the mirror a working tree and an index.
func (g git) withTree(dir, index string) git {
	g.dir = dir
	return g.withEnv("GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+index)
}

func (g git) withInput(in io.Reader) git {
	g.stdin = in
	return g
}

// withRecords feeds git the records, each followed by end.
func (g git) withRecords(records []string, end string) git {
	if len(records) == 0 {
		return g
	}
	return g.withInput(strings.NewReader(strings.Join(records, end) + end))
}

// stream runs git and sends its standard output to out.
func (g git) stream(ctx context.Context, out io.Writer, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Env = slices.Concat(inherit("PATH", "TMPDIR"), fixedEnv, g.env)
	settings := slices.Concat(fixedSettings, g.settings)
	cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings)))
	for i, s := range settings {
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	complaint := &cappedBuffer{limit: maxComplaint, drain: true}
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = g.dir, g.stdin, out, complaint
	cmd.WaitDelay = 30 * time.Second
	// Asked politely, git removes its lock files before it ends.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }

	err := cmd.Run()
	var exit *exec.ExitError
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return domain.Refuse(domain.Unavailable, "Git is not installed, or not on PATH.").Then("Install git with `%s`.", programs.Command(programs.Git))
	case errors.As(err, &exit):
		said := domain.OneLine(strings.TrimSpace(complaint.kept.String()))
		return &gitError{command: args[0], status: exit.ExitCode(), said: said}
	default:
		return fmt.Errorf("git %s: %w", args[0], err)
	}
}

// output returns what git printed, also when it then failed.
func (g git) output(ctx context.Context, args ...string) (string, error) {
	out := &cappedBuffer{limit: maxListing}
	err := g.stream(ctx, out, args...)
	if out.cut {
		return "", domain.Refuse(domain.TooLarge, "The list from git %s is longer than %s.", args[0], size(maxListing)).
			Then("Use a repository or a pattern with fewer files.")
	}
	return out.kept.String(), err
}

func (g git) run(ctx context.Context, args ...string) error { return g.stream(ctx, nil, args...) }

// line returns the one line that git printed.
func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.output(ctx, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// records returns the NUL-ended records that git printed.
func (g git) records(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.output(ctx, args...)
	return recordsIn(out), err
}

func recordsIn(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// gitError is a git command that ran and failed.
type gitError struct {
	command string
	status  int
	said    string
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s exited with status %d: %s", e.command, e.status, e.said)
}

// saidNo reports exit status 1, with which git answers a question in the negative.
func saidNo(err error) bool {
	var failed *gitError
	return errors.As(err, &failed) && failed.status == 1
}

// complaintOf returns what a failed git command said. It is false for any other error.
func complaintOf(err error) (string, bool) {
	var failed *gitError
	if !errors.As(err, &failed) {
		return "", false
	}
	return failed.said, true
}

// cappedBuffer keeps the first limit bytes. It then fails the writer, or with
// drain set, drops the rest.
type cappedBuffer struct {
	kept       bytes.Buffer
	limit      int
	drain, cut bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	n := min(len(p), b.limit-b.kept.Len())
	b.kept.Write(p[:n])
	b.cut = b.cut || n < len(p)
	if b.cut && !b.drain {
		return n, io.ErrShortWrite
	}
	return len(p), nil
}

// size writes a number of bytes for people.
func size(n int64) string {
	switch {
	case n >= 1<<30:
		return fmt.Sprintf("%.1f GiB", float64(n)/(1<<30))
	case n >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
	default:
		return domain.Plural(n, "byte")
	}
}
