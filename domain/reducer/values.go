package reducer

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"chassis/domain/bounds"
	"chassis/domain/expr"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// The limits on what expressions may yield.
const (
	maxPatterns = 1000
	maxItems    = 10_000
	maxKey      = 200
	// maxEnvValue stays under what Linux accepts for one variable.
	maxEnvValue = 100_000
)

// count evaluates a whole number within limits.
func (t *step) count(v *state.Visit, of string, value *expr.Value, least, most int64) (int, []runlog.Reason) {
	if literal, ok := value.Literal(); ok {
		if n, whole := literal.(int64); whole {
			return int(n), nil
		}
	}
	return verdict(t, of, func() (int, []runlog.Reason) {
		got, err := t.eval(v, value)
		if err != nil {
			return 0, notEvaluable(of, err)
		}
		n, whole := got.(int64)
		if double, ok := got.(float64); ok && math.Abs(double) <= float64(most) {
			n, whole = int64(double), double == math.Trunc(double)
		}
		if !whole || n < least || n > most {
			return 0, notEvaluable(of, fmt.Errorf("it must give a whole number from %d to %d", least, most))
		}
		return int(n), nil
	})
}

// patternsOf reads a list of path patterns. One pattern may stand alone.
func patternsOf(value any) ([]string, error) {
	list, ok := value.([]any)
	if _, single := value.(string); single {
		list, ok = []any{value}, true
	}
	if !ok || len(list) > maxPatterns {
		return nil, fmt.Errorf("it must be a list of at most %d path patterns", maxPatterns)
	}
	patterns := []string{}
	for i, item := range list {
		pattern, _ := item.(string)
		if err := bounds.CheckPattern(pattern); err != nil {
			return nil, fmt.Errorf("pattern %d %w", i+1, err)
		}
		patterns = union(patterns, pattern)
	}
	return patterns, nil
}

// keyOf reads an item's key.
func keyOf(value any) (string, error) {
	key, ok := Scalar(value)
	if _, flag := value.(bool); !ok || flag || key == "" || len(key) > maxKey {
		return "", fmt.Errorf("a key must be a number, or text of 1 to %d bytes", maxKey)
	}
	return key, nil
}

func keysOf(value any) ([]string, error) {
	list, ok := value.([]any)
	if !ok && value != nil {
		return nil, errors.New("it must give a list of keys")
	}
	var keys []string
	seen := map[string]bool{}
	for _, item := range list {
		key, err := keyOf(item)
		if err != nil {
			return nil, err
		}
		if !seen[key] {
			keys, seen[key] = append(keys, key), true
		}
	}
	return keys, nil
}

// Scalar writes a string, number or boolean as the text of an environment variable.
func Scalar(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case bool:
		return strconv.FormatBool(value), true
	case int64:
		return strconv.FormatInt(value, 10), true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	}
	return "", false
}

func envOf(value any) (map[string]string, error) {
	object, ok := value.(map[string]any)
	if !ok && value != nil {
		return nil, errors.New("it must give a map")
	}
	env := make(map[string]string, len(object))
	for _, name := range slices.Sorted(maps.Keys(object)) {
		text, ok := Scalar(object[name])
		switch {
		case name == "" || strings.ContainsAny(name, "=\x00") || strings.HasPrefix(name, "CHASSIS_"):
			return nil, fmt.Errorf("%q cannot be a variable's name", name)
		case !ok || strings.ContainsRune(text, 0) || len(text) > maxEnvValue:
			return nil, fmt.Errorf("%s must be a number, a boolean, or text of at most %d bytes with no NUL", name, maxEnvValue)
		}
		env[name] = text
	}
	return env, nil
}

// values evaluates what a stage hands to its work.
func (t *step) values(v *state.Visit) (state.Values, []runlog.Reason) {
	stage := t.stage(v)
	var values state.Values
	env, err := t.eval(v, stage.Env)
	if err == nil {
		values.Env, err = envOf(env)
	}
	if err != nil {
		return values, notEvaluable("env", err)
	}
	switch {
	case stage.Run != nil:
		command, err := t.eval(v, stage.Run)
		if values.Command, _ = command.(string); err == nil && strings.TrimSpace(values.Command) == "" {
			err = errors.New("it gives no command")
		}
		if err != nil {
			return values, notEvaluable("run", err)
		}
	case stage.Use != nil:
		arguments, err := t.eval(v, stage.Use.With)
		var ok bool
		if values.With, ok = arguments.(map[string]any); err == nil && !ok {
			err = errors.New("it must give a map")
		}
		if err != nil {
			return values, notEvaluable("with", err)
		}
	case stage.Agent != nil:
		if values.Context, err = t.eval(v, stage.Agent.Context); err != nil {
			return values, notEvaluable("agent.context", err)
		}
	}
	return values, nil
}
