package expr

import (
	"errors"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// ErrUnknown says that an expression's value depends on something that Vars.Known does not know.
var ErrUnknown = errors.New("it depends on a value that is not known")

// Knowledge is how much is known of a value.
type Knowledge int

// The degrees of knowledge.
const (
	Whole Knowledge = iota
	// Part is for a map that may have members besides those that it holds.
	Part
	Nothing
)

// Instead returns an expression that reads and is written the same, and whose value comes from eval.
func (e *Expr) Instead(eval func(Vars) (any, error)) *Expr {
	return &Expr{source: e.source, uses: e.uses, instead: eval}
}

// Instead is the same for a value. One that holds no expression is returned as it is.
func (v *Value) Instead(eval func(Vars) (any, error)) *Value {
	if v == nil || !v.computed {
		return v
	}
	return NewValue(&Expr{uses: v.uses, instead: eval})
}

// gaps puts errors in place of what is not known. CEL then decides what it can
// without them, as in true || unknown. A nil gaps hides nothing.
type gaps struct {
	known func(string, any) Knowledge
	// surveyed says that a partly known map was read as a whole.
	surveyed bool
}

func gapsIn(vars Vars) *gaps {
	if vars.Known == nil {
		return nil
	}
	return &gaps{known: vars.Known}
}

func (g *gaps) hide(object map[string]any) map[string]any {
	if g == nil {
		return object
	}
	hidden := make(map[string]any, len(object))
	for name, value := range object {
		members, isMap := value.(map[string]any)
		switch knowledge := g.known(name, value); {
		case knowledge == Nothing:
			hidden[name] = types.WrapErr(ErrUnknown)
		case knowledge == Part:
			hidden[name] = partialMap{types.NewStringInterfaceMap(types.DefaultTypeAdapter, members), g}
		case isMap:
			hidden[name] = g.hide(members)
		default:
			hidden[name] = value
		}
	}
	return hidden
}

// decided reports whether the gaps had a part in the result of an evaluation.
func (g *gaps) decided(value ref.Val, err error) bool {
	if g == nil {
		return false
	}
	if err == nil {
		_, err = (&converter{}).plain(value, 0)
	}
	return g.surveyed || err != nil && strings.Contains(err.Error(), ErrUnknown.Error())
}

type partialMap struct {
	traits.Mapper
	gaps *gaps
}

func (m partialMap) Find(key ref.Val) (ref.Val, bool) {
	if value, found := m.Mapper.Find(key); found {
		return value, true
	}
	return types.WrapErr(ErrUnknown), false
}

func (m partialMap) Get(key ref.Val) ref.Val {
	value, _ := m.Find(key)
	return value
}

func (m partialMap) Contains(key ref.Val) ref.Val {
	value, found := m.Find(key)
	if found {
		return types.True
	}
	return value
}

func (m partialMap) Size() ref.Val {
	m.gaps.surveyed = true
	return m.Mapper.Size()
}

func (m partialMap) Iterator() traits.Iterator {
	m.gaps.surveyed = true
	return m.Mapper.Iterator()
}
