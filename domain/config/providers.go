package config

import (
	"maps"
	"slices"
	"strings"

	"chassis/domain/document"
)

// The built-in providers that are no agent CLI.
const (
	commandProvider = "command"
	handoffProvider = "handoff"
)

var (
	providerKeys = []string{"cli", "command", "model", "env", "parallel", "fallback"}
	agentCLIs    = []string{"claude", "codex", "gemini", "opencode"}
)

func (r *reader) providers(root *document.Node, c *Config) {
	c.Providers, c.Roles = map[string]Provider{}, map[string]string{}
	entries := r.Entries(root.Get("providers"), "providers")
	fallbacks := make([]*document.Node, len(entries))
	for i, entry := range entries {
		fields := r.Fields(entry.Value, "A provider", providerKeys)
		c.Providers[r.name(entry.Key, "A provider's name")] = r.provider(entry.Key, fields)
		fallbacks[i] = fields.Get("fallback")
	}
	for i, entry := range entries {
		if fallback := c.Providers[entry.Key.Text].Fallback; fallback != "" {
			r.checkProvider(fallbacks[i], fallback, c)
			r.checkFallbacks(fallbacks[i], entry.Key.Text, c)
		}
	}
	if n := root.Get("provider"); r.String(n, "provider") != "" {
		c.Provider = r.reference(n, c)
	}
	for _, entry := range r.Entries(root.Get("roles"), "roles") {
		c.Roles[r.name(entry.Key, "A role")] = r.reference(entry.Value, c)
	}
}

func (r *reader) provider(key, fields *document.Node) Provider {
	cli, command := fields.Get("cli"), fields.Get("command")
	p := Provider{
		CLI:      r.Choice(cli, "cli", agentCLIs),
		Command:  r.Filled(command, "command"),
		Model:    r.String(fields.Get("model"), "model"),
		Env:      r.variables(fields.Get("env")),
		Parallel: r.Int(fields.Get("parallel"), "parallel", 0, maxParallel, 0),
		Fallback: r.String(fields.Get("fallback"), "fallback"),
	}
	name := key.Text
	builtIn := slices.Contains(agentCLIs, name) || name == commandProvider || name == handoffProvider
	switch {
	case builtIn && p.CLI != "" && p.CLI != name:
		r.Problem(cli, "The built-in provider %s cannot use %s.", name, p.CLI).Then("Remove cli, or give the provider a name of your own.")
	case builtIn && command != nil && name != commandProvider:
		r.Problem(command, "The built-in provider %s takes no command.", name).Then("Remove command, or give the provider a name of your own.")
	case slices.Contains(agentCLIs, name):
		p.CLI = name
	case cli != nil && command != nil:
		r.Problem(command, "The provider %s has both cli and command.", key.Describe()).Then("Keep one of them.")
	case !builtIn && cli == nil && command == nil && fields.Is(document.Map):
		r.Problem(key, "The provider %s is not built in, and has neither cli nor command.", key.Describe()).
			Then("Add command, or cli with %s.", document.Either(agentCLIs))
	}
	return p
}

// reference reads NAME or NAME:MODEL.
func (r *reader) reference(n *document.Node, c *Config) string {
	text := r.Filled(n, "A provider")
	name, model, hasModel := strings.Cut(text, ":")
	if hasModel && model == "" {
		r.Problem(n, "No model follows the colon in %s.", n.Describe()).Then("Write NAME or NAME:MODEL.")
	}
	if text != "" {
		r.checkProvider(n, name, c)
	}
	return text
}

func (r *reader) checkProvider(at *document.Node, name string, c *Config) {
	_, configured := c.Providers[name]
	switch {
	case name == commandProvider && c.Providers[name].Command == "":
		r.Problem(at, "The provider command has no command to run.").Then("Set providers.command.command.")
	case !configured && name != handoffProvider && !slices.Contains(agentCLIs, name):
		known := slices.Concat(agentCLIs, []string{commandProvider, handoffProvider}, slices.Collect(maps.Keys(c.Providers)))
		slices.Sort(known)
		r.Problem(at, "There is no provider %s.", document.Quote(name)).Then("%s", document.Suggest(name, slices.Compact(known)))
	}
}

const maxFallbacks = 16

func (r *reader) checkFallbacks(at *document.Node, first string, c *Config) {
	chain := []string{first}
	for next := c.Providers[first].Fallback; next != ""; next = c.Providers[next].Fallback {
		switch {
		// A circle is reported once, at its first name in sorted order.
		case next == first && first == slices.Min(chain):
			r.Problem(at, "The fallbacks go round in a circle: %s -> %s.", strings.Join(chain, " -> "), first).Then("Remove one of them.")
			return
		case slices.Contains(chain, next):
			return
		case len(chain) > maxFallbacks:
			r.Problem(at, "More than %d fallbacks follow one another.", maxFallbacks).Then("Shorten the chain.")
			return
		}
		chain = append(chain, next)
	}
}

// AgentCLIs names the agent CLIs that are providers without being configured.
func AgentCLIs() []string { return slices.Clone(agentCLIs) }
