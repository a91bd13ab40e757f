package main

import (
	"errors"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/runner/catalog"
)

type validation struct {
	OK       bool             `json:"ok"`
	Problems profile.Problems `json:"problems"`
}

func (a *app) validateCommand() *cobra.Command {
	return onProfiles("validate PROFILE", "List every problem of a profile, with its file, line and remedy", func(repository catalog.Dir, args []string) error {
		loaded, err := catalog.Find(args[0], repository)
		if problems, ok := errors.AsType[profile.Problems](err); ok && a.json {
			return errors.Join(a.printJSON(validation{Problems: problems}), err)
		} else if err != nil {
			return err
		}
		p := loaded.Profile
		return a.result(validation{OK: true, Problems: profile.Problems{}}, "%s is valid: %s.", p.Name, domain.Plural(len(p.Gates), "gate"))
	})
}
