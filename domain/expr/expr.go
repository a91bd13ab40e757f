// Package expr compiles and evaluates the CEL expressions of a profile. The
// same variables always give the same value.
package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"chassis/domain"
)

// Vars holds plain JSON values for the variables. Evaluation neither changes nor copies them.
type Vars struct {
	Inputs, Config, Result, Artifacts, Stages, Run map[string]any
	Item                                           any
	// Err says why the values could not be gathered. Evaluation then fails with it.
	Err error
	// Known, if set, says how much is known of each member of a map, by its name. An
	// expression whose value depends on the rest fails with ErrUnknown.
	Known func(name string, value any) Knowledge
}

// Uses says which variables an expression reads.
type Uses struct {
	Inputs, Config, Result, Item, Run bool
	// InputNames, Stages and Artifacts hold names, sorted.
	InputNames []string
	Stages     []string
	Artifacts  []string
	// AllArtifacts says that artifacts is read other than by a constant name.
	AllArtifacts bool
	// AllInputs says the same of inputs.
	AllInputs bool
	// OfStages and OfItems say what is read of those stages, and of their items.
	OfStages, OfItems Parts
}

// With returns what either reads.
func (u Uses) With(other Uses) Uses {
	return Uses{
		Inputs: u.Inputs || other.Inputs, Config: u.Config || other.Config, Result: u.Result || other.Result,
		Item: u.Item || other.Item, Run: u.Run || other.Run, AllArtifacts: u.AllArtifacts || other.AllArtifacts,
		Stages: union(u.Stages, other.Stages), Artifacts: union(u.Artifacts, other.Artifacts),
		InputNames: union(u.InputNames, other.InputNames), AllInputs: u.AllInputs || other.AllInputs,
		OfStages: u.OfStages | other.OfStages, OfItems: u.OfItems | other.OfItems,
	}
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	source  string
	uses    Uses
	program cel.Program
	// numbers names the inputs that are typed as doubles, though JSON may hold them as whole numbers.
	numbers []string
	// instead, if set, stands in for the program.
	instead func(Vars) (any, error)
}

// Source returns the expression as it was written.
func (e *Expr) Source() string { return e.source }

// Uses says what the expression reads. A nil expression reads nothing.
func (e *Expr) Uses() Uses {
	if e == nil {
		return Uses{}
	}
	return e.uses
}

// Eval returns nil, or a bool, int64, float64, string, []any or map[string]any.
func (e *Expr) Eval(vars Vars) (any, error) {
	value, err := e.eval(vars)
	if err != nil {
		return nil, err
	}
	return (&converter{}).plain(value, 0)
}

// Bool evaluates a condition. A value that is not a boolean is an error.
func (e *Expr) Bool(vars Vars) (bool, error) {
	value, err := e.eval(vars)
	if err != nil {
		return false, err
	}
	holds, ok := value.(types.Bool)
	if !ok {
		return false, fmt.Errorf("it gives a value of type %s, not true or false", value.Type().TypeName())
	}
	return bool(holds), nil
}

func (e *Expr) eval(vars Vars) (ref.Val, error) {
	if vars.Err != nil {
		return nil, vars.Err
	}
	if e.instead != nil {
		value, err := e.instead(vars)
		return types.DefaultTypeAdapter.NativeToValue(value), err
	}
	if e.uses.Inputs && len(e.numbers) > 0 {
		vars.Inputs = maps.Clone(vars.Inputs)
		for _, name := range e.numbers {
			if whole, ok := vars.Inputs[name].(int64); ok {
				vars.Inputs[name] = float64(whole)
			}
		}
	}
	gaps := gapsIn(vars)
	value, _, err := e.program.Eval(gaps.hide(map[string]any{
		"inputs": vars.Inputs, "config": vars.Config, "result": vars.Result, "artifacts": vars.Artifacts,
		"stages": vars.Stages, "run": vars.Run, "item": vars.Item,
	}))
	switch {
	case gaps.decided(value, err):
		return nil, ErrUnknown
	case err == nil:
		return value, nil
	case strings.Contains(err.Error(), "cost limit exceeded"):
		return nil, fmt.Errorf("it takes more than the limit of %d steps", MaxCost)
	}
	return nil, errors.New(short(err.Error()))
}

func short(text string) string { return domain.OneLine(domain.Clip(text, 200)) }
