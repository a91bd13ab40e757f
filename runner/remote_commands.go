package runner

import (
	"reflect"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/expr"
)

// checkRemoteCommands refuses an input that would bring a command which the base commit does not hold.
func (p *Plan) checkRemoteCommands() error {
	c := p.def.Config
	configured := []string{strings.TrimSpace(c.Test), strings.TrimSpace(c.Lint), strings.TrimSpace(c.Build)}
	for _, in := range p.def.Profile.CommandInputs() {
		if _, given := p.Inputs[in.Name]; !given {
			continue
		}
		value := p.def.Inputs[in.Name]
		if text, _ := value.(string); strings.TrimSpace(text) != "" && slices.Contains(configured, strings.TrimSpace(text)) {
			continue
		}
		if in.Default != nil {
			if usual, err := in.Default.Eval(expr.Vars{Config: c.Value()}); err == nil && reflect.DeepEqual(usual, value) {
				continue
			}
		}
		return domain.Refuse(domain.Forbidden, "The input %s becomes a command, and no command is accepted through the API, a page or a schedule.", in.Name).
			Then("Leave it out, give the test, lint or build command of %s, or use chassis run on the machine itself.", config.Path)
	}
	return nil
}
