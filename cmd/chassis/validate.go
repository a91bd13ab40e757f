package main

import (
	"errors"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/runner/catalog"
	"chassis/runner/workspace"
)

type validation struct {
	OK       bool             `json:"ok"`
	Problems profile.Problems `json:"problems"`
}

func (a *app) validateCommand() *cobra.Command {
	var folder string
	cmd := command("validate PROFILE", "List every problem of a profile, with its file, line and remedy", func(cmd *cobra.Command, args []string) error {
		// A profile can be checked outside any repository, too.
		if source, err := workspace.Inspect(cmd.Context(), folder, ""); err == nil {
			folder = source.Root
		}
		loaded, err := catalog.Find(args[0], catalog.Dir(folder))
		if problems, ok := errors.AsType[profile.Problems](err); ok && a.json {
			return errors.Join(a.printJSON(validation{Problems: problems}), err)
		} else if err != nil {
			return err
		}
		p := loaded.Profile
		return a.result(validation{OK: true, Problems: profile.Problems{}}, "%s is valid: %s.", p.Name, domain.Plural(len(p.Gates), "gate"))
	})
	cmd.Flags().StringVar(&folder, "repo", ".", "the `folder` of the repository whose profiles a name is looked up in")
	return cmd
}
