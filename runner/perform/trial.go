package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"chassis/domain"
	"chassis/domain/checks"
	"chassis/runner/process"
	"chassis/runner/workspace"
)

const (
	// maxTrialOutput bounds what is read of one command's output, and of its reports together.
	maxTrialOutput = 32 << 20
	maxReports     = 10_000
)

// trials runs an action's commands, and keeps what they print as one transcript.
type trials struct {
	*job
	output io.Writer
}

// recorded makes an actor's do of a function that runs the repository's commands.
func recorded[Arguments, Result any](do func(*trials, context.Context, Arguments) (Result, error)) func(*job, context.Context, map[string]any) (any, error) {
	return typed(func(j *job, ctx context.Context, arguments Arguments) (Result, error) {
		recording := j.record(ctx)
		result, err := do(&trials{j, recording.output}, ctx, arguments)
		return result, errors.Join(err, j.keepTranscript(ctx, recording))
	})
}

// trial is one command on a clean checkout.
type trial struct {
	commit         domain.Commit
	build, command string
	// report is a pattern of files in the checkout, and goFlags what to add to GOFLAGS.
	report, goFlags string
}

// run returns the command's output, or with built false that of the build which failed before it.
func (t *trials) run(ctx context.Context, tr trial) (out checks.Output, built bool, err error) {
	described, content, err := t.describe(ctx)
	if err != nil {
		return out, false, err
	}
	s, err := t.prepareSiteAt(ctx, tr.commit, true, t.output)
	if err != nil {
		return out, false, err
	}
	defer s.lease.Release()
	if err := errors.Join(os.WriteFile(s.task, content, 0o400), removeReports(s.lease.Dir, tr.report)); err != nil {
		return out, false, err
	}
	services, err := t.startServices(ctx, s, t.output)
	if err != nil {
		return out, false, err
	}
	defer func() { err = cmp.Or(err, services.Stop()) }()
	described.Commit = tr.commit
	env := s.environment(described)
	if tr.build != "" {
		if out, err = t.say(ctx, s, tr.build, env); err != nil || out.Exit != 0 {
			return out, false, err
		}
	}
	// Of the flags that make go test name each test, only -v leaves go vet, go list and go build as they were.
	flags, _ := process.Lookup(env, "GOFLAGS")
	if out, err = t.say(ctx, s, tr.command, append(env, "GOFLAGS="+strings.TrimSpace(flags+" -v "+tr.goFlags))); err != nil {
		return out, true, err
	}
	out.Reports, err = t.reports(s, tr.report)
	return out, true, err
}

func (t *trials) say(ctx context.Context, s *site, command string, env []string) (checks.Output, error) {
	fmt.Fprintf(t.output, "$ %s  # at %s\n", command, s.lease.Commit.Short())
	text := process.NewCapture(maxTrialOutput)
	exit := s.plainLauncher()(ctx, shell(command, s.lease.Dir, env, 0, io.MultiWriter(text, t.output)))
	if err := exitFailure(exit); err != nil {
		return checks.Output{}, err
	}
	if text.Cut() {
		return checks.Output{}, domain.Refuse(domain.TooLarge, "The command printed more than %d MiB.", maxTrialOutput>>20).
			Then("Send its output to a file, and have it write a report.")
	}
	return checks.Output{Exit: exit.Code, Text: string(t.redactor().Redact(text.Bytes())), Root: s.lease.Dir}, nil
}

// eachMatch visits the files under a folder that match a pattern, and follows no link out of it.
func eachMatch(dir, pattern string, visit func(root *os.Root, name string) error) error {
	if pattern == "" {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	seen := 0
	return doublestar.GlobWalk(root.FS(), path.Clean(pattern), func(name string, _ fs.DirEntry) error {
		if seen++; seen > maxReports {
			return domain.Refuse(domain.TooLarge, "%q matches more than %d files.", pattern, maxReports).Then("Narrow the pattern.")
		}
		return visit(root, name)
	}, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
}

// removeReports keeps a committed report from passing for this run's.
func removeReports(dir, pattern string) error { return eachMatch(dir, pattern, (*os.Root).Remove) }

// reports reads the files that the pattern names in the checkout, and SARIF and JUnit XML in the output folder.
func (t *trials) reports(s *site, pattern string) (files []checks.ReportFile, err error) {
	room, redactor := int64(maxTrialOutput), t.redactor()
	read := func(root *os.Root, name string) error {
		content, err := workspace.ReadOutput(root.Name(), name, room)
		room -= int64(len(content))
		if text := string(redactor.Redact(content)); root.Name() != s.out || path.Ext(name) != ".xml" || checks.IsJUnit(text) {
			files = append(files, checks.ReportFile{Name: name, Content: text})
		}
		return err
	}
	err = errors.Join(eachMatch(s.lease.Dir, pattern, read), eachMatch(s.out, "**/*.{xml,sarif,sarif.json}", read))
	return files, err
}

// tests runs a test command. Whatever keeps the repository's own commands from running is in the report.
func (t *trials) tests(ctx context.Context, tr trial) (checks.TestReport, error) {
	if strings.TrimSpace(tr.command) == "" {
		return checks.TestReport{NotRun: "There is no test command."}, nil
	}
	tr.report = t.Def.Config.TestReport
	out, built, err := t.run(ctx, tr)
	_, ended := errors.AsType[*failure](err)
	switch {
	case ctx.Err() != nil:
		return checks.TestReport{}, context.Cause(ctx)
	case ended || domain.IsRefusal(err, domain.Broken) || domain.IsRefusal(err, domain.TooLarge):
		return checks.TestReport{NotRun: string(t.redactor().Redact([]byte(err.Error())))}, nil
	case err != nil:
		return checks.TestReport{}, err
	case !built:
		return checks.BuildFailed(out), nil
	}
	out.Reports = slices.DeleteFunc(out.Reports, func(f checks.ReportFile) bool { return strings.Contains(f.Name, ".sarif") })
	return checks.ReadTests(out), nil
}
