package main

import (
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/triage"
)

// rememberedDefects is one repository's, as a person looks at them.
type rememberedDefects struct {
	repository, person string
	entries            []triage.Entry
}

func (r rememberedDefects) find(fingerprint string) (triage.Entry, error) {
	i := slices.IndexFunc(r.entries, func(e triage.Entry) bool { return e.Fingerprint == fingerprint })
	if i < 0 {
		return triage.Entry{}, domain.Refuse(domain.NotFound, "No defect %q is remembered for %s.", fingerprint, r.repository).Then("See chassis defect list.")
	}
	return r.entries[i], nil
}

// onDefects makes a command that works on a repository's remembered defects.
func (a *app) onDefects(use, short string, role domain.Role, do func(*cobra.Command, []string, rememberedDefects) error) *cobra.Command {
	var folder string
	cmd := command(use, short, func(cmd *cobra.Command, args []string) error {
		person, err := a.openAs(cmd.Context(), role)
		if err != nil {
			return err
		}
		repository, err := a.knownRepository(cmd.Context(), folder)
		if err != nil {
			return err
		}
		values, err := a.db.RecallAll(cmd.Context(), repository, triage.KeyPrefix)
		if err != nil {
			return err
		}
		return do(cmd, args, rememberedDefects{repository, person, triage.ParseEntries(values)})
	})
	cmd.Flags().StringVar(&folder, "repo", ".", "the repository's `folder`, or the name or URL by which it is registered")
	return cmd
}

func (a *app) defectsCommand() *cobra.Command {
	list := a.onDefects("list", "List what passes have deferred, ignored or fixed", domain.Viewer, func(_ *cobra.Command, _ []string, r rememberedDefects) error {
		return listing(a, r.entries, "No defects are remembered.", []string{"FINGERPRINT", "STATUS", "DEFECT", "WHY"}, func(e triage.Entry) []string {
			return []string{e.Fingerprint, string(e.Status), domain.Clip(e.Defect.Sentence(), 80), e.Reason}
		})
	})
	forget := a.onDefects("forget WHICH", "Have the next pass take up a fingerprint again, or all that are deferred, ignored or fixed", domain.Member, a.forgetDefects)
	ignore := a.onDefects("ignore FINGERPRINT", "Ignore a remembered defect from now on", domain.Member, func(cmd *cobra.Command, args []string, r rememberedDefects) error {
		e, err := r.find(args[0])
		if err != nil {
			return err
		}
		value, err := json.Marshal(triage.Entry{Defect: e.Defect, Status: triage.Ignored, Reason: "decided by " + r.person, Run: e.Run})
		if err == nil {
			err = a.db.Remember(cmd.Context(), r.repository, e.Key(), value, e.Run)
		}
		return a.did(err, "Passes now ignore %s.", e.Fingerprint)
	})
	return family("defect", "See and undo what passes remember of a repository's defects", list, forget, ignore)
}

func (a *app) forgetDefects(cmd *cobra.Command, args []string, r rememberedDefects) error {
	if !slices.Contains([]triage.Status{triage.Deferred, triage.Ignored, triage.Fixed}, triage.Status(args[0])) {
		if _, err := r.find(args[0]); err != nil {
			return err
		}
	}
	var keys []string
	for _, e := range r.entries {
		if e.Fingerprint == args[0] || string(e.Status) == args[0] {
			keys = append(keys, e.Key())
		}
	}
	return a.did(a.db.Forget(cmd.Context(), r.repository, keys...), "Forgot %s.", domain.Plural(len(keys), "defect"))
}
