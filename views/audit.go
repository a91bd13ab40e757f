package views

import (
	"maps"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/audit/standing"
)

// AuditRun is what the pages of an audit show from.
type AuditRun struct {
	Run
	Audit *standing.Audit
}

// AuditSummary is the audit on its run's page. It is zero for a run that is none.
type AuditSummary struct {
	Audit *standing.Audit
	// Problem says why it could not be read.
	Problem string
}

// The pages of an audit, as the ends of their paths.
const (
	findingsTab  = "findings"
	repairsTab   = "repairs"
	scorecardTab = "scorecard"
)

func auditPath(run, tab string, pairs ...string) string {
	return withQuery(RunPath(run)+"/"+tab, pairs...)
}

func findingPath(run, id string) string { return auditPath(run, findingsTab, "q", id) }

func capital[S ~string](word S) string {
	if word == "" {
		return ""
	}
	return line(strings.ToUpper(string(word[:1])) + string(word[1:]))
}

// page puts what stays between the head and the part that changes, so that a live update leaves a form alone.
func (r AuditRun) page(tab string, fixed, changing templ.Component) Page {
	head := auditHead(r, tab)
	return Page{
		Title: capital(tab) + ": " + r.Summary.ID, Body: auditBody(head, fixed, changing),
		Fragments: []templ.Component{head, changing}, Seq: r.State.Seq, Done: r.State.Closed(),
	}
}

func (r Run) hasReport() bool {
	return standing.Artifact(r.Profile, r.State, audit.MarkdownArtifact) != ""
}

// notYet words the lack of something that the run may still come to.
func (r Run) notYet(open, closed string) string {
	if r.State.Closed() {
		return closed
	}
	return open
}

// window is one page of a list.
type window struct{ from, to, total, size int }

func windowOf(from, size, total int) window {
	if from >= total {
		from = max(total-1, 0) / size * size
	}
	return window{from, min(from+size, total), total, size}
}

// fromQuery leaves the first page's position out of its address.
func fromQuery(from int) string {
	if from <= 0 {
		return ""
	}
	return number(from)
}

const findingsPerPage = 25

// FindingFilter selects findings. A zero field selects all.
type FindingFilter struct {
	Status   audit.Status
	Severity audit.Severity
	// Search is an id, or part of a title, lens or cited file.
	Search string
	From   int
}

func (f FindingFilter) path(run string, from int) string {
	return auditPath(run, findingsTab, "status", string(f.Status), "severity", string(f.Severity), "q", f.Search, "from", fromQuery(from))
}

// FindingsPage lists an audit's findings.
type FindingsPage struct {
	AuditRun
	Filter FindingFilter
}

// Page puts the page together.
func (p FindingsPage) Page(Viewer) Page { return p.page(findingsTab, findingForm(p), findingList(p)) }

func (p FindingsPage) matching() []audit.Finding {
	all, search := p.Audit.Ordered(), strings.ToLower(strings.TrimSpace(p.Filter.Search))
	named := func(f audit.Finding) bool { return strings.ToLower(f.ID) == search }
	byID := slices.ContainsFunc(all, named)
	return slices.DeleteFunc(all, func(f audit.Finding) bool {
		switch {
		case p.Filter.Status != "" && f.Status != p.Filter.Status, p.Filter.Severity != "" && f.Severity != p.Filter.Severity:
			return true
		case byID:
			return !named(f)
		}
		holds := func(text string) bool { return strings.Contains(strings.ToLower(text), search) }
		return !holds(f.Title) && !holds(f.Lens) && !slices.ContainsFunc(f.Citations, func(c audit.Citation) bool { return holds(c.File) })
	})
}

func severitySign(s audit.Severity) sign {
	switch s {
	case audit.Critical, audit.High:
		return sign{bad, iconAlert, capital(s)}
	case audit.Medium:
		return sign{warn, iconAlert, capital(s)}
	}
	return sign{plain, iconAlert, capital(s)}
}

// statusSign says where a finding's repair stands.
func (r AuditRun) statusSign(f audit.Finding) sign {
	switch c := r.clusterOf(f); {
	case f.Status == audit.Closed:
		return sign{good, iconDone, "Repaired and proven"}
	case f.Status == audit.Dismissed:
		return sign{plain, iconSkipped, capital(f.Verdict)}
	case f.Verdict == audit.Unaudited:
		return sign{warn, iconAsk, "Not audited"}
	case c != nil && !r.State.Closed():
		return r.clusterSign(c.ID)
	case len(f.Attempts) > 0:
		s := attemptSigns[f.Attempts[len(f.Attempts)-1].Outcome]
		return sign{warn, s.glyph, "Open: " + strings.ToLower(s.word)}
	}
	return sign{warn, iconPending, "Open"}
}

var attemptSigns = map[audit.AttemptOutcome]sign{
	audit.CompleteVerified: {good, iconDone, "Proven"},
	audit.NotFixed:         {warn, iconFailed, "Not fixed"},
	audit.Unproven:         {bad, iconFailed, "Not proven"},
	audit.ScopeDenied:      {warn, iconSkipped, "Scope denied"},
}

func citedPlace(c audit.Citation) string {
	place := line(c.File)
	if len(c.Lines) > 0 {
		place += ":" + number(c.Lines[0])
	}
	if len(c.Lines) > 1 && c.Lines[1] != c.Lines[0] {
		place += "–" + number(c.Lines[1])
	}
	return place
}

func findingOrigin(f audit.Finding) string {
	if f.Source == audit.FromDrift {
		return "Drift, measured in production"
	}
	origin := capital(f.Lens)
	if len(f.Reports) > 1 {
		origin += ", merged from " + domain.Plural(len(f.Reports), "report")
	}
	return origin
}

func verdictWords(f audit.Finding) string {
	switch {
	case f.Verdict == audit.Unaudited:
		return "Nobody has judged it, so it may be wrong."
	case f.Severity != f.Reported:
		return capital(f.Verdict) + " from " + line(f.Reported) + " to " + line(f.Severity) + "."
	}
	return capital(f.Verdict) + "."
}

// proofWords says what Chassis saw of a proven attempt.
func proofWords(f audit.Finding, a audit.Attempt) string {
	if len(a.Tests) == 0 && f.Access != nil {
		return "On the rehearsal clone, " + claimWords(f.Access.Claim) + " was allowed before the migration, and is not after it."
	}
	return clipped(strings.Join(a.Tests, ", ")) + " failed before the fix, and passed after it."
}

// ScorecardPage shows an audit's scorecard, its coverage and the post-execution audit.
type ScorecardPage struct{ AuditRun }

// Page puts the page together.
func (p ScorecardPage) Page(Viewer) Page {
	return p.page(scorecardTab, templ.NopComponent, scorecardBody(p))
}

const maxCoverageRows = 100

// gap is one way in which some source went unread.
type gap struct {
	what  string
	names []string
}

func (p ScorecardPage) gaps() []gap {
	c := p.Audit.Coverage
	var all []gap
	if c.Missing > 0 {
		all = append(all, gap{domain.Plural(c.Missing, "file") + " in no area", c.MissingFiles})
	}
	if c.TooLarge > 0 {
		all = append(all, gap{domain.Plural(c.TooLarge, "file") + " too large for an investigator", c.TooLargeFiles})
	}
	var cut []string
	for _, pair := range c.OverBudget() {
		cut = append(cut, pair.Area+"."+pair.Lens+" ("+number(pair.Planned)+" of "+number(pair.Files)+" files)")
	}
	if len(cut) > 0 {
		all = append(all, gap{"Cut short by the budget", cut})
	}
	if len(p.Audit.NotReturned) > 0 {
		all = append(all, gap{"Investigations that did not return", p.Audit.NotReturned})
	}
	for _, excluded := range c.Excluded {
		all = append(all, gap{"Excluded by the scoper: “" + excluded.Reason + "”", excluded.Paths})
	}
	return all
}

// areas groups the pairs, which come area by area.
func (p ScorecardPage) areas() (all [][]audit.Pair) {
	for _, pair := range p.Audit.Coverage.Pairs {
		if len(all) == 0 || all[len(all)-1][0].Area != pair.Area {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], pair)
	}
	return all
}

func setAsideWords(counts map[string]int) string {
	var parts []string
	for _, why := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, why+" ("+grouped(int64(counts[why]))+")")
	}
	return strings.Join(parts, ", ")
}
