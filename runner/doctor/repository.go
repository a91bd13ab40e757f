package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/state"
	"chassis/runner/catalog"
	"chassis/runner/perform"
	"chassis/runner/process"
	"chassis/runner/workspace"
)

const (
	// testTimeout is a stage's default.
	testTimeout = 30 * time.Minute
	outputKept  = 8 << 10
	linesShown  = 15
)

// deniedWrite matches how programs report a write that bubblewrap refused.
var deniedWrite = regexp.MustCompile(`EROFS|(?i:read-only file system)`)

// repository returns as much as is known: nothing, or a root with no commit.
func (e *examination) repository(ctx context.Context) workspace.Source {
	const remedy = "Repair the repository until git status works there."
	source, err := workspace.Inspect(ctx, e.Repository, "")
	if !e.passed("repository", err, remedy) {
		if root, err := workspace.WorkingTree(ctx, e.Repository); err == nil {
			source.Root = root
		}
		return source
	}
	if left := catalog.LeftOut(source.Uncommitted); len(left) > 0 {
		e.warn("repository", fmt.Sprintf("%s is at %s. A run leaves out %s, and so do these checks.", source.Root, source.Commit.Short(), domain.Plural(len(left), "uncommitted change")),
			"Commit them, or give chassis run --include-uncommitted.")
	} else {
		e.ok("repository", "%s is at %s.", source.Root, source.Commit.Short())
	}
	if e.passed("branch", workspace.CheckHandOver(ctx, source.Root, path.Dir(state.BranchOf("run"))), remedy) {
		e.ok("branch", "%s can be written there.", state.BranchOf("<run>"))
	}
	return source
}

// configuration falls back on the defaults, so that the machine can still be checked.
func (e *examination) configuration(source workspace.Source) (c *config.Config, valid bool) {
	defaults, _ := config.Parse(config.Path, nil) // no text has no problem
	if source.Root == "" {
		return defaults, false
	}
	c, text, err := catalog.Config(catalog.Dir(source.Root))
	switch {
	case !e.passed("configuration", err, "Correct the file."):
		return defaults, false
	case text == nil:
		e.warn("configuration", "There is no "+config.Path+".", "chassis init writes one.")
	default:
		e.ok("configuration", "%s is valid.", config.Path)
	}
	return c, true
}

func (e *examination) profiles(source workspace.Source) {
	if source.Root == "" {
		return
	}
	files := catalog.Dir(source.Root)
	names, err := catalog.OwnNames(files)
	if !e.passed("profiles", err, "Make "+catalog.Folder+" a folder that you can read.") {
		return
	}
	for _, name := range names {
		_, err := catalog.Named(name, files)
		if e.passed("profile "+name, err, "Correct the file.") {
			e.ok("profile "+name, "It is valid.")
		}
	}
}

func (e *examination) rehearse(ctx context.Context, source workspace.Source, c *config.Config) {
	output := process.NewCapture(outputKept)
	r, err := e.performer.Rehearse(ctx, source, c, output)
	if err != nil {
		f := failure("checkout", err, "Check copy and caches in "+config.Path+".")
		f.Output = cmp.Or(lastLines(output), f.Output)
		e.report(f)
		e.warn("tests", "Services and tests were not tried.", "Put the checkout right, and run chassis doctor again.")
		return
	}
	defer r.Close()
	if c.Setup == "" {
		e.ok("checkout", "A clean one was made. There is no setup command.")
	} else {
		e.ok("checkout", "A clean one was made, and set up with: %s", c.Setup)
	}
	const remedy = "Check the services in " + config.Path + "."
	if !e.passed("services", r.StartServices(ctx, nil), remedy) {
		e.warn("tests", "They were not tried.", "Put the services right, and run chassis doctor again.")
		return
	}
	tests := e.tests(ctx, r, c.Test)
	if len(c.Services) > 0 && e.passed("services", r.StopServices(), remedy) {
		e.ok("services", "%s started, stayed up and stopped.", domain.Plural(len(c.Services), "service"))
	}
	e.report(tests)
}

func (e *examination) tests(ctx context.Context, r *perform.Rehearsal, command string) Finding {
	if command == "" {
		return Finding{Check: "tests", Status: Warning, Detail: "No test command is configured.", Remedy: "Set test in " + config.Path + ", which chassis init writes."}
	}
	output := process.NewCapture(outputKept)
	status, err := r.Run(ctx, command, testTimeout, output)
	f := Finding{Check: "tests", Status: OK, Detail: "They pass on a clean checkout: " + command}
	switch {
	case err != nil:
		f = failure("tests", err, "Install what it needs, add that to setup, or correct test in "+config.Path+".")
	case status != 0:
		f.Status, f.Detail = Warning, fmt.Sprintf("They fail on a clean checkout, with exit %d: %s", status, command)
		f.Remedy = "If they pass in your own, the sandbox lacks something: see setup, copy, env and caches. If not, chassis run mend can take them on."
		if deniedWrite.Match(output.Bytes()) {
			f.Remedy = "They seem to write outside the checkout, which the sandbox forbids. Name that folder under caches, " +
				"or give them a throwaway home: begin test with export HOME=$TMPDIR;"
		}
	default:
		return f
	}
	f.Output = lastLines(output)
	return f
}

func lastLines(output *process.Capture) string {
	lines := strings.Split(strings.TrimSpace(string(output.Bytes())), "\n")
	return strings.Join(lines[max(0, len(lines)-linesShown):], "\n")
}
