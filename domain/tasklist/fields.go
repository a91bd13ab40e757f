package tasklist

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/document"
)

// The default and the limits of a task's fields.
const (
	defaultRetries = 2
	maxRetries     = 20
	maxID          = 200
	maxPath        = 1000
	maxCommand     = 32 << 10
	// maxListed bounds the criteria and the artifacts of one task.
	maxListed = 100
)

// localChecks names the actions that a task may have run before it is dispatched.
var localChecks = []string{"capacity", "regex_safety", "semver", "structure"}

// otherNames holds what other tools call our fields. Passing over one of them would drop a check or an order.
var otherNames = map[string]string{
	"id": fieldID, "criteria": fieldCriteria, "artifacts": fieldArtifacts, "command": fieldTest, "tests": fieldTest,
	"test_cmd": fieldTest, "verify": fieldTest, "provider": fieldTool, "cwd": fieldDirectory, "workdir": fieldDirectory,
	"dependencies": fieldDependsOn, "deps": fieldDependsOn, "after": fieldDependsOn, "needs": fieldDependsOn, "blocked_by": fieldDependsOn,
	"retries": fieldRetryPolicy, fieldMaxRetries: fieldRetryPolicy, "max_attempts": fieldMaxRetries,
}

// draft is a task being read.
type draft struct {
	*reader
	node *node
	// name is how messages call it.
	id, name        string
	needs           []*node
	walked, onTrail bool
}

func (r *reader) task(n *node, position int) Task {
	d := &draft{reader: r, node: n, name: fmt.Sprint("Task ", position)}
	if !n.Is(document.Map) {
		r.Problem(n, "%s must be an object with a task_id and an intent, and is %s.", d.name, n.Describe()).
			Then(`Write it as {"task_id": "t1", "intent": "..."}.`)
		return nil
	}
	r.drafts = append(r.drafts, d)
	if d.id = d.key(d.get(fieldID), fieldID); d.id != "" {
		d.name = "Task " + document.Quote(d.id)
	}
	t, missed := d.foreign(n, fields)
	for _, field := range []string{fieldIntent, fieldInstructions, fieldTest, fieldTool} {
		t[field] = d.text(d.get(field), field)
	}
	t[fieldID], t[fieldTool], t[fieldTest] = d.id, strings.TrimSpace(t.Tool()), strings.TrimSpace(t.TestCommand())
	if d.get(fieldID) == nil && !missed[fieldID] {
		d.Problem(n, "%s has no task_id.", d.name).Then("Give it one that no other task has.")
	}
	if intent := d.get(fieldIntent); !missed[fieldIntent] && (intent == nil || isText(intent) && strings.TrimSpace(intent.Text) == "") {
		d.Problem(n, "%s has no intent.", d.name).Then("Say in a sentence what it is for.")
	}
	if len(t.TestCommand()) > maxCommand {
		d.Problem(d.get(fieldTest), "%s: test_command is longer than %d KiB.", d.name, maxCommand>>10).Then("Commit it as a script, and name that.")
	}
	t[fieldRetryPolicy], t[fieldLocalChecks] = d.retryPolicy(), d.localChecks()
	d.paths(t)
	d.lists(t)
	return t
}

// get takes a null as absent, since that is how exporters write it.
func (d *draft) get(field string) *node {
	if value := d.node.Get(field); !value.Is(document.Null) {
		return value
	}
	return nil
}

// foreign returns the fields that are not ours, and those of ours that something was a near miss of.
func (d *draft) foreign(n *node, ours []string) (kept Task, missed map[string]bool) {
	kept, missed = Task{}, map[string]bool{}
	for _, entry := range n.Entries {
		name := entry.Key.Text
		if slices.Contains(ours, name) {
			continue
		}
		meant := otherNames[strings.ToLower(name)]
		if !slices.Contains(ours, meant) {
			meant = document.Nearest(strings.TrimSpace(name), ours)
		}
		if meant == "" || !document.Slip(name, meant) && (n.Get(meant) != nil || strings.HasPrefix(name, meant+"_")) {
			kept[name] = entry.Value.JSON()
			continue
		}
		missed[meant] = true
		d.Problem(entry.Key, "%s: there is no field %s.", d.name, document.Quote(name)).
			Then("Did you mean %q? If it is another tool's field, move it under meta.", meant)
	}
	return kept, missed
}

func isText(n *node) bool {
	_, text := n.Value.(string)
	return text
}

func (d *draft) text(n *node, field string) string {
	if n == nil {
		return ""
	}
	if !isText(n) {
		d.Problem(n, "%s: %s must be text, and is %s.", d.name, field, n.Describe()).Then("Write it as one text, in quotes.")
		return ""
	}
	return n.Text
}

// key reads a task's id. A number stays as it was written, so 1.10 is not 1.1.
func (d *draft) key(n *node, field string) string {
	if n == nil {
		return ""
	}
	_, flag := n.Value.(bool)
	if id := n.Text; flag || id == "" || len(id) > maxID || strings.TrimSpace(id) != id || domain.OneLine(id) != id {
		d.Problem(n, "%s: %s cannot be %s.", d.name, field, n.Describe()).
			Then("An id is a number, or one line of up to %d bytes with no space at either end.", maxID)
		return ""
	}
	return n.Text
}

func (d *draft) list(field string, most int) []*node {
	n := d.get(field)
	switch {
	case n == nil:
		return nil
	case !n.Is(document.List):
		d.Problem(n, "%s: %s must be a list, and is %s.", d.name, field, n.Describe()).Then("Put it in [brackets], even if there is only one.")
	case len(n.Items) > most:
		d.Problem(n, "%s: %s has more than %d entries.", d.name, field, most).Then("Split the task.")
	default:
		return n.Items
	}
	return nil
}

func (d *draft) lists(t Task) {
	criteria, needs := []any{}, []any{}
	for _, item := range d.list(fieldCriteria, maxListed) {
		if isText(item) && strings.TrimSpace(item.Text) == "" {
			d.Problem(item, "%s: an entry of %s is empty.", d.name, fieldCriteria).Then("Fill it in, or remove it.")
		}
		criteria = append(criteria, d.text(item, "an entry of "+fieldCriteria))
	}
	if len(criteria) == 0 && t.TestCommand() == "" && len(t.Artifacts()) == 0 {
		// No task is done on its worker's word alone.
		criteria = append(criteria, t.Intent())
	}
	for _, item := range d.list(fieldDependsOn, maxTasks) {
		if id := d.key(item, "an entry of "+fieldDependsOn); id != "" {
			needs, d.needs = append(needs, id), append(d.needs, item)
		}
	}
	t[fieldCriteria], t[fieldDependsOn] = criteria, needs
}

func (d *draft) paths(t Task) {
	directory, artifacts := ".", []any{}
	if name := d.text(d.get(fieldDirectory), fieldDirectory); name != "" && d.inside(d.get(fieldDirectory), fieldDirectory, path.Clean(name)) {
		directory = path.Clean(name)
	}
	for _, item := range d.list(fieldArtifacts, maxListed) {
		d.text(item, "an entry of "+fieldArtifacts)
		name := path.Clean(item.Text)
		switch resolved := fromRoot(directory, name); {
		case !isText(item) || !d.inside(item, fieldArtifacts, resolved):
		case name == "." || resolved == ".":
			d.Problem(item, "%s: %s cannot hold %s, which is always there.", d.name, fieldArtifacts, item.Describe()).Then("Name a file or a folder.")
		default:
			artifacts = append(artifacts, name)
		}
	}
	t[fieldDirectory], t[fieldArtifacts] = directory, artifacts
}

var rooted = regexp.MustCompile(`^(/|~(/|$)|[A-Za-z]:[/\\])`)

func (d *draft) inside(n *node, field, resolved string) bool {
	fault, remedy := "", "Write a relative path that stays within the repository."
	switch {
	case rooted.MatchString(n.Text) || !fs.ValidPath(resolved):
		fault = "is outside the repository"
	case slices.Contains(strings.Split(strings.ToLower(resolved), "/"), ".git"):
		fault = "is inside .git"
	case strings.Contains(n.Text, `\`):
		fault, remedy = "holds a backslash", "Put / between folders."
	case len(resolved) > maxPath || domain.OneLine(n.Text) != n.Text || strings.TrimSpace(n.Text) != n.Text:
		fault, remedy = "is no usable path", fmt.Sprintf("Write one line of up to %d bytes, with no space at either end.", maxPath)
	default:
		return true
	}
	d.Problem(n, "%s: in %s, %s %s.", d.name, field, n.Describe(), fault).Then("%s", remedy)
	return false
}

func (d *draft) object(field, example string) *node {
	n := d.get(field)
	if n.Is(document.Map) {
		return n
	}
	if n != nil {
		d.Problem(n, "%s: %s must be an object, and is %s.", d.name, field, n.Describe()).Then("Write it as in %s.", example)
	}
	return &node{}
}

func (d *draft) retryPolicy() map[string]any {
	n := d.object(fieldRetryPolicy, `{"max_retries": 1}`)
	policy, _ := d.foreign(n, []string{fieldMaxRetries})
	policy[fieldMaxRetries] = int64(defaultRetries)
	if given := n.Get(fieldMaxRetries); given != nil && !given.Is(document.Null) {
		count, whole := given.Value.(int64)
		if policy[fieldMaxRetries] = count; !whole || count < 0 || count > maxRetries {
			d.Problem(given, "%s: retry_policy.max_retries cannot be %s.", d.name, given.Describe()).Then("Write a whole number from 0 to %d.", maxRetries)
		}
	}
	return policy
}

func (d *draft) localChecks() map[string]any {
	checks := map[string]any{}
	for _, entry := range d.object(fieldLocalChecks, `{"structure": {"paths": ["src/**"]}}`).Entries {
		name := entry.Key.Text
		if checks[name] = entry.Value.JSON(); !slices.Contains(localChecks, name) {
			d.Problem(entry.Key, "%s: local_checks has no check %s.", d.name, document.Quote(name)).Then("%s", document.Suggest(name, localChecks))
		} else if !entry.Value.Is(document.Map) {
			d.Problem(entry.Value, "%s: local_checks.%s must be an object, and is %s.", d.name, name, entry.Value.Describe()).Then("Give it that action's arguments.")
		}
	}
	return checks
}
