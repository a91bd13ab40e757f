package expr

import (
	"cmp"
	"slices"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"

	"chassis/domain/bounds"
)

// The limits on one expression.
const (
	MaxLength  = 8192
	MaxNesting = 64
	MaxCost    = 2_000_000
)

// inOrder is called on whatever a comprehension ranges over. Nobody can write its name.
const inOrder = "@in_order"

// library declares the functions and variables. The extensions' versions are
// pinned so that a frozen profile means the same after an upgrade.
var library = sync.OnceValues(func() (*cel.Env, error) {
	same := cel.TypeParamType("T")
	return cel.NewEnv(
		cel.ParserExpressionSizeLimit(MaxLength), cel.ParserRecursionLimit(MaxNesting),
		cel.CrossTypeNumericComparisons(true), cel.DefaultUTCTimeZone(true),
		cel.OptionalTypes(cel.OptionalTypesVersion(2)),
		cel.ASTValidators(cel.ValidateRegexLiterals()),
		ext.Strings(ext.StringsVersion(5)), ext.Lists(ext.ListsVersion(3), ext.ListsMaxRangeSize(100_000)),
		ext.Sets(), ext.Math(ext.MathVersion(2)), ext.Bindings(), ext.TwoVarComprehensions(), ext.Regex(),
		cel.Function(inOrder, cel.Overload("in_order", []*cel.Type{same}, same, cel.UnaryBinding(ordered))),
		cel.Function("glob", cel.Overload("glob", []*cel.Type{cel.StringType, cel.StringType}, cel.BoolType, cel.BinaryBinding(glob))),
		cel.Function("test_files", cel.Overload("test_files", []*cel.Type{cel.StringType}, cel.ListType(cel.StringType), cel.UnaryBinding(testFiles))),
		cel.Variable("inputs", cel.ObjectType(inputsType)), cel.Variable("config", cel.ObjectType(configType)),
		cel.Variable("stages", cel.ObjectType(stagesType)), cel.Variable("run", cel.ObjectType(runType)),
		cel.Variable("result", anyMap), cel.Variable("artifacts", anyMap), cel.Variable("item", cel.DynType),
	)
})

func glob(pattern, path ref.Val) ref.Val {
	text, _ := pattern.(types.String)
	name, _ := path.(types.String)
	if err := bounds.CheckPattern(string(text)); err != nil {
		return types.NewErr("glob cannot use its pattern: %v", err)
	}
	return types.Bool(bounds.Match(string(text), string(name)))
}

func testFiles(command ref.Val) ref.Val {
	text, _ := command.(types.String)
	return types.NewStringList(types.DefaultTypeAdapter, bounds.TestFiles(string(text)))
}

type orderedMap struct{ traits.Mapper }

func (m orderedMap) Iterator() traits.Iterator {
	return types.NewRefValList(types.DefaultTypeAdapter, sortedKeys(m.Mapper)).Iterator()
}

func ordered(value ref.Val) ref.Val {
	if mapper, ok := value.(traits.Mapper); ok {
		return orderedMap{mapper}
	}
	return value
}

func sortedKeys(mapper traits.Mapper) []ref.Val {
	var keys []ref.Val
	for it := mapper.Iterator(); it.HasNext() == types.True; {
		keys = append(keys, it.Next())
	}
	slices.SortFunc(keys, func(a, b ref.Val) int {
		if order := cmp.Compare(a.Type().TypeName(), b.Type().TypeName()); order != 0 {
			return order
		}
		if comparer, ok := a.(traits.Comparer); ok {
			order, _ := comparer.Compare(b).(types.Int)
			return int(order)
		}
		return cmp.Compare(types.Format(a), types.Format(b))
	})
	return keys
}

// sizeCosts charges by size for the calls that CEL would count as one step:
// ours, and those whose operands' types are known only when they run.
type sizeCosts struct{}

func (sizeCosts) CallCost(function, overload string, args []ref.Val, result ref.Val) *uint64 {
	var cost uint64
	switch {
	case function == "glob":
		cost = 5
	case function == "test_files":
		cost = 20 + sizeOf(args[0])
	case function == inOrder && result.Type() == types.MapType:
		cost = 1 + sizeOf(result)
	case overload == "" && function == operators.In && args[1].Type() == types.ListType:
		cost = 1 + sizeOf(args[1])/10
	case overload == "" && function == operators.Add && result.Type() == types.StringType:
		cost = 1 + sizeOf(result)/10
	default:
		return nil
	}
	return &cost
}

func sizeOf(value ref.Val) uint64 {
	if sizer, ok := value.(traits.Sizer); ok {
		size, _ := sizer.Size().(types.Int)
		return uint64(size)
	}
	return 0
}
