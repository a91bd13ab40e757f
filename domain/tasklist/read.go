package tasklist

import (
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/document"
)

// maxTasks is the most tasks in one list.
const maxTasks = 10_000

type node = document.Node

type reader struct {
	document.Reader
	drafts []*draft
}

// Text that starts as JSON is held to JSON's rules: YAML would misread some of its mistakes.
var startsAsJSON = regexp.MustCompile(`^\s*(//|/\*|(\[[\s\[]*\{?|\{)\s*")`)

// Read checks tasks that follow the earlier ones of a list, and returns them as
// JSON values with their defaults filled in. The content is JSON, JSON Lines or
// YAML: a list, an object with tasks, or one task. Its error is document.Problems.
func Read(file string, content []byte, earlier []Task) ([]any, error) {
	r := &reader{}
	items := r.items(file, content)
	if len(items) > 0 && len(items)+len(earlier) > maxTasks {
		r.Problem(items[0], "The list would hold more than %d tasks.", maxTasks).Then("Split it over several runs.")
		items = nil
	}
	values := []any{}
	for i, item := range items {
		values = append(values, map[string]any(r.task(item, len(earlier)+i+1)))
	}
	r.checkOrder(earlier)
	if err := r.Err(); err != nil {
		return nil, err
	}
	return values, nil
}

func (r *reader) items(file string, content []byte) []*node {
	text, ok := r.Text(file, content)
	if !ok {
		return nil
	}
	var root *node
	if !startsAsJSON.MatchString(text) {
		root = r.YAML(file, content)
	} else if values := r.JSONValues(file, content); len(values) == 1 {
		root = values[0]
	} else {
		return values
	}
	if list := root.Get("tasks"); list != nil && root.Get(fieldID) == nil {
		root = list
	}
	switch {
	case root == nil:
		return nil
	case root.Is(document.List):
		return root.Items
	case slices.ContainsFunc(fields, func(field string) bool { return root.Get(field) != nil }):
		return []*node{root}
	}
	r.Problem(root, "This is %s, and no list of tasks.", root.Describe()).
		Then(`Write a list such as [{"task_id": "t1", "intent": "..."}], or an object with that under tasks. A file is given as @FILE.`)
	return nil
}

// checkOrder refuses ids that repeat, and dependencies that could never be met.
func (r *reader) checkOrder(earlier []Task) {
	byID, ids := map[string]*draft{}, []string{}
	for _, task := range earlier {
		byID[task.ID()], ids = &draft{walked: true}, append(ids, task.ID())
	}
	for _, d := range r.drafts {
		switch first := byID[d.id]; {
		case d.id == "":
		case first == nil:
			byID[d.id], ids = d, append(ids, d.id)
		case first.node == nil:
			r.Problem(d.node.Get(fieldID), "%s: the list has a task with this task_id already.", d.name).Then("Give it another.")
		default:
			r.Problem(d.node.Get(fieldID), "%s: this task_id is a duplicate of the one on line %d.", d.name, first.node.Get(fieldID).Line).Then("Give each task its own.")
		}
	}
	// A search for the nearest id reads them all, so only the first few slips get one.
	suggestions := 20
	for _, d := range r.drafts {
		for _, need := range d.needs {
			if byID[need.Text] != nil {
				continue
			}
			remedy := "Name a task of this list."
			if suggestions--; suggestions >= 0 {
				remedy = document.Suggest(need.Text, ids)
			}
			r.Problem(need, "%s: depends_on names the unknown task %s.", d.name, document.Quote(need.Text)).Then("%s", remedy)
		}
		r.walk(d, byID, nil)
	}
}

// walk follows dependencies, and reports each that closes a circle.
func (r *reader) walk(d *draft, byID map[string]*draft, trail []string) {
	if d == nil || d.walked {
		return
	}
	d.walked, d.onTrail, trail = true, true, append(trail, d.id)
	for _, need := range d.needs {
		next := byID[need.Text]
		if next == nil || !next.onTrail {
			r.walk(next, byID, trail)
			continue
		}
		circle := trail[slices.Index(trail, next.id):]
		shown := domain.Clip(strings.Join(circle[:min(len(circle), 50)], " → "), 300)
		r.Problem(need, "%s: depends_on is circular: %s → %s.", d.name, shown, next.id).Then("Remove one of these dependencies.")
	}
	d.onTrail = false
}
