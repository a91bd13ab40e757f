package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"

	"chassis/domain"
	"chassis/domain/document"
)

// Env compiles the expressions of one profile.
type Env struct {
	numbers []string
	// prepare waits for the first expression, since many profiles have none.
	prepare func() (*cel.Env, error)
	records records
}

// NewEnv takes the type of each input, and says of each stage whether it is a list.
func NewEnv(inputs map[string]Type, stages map[string]bool) *Env {
	env := &Env{}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if inputs[name] == Number || inputs[name] == Float {
			env.numbers = append(env.numbers, name)
		}
	}
	env.prepare = sync.OnceValues(func() (*cel.Env, error) {
		base, err := library()
		if err != nil {
			return nil, err
		}
		env.records = newRecords(base.CELTypeProvider(), inputs, stages)
		return base.Extend(cel.CustomTypeProvider(env.records))
	})
	return env
}

// Scope says what an expression may read where it stands.
type Scope struct {
	// ConfigOnly leaves nothing but config.
	ConfigOnly bool
	Item       bool
	// Result makes result and the named Artifacts available.
	Result    bool
	Artifacts []string
	Stages    []string
}

// Compile checks an expression that must give a value of the wanted type. Its error is a *domain.Refusal.
func (e *Env) Compile(source string, scope Scope, want Type) (*Expr, error) {
	env, err := e.prepare()
	switch {
	case err != nil:
		return nil, invalid("Expressions cannot be compiled: %v.", err)
	case strings.TrimSpace(source) == "":
		return nil, invalid("The expression is empty.").Then("Write a CEL expression.")
	case len(source) > MaxLength:
		return nil, invalid("The expression is longer than %d bytes.", MaxLength).Then("Split it, or move the work into a command.")
	}
	parsed, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, refuseIssue("is not valid CEL", issues).Then("Check its quotes, brackets and operators. It may nest %d deep.", MaxNesting)
	}
	walk := walker{scope: scope, stages: e.records.byName[stagesType], factory: ast.NewExprFactory(), lastID: ast.MaxID(parsed.NativeRep())}
	if walk.visit(parsed.NativeRep().Expr(), nil); walk.refusal != nil {
		return nil, walk.refusal
	}
	e.widenLiterals(parsed.NativeRep().Expr())
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, e.refuseCheck(env, issues)
	}
	if refusal := e.unknownField(checked.NativeRep()); refusal != nil {
		return nil, refusal
	}
	if !want.admits(checked.OutputType()) {
		return nil, invalid("The expression gives a value of type %s.", checked.OutputType()).
			Then("Make it give %s.", document.Either((want &^ Null).Names()))
	}
	program, err := env.Program(checked, cel.CostTracking(sizeCosts{}), cel.CostLimit(MaxCost))
	if err != nil {
		return nil, invalid("The expression cannot be used: %s.", short(err.Error())).Then("Write it another way.")
	}
	return &Expr{source: source, uses: walk.uses.With(partsRead(checked.NativeRep())), program: program, numbers: e.numbers}, nil
}

func invalid(format string, args ...any) *domain.Refusal {
	return domain.Refuse(domain.Invalid, format, args...)
}

func refuseIssue(fault string, issues *cel.Issues) *domain.Refusal {
	first := issues.Errors()[0]
	cause, _, _ := strings.Cut(strings.TrimPrefix(first.Message, "Syntax error: "), " expecting {")
	where := ""
	if line, column := first.Location.Line(), first.Location.Column()+1; line > 1 {
		where = fmt.Sprintf(" at its line %d, character %d", line, column)
	} else if line == 1 && column > 0 {
		where = fmt.Sprintf(" at character %d", column)
	}
	return invalid("The expression %s%s: %s.", fault, where, short(cause))
}

func (e *Env) refuseCheck(env *cel.Env, issues *cel.Issues) *domain.Refusal {
	rest, undeclared := strings.CutPrefix(issues.Errors()[0].Message, "undeclared reference to '")
	if !undeclared {
		return refuseIssue("is ill-typed", issues).Then("Give each operator values of the types that it takes; int(), double() and string() convert.")
	}
	name, _, _ := strings.Cut(rest, "'")
	refusal := invalid("The expression uses %s, which is no variable or function.", document.Quote(name))
	functions := slices.DeleteFunc(slices.Sorted(maps.Keys(env.Functions())), func(f string) bool { return f[0] < 'a' })
	if near := document.Nearest(name, slices.Concat(variables, functions)); near != "" {
		return refusal.Then("Did you mean %q?", near)
	}
	return refusal.Then("Put text in quotes, or start from %s.", document.Either(variables))
}

// unknownField refuses the first field that its record does not have.
func (e *Env) unknownField(checked *ast.AST) (refusal *domain.Refusal) {
	ast.PostOrderVisit(checked.Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		operand, field, ok := member(node)
		if !ok || refusal != nil {
			return
		}
		name := checked.GetType(operand.ID()).TypeName()
		record, closed := e.records.byName[name]
		if _, known := record[field]; !closed || known {
			return
		}
		refusal = invalid("%s has no field %s.", map[string]string{
			inputsType: "inputs", configType: "config", runType: "run", stagesType: "stages",
			stageType: "A stage that is not a list", listType: "A list", itemType: "An item of a list",
		}[name], document.Quote(field)).Then("%s", document.Suggest(field, record.names()))
	}))
	return refusal
}
