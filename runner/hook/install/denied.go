package install

import "strings"

// denied lists the commands that act for a person. Those that only start or halt work are left to the agent.
var denied = []string{
	"answer", "user", "token", "pair", "confirmation", "demo",
	"resume", "note", "add", "set", "unblock",
	"backup", "restore", "retention", "prune",
	"switch", "channel", "repo", "schedule", "defect forget", "defect ignore", "watchdog dismiss", "hook uninstall",
}

// codexRules forbids the denied commands. A rule of Codex's matches word by word.
func (s Setup) codexRules() (rules []string) {
	for _, command := range denied {
		for _, words := range []string{command, "--json " + command} {
			pattern := quoted([]string{"chassis", s.Program})
			for word := range strings.FieldsSeq(words) {
				pattern += ", " + quoted(word)
			}
			rules = append(rules, "prefix_rule(pattern = ["+pattern+`], decision = "forbidden")`)
		}
	}
	return rules
}
