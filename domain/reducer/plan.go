package reducer

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"chassis/domain"
	"chassis/domain/expr"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// planned is one item of an evaluated list.
type planned struct {
	Key   string        `json:"key"`
	Value domain.Digest `json:"value"`
	After []string      `json:"after,omitempty"`
	Paths []string      `json:"paths,omitempty"`
}

func (t *step) plan(v *state.Visit, each *profile.ForEach) ([]planned, error) {
	value, err := t.eval(v, each.In)
	if err != nil {
		return nil, err
	}
	items, ok := value.([]any)
	if !ok {
		return nil, errors.New("in must give a list")
	}
	return t.planItems(v, each, items, nil)
}

// planItems plans the items that follow the earlier ones of a list.
func (t *step) planItems(v *state.Visit, each *profile.ForEach, items []any, earlier []planned) ([]planned, error) {
	if len(earlier)+len(items) > maxItems {
		return nil, fmt.Errorf("a list holds at most %d items", maxItems)
	}
	vars := t.vars(v, nil, each.Key.Uses().With(each.After.Uses()).With(each.Paths.Uses()))
	plan := make([]planned, len(items))
	for i, item := range items {
		vars.Item = item
		var err error
		if plan[i], err = planItem(each, vars, len(earlier)+i); err != nil {
			return nil, fmt.Errorf("item %d: %w", len(earlier)+i+1, err)
		}
		plan[i].Value = t.keep(item)
	}
	return plan, checkOrder(slices.Concat(earlier, plan))
}

func planItem(each *profile.ForEach, vars expr.Vars, position int) (p planned, err error) {
	key := vars.Item
	if _, err := keyOf(key); err != nil {
		key = strconv.Itoa(position)
	}
	var after, paths any
	if each.Key != nil {
		key, err = each.Key.Eval(vars)
	}
	if err == nil {
		p.Key, err = keyOf(key)
	}
	if err == nil && each.After != nil {
		after, err = each.After.Eval(vars)
	}
	if err == nil {
		p.After, err = keysOf(after)
	}
	if err == nil && each.Paths != nil {
		if paths, err = each.Paths.Eval(vars); err == nil {
			p.Paths, err = reaches(paths)
		}
	}
	return p, err
}

// reaches turns paths and patterns into the files and folders that hold all that they can name. The root is ".".
func reaches(value any) ([]string, error) {
	list, ok := value.([]any)
	if !ok || len(list) > maxPatterns {
		return nil, fmt.Errorf("paths must give a list of at most %d paths", maxPatterns)
	}
	var all []string
	for _, item := range list {
		name, ok := item.(string)
		if !ok {
			return nil, errors.New("paths must give a list of text")
		}
		if wild := strings.IndexAny(name, `*?[{\`); wild >= 0 {
			name, _ = path.Split(name[:wild])
		}
		all = union(all, path.Clean(name))
	}
	return all, nil
}

// overlap reports whether a path of one list is, or lies within, a path of the other.
func overlap(these, those []string) bool {
	holds := func(outer, inner string) bool {
		return outer == "." || strings.HasPrefix(inner, outer) && (len(inner) == len(outer) || inner[len(outer)] == '/')
	}
	return slices.ContainsFunc(these, func(a string) bool {
		return slices.ContainsFunc(those, func(b string) bool { return holds(a, b) || holds(b, a) })
	})
}

// checkOrder refuses keys that repeat, and waits that could never end.
func checkOrder(plan []planned) error {
	waits, dependants := map[string]int{}, map[string][]string{}
	var free []string
	for _, p := range plan {
		if _, twice := waits[p.Key]; twice {
			return fmt.Errorf("two items have the key %q", p.Key)
		}
		if waits[p.Key] = len(p.After); len(p.After) == 0 {
			free = append(free, p.Key)
		}
	}
	for _, p := range plan {
		for _, key := range p.After {
			if _, known := waits[key]; !known {
				return fmt.Errorf("item %q comes after %q, which is not in the list", p.Key, key)
			}
			dependants[key] = append(dependants[key], p.Key)
		}
	}
	for i := 0; i < len(free); i++ {
		for _, key := range dependants[free[i]] {
			if waits[key]--; waits[key] == 0 {
				free = append(free, key)
			}
		}
	}
	if len(free) < len(plan) {
		return errors.New("some items come after each other in a circle")
	}
	return nil
}

// addItem makes the track of a planned item.
func (t *step) addItem(v *state.Visit, p planned) state.TrackID {
	id := state.ItemTrack(v.Track, v.Stage, p.Key)
	t.resetItem(id)
	track := t.track(id)
	track.Item = state.Item{
		Parent: v.Track, List: v.Stage, Key: p.Key, Label: p.Key, Value: p.Value, After: p.After, Paths: p.Paths,
		Status: state.ItemWaiting, Effort: state.Effort{Retries: v.Effort.Retries}, Spent: track.Item.Spent,
	}
	if v.Track != state.Root {
		track.Item.Label = t.s.Track(v.Track).Item.Label + "/" + p.Key
	}
	return id
}

// halts evaluates whether a list starts nothing more once an item has failed.
func (t *step) halts(v *state.Visit, each *profile.ForEach) (bool, []runlog.Reason) {
	if each.HaltOnFailure == nil {
		return false, nil
	}
	return verdict(t, "for_each.halt_on_failure", func() (bool, []runlog.Reason) {
		value, err := t.eval(v, each.HaltOnFailure)
		halts, ok := value.(bool)
		if err == nil && !ok {
			err = errors.New("it must give true or false")
		}
		if err != nil {
			return false, notEvaluable("for_each.halt_on_failure", err)
		}
		return halts, nil
	})
}
