// Package tasklist reads and checks the value of an input of the type tasks.
package tasklist

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/document"
)

// The fields of a task.
const (
	fieldID           = "task_id"
	fieldIntent       = "intent"
	fieldInstructions = "instructions"
	fieldCriteria     = "acceptance_criteria"
	fieldArtifacts    = "required_artifacts"
	fieldTest         = "test_command"
	fieldTool         = "tool"
	fieldDirectory    = "working_directory"
	fieldRetryPolicy  = "retry_policy"
	fieldDependsOn    = "depends_on"
	fieldLocalChecks  = "local_checks"
	fieldMaxRetries   = "max_retries"
)

var fields = []string{
	fieldID, fieldIntent, fieldInstructions, fieldCriteria, fieldArtifacts, fieldTest,
	fieldTool, fieldDirectory, fieldRetryPolicy, fieldDependsOn, fieldLocalChecks,
}

// Task is a task that Read has accepted: a JSON object in which each of our
// fields is present and of its type, beside whatever other tools added.
type Task map[string]any

// Of returns the task that a JSON value holds. Any other value gives one with no id.
func Of(value any) Task {
	object, _ := value.(map[string]any)
	return object
}

// All returns the tasks of an input's value.
func All(value any) []Task {
	list, _ := value.([]any)
	tasks := make([]Task, len(list))
	for i, item := range list {
		tasks[i] = Of(item)
	}
	return tasks
}

func (t Task) text(field string) string {
	text, _ := t[field].(string)
	return text
}

func (t Task) texts(field string) []string {
	list, _ := t[field].([]any)
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i], _ = item.(string)
	}
	return texts
}

// ID is unique in the list.
func (t Task) ID() string { return t.text(fieldID) }

// Intent says what the task is for.
func (t Task) Intent() string { return t.text(fieldIntent) }

// Instructions may be empty.
func (t Task) Instructions() string { return t.text(fieldInstructions) }

// TestCommand stands for the criteria, unless it is empty.
func (t Task) TestCommand() string { return t.text(fieldTest) }

// Tool names the task's provider, or is empty for the run's.
func (t Task) Tool() string { return t.text(fieldTool) }

// Directory is where its commands run, from the repository's root.
func (t Task) Directory() string { return t.text(fieldDirectory) }

// DependsOn lists the tasks that must be done first.
func (t Task) DependsOn() []string { return t.texts(fieldDependsOn) }

// Criteria lists what must hold once it is done.
func (t Task) Criteria() []string { return t.texts(fieldCriteria) }

// LocalChecks holds the arguments of each action that must pass before it is dispatched.
func (t Task) LocalChecks() map[string]any { return Of(t[fieldLocalChecks]) }

// Artifacts lists what must exist once it is done, from the repository's root.
func (t Task) Artifacts() []string {
	artifacts := t.texts(fieldArtifacts)
	for i, artifact := range artifacts {
		artifacts[i] = fromRoot(t.Directory(), artifact)
	}
	return artifacts
}

// fromRoot reads a path from the working directory, unless it starts with that directory's own.
func fromRoot(directory, name string) string {
	if strings.HasPrefix(name, directory+"/") {
		return path.Clean(name)
	}
	return path.Join(directory, name)
}

// Foreign lists, sorted, the fields that are not ours.
func (t Task) Foreign() []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(name string) bool { return slices.Contains(fields, name) })
	for _, name := range slices.Sorted(maps.Keys(Of(t[fieldRetryPolicy]))) {
		if name != fieldMaxRetries {
			names = append(names, fieldRetryPolicy+"."+name)
		}
	}
	return names
}

// Notes says what a person should know about tasks that were accepted.
func Notes(tasks []Task) []string {
	const shown = 10
	counts := map[string]int{}
	for _, task := range tasks {
		for _, name := range task.Foreign() {
			counts[name]++
		}
	}
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if len(notes) == shown {
			return append(notes, fmt.Sprintf("So are %d more.", len(counts)-shown))
		}
		notes = append(notes, fmt.Sprintf("The field %s, in %s, means nothing to Chassis. It is kept for the worker, and decides nothing.",
			document.Quote(name), domain.Plural(counts[name], "task")))
	}
	return notes
}

// Remaining returns the tasks that are not done, as a list that stands by itself.
func Remaining(tasks []Task, done map[string]bool) []Task {
	left := []Task{}
	for _, task := range tasks {
		if !done[task.ID()] {
			task = maps.Clone(task)
			task[fieldDependsOn] = listOf(slices.DeleteFunc(task.DependsOn(), func(id string) bool { return done[id] }))
			left = append(left, task)
		}
	}
	return left
}

func listOf(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}
