package profile

import (
	"slices"
	"strings"

	"chassis/domain/document"
	"chassis/domain/expr"
)

var (
	inputKeys  = []string{"type", "description", "default", "enum", "required", "changeable", "for_workers"}
	inputTypes = []InputType{String, Integer, Number, Boolean, List, Object, Tasks}
	spellings  = map[string]InputType{"bool": Boolean, "int": Integer, "array": List, "map": Object}
)

func (t InputType) values() expr.Type {
	switch t {
	case String:
		return expr.String
	case Integer:
		return expr.Int
	case Number:
		return expr.Number
	case Boolean:
		return expr.Bool
	case List, Tasks:
		return expr.List
	case Object:
		return expr.Map
	}
	return expr.Any
}

// inputs reads the inputs, and prepares the environment in which every expression is compiled.
func (p *parser) inputs(n *node) {
	entries := p.Entries(n, "inputs")
	declared := make([]*node, len(entries))
	types, capitals := map[string]expr.Type{}, map[string]bool{}
	for i, entry := range entries {
		input := Input{Name: p.name(entry.Key, "An input's name", inputName)}
		if entry.Value.Is(document.Scalar) {
			input.Type = p.inputType(entry.Value, nil)
		} else {
			declared[i] = p.Fields(entry.Value, "An input", inputKeys)
			input.Type = p.inputType(declared[i].Get("type"), declared[i].Get("default"))
		}
		upper := strings.ToUpper(input.Name)
		if capitals[upper] {
			p.Problem(entry.Key, "Two inputs would both be the variable CHASSIS_INPUT_%s.", upper).Then("Rename one.")
		}
		types[input.Name], capitals[upper] = input.Type.values(), true
		p.profile.Inputs = append(p.profile.Inputs, input)
	}
	lists := map[string]bool{}
	for id, d := range p.byID {
		lists[id] = d.isList
	}
	p.env = expr.NewEnv(types, lists)
	for i, fields := range declared {
		p.input(&p.profile.Inputs[i], fields)
	}
}

// inputType reads a type. Without one, it is that of a literal default, or else string.
func (p *parser) inputType(n, fallback *node) InputType {
	if n == nil {
		for _, t := range inputTypes {
			if fallback != nil && fallback.Get("expr") == nil && t.values()&typeOf(fallback.JSON()) != 0 {
				return t
			}
		}
		return String
	}
	if t, ok := spellings[n.Text]; ok {
		return t
	}
	return InputType(p.Choice(n, "An input's type", texts(inputTypes...)))
}

func (p *parser) input(input *Input, fields *node) {
	fallback, enum := fields.Get("default"), fields.Get("enum")
	input.Description = p.String(fields.Get("description"), "description")
	input.Withheld = !p.Bool(fields.Get("for_workers"), "for_workers", input.Type != Tasks)
	input.Default = p.value(fallback, "The default", expr.Scope{ConfigOnly: true}, shape{want: input.Type.values()})
	for _, item := range p.Items(enum) {
		input.Enum = append(input.Enum, p.String(item, "A value of enum"))
	}
	switch {
	case enum == nil:
	case input.Type != String || len(input.Enum) == 0:
		p.Problem(enum, "enum lists the values that an input of type string may take.").Then("List at least one, on a string, or remove enum.")
	case fallback.Is(document.Scalar) && !slices.Contains(input.Enum, fallback.Text):
		p.Problem(fallback, "The default %s is not in enum.", fallback.Describe()).Then("%s", document.Suggest(fallback.Text, input.Enum))
	}
	if required := fields.Get("required"); p.Bool(required, "required", fallback == nil) != (fallback == nil) {
		p.Problem(required, "An input is required exactly when it has no default.").Then("Remove required, and add or remove the default.")
	}
}
