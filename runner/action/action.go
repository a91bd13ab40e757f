// Package action holds the deterministic `use:` actions that check their
// arguments or a commit. They spend no tokens and change nothing.
package action

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/runner/workspace"
)

// Request is what an action works on.
type Request struct {
	With   map[string]any
	Repo   *workspace.Repo
	Commit domain.Commit
	// Command runs a configured command in a sandboxed checkout of Commit, with
	// env, a list of NAME=value, added to its environment.
	Command func(ctx context.Context, command string, env []string) (exit int, output []byte, err error)
	// StructureCommand checks the files that the structure action cannot parse itself.
	StructureCommand string
}

type action struct {
	// version goes up whenever the same request could get another result.
	version   int
	keys      []string
	readsTree bool
	run       func(context.Context, Request) (result any, err error)
}

var actions = map[string]action{
	"capacity":     {1, []string{"paths", "max_files", "max_bytes", "max_file_bytes"}, true, checkCapacity},
	"citations":    {1, []string{"citations"}, true, checkCitations},
	"regex_safety": {1, []string{"patterns"}, false, checkRegexSafety},
	"semver":       {1, []string{"version", "constraint"}, false, checkSemver},
	"structure":    {1, []string{"paths", "symbols"}, true, checkStructure},
}

// Has reports whether Run knows the action.
func Has(name string) bool {
	_, known := actions[name]
	return known
}

// Run returns a JSON object with "outcome" (passed or failed), "problems" and
// the action's own figures. An error means that nothing was decided; it is an
// Invalid refusal when With is at fault.
func Run(ctx context.Context, name string, request Request) ([]byte, error) {
	action, known := actions[name]
	if !known {
		return nil, domain.Refuse(domain.NotFound, "There is no check called %q.", name).
			Then("Use one of: %s.", strings.Join(slices.Sorted(maps.Keys(actions)), ", "))
	}
	for _, key := range slices.Sorted(maps.Keys(request.With)) {
		if !slices.Contains(action.keys, key) {
			return nil, domain.Refuse(domain.Invalid, "The action %s has no argument %q.", name, key).
				Then("Its arguments are: %s.", strings.Join(action.keys, ", "))
		}
	}
	if action.readsTree && request.Repo == nil {
		return nil, domain.Refuse(domain.Invalid, "The action %s reads a commit, and this run has no repository.", name).
			Then("Start the run in a git repository.")
	}
	result, err := action.run(ctx, request)
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

// CacheKey addresses the result by all that decides it. Commits with the same
// files share a key. It is false when there is no key, and Run will say why.
func CacheKey(ctx context.Context, name string, request Request) (domain.Digest, bool) {
	action, known := actions[name]
	if !known || action.readsTree && request.Repo == nil {
		return "", false
	}
	var tree, command string
	if action.readsTree {
		var err error
		if tree, err = request.Repo.Tree(ctx, request.Commit); err != nil {
			return "", false
		}
	}
	if name == "structure" {
		command = request.StructureCommand
	}
	content, err := json.Marshal([]any{name, action.version, request.With, tree, command})
	if err != nil {
		return "", false
	}
	return domain.DigestOf(content), true
}
