package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"chassis/domain"
)

func (a *app) nodeCommand() *cobra.Command {
	return family("node", "See the servers that share the database", a.listNodesCommand())
}

func (a *app) listNodesCommand() *cobra.Command {
	return command("list", "List the nodes, with their roles, providers and load", a.connected(func(cmd *cobra.Command, _ []string) error {
		nodes, err := a.runs.Nodes(cmd.Context())
		if err != nil {
			return err
		}
		return listing(a, nodes, "No node is up. Start one with chassis serve.", []string{"NODE", "ROLE", "VERSION", "PROVIDERS", "LOAD", "ADDRESS", "STATE"},
			func(n domain.Node) []string {
				address := "-"
				if n.URL != nil {
					address = *n.URL
				}
				return []string{
					n.Name, string(n.Role), cmp.Or(n.Version, "-"), cmp.Or(strings.Join(n.Providers, ","), "-"), n.Load(), address,
					cmp.Or(strings.Join(n.Troubles(), ", "), "Up"),
				}
			})
	}))
}
