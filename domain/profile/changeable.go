package profile

import (
	"slices"

	"chassis/domain/document"
	"chassis/domain/expr"
)

// Changeable says that a person may change an input while the run is open.
type Changeable struct {
	// List is set on a list, which can only grow: the top-level stage that takes its items.
	List string
	// BackTo is the top-level stage that a run which has got that far returns to. It may be empty.
	BackTo string
}

// Input finds an input.
func (p *Profile) Input(name string) (Input, bool) {
	if i := slices.IndexFunc(p.Inputs, func(in Input) bool { return in.Name == name }); i >= 0 {
		return p.Inputs[i], true
	}
	return Input{}, false
}

// ListsOver returns the top-level lists whose items are exactly those of an input.
func (p *Profile) ListsOver(input string) []*Stage {
	return slices.DeleteFunc(slices.Clone(p.Stages), func(s *Stage) bool { return s.ForEach == nil || s.ForEach.Input != input })
}

// Commands returns what the run commands of a stage, and of those nested in it, read.
func (s *Stage) Commands() expr.Uses {
	uses := s.Run.Uses()
	for _, nested := range s.Body {
		uses = uses.With(nested.Commands())
	}
	return uses
}

// changeables reads each input's changeable, once the stages are known.
func (p *parser) changeables(inputs *node) {
	for i := range p.profile.Inputs {
		input := &p.profile.Inputs[i]
		n := inputs.Get(input.Name).Get("changeable")
		if !n.Is(document.Map) && !p.Bool(n, "changeable", false) {
			continue
		}
		input.Changeable = &Changeable{}
		if input.Type.IsList() {
			p.growing(input, n)
			continue
		}
		var ids []string
		for _, stage := range p.profile.Stages {
			ids = append(ids, stage.ID)
			if read := stage.Commands(); read.AllInputs || slices.Contains(read.InputNames, input.Name) {
				p.Problem(n, "The input %s cannot be changeable, because a command of the stage %s is made from it.", input.Name, stage.ID).
					Then("Remove changeable, or hand the value to a fixed command through env.")
			}
		}
		if n.Is(document.Map) {
			input.Changeable.BackTo = p.Choice(p.Fields(n, "changeable", []string{"back_to"}).Get("back_to"), "changeable.back_to", ids)
		}
	}
}

func (p *parser) growing(input *Input, n *node) {
	switch lists := p.profile.ListsOver(input.Name); {
	case n.Is(document.Map):
		p.Problem(n, "A changeable list takes no back_to: an added item takes the run back to its list.").Then("Write changeable: true.")
	case len(lists) != 1:
		p.Problem(n, "A changeable list needs exactly one top-level stage that takes its items, and %s has %d.", input.Name, len(lists)).
			Then("Write for_each: {in: inputs.%s} on one.", input.Name)
	default:
		input.Changeable.List = lists[0].ID
	}
}
