package perform

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/bounds"
	"chassis/domain/profile"
	"chassis/domain/tasklist"
	"chassis/runner/workspace"
)

// taskReady finds, for no tokens, what would waste a task's dispatch.
func (j *job) taskReady(ctx context.Context, with map[string]any) (any, error) {
	t := tasklist.Of(with["task"])
	if t.ID() == "" {
		return nil, errNoTask
	}
	files, err := j.filesAt(ctx, j.work.Commit)
	if err != nil {
		return nil, err
	}
	problems := misplaced(t, files)
	if command := t.TestCommand(); command != "" {
		// With -n the shell only parses.
		parse := exec.CommandContext(ctx, "sh", "-n", "-c", command)
		parse.Env = []string{}
		said, err := parse.CombinedOutput()
		if _, refused := errors.AsType[*exec.ExitError](err); refused && ctx.Err() == nil {
			problems = append(problems, "test_command is not valid shell: "+domain.Clip(strings.TrimSpace(string(said)), 300))
		} else if err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.LocalChecks())) {
		found, err := j.localCheck(ctx, name, tasklist.Of(t.LocalChecks()[name]))
		if err != nil {
			return nil, err
		}
		for _, problem := range found {
			problems = append(problems, "local_checks."+name+": "+problem)
		}
	}
	return checked(problems, nil), nil
}

var errNoTask = domain.Refuse(domain.Invalid, "with.task is not a task.").Then("Give it an item of an input of the type tasks.")

func checked(problems []string, checks []tasklist.Check) tasklist.Checked {
	if len(problems) > 0 {
		return tasklist.Checked{Outcome: profile.Failed, Problems: problems, Checks: checks}
	}
	return tasklist.Checked{Outcome: profile.Passed, Problems: []string{}, Checks: checks}
}

func (j *job) localCheck(ctx context.Context, name string, with map[string]any) ([]string, error) {
	content, err := j.cachedCheck(ctx, name, with)
	if domain.IsRefusal(err, domain.Invalid) {
		return []string{err.Error()}, nil
	} else if err != nil {
		return nil, err
	}
	var result tasklist.Checked
	err = json.Unmarshal(content, &result)
	return result.Problems, err
}

func within(folder, name string) bool {
	return folder == "." || len(name) > len(folder) && name[len(folder)] == '/' && strings.HasPrefix(name, folder)
}

// first returns the first file, by its path, that a test holds for.
func (c commitFiles) first(holds func(workspace.File) bool) (path string) {
	for name, file := range c.byPath {
		if (path == "" || name < path) && holds(file) {
			path = name
		}
	}
	return path
}

func (c commitFiles) hasFolder(folder string) bool {
	return folder == "." || c.first(func(f workspace.File) bool { return within(folder, f.Path) }) != ""
}

// hasArtifact looks for a regular file of that name, in a folder of that name, or matching it as a pattern.
func (c commitFiles) hasArtifact(artifact string) bool {
	pattern := strings.ContainsAny(artifact, "*?")
	return c.byPath[artifact].Regular() || c.first(func(f workspace.File) bool {
		return f.Regular() && (within(artifact, f.Path) || pattern && bounds.Match(artifact, f.Path))
	}) != ""
}

// misplaced says which of a task's paths do not fit the commit.
func misplaced(t tasklist.Task, files commitFiles) (problems []string) {
	folder, artifacts := t.Directory(), t.Artifacts()
	if !files.hasFolder(folder) && !slices.ContainsFunc(artifacts, func(a string) bool { return within(folder, a) }) {
		problems = append(problems, fmt.Sprintf("working_directory %q is no folder of the repository, and no required artifact would make it one.", folder))
	}
	for _, artifact := range artifacts {
		if link := files.first(func(f workspace.File) bool { return !f.Regular() && within(f.Path, artifact) }); link != "" {
			problems = append(problems, fmt.Sprintf("The required artifact %q lies behind %q, which is a symbolic link or a submodule.", artifact, link))
		}
	}
	return problems
}
