package expr

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
)

// Parts is a set of the fields of a stage or an item that have to be read from evidence.
type Parts uint8

// The parts, which combine with |.
const (
	ResultPart Parts = 1 << iota
	ArtifactsPart
	ChangedPart
	ItemPart

	allParts = ResultPart | ArtifactsPart | ChangedPart | ItemPart
)

var partOf = map[string]Parts{"result": ResultPart, "artifacts": ArtifactsPart, "changed": ChangedPart, "item": ItemPart}

// partsRead finds what a checked expression may read of stages, and of lists' items.
// Where a record is used in any other way than for a constant field, that is all of it.
func partsRead(checked *ast.AST) (uses Uses) {
	for _, node := range ast.MatchDescendants(ast.NavigateAST(checked), ast.AllMatcher()) {
		record, direct := recordIn(node.Type())
		if record == "" || !direct && takenApart(node) {
			continue
		}
		parts := &uses.OfStages
		if record == itemType {
			parts = &uses.OfItems
		}
		selection, field := selected(node)
		switch {
		case selection == nil || !direct:
			*parts = allParts
			if record == listType {
				uses.OfItems = allParts
			}
		case field == "stages":
			*parts |= innerParts(selection)
		default:
			*parts |= partOf[field]
		}
	}
	return uses
}

// innerParts follows an item's stages, which have no types, through ID and a field.
func innerParts(stages ast.NavigableExpr) Parts {
	stage, _ := selected(stages)
	if stage == nil {
		return allParts
	}
	selection, field := selected(stage)
	if selection == nil || field == "items" {
		return allParts
	}
	return partOf[field]
}

// selected returns the access to a constant field of the node, if that is how it is used.
func selected(node ast.NavigableExpr) (ast.NavigableExpr, string) {
	if parent, found := node.Parent(); found {
		if operand, field, ok := member(parent); ok && operand.ID() == node.ID() {
			return parent, field
		}
	}
	return nil, ""
}

// takenApart reports whether a map of items yields only its keys, or values that keep their type.
func takenApart(items ast.NavigableExpr) bool {
	parent, found := items.Parent()
	if !found || items.Type().Kind() != types.MapKind || !isRecord(items.Type().Parameters()[1]) {
		return false
	}
	record, _ := recordIn(parent.Type())
	switch parent.Kind() {
	case ast.ComprehensionKind:
		return parent.AsComprehension().IterRange().ID() == items.ID()
	case ast.SelectKind:
		return parent.AsSelect().IsTestOnly() || record != ""
	case ast.CallKind:
		switch call := parent.AsCall(); call.FunctionName() {
		case overloads.Size:
			return true
		case operators.In:
			return call.Args()[1].ID() == items.ID()
		case inOrder, operators.Index, operators.OptIndex, operators.OptSelect:
			return call.Args()[0].ID() == items.ID() && record != ""
		}
	}
	return false
}

// recordIn names the type of stage or item that a type holds, and says whether it is just that.
func recordIn(t *types.Type) (record string, direct bool) {
	if slices.Contains([]string{stageType, listType, itemType}, t.TypeName()) {
		return t.TypeName(), true
	}
	for _, inner := range t.Parameters() {
		if record, direct := recordIn(inner); record != "" {
			return record, direct && t.Kind() == types.OpaqueKind
		}
	}
	return "", false
}

// isRecord reports whether a type is a stage or an item, or an optional one.
func isRecord(t *types.Type) bool {
	_, direct := recordIn(t)
	return direct
}
