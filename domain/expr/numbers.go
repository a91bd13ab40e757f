package expr

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// sameTyped lists the operators that take no mix of an integer and a double.
var sameTyped = []string{operators.Equals, operators.NotEquals, operators.Add, operators.Subtract, operators.Multiply, operators.Divide}

// widenLiterals reads a whole number that stands beside a number input as a
// double, so that inputs.limit == 1 means what it looks like.
func (e *Env) widenLiterals(parsed ast.Expr) {
	factory := ast.NewExprFactory()
	doubles := map[int64]bool{}
	ast.PostOrderVisit(parsed, ast.NewExprVisitor(func(node ast.Expr) {
		if operand, name, ok := member(node); ok && operand.AsIdent() == "inputs" && slices.Contains(e.numbers, name) {
			doubles[node.ID()] = true
		}
		call := node.AsCall()
		if !slices.Contains(sameTyped, call.FunctionName()) || !doubles[call.Args()[0].ID()] && !doubles[call.Args()[1].ID()] {
			return
		}
		doubles[node.ID()] = call.FunctionName() != operators.Equals && call.FunctionName() != operators.NotEquals
		for _, arg := range call.Args() {
			if whole, ok := arg.AsLiteral().(types.Int); ok {
				arg.SetKindCase(factory.NewLiteral(arg.ID(), types.Double(whole)))
			}
		}
	}))
}
