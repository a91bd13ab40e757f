package domain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// NodeRole says which of its two jobs a server does.
type NodeRole string

// The roles of a node.
const (
	AllNode    NodeRole = "all"
	WebNode    NodeRole = "web"
	RunnerNode NodeRole = "runner"
	// CommandNode is no server: a command that owns runs or serves their links, or an owner that has died.
	CommandNode NodeRole = "command"
)

// Node is a process that serves the dashboard, owns runs, or both. Its JSON is a promise.
type Node struct {
	Name      string   `json:"name"`
	Role      NodeRole `json:"role"`
	Version   string   `json:"version"`
	Providers []string `json:"providers"`
	// Parallel is how many commands and dispatches it runs at once.
	Parallel int  `json:"parallel"`
	Draining bool `json:"draining"`
	// WrongKey says that its secret key is not the installation's.
	WrongKey bool `json:"wrong_key"`
	// URL is null unless it serves the dashboard, and Since for one that only owns runs.
	URL   *string    `json:"url"`
	Since *time.Time `json:"since"`
	// Runs holds those that it has a claim on, and Lapsed those whose claim it has not renewed.
	Runs   []string `json:"runs"`
	Lapsed []string `json:"lapsed"`
}

// Offers reports whether it takes dispatches for a provider, which is called name and uses that agent CLI.
func (n Node) Offers(name, cli string) bool {
	return !n.Draining && (slices.Contains(n.Providers, name) || slices.Contains(n.Providers, cli))
}

// Troubles lists what a person should know of it.
func (n Node) Troubles() []string {
	var troubles []string
	if n.Draining {
		troubles = append(troubles, "Draining")
	}
	if n.WrongKey {
		troubles = append(troubles, "Wrong secret key")
	}
	if len(n.Lapsed) > 0 {
		troubles = append(troubles, "Not renewing")
	}
	return troubles
}

// Load says how many runs it drives, and how much work it has room for.
func (n Node) Load() string {
	if n.Parallel == 0 {
		return Plural(len(n.Runs), "run")
	}
	return fmt.Sprintf("%s, %d places", Plural(len(n.Runs), "run"), n.Parallel)
}

// ProviderList names its providers.
func (n Node) ProviderList() string { return cmp.Or(strings.Join(n.Providers, ", "), "none") }
