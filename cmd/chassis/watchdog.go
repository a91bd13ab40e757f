package main

import (
	"slices"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/watchdog"
	"chassis/views"
)

func (a *app) watchdogCommand() *cobra.Command {
	var dryRun bool
	cmd := command("watchdog", "Find unanswered audits, and verified work that was never integrated", a.opened(func(cmd *cobra.Command, _ []string) error {
		report, err := a.runner.Scan(cmd.Context(), dryRun)
		if err != nil {
			return err
		} else if a.json {
			return a.printJSON(report)
		}
		a.printScan(report, a.baseURL(cmd.Context()))
		return nil
	}))
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "report, and record nothing")
	cmd.AddCommand(command("dismiss FINDING", "Settle a finding for good", func(cmd *cobra.Command, args []string) error {
		by, err := a.openAs(cmd.Context(), domain.Member)
		if err == nil {
			err = a.db.DismissFinding(cmd.Context(), args[0], by)
		}
		return a.did(err, "Dismissed %s.", args[0])
	}))
	return cmd
}

func (a *app) printScan(report watchdog.Report, base string) {
	for _, f := range report.Findings {
		mark := ""
		if slices.Contains(report.Added, f.ID) {
			mark = "  (new)"
		}
		a.say("%s  %s  %s in %s%s", f.ID, f.Class, f.About(), f.Repository, mark)
		a.say("  %s", f.Says)
		a.say("  %s", f.Remedy)
		if f.Run != "" {
			a.say("  %s%s", base, views.RunPath(f.Run))
		}
		a.say("")
	}
	for _, run := range report.Unreadable {
		a.say("The run %s could not be read, so nothing was resolved. `chassis verify %[1]s` says why.", run)
	}
	a.say("%s: %d new, %d resolved.", domain.Plural(len(report.Findings), "open finding"), len(report.Added), len(report.Resolved))
	if report.DryRun {
		a.say("Nothing was recorded.")
	}
}
