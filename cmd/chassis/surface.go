package main

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/surface/access"
	"chassis/domain/surface/drift"
	"chassis/domain/surface/finding"
	"chassis/runner/process"
)

func (a *app) surfaceCommand() *cobra.Command {
	cmd := family("surface", "Compare what the migrations intend with what production has",
		a.surfaceDiffCommand(), a.surfaceCanCommand(), a.surfaceLintCommand(), a.surfaceCaptureCommand())
	cmd.Long = `Compare what the migrations intend with what production has.

The clone is built from the migrations in the sandbox, and thrown away. Production is only read.
Flags default to database in ` + config.Path + `, and to ` + config.ProductionVariable + `.`
	return cmd
}

// surfaceMember makes a subcommand that is given its flags, with their defaults filled in.
func surfaceMember(use, short string, clones bool, run func(context.Context, *surfaces, []string) error) *cobra.Command {
	s := &surfaces{}
	cmd := command(use, short, func(cmd *cobra.Command, args []string) error {
		if err := s.configure(); err != nil {
			return err
		}
		ctx, cancel := process.WithAwakeTimeout(cmd.Context(), s.timeout)
		defer cancel()
		err := run(ctx, s, args)
		if err != nil && ctx.Err() != nil && cmd.Context().Err() == nil {
			return domain.Refuse(domain.Unavailable, "The surfaces were not ready after %s.", s.timeout).Then("Allow more with --timeout.")
		}
		return err
	})
	s.addFlags(cmd, clones)
	return cmd
}

// verdict is the exit status of a check: 0 for nothing found, 1 for something, and 2 when it cannot tell.
func verdict(found int, gaps []string) error {
	switch {
	case len(gaps) > 0:
		return domain.Refuse(domain.Unavailable, "This is no full answer, because a surface is incomplete:\n%s\n", strings.Join(gaps, "\n")).
			Then("Where the clone lacks something, set clone.migrate or clone.command in %s.", config.Path)
	case found > 0:
		return exitStatus(exitNo)
	}
	return nil
}

func (a *app) surfaceDiffCommand() *cobra.Command {
	return surfaceMember("diff", "List how production differs from the migrations; exit 0 if it does not, 1 if it does", true,
		func(ctx context.Context, s *surfaces, _ []string) error {
			if err := s.load(ctx, true); err != nil {
				return err
			}
			result, report := finding.Compare(s.clone, s.production, s.config.Database.Exceptions)
			if len(result.Incomplete) > 0 {
				result.Outcome = finding.Incomplete
			}
			if !a.json {
				a.showDrift(s, result, *report.Drift)
			} else if err := a.printJSON(struct {
				Outcome string `json:"outcome"`
				drift.Report
				Build *finding.Build `json:"build"`
			}{result.Outcome, *report.Drift, s.build}); err != nil {
				return err
			}
			return verdict(result.Total, result.Incomplete)
		})
}

func (a *app) surfaceCanCommand() *cobra.Command {
	cmd := surfaceMember("can ROLE PRIVILEGE OBJECT", "Say for each surface whether a role can do something, and why", true,
		func(ctx context.Context, s *surfaces, args []string) error {
			if err := s.load(ctx, true); err != nil {
				return err
			}
			onClone, inProduction, err := access.CanOnBoth(s.clone, s.production, args[0], args[1], args[2])
			if err != nil {
				return err
			}
			if !a.json {
				a.showAnswers(s, onClone, inProduction)
			} else if err := a.printJSON(struct {
				Clone      access.Answer  `json:"clone"`
				Production access.Answer  `json:"production"`
				Build      *finding.Build `json:"build"`
			}{onClone, inProduction, s.build}); err != nil {
				return err
			}
			return verdict(0, slices.Concat(finding.Gaps(s.clone), finding.Gaps(s.production)))
		})
	cmd.Example = "  chassis surface can guest select desk.people\n  chassis surface can guest execute 'desk.promote(bigint)'"
	return cmd
}

func (a *app) surfaceLintCommand() *cobra.Command {
	return surfaceMember("lint", "Look for likely mistakes of access on either surface, or both; exit 1 if there are some", true,
		func(ctx context.Context, s *surfaces, _ []string) error {
			if err := s.load(ctx, false); err != nil {
				return err
			}
			result, report := finding.CheckLints(s.clone, s.production, s.config.Database.ExposedRoles)
			if len(result.Incomplete) > 0 {
				result.Outcome = finding.Incomplete
			}
			if !a.json {
				a.showLints(s, result, report.Lints)
			} else if err := a.printJSON(struct {
				Outcome string                    `json:"outcome"`
				Lints   domain.List[finding.Lint] `json:"lints"`
				Build   *finding.Build            `json:"build,omitempty"`
			}{result.Outcome, report.Lints, s.build}); err != nil {
				return err
			}
			return verdict(result.Total, result.Incomplete)
		})
}

func (a *app) surfaceCaptureCommand() *cobra.Command {
	var replace bool
	cmd := surfaceMember("capture FILE", "Save production's snapshot, to compare it elsewhere", false,
		func(ctx context.Context, s *surfaces, args []string) error {
			if err := checkOutput(args[0], replace); err != nil {
				return err
			}
			if err := s.loadProduction(ctx); err != nil {
				return err
			}
			err := writeWhole(args[0], func(to io.Writer) error {
				_, err := to.Write(s.production.Encode())
				return err
			})
			if err != nil {
				return err
			}
			for _, gap := range finding.Gaps(s.production) {
				a.say("Not captured: %s", gap)
			}
			digest := s.production.Digest()
			return a.result(map[string]string{"file": args[0], "digest": string(digest)},
				"Saved the snapshot %s to %s. Compare it with chassis surface diff --production %[2]s", digest.Short(), args[0])
		})
	cmd.Flags().BoolVar(&replace, "replace", false, "replace FILE if it exists, once the new snapshot is whole")
	return cmd
}
