package expr

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"chassis/domain"
	"chassis/domain/document"
)

var variables = []string{"inputs", "config", "stages", "run", "item", "result", "artifacts"}

// walker goes over a parsed expression. It finds what is read, holds that
// against the scope, and makes comprehensions range over maps in key order.
type walker struct {
	scope   Scope
	stages  fields
	factory ast.ExprFactory
	lastID  int64

	uses    Uses
	refusal *domain.Refusal
}

// member recognises x.name, has(x.name), x.?name, x["name"], x[?"name"] and "name" in x.
func member(node ast.Expr) (operand ast.Expr, name string, ok bool) {
	if node.Kind() == ast.SelectKind {
		return node.AsSelect().Operand(), node.AsSelect().FieldName(), true
	}
	if node.Kind() != ast.CallKind {
		return nil, "", false
	}
	var key ast.Expr
	switch args := node.AsCall().Args(); node.AsCall().FunctionName() {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		operand, key = args[0], args[1]
	case operators.In:
		operand, key = args[1], args[0]
	default:
		return nil, "", false
	}
	text, ok := key.AsLiteral().(types.String)
	return operand, string(text), ok
}

// variable returns the name of the variable that node is, or "". Names in local are a comprehension's own.
func variable(node ast.Expr, local []string) string {
	name := node.AsIdent()
	if len(name) > 0 && name[0] == '.' {
		name, local = name[1:], nil
	}
	if !slices.Contains(variables, name) || slices.Contains(local, name) {
		return ""
	}
	return name
}

func (w *walker) visit(node ast.Expr, local []string) {
	if operand, field, ok := member(node); ok {
		if name := variable(operand, local); name != "" {
			w.read(name, &field)
			if name != "item" && name != "result" && name != "artifacts" {
				w.selectField(node, operand, field)
			}
			return
		}
	}
	var children []ast.Expr
	switch node.Kind() {
	case ast.IdentKind:
		if name := variable(node, local); name != "" {
			w.read(name, nil)
		}
	case ast.SelectKind:
		children = append(children, node.AsSelect().Operand())
	case ast.CallKind:
		if node.AsCall().IsMemberFunction() {
			children = append(children, node.AsCall().Target())
		}
		children = append(children, node.AsCall().Args()...)
	case ast.ListKind:
		children = node.AsList().Elements()
	case ast.MapKind:
		for _, entry := range node.AsMap().Entries() {
			children = append(children, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	case ast.StructKind:
		w.refuse(invalid("The expression builds a message, which JSON cannot hold.").Then(`Write a map: {"name": value}.`))
	case ast.ComprehensionKind:
		w.comprehension(node, local)
	}
	for _, child := range children {
		w.visit(child, local)
	}
}

// selectField spells every access to a record as a selection, which is all that CEL checks on one.
func (w *walker) selectField(node, operand ast.Expr, field string) {
	switch node.AsCall().FunctionName() {
	case operators.Index:
		node.SetKindCase(w.factory.NewSelect(node.ID(), operand, field))
	case operators.In:
		node.SetKindCase(w.factory.NewPresenceTest(node.ID(), operand, field))
	case operators.OptIndex:
		node.SetKindCase(w.factory.NewCall(node.ID(), operators.OptSelect, node.AsCall().Args()...))
	}
}

func (w *walker) comprehension(node ast.Expr, local []string) {
	loop := node.AsComprehension()
	w.visit(loop.IterRange(), local)
	w.visit(loop.AccuInit(), local)
	inner := slices.Concat(local, []string{loop.AccuVar(), loop.IterVar(), loop.IterVar2()})
	w.visit(loop.LoopCondition(), inner)
	w.visit(loop.LoopStep(), inner)
	w.visit(loop.Result(), inner[:len(local)+1])
	if loop.IterRange().Kind() == ast.ListKind {
		return
	}
	w.lastID++
	node.SetKindCase(w.factory.NewComprehensionTwoVar(node.ID(), w.factory.NewCall(w.lastID, inOrder, loop.IterRange()),
		loop.IterVar(), loop.IterVar2(), loop.AccuVar(), loop.AccuInit(), loop.LoopCondition(), loop.LoopStep(), loop.Result()))
}

// read notes the use of one field of a variable, or of all of it when field is nil.
func (w *walker) read(name string, field *string) {
	switch {
	case w.scope.ConfigOnly && name != "config":
		w.refuse(invalid("%s is not available here.", name).Then("An input's default can read only config."))
	case name == "item" && !w.scope.Item:
		w.refuse(invalid("item is not available here.").Then("Use it inside a list, or in for_each.key, after or paths."))
	case (name == "result" || name == "artifacts") && !w.scope.Result:
		w.refuse(invalid("%s is available only in require and in a retry edge's items.", name).
			Then("Read an earlier stage's as stages.ID.%s.", name))
	}
	switch name {
	case "inputs":
		w.uses.Inputs, w.uses.AllInputs = true, w.uses.AllInputs || field == nil
		if field != nil {
			w.uses.InputNames = append(w.uses.InputNames, *field)
		}
	case "config":
		w.uses.Config = true
	case "run":
		w.uses.Run = true
	case "item":
		w.uses.Item = true
	case "result":
		w.uses.Result = true
	case "artifacts":
		w.readArtifact(field)
	case "stages":
		w.readStage(field)
	}
}

func (w *walker) readArtifact(name *string) {
	if name == nil {
		w.uses.AllArtifacts = true
		return
	}
	if !slices.Contains(w.scope.Artifacts, *name) {
		remedy := "Declare it under artifacts, or read another stage's as stages.ID.artifacts."
		if len(w.scope.Artifacts) > 0 {
			remedy = document.Suggest(*name, w.scope.Artifacts)
		}
		w.refuse(invalid("This stage declares no artifact %s.", document.Quote(*name)).Then("%s", remedy))
	}
	w.uses.Artifacts = append(w.uses.Artifacts, *name)
}

func (w *walker) readStage(id *string) {
	switch {
	case id == nil:
		w.refuse(invalid("stages can be read only by a constant name.").Then(`Write stages.ID, stages["ID"] or has(stages.ID).`))
	case slices.Contains(w.scope.Stages, *id):
		w.uses.Stages = append(w.uses.Stages, *id)
	case w.stages[*id] != nil:
		w.refuse(invalid("The stage %s is inside a list, and cannot be seen from here.", document.Quote(*id)).
			Then("Read it through the list: stages.LIST.items[KEY].stages.%s.", *id))
	default:
		w.refuse(invalid("There is no stage %s.", document.Quote(*id)).Then("%s", document.Suggest(*id, w.scope.Stages)))
	}
}

func (w *walker) refuse(refusal *domain.Refusal) {
	if w.refusal == nil {
		w.refusal = refusal
	}
}
