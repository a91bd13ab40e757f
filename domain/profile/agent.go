package profile

import (
	"cmp"
	"slices"

	"chassis/domain/document"
	"chassis/domain/expr"
)

const defaultRole = "worker"

var (
	agentKeys = []string{
		"role", "prompt", "prompt_file", "tools", "provider", "model", "command", "write", "context", "returns", "conversation", "recap", "certifies",
	}
	allTools = []Tool{ToolRead, ToolWrite, ToolShell, ToolWeb}
)

func (p *parser) agent(n *node, scope expr.Scope) *Agent {
	fields := p.Fields(n, "agent", agentKeys)
	agent := &Agent{
		Role:      cmp.Or(p.name(fields.Get("role"), "A role", word), defaultRole),
		Prompt:    p.prose(fields, "prompt"),
		Tools:     p.tools(fields.Get("tools")),
		Provider:  p.value(fields.Get("provider"), "agent.provider", scope, textShape),
		Model:     p.String(fields.Get("model"), "agent.model"),
		Command:   p.Filled(fields.Get("command"), "agent.command"),
		Write:     p.value(fields.Get("write"), "agent.write", scope, patternsShape),
		Context:   p.value(fields.Get("context"), "agent.context", scope, anyShape),
		Certifies: p.Filled(fields.Get("certifies"), "agent.certifies"),
		Returns:   p.returns(fields.Get("returns")),

		ProjectConversation: p.Choice(fields.Get("conversation"), "agent.conversation", []string{"project", "fresh"}) == "project",
	}
	if agent.Recap = p.Int(fields.Get("recap"), "agent.recap", 0, MaxRecap, 0); agent.Recap > 0 && !scope.Item {
		p.Problem(fields.Get("recap"), "agent.recap tells of a list's finished items, and this stage is in no list.").Then("Remove it.")
	}
	if fields.Get("prompt") == nil && fields.Get("prompt_file") == nil && fields.Get("command") == nil {
		p.Problem(fields, "The agent has no prompt.").Then("Say what the worker is to do, in prompt or prompt_file.")
	}
	if provider := fields.Get("provider"); provider != nil && agent.Command != "" && provider.Text != "command" {
		p.Problem(provider, "The agent has both a provider and a command of its own.").Then("Keep one of them.")
	}
	if write := fields.Get("write"); write.Is(document.Scalar) && typeOf(write.Value) == expr.Bool {
		p.Problem(write, "agent.write takes patterns, not %s.", write.Text).Then("To let the worker write, add write to tools.")
	} else if write != nil && !slices.Contains(agent.Tools, ToolWrite) {
		p.Problem(write, "agent.write narrows what the worker may write, and it lacks the write tool.").Then("Add write to tools, or remove agent.write.")
	}
	return agent
}

// tools returns read and the tools that n lists, in a fixed order.
func (p *parser) tools(n *node) []Tool {
	listed := []Tool{ToolRead}
	for _, item := range p.Items(n) {
		listed = append(listed, Tool(p.Choice(item, "A tool", texts(allTools...))))
	}
	return slices.DeleteFunc(slices.Clone(allTools), func(tool Tool) bool { return !slices.Contains(listed, tool) })
}
