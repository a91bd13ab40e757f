package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/document"
	"chassis/domain/runlog"
	"chassis/runner/workspace"
	"chassis/storage"
)

const forever = "forever"

// retentionFlags are the lengths of time as typed. An empty one stands for the installation's.
type retentionFlags struct{ transcripts, checkouts string }

func (f *retentionFlags) addTo(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&f.transcripts, "transcripts", "", "keep a closed run's transcripts for this `time`, such as 90d, or forever")
	cmd.Flags().StringVar(&f.checkouts, "checkouts", "", "keep what a closed run has on a node's disk for this `time`, or forever")
	return cmd
}

func (a *app) retention(ctx context.Context, f retentionFlags) (storage.Retention, error) {
	keep, err := a.db.Retention(ctx)
	return keep, cmp.Or(err, readKept("--transcripts", f.transcripts, &keep.Transcripts), readKept("--checkouts", f.checkouts, &keep.Checkouts))
}

func readKept(flag, text string, into *time.Duration) error {
	switch text {
	case "":
	case forever:
		*into = storage.Forever
	default:
		if *into = new(document.Reader).Duration(&document.Node{Kind: document.Scalar, Text: text}, flag, 0); *into == 0 {
			return domain.Refuse(domain.Invalid, "%s cannot be %s.", flag, document.Quote(text)).
				Then("Write a length of time above zero and at most 365d, such as 12h or 90d, or %s.", forever)
		}
	}
	return nil
}

// keptText is a length of time as readKept takes it.
func keptText(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d == storage.Forever:
		return forever
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return d.String()
}

func (a *app) printRetention(keep storage.Retention) error {
	transcripts, checkouts := keptText(keep.Transcripts), keptText(keep.Checkouts)
	return a.result(map[string]string{"transcripts": transcripts, "checkouts": checkouts},
		"After a run closes, its transcripts are kept %s and its checkouts %s.", transcripts, checkouts)
}

func (a *app) retentionCommand() *cobra.Command {
	var flags retentionFlags
	show := command("show", "Say how long they are kept", func(cmd *cobra.Command, _ []string) error {
		if _, err := a.openAs(cmd.Context(), domain.Viewer); err != nil {
			return err
		}
		keep, err := a.db.Retention(cmd.Context())
		if err != nil {
			return err
		}
		return a.printRetention(keep)
	})
	set := command("set", "Change that; every server applies it within the hour", a.asAdmin(func(ctx context.Context, _ string, _ []string) error {
		if flags == (retentionFlags{}) {
			return domain.Refuse(domain.Invalid, "There is nothing to set.").Then("Give --transcripts, --checkouts or both.")
		}
		keep, err := a.retention(ctx, flags)
		if err == nil {
			err = a.db.SetRetention(ctx, keep)
		}
		if err != nil {
			return err
		}
		return a.printRetention(keep)
	}))
	return family("retention", "Set how long closed runs keep their transcripts and checkouts", show, flags.addTo(set))
}

func (a *app) pruneCommand() *cobra.Command {
	var flags retentionFlags
	var dryRun bool
	cmd := command("prune", "Delete what is past its retention, in the database and on this machine", a.asAdmin(func(ctx context.Context, _ string, _ []string) error {
		keep, err := a.retention(ctx, flags)
		if err != nil {
			return err
		}
		p, err := a.runner.Prune(ctx, keep, dryRun)
		if a.json {
			if err != nil {
				return err
			}
			return a.printJSON(p)
		}
		title := "PRUNED"
		if dryRun {
			title = "WOULD PRUNE"
		}
		row := func(what string, kept time.Duration, freed storage.Freed) []string {
			return []string{what, fmt.Sprint(freed.Count), workspace.Size(freed.Bytes), keptText(kept)}
		}
		return cmp.Or(a.table([][]string{
			{title, "COUNT", "SIZE", "RETENTION"},
			row("Transcripts", keep.Transcripts, p.Transcripts), row("Cached results", keep.Transcripts, p.CachedResults),
			row("Conversations", keep.Transcripts, p.Conversations), row("Checkouts", keep.Checkouts, p.Checkouts),
		}), err)
	}))
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "delete nothing, and say what would go")
	return flags.addTo(cmd)
}

// prunedNotes returns a function that says, below an entry, that its transcript is gone. A server has no list of those.
func (a *app) prunedNotes(ctx context.Context, run string) (func(runlog.Sealed), error) {
	var records []storage.Pruned
	var err error
	if a.db != nil {
		records, err = a.db.PrunedEvidence(ctx, run)
	}
	days := map[domain.Digest]string{}
	for _, record := range records {
		days[record.Digest] = record.At.Format(time.DateOnly)
	}
	return func(e runlog.Sealed) {
		if e.Event != nil && e.Event.Report != nil && days[e.Event.Report.Output] != "" {
			a.say("%16sIts transcript was pruned on %s.", "", days[e.Event.Report.Output])
		}
	}, err
}
