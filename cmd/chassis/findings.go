package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/audit/standing"
	"chassis/runner"
)

func (a *app) reportCommand() *cobra.Command {
	var format string
	cmd := command("report RUN", "Print the report of an audit or a fix pass", a.connected(func(cmd *cobra.Command, args []string) error {
		if a.json && format == "markdown" {
			if cmd.Flags().Changed("format") {
				return domain.Refuse(domain.Invalid, "Markdown is not JSON.").Then("Leave out --json or --format.")
			}
			format = "json"
		}
		file, err := a.runs.Report(cmd.Context(), args[0], format)
		if err != nil {
			return err
		}
		if format != "markdown" {
			return a.writeJSON(file.Content)
		}
		_, err = fmt.Fprint(a.stdout, domain.Printable(string(file.Content)))
		return err
	}))
	cmd.Flags().StringVar(&format, "format", "markdown", "the `format`: markdown, sarif or json")
	return cmd
}

const (
	findingsShown = 15
	titleShown    = 80
)

// printAudit prints the gravest findings of an audit, what it covered and how it scored.
func (a *app) printAudit(ctx context.Context, run runner.Run) error {
	found, err := standing.Read(run.Profile, run.State, func(digest domain.Digest, into any) error {
		content, err := a.runs.Evidence(ctx, run.State.Run, digest)
		if err != nil {
			return err
		}
		return json.Unmarshal(content, into)
	})
	if err != nil {
		a.say("")
		a.say("The findings cannot be shown. %v", err)
		return nil
	}
	if !found.Collected && found.Coverage == nil && found.Scorecard == nil {
		return nil
	}
	a.say("")
	if found.Collected {
		a.say("%s", found.Tally())
		if err := a.listFindings(found.Ordered()); err != nil {
			return err
		}
		a.say("")
	}
	return a.table(auditRows(run, found))
}

func (a *app) listFindings(all []audit.Finding) error {
	var rows [][]string
	for _, f := range all[:min(len(all), findingsShown)] {
		status, place := string(f.Status), ""
		if f.Status == audit.Dismissed || f.Verdict == audit.Unaudited {
			status = string(f.Verdict)
		}
		if len(f.Citations) > 0 && len(f.Citations[0].Lines) > 0 {
			place = fmt.Sprintf(" (%s:%d)", f.File(), f.Citations[0].Lines[0])
		}
		rows = append(rows, []string{"  " + f.ID, string(f.Severity), status, domain.Clip(f.Title, titleShown) + place})
	}
	err := a.table(rows)
	if more := len(all) - findingsShown; more > 0 {
		a.say("  and %d more", more)
	}
	return err
}

func auditRows(run runner.Run, found standing.Audit) (rows [][]string) {
	add := func(name, value string, below []string) {
		rows = append(rows, []string{name, value})
		for _, sentence := range below[:min(len(below), problemsShown)] {
			rows = append(rows, []string{"", sentence})
		}
	}
	if c := found.Coverage; c != nil {
		add("Coverage", fmt.Sprintf("the plan has %d of %s in scope", c.Read, domain.Plural(c.Files, "source file")), nil)
	}
	if card := found.Scorecard; card != nil {
		add("Scorecard", map[bool]string{true: "clean", false: "not clean"}[card.CleanRun], card.Reasons)
	}
	if post := found.PostAudit; post != nil {
		add("Post-execution audit", post.Verdict+" (corroboration from the archive, not a rerun)", post.Problems)
	}
	if standing.Artifact(run.Profile, run.State, audit.MarkdownArtifact) != "" {
		add("Report", "chassis report "+run.State.Run+" [--format sarif|json]", nil)
	}
	if run.State.Commit() != run.State.Baseline {
		add("Deployed", "nothing", nil)
	}
	return rows
}
