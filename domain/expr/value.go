package expr

import (
	"maps"
	"slices"
)

// Value is a JSON tree in which any node may be an expression. A nil Value
// reads nothing and yields nil.
type Value struct {
	tree     any
	uses     Uses
	computed bool
}

// NewValue wraps a tree of plain JSON values and *Expr, which must not change afterwards.
func NewValue(tree any) *Value {
	v := &Value{tree: tree}
	_, _ = fill(tree, func(e *Expr) (any, error) {
		v.uses, v.computed = v.uses.With(e.uses), true
		return nil, nil
	})
	return v
}

// Uses says what the value's expressions read.
func (v *Value) Uses() Uses {
	if v == nil {
		return Uses{}
	}
	return v.uses
}

// Eval returns a new tree with each expression replaced by what it gives.
func (v *Value) Eval(vars Vars) (any, error) {
	if v == nil {
		return nil, nil
	}
	return fill(v.tree, func(e *Expr) (any, error) { return e.Eval(vars) })
}

// Literal returns the value when it holds no expression.
func (v *Value) Literal() (any, bool) {
	if v == nil || v.computed {
		return nil, false
	}
	tree, err := v.Eval(Vars{})
	return tree, err == nil
}

// UsesOf returns what one member of a map reads. Of a value that is not written as a map, it returns all.
func (v *Value) UsesOf(member string) Uses {
	if members, ok := v.tree.(map[string]any); ok {
		return NewValue(members[member]).uses
	}
	return v.uses
}

func fill(tree any, eval func(*Expr) (any, error)) (filled any, err error) {
	switch tree := tree.(type) {
	case *Expr:
		return eval(tree)
	case []any:
		list := make([]any, len(tree))
		for i, item := range tree {
			if list[i], err = fill(item, eval); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		object := make(map[string]any, len(tree))
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			if object[key], err = fill(tree[key], eval); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return tree, nil
}
