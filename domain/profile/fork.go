package profile

import (
	"cmp"
	"slices"

	"chassis/domain/document"
	"chassis/domain/expr"
)

var (
	forkKeys   = []string{"question", "policy", "policy_file", "options", "rules", "otherwise", "expires"}
	optionKeys = []string{"label", "description", "irreversible", "widens"}
	ruleKeys   = []string{"when", "choose"}
)

func (p *parser) fork(n *node, scope expr.Scope) *Fork {
	fields := p.Fields(n, "fork", forkKeys)
	question := p.Need(fields, "The fork", "question", "Keep this repair?")
	fork := &Fork{
		Question:  p.Filled(cmp.Or(question.Get("expr"), question), "fork.question"),
		Asks:      p.computed(question, "fork.question", scope),
		Policy:    p.prose(fields, "policy"),
		Options:   p.options(p.Need(fields, "The fork", "options", "{keep: {}, drop: {}}"), scope),
		Otherwise: cmp.Or(Oversight(p.Choice(fields.Get("otherwise"), "fork.otherwise", texts(ByOperator, ByHuman))), ByHuman),
	}
	if fork.ExpiresAfter = p.computed(fields.Get("expires"), "fork.expires", scope); fork.ExpiresAfter == nil {
		fork.Expires = p.Duration(fields.Get("expires"), "fork.expires", 0)
	}
	names := fork.optionNames()
	for _, item := range p.Items(fields.Get("rules")) {
		rule := p.Fields(item, "A rule", ruleKeys)
		fork.Rules = append(fork.Rules, Rule{
			When:   p.expression(p.Need(rule, "This rule", "when", "run.dispatches < 3"), "when", scope, expr.Bool),
			Choose: p.Choice(p.Need(rule, "This rule", "choose", "OPTION"), "choose, which names an option,", names),
		})
	}
	return fork
}

func (f *Fork) optionNames() []string {
	names := make([]string, len(f.Options))
	for i, option := range f.Options {
		names[i] = option.Name
	}
	return names
}

func (p *parser) options(n *node, scope expr.Scope) []Option {
	var entries []document.Entry
	if n.Is(document.List) {
		for _, item := range n.Items {
			entries = append(entries, document.Entry{Key: item})
		}
	} else {
		entries = p.Entries(n, "fork.options")
	}
	if n != nil && !n.Is(document.Scalar) && len(entries) == 0 {
		p.Problem(n, "The fork has no options.").Then("Name its choices, as in options: {keep: {}, drop: {}}")
	}
	var options []Option
	for _, entry := range entries {
		fields := p.Fields(entry.Value, "An option", optionKeys)
		option := Option{
			Name:         p.name(entry.Key, "An option's name", word),
			Label:        p.String(fields.Get("label"), "label"),
			Description:  p.String(fields.Get("description"), "description"),
			Irreversible: p.Bool(fields.Get("irreversible"), "irreversible", false),
			Widens:       p.value(fields.Get("widens"), "widens", scope, widensShape),
		}
		switch name := option.Name; {
		case name == "":
		case name == Escalate || name == NeedsScope || name == NeedsDecision || IsReserved(name):
			p.Problem(entry.Key, "An option cannot be called %s, which has a meaning of its own.", name).Then("Rename the option.")
		case slices.ContainsFunc(options, func(other Option) bool { return other.Name == name }):
			p.Problem(entry.Key, "The option %s is listed twice.", entry.Key.Describe()).Then("Remove one.")
		default:
			options = append(options, option)
		}
	}
	return options
}
