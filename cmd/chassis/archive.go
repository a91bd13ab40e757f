package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/runner/archive"
)

func (a *app) exportCommand() *cobra.Command {
	var replace bool
	cmd := command("export RUN FILE", "Archive a run, with all its evidence, as a .tar.gz file", a.connected(func(cmd *cobra.Command, args []string) error {
		if err := checkOutput(args[1], replace); err != nil {
			return err
		}
		if err := writeWhole(args[1], func(to io.Writer) error { return a.runs.Export(cmd.Context(), args[0], to) }); err != nil {
			return err
		}
		return a.result(map[string]string{"run": args[0], "file": args[1]}, "Exported %s to %s.", args[0], args[1])
	}))
	cmd.Flags().BoolVar(&replace, "replace", false, "replace FILE if it exists, once the new archive is whole")
	return cmd
}

func (a *app) verifyCommand() *cobra.Command {
	var head string
	cmd := command("verify RUN|FILE", "Check a run's chain, its evidence and its replay", func(cmd *cobra.Command, args []string) error {
		// A head that was cut short must not look like tampering.
		want := domain.Digest(strings.ToLower(head))
		if want != "" && !want.Whole() {
			return domain.Refuse(domain.Invalid, "--head is %q, which is not a whole hash.", domain.Clip(head, 100)).
				Then("Give all 64 characters, as the closing report printed them.")
		}
		verdict, err := a.verify(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if verdict.OK && want != "" && want != verdict.Head {
			verdict.OK, verdict.Problem = false, fmt.Sprintf("The chain holds, but its head is %s and not the one given.", verdict.Head)
		}
		if !verdict.OK {
			return cmp.Or(a.result(verdict, "Broken: %s", verdict.Problem), error(exitStatus(exitNo)))
		}
		var pruned string
		if verdict.Pruned > 0 {
			pruned = fmt.Sprintf(" %s pruned on %s,", domain.Plural(verdict.Pruned, "transcript"), verdict.PrunedAt.Format(time.DateOnly))
		}
		return a.result(verdict, "Verified %s: %d entries replayed, %s matched,%s head %s.",
			verdict.Run, verdict.Entries, domain.Plural(verdict.Evidence, "piece")+" of evidence", pruned, verdict.Head)
	})
	cmd.Flags().StringVar(&head, "head", "", "the `hash` that the log must end with, as a report gave it")
	return cmd
}

func (a *app) verify(ctx context.Context, name string) (archive.Verdict, error) {
	collectSeldom()
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		file, err := os.Open(name)
		if err != nil {
			return archive.Verdict{}, err
		}
		defer file.Close()
		return archive.VerifyFile(file)
	}
	if err := a.connect(ctx); err != nil {
		return archive.Verdict{}, err
	}
	verdict, err := a.runs.Verify(ctx, name)
	if domain.IsRefusal(err, domain.NotFound) {
		err = domain.Refuse(domain.NotFound, "There is no run and no file called %q.", name).Then("chassis list shows the runs.")
	}
	return verdict, err
}
