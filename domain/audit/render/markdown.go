// Package render writes an audit's report for people and for code-scanning tools.
package render

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/surface/access"
)

type page struct{ bytes.Buffer }

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// markup is all that could format, link, mention or start HTML.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&#!$]|://|@|www\\.")

// text makes anybody's words one line of plain text. A word joiner keeps hosts from linking addresses and names.
func text(words string) string {
	return markup.ReplaceAllStringFunc(domain.OneLine(words), func(mark string) string {
		if len(mark) > 1 {
			return mark[:len(mark)-1] + "&#8288;" + mark[len(mark)-1:]
		} else if mark == "@" {
			return "@&#8288;"
		}
		return `\` + mark
	})
}

func list(all []string) string { return text(strings.Join(all, ", ")) }

// Markdown writes the report.
func Markdown(r audit.Report) []byte {
	p := &page{}
	p.summary(r)
	for _, part := range []struct {
		title  string
		status audit.Status
	}{{"Open findings", audit.Open}, {"Closed findings", audit.Closed}, {"Dismissed findings", audit.Dismissed}} {
		for i, f := range r.With(part.status) {
			if i == 0 {
				p.line("\n## %s", part.title)
			}
			p.finding(f)
		}
	}
	p.repairs(r.Repairs)
	p.coverage(r)
	p.gates(r.Gates)
	return p.Bytes()
}

func (p *page) summary(r audit.Report) {
	card := r.Scorecard
	p.line("# Audit report: %s\n", text(r.Run))
	if card.CleanRun {
		p.line("**The scorecard is clean.** The post-execution audit follows this report, and the run is certified only if that is clean too.")
	} else {
		p.line("**Not certified.**\n")
		for _, reason := range card.Reasons {
			p.line("- %s", text(reason))
		}
	}
	p.line("\nNothing was deployed, and production was not changed.")
	if r.Scripted {
		p.line("The worker was a script, and no model.")
	}
	if r.Unconfined {
		p.line("The work ran unconfined, without a sandbox.")
	}
	p.line("\n| | |\n|---|---|")
	p.line("| Findings | %d reported, %d after merging: %d closed, %d open, %d dismissed |", card.Raw, card.Findings, card.Closed, card.Open, card.Dismissed)
	p.line("| Audited | %s at `%s`, through the lenses %s |", list(r.Paths), r.Baseline.Short(), list(usedLenses(r.Coverage)))
	switch {
	case r.Branch != "":
		p.line("| Repairs | On the branch `%s`, at `%s` |", r.Branch, r.Commit.Short())
	case r.Commit != r.Baseline:
		p.line("| Repairs | At `%s`. The branch could not be handed over |", r.Commit.Short())
	default:
		p.line("| Repairs | None |")
	}
	p.line("| Tests before any change | %s |", suite(r.BaselineTests))
	p.line("| Gates before the scorecard | %d verified, %d not applicable, %d unverified, %d not reached |",
		card.Verified, card.NotApplicable, len(card.Unverified), len(card.NotReached))
	p.line("| Dispatches | %d, cost %s |", r.Dispatches, text(r.Cost))
	p.line("| Log | %d entries so far, head `%s` |", r.Entries, r.Head)
}

func usedLenses(c audit.Coverage) []string {
	var lenses []string
	for _, pair := range c.Pairs {
		if pair.Planned > 0 && !slices.Contains(lenses, pair.Lens) {
			lenses = append(lenses, pair.Lens)
		}
	}
	if lenses == nil {
		return []string{"(none)"}
	}
	return slices.Sorted(slices.Values(lenses))
}

func suite(s audit.Suite) string {
	switch {
	case s.Outcome == "":
		return "None are configured"
	case s.Outcome == domain.Passed:
		return "They passed"
	case len(s.Failing) > 0:
		return "These failed already: " + list(s.Failing)
	case s.Outcome == domain.Failed:
		return "They failed already"
	}
	return "They could not run"
}

func (p *page) finding(f audit.Finding) {
	p.line("\n### %s (%s): %s\n\n%s\n", f.ID, f.Severity, text(f.Title), "> "+text(f.Description))
	if f.Severity != f.Reported {
		p.line("- Reported as %s.", f.Reported)
	}
	p.line("- Verdict: %s. %s", f.Verdict, text(f.Overruled))
	if f.Reason != "" {
		p.line("- The auditor's words: %s", text(f.Reason))
	}
	if a := f.Access; a != nil && a.Verdict == access.NotYetDeployed {
		p.line("- Not yet deployed. %s", text(a.Sentence))
	} else if a != nil && a.Verdict != "" {
		p.line("- %s", text(a.Sentence+" "+a.ProductionFact))
	}
	for _, a := range f.Attempts {
		p.line("- Round %d, %s: %s", a.Round, text(a.Cluster), text(attempt(a)))
	}
	for _, c := range f.Citations {
		p.line("\n%s, lines %d to %d:\n", text(c.File), c.Lines[0], c.Lines[len(c.Lines)-1])
		for line := range strings.Lines(domain.Printable(c.Quote)) {
			p.line("    %s", strings.TrimRight(line, "\r\n"))
		}
	}
}

func attempt(a audit.Attempt) string {
	switch {
	case a.Outcome == audit.CompleteVerified && a.Tests != nil:
		return "proven by " + strings.Join(a.Tests, ", ") + ", failing before the fix and passing after."
	case a.Outcome == audit.CompleteVerified:
		return "proven on the rehearsal clone, where the role had the access before the migration and not after."
	case a.Outcome == audit.ScopeDenied:
		return "not attempted, because the run may not write its paths."
	case a.Outcome == audit.NotFixed:
		return "not fixed. The fixer's words: " + a.Summary
	}
	return strings.Join(append([]string{"no repair passed the gates."}, a.Problems...), " ")
}

func (p *page) repairs(all []audit.Repair) {
	if len(all) == 0 {
		return
	}
	p.line("\n## Repairs\n\n| Round | Cluster | Findings | Status | Files |\n|---|---|---|---|---|")
	for _, r := range all {
		p.line("| %d | %s | %s | `%s` | %s |", r.Round, text(r.Title), list(r.Findings), r.Outcome, list(r.Files))
	}
}

func (p *page) coverage(r audit.Report) {
	c := r.Coverage
	p.line("\n## Coverage\n\nInvestigators were given %d of the %d source files in scope. An audit that finds nothing does not show that nothing is there.\n", c.Read, c.Files)
	for _, key := range r.NotReturned {
		p.line("- Not covered: the investigation %s did not return.", text(key))
	}
	for _, pair := range c.OverBudget() {
		p.line("- Not covered, for the budget: %d of the %d files of %s (%s), through the lens %s.",
			pair.Files-pair.Planned, pair.Files, text(pair.Title), list(pair.Paths), text(pair.Lens))
	}
	if c.Missing > 0 {
		p.line("- Not covered: %s in no area, among them %s.", domain.Plural(c.Missing, "file"), list(c.MissingFiles))
	}
	if c.TooLarge > 0 {
		p.line("- Not covered: %s too large for a pack, among them %s.", domain.Plural(c.TooLarge, "file"), list(c.TooLargeFiles))
	}
	for _, e := range c.Excluded {
		p.line("- Excluded by the scoper: %s (%s). Its words: %s", list(e.Paths), domain.Plural(e.Files, "file"), text(e.Reason))
	}
	for _, why := range slices.Sorted(maps.Keys(c.SetAside)) {
		p.line("- Not counted as source: %s (%s).", why, domain.Plural(c.SetAside[why], "file"))
	}
	if len(c.Pairs) > 0 {
		p.line("\n| Area | Lens | Files read |\n|---|---|---|")
	}
	for _, pair := range c.Pairs {
		p.line("| %s | %s | %d of %d |", text(pair.Title), text(pair.Lens), pair.Planned, pair.Files)
	}
}

func (p *page) gates(notes []audit.GateNote) {
	if len(notes) == 0 {
		return
	}
	p.line("\n## Gates that were not passed\n\n| Gate | Status | Why |\n|---|---|---|")
	for _, g := range notes {
		p.line("| %s %s | %s | %s |", text(g.ID), text(g.Title), strings.ReplaceAll(g.Status, "_", " "), text(strings.Join(g.Reasons, " ")))
	}
}
