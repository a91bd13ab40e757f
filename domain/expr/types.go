package expr

import (
	"maps"
	"slices"

	"cel.dev/cel-go/common/types"
)

// Type is a set of kinds of JSON value.
type Type uint8

// The types, which combine with |.
const (
	Null Type = 1 << iota
	Bool
	Int
	Float
	String
	// Strings is a list of strings, and List a list of anything.
	Strings
	List
	Map

	Number = Int | Float
	Any    = Null | Bool | Number | String | Strings | List | Map
)

// Names lists the kinds in the set, as people call them.
func (t Type) Names() []string {
	var names []string
	for _, kind := range []struct {
		set  Type
		name string
	}{
		{String, "text"}, {Number, "a number"}, {Int, "a whole number"}, {Float, "a fraction"}, {Bool, "a boolean"},
		{List | Strings, "a list"}, {List, "a list"}, {Strings, "a list of text"}, {Map, "a map"}, {Null, "null"},
	} {
		if t&kind.set == kind.set {
			names, t = append(names, kind.name), t&^kind.set
		}
	}
	return names
}

// admits reports whether a value of CEL's type may turn out to be of this type.
func (t Type) admits(actual *types.Type) bool {
	switch actual.Kind() {
	case types.DynKind, types.AnyKind, types.TypeParamKind:
		return true
	case types.NullTypeKind:
		return t&Null != 0
	case types.BoolKind:
		return t&Bool != 0
	case types.IntKind, types.UintKind:
		return t&Int != 0
	case types.DoubleKind:
		return t&Float != 0
	case types.StringKind:
		return t&String != 0
	case types.ListKind:
		return t&List != 0 || t&Strings != 0 && String.admits(actual.Parameters()[0])
	case types.MapKind, types.StructKind:
		return t&Map != 0
	case types.OpaqueKind:
		return t&Null != 0
	}
	return false
}

func (t Type) declared() *types.Type {
	switch t {
	case Bool:
		return types.BoolType
	case Int:
		return types.IntType
	case Float, Number:
		return types.DoubleType
	case String:
		return types.StringType
	case List:
		return types.NewListType(types.DynType)
	case Map:
		return anyMap
	}
	return types.DynType
}

// The records: types with a closed set of fields, whose values are plain maps.
const (
	inputsType = "chassis.Inputs"
	configType = "chassis.Config"
	stagesType = "chassis.Stages"
	runType    = "chassis.Run"
	stageType  = "chassis.Stage"
	listType   = "chassis.List"
	itemType   = "chassis.Item"

	databaseType = "chassis.Database"
)

var (
	anyMap     = types.NewMapType(types.StringType, types.DynType)
	stringList = types.NewListType(types.StringType)
)

type fields map[string]*types.Type

func (f fields) names() []string { return slices.Sorted(maps.Keys(f)) }

func (f fields) with(more fields) fields {
	maps.Copy(more, f)
	return more
}

// records tells CEL's checker about the records.
type records struct {
	types.Provider
	byName map[string]fields
}

func newRecords(base types.Provider, inputs map[string]Type, stages map[string]bool) records {
	text := types.StringType
	work := fields{"outcome": text, "status": text, "commit": text, "result": anyMap, "artifacts": anyMap, "changed": stringList}
	stage := work.with(fields{"current": types.BoolType})
	byName := map[string]fields{
		inputsType: {},
		stagesType: {},
		stageType:  stage,
		listType: stage.with(fields{
			"items": types.NewMapType(text, types.NewObjectType(itemType)), "done": stringList, "failed": stringList,
		}),
		itemType: work.with(fields{"key": text, "item": types.DynType, "stages": anyMap}),
		configType: {
			"setup": text, "test": text, "lint": text, "build": text, "structure": text,
			"test_report": text, "detectors": types.NewListType(types.DynType),
			"write": stringList, "protected": stringList, "values": anyMap, "database": types.NewObjectType(databaseType),
			"installed": text, "delivery": stringList, "issue_delivery": stringList,
		},
		databaseType: {
			"configured": types.BoolType, "migrations": text, "format": text, "production": text, "snapshot": text,
			"exposed_roles": stringList,
		},
		runType: {
			"id": text, "profile": text, "commit": text, "baseline": text, "first_baseline": text, "deliver": text, "base": text,
			"gates": types.NewMapType(text, text), "changed": stringList, "write": stringList, "attempt": types.IntType, "dispatches": types.IntType,
		},
	}
	for name, t := range inputs {
		byName[inputsType][name] = t.declared()
	}
	for id, isList := range stages {
		byName[stagesType][id] = types.NewObjectType(stageType)
		if isList {
			byName[stagesType][id] = types.NewObjectType(listType)
		}
	}
	return records{Provider: base, byName: byName}
}

func (r records) FindStructType(name string) (*types.Type, bool) {
	if _, ok := r.byName[name]; ok {
		return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
	}
	return r.Provider.FindStructType(name)
}

// FindStructFieldType finds even an unknown field, which Compile then refuses with a better message than CEL's.
func (r records) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	record, ok := r.byName[name]
	if !ok {
		return r.Provider.FindStructFieldType(name, field)
	}
	if t, ok := record[field]; ok {
		return &types.FieldType{Type: t}, true
	}
	return &types.FieldType{Type: types.DynType}, true
}
