package perform

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/tasklist"
	"chassis/runner/process"
)

// The limits on one of a task's commands. The transcript has more of its output.
const (
	testTimeout     = 30 * time.Minute
	proposedTimeout = 10 * time.Minute
	maxCheckOutput  = 1500
)

type taskArguments struct {
	Task tasklist.Task
	// Only is rules, criteria, or empty for both.
	Only     string
	Proposed []struct {
		Criterion int
		Command   string
	}
	Base domain.Commit
}

// plan lists the checks to make, and the criteria that nothing checks.
func (a taskArguments) plan() (checks []tasklist.Check, unchecked []string) {
	t := a.Task
	if a.Only != "criteria" {
		for _, artifact := range t.Artifacts() {
			checks = append(checks, tasklist.Check{Artifact: artifact})
		}
		if t.TestCommand() != "" {
			checks = append(checks, tasklist.Check{Command: t.TestCommand()})
		}
	}
	if a.Only == "rules" || t.TestCommand() != "" {
		return checks, nil
	}
	for i, criterion := range t.Criteria() {
		before := len(checks)
		for _, p := range a.Proposed {
			if p.Criterion == i+1 && p.Command != "" {
				checks = append(checks, tasklist.Check{Criterion: criterion, Command: p.Command})
			}
		}
		if len(checks) == before {
			unchecked = append(unchecked, fmt.Sprintf("No command checks the criterion %q.", domain.Clip(criterion, 200)))
		}
	}
	return checks, unchecked
}

// taskChecks holds a commit against a task. When all is well, it looks whether that was so before the work too.
func (t *trials) taskChecks(ctx context.Context, a taskArguments) (tasklist.Checked, error) {
	checks, problems := a.plan()
	switch {
	case a.Task.ID() == "":
		return tasklist.Checked{}, errNoTask
	case !slices.Contains([]string{"", "rules", "criteria"}, a.Only):
		return tasklist.Checked{}, domain.Refuse(domain.Invalid, "with.only cannot be %q.", a.Only).Then("Use rules or criteria.")
	case len(checks)+len(problems) == 0:
		return tasklist.Checked{}, domain.Refuse(domain.Invalid, "The task has nothing of this kind to check.").Then("Skip the stage for such a task.")
	}
	after, err := t.observe(ctx, t.work.Commit, a.Task.Directory(), checks)
	if err != nil {
		return tasklist.Checked{}, err
	}
	for i := range checks {
		if checks[i].Observed = after[i]; !after[i].Passed {
			problems = append(problems, problemOf(checks[i]))
		}
	}
	result, before := checked(problems, checks), after
	if len(problems) > 0 || a.Base == "" {
		return result, nil
	}
	if a.Base != t.work.Commit {
		if before, err = t.observe(ctx, a.Base, a.Task.Directory(), checks); err != nil {
			return result, err
		}
	}
	for i := range checks {
		checks[i].Before = &before[i]
	}
	if !slices.ContainsFunc(before, func(o tasklist.Observed) bool { return !o.Passed }) {
		result.Outcome = tasklist.AlreadySatisfied
	}
	return result, nil
}

func problemOf(c tasklist.Check) string {
	switch {
	case c.Artifact != "":
		return fmt.Sprintf("The required artifact %q is missing from the commit, which holds no ignored files.", c.Artifact)
	case c.Criterion != "":
		return fmt.Sprintf("The criterion %q is not shown: its command %s.", domain.Clip(c.Criterion, 200), c.Ending)
	}
	return fmt.Sprintf("test_command %s.", c.Ending)
}

// observe makes each check on one commit.
func (t *trials) observe(ctx context.Context, commit domain.Commit, folder string, checks []tasklist.Check) ([]tasklist.Observed, error) {
	files, err := t.filesAt(ctx, commit)
	observed := make([]tasklist.Observed, len(checks))
	for i := 0; i < len(checks) && err == nil; i++ {
		switch c := checks[i]; {
		case c.Artifact != "":
			observed[i].Passed = files.hasArtifact(c.Artifact)
		case !files.hasFolder(folder):
			observed[i].Ending = "could not run, because the working directory is missing"
		default:
			observed[i], err = t.runCheck(ctx, commit, folder, c)
		}
	}
	return observed, err
}

// runCheck runs a command on a clean checkout. A proposed one can only read it, and gets no services.
func (t *trials) runCheck(ctx context.Context, commit domain.Commit, folder string, c tasklist.Check) (o tasklist.Observed, err error) {
	own, timeout, output := c.Criterion == "", proposedTimeout, t.output
	described, content, err := t.describe(ctx)
	if err != nil {
		return o, err
	}
	s, err := t.prepareSiteAt(ctx, commit, own, output)
	if err != nil {
		return o, err
	}
	defer s.lease.Release()
	if err := os.WriteFile(s.task, content, 0o400); err != nil {
		return o, err
	}
	if described.Commit = commit; own {
		services, startErr := t.startServices(ctx, s, output)
		if timeout = testTimeout; startErr != nil {
			return o, startErr
		}
		// A check that ran without its services has neither passed nor failed.
		defer func() { err = errors.Join(err, services.Stop()) }()
	}
	fmt.Fprintf(output, "$ %s  # at %s\n", c.Command, commit.Short())
	printed := process.NewCapture(maxCheckOutput)
	redacted := t.redactor().Writer(printed)
	exit := s.plainLauncher()(ctx, shell(c.Command, filepath.Join(s.lease.Dir, folder), s.environment(described), timeout, io.MultiWriter(output, redacted)))
	if err := redacted.Close(); err != nil || exit.Ending == process.Cancelled || exit.Ending == process.NotStarted {
		return o, errors.Join(err, exitFailure(exit))
	}
	fmt.Fprintf(output, "The command %s.\n", exit)
	return tasklist.Observed{Passed: exit.OK(), Ending: exit.String(), Output: domain.Printable(string(printed.Bytes()))}, nil
}
