package profile

import (
	"slices"

	"chassis/domain/expr"
)

// CommandInputs lists the inputs whose free text becomes a command, or part of one. Tasks are left to their own rules.
func (p *Profile) CommandInputs() (inputs []Input) {
	read := commandsOf(p.Stages)
	for _, in := range p.Inputs {
		free := in.Type == String && in.Enum == nil || in.Type == List || in.Type == Object
		if free && (read.AllInputs || slices.Contains(read.InputNames, in.Name)) {
			inputs = append(inputs, in)
		}
	}
	return inputs
}

// commandsOf returns what the stages' commands read, those given to actions included, and through a list's items too.
func commandsOf(stages []*Stage) (uses expr.Uses) {
	for _, s := range stages {
		uses = uses.With(s.Run.Uses())
		if s.Use != nil {
			for _, name := range []string{"command", "commands", "build"} {
				uses = uses.With(s.Use.With.UsesOf(name))
			}
		}
		nested := commandsOf(s.Body)
		if nested.Item {
			nested = nested.With(s.ForEach.In.Uses())
		}
		uses = uses.With(nested)
	}
	return uses
}
