package main

import (
	"cmp"
	"fmt"
	"strings"

	"chassis/domain"
	"chassis/domain/surface/access"
	"chassis/domain/surface/drift"
	"chassis/domain/surface/finding"
)

// What a terminal shows of long things. --json has all of them.
const (
	shownNames      = 12
	shownExceptions = 5
	shownLines      = 20
	shownLine       = 400
)

func (a *app) heading(colour, format string, args ...any) {
	fmt.Fprintf(a.people(), "\n%s\n", a.paint(colour, domain.OneLine(fmt.Sprintf(format, args...))))
}

func someOf(names []string) string {
	if len(names) <= shownNames {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shownNames], ", "), len(names)-shownNames)
}

// showSources says what each surface was made from.
func (a *app) showSources(s *surfaces) {
	if b := s.build; b != nil {
		from := fmt.Sprintf("%s in %s (%s)", domain.Plural(b.Migrations, "migration"), s.migrations, b.Format)
		if s.config.Database.Clone.Migrate != "" {
			from = "clone.migrate"
		}
		a.say("Clone:      PostgreSQL %d, from %s", b.Postgres, from)
	}
	if s.production != nil {
		a.say("Production: PostgreSQL %d", s.production.Major())
	}
	if b := s.build; b != nil {
		if len(b.Supplied.Roles) > 0 {
			a.say("Clone-only roles: %s", someOf(b.Supplied.Roles))
		}
		if len(b.Supplied.Objects) > 0 {
			a.say("Clone-only objects: %s", someOf(b.Supplied.Objects))
		}
		for _, note := range b.Notes {
			a.say("Note: %s", note)
		}
	}
}

func (a *app) showDrift(s *surfaces, result finding.Comparison, report drift.Report) {
	a.showSources(s)
	for _, note := range report.Notes {
		a.say("Note: %s", note)
	}
	headings := map[drift.Effect][2]string{
		drift.Widens: {red, "Widens access"}, drift.Changes: {yellow, "May widen or narrow access"},
		drift.Narrows: {yellow, "Narrows access"}, drift.None: {plain, "No effect on access"},
	}
	for i, d := range report.Differences {
		if i == 0 || d.Effect != report.Differences[i-1].Effect {
			a.heading(headings[d.Effect][0], "%s", headings[d.Effect][1])
		}
		a.say("  * %s", d.Sentence)
		a.showDefinition("clone:", d.Clone, d.Production)
		a.showDefinition("production:", d.Production, d.Clone)
		if len(d.Roles) > 0 {
			a.showDefinition("affects:", someOf(d.Roles), "")
		}
		a.showDefinition("id:", d.ID, "")
	}
	a.showExceptions("Accepted", report.Accepted)
	a.showExceptions("Ignored", report.Ignored)
	var kinds []string
	for _, gap := range report.NotCompared {
		kinds = append(kinds, strings.ReplaceAll(string(gap.Kind), "_", " "))
	}
	a.heading(faint, "Not compared: %s.", strings.Join(kinds, ", "))
	switch count := domain.Plural(result.Total, "difference"); result.Outcome {
	case finding.Same:
		a.heading(green, "No drift.")
	case finding.Drift:
		a.heading(red, "Drift: %s, %d widening access.", count, result.Widening)
	default:
		a.heading(yellow, "Cannot tell: %s so far, on an incomplete surface.", count)
	}
}

// showDefinition prints text beside a label. Of a long one, it shows the part where the other begins to differ.
func (a *app) showDefinition(label, text, other string) {
	lines, others := strings.Split(cmp.Or(strings.TrimSpace(text), "(none)"), "\n"), strings.Split(strings.TrimSpace(other), "\n")
	if len(lines) > shownLines {
		same := 0
		for same < min(len(lines), len(others)) && lines[same] == others[same] {
			same++
		}
		if skipped := same - 3; skipped > 1 {
			lines = append([]string{fmt.Sprintf("… %d lines", skipped)}, lines[skipped:]...)
		}
	}
	if len(lines) > shownLines {
		lines = append(lines[:shownLines], fmt.Sprintf("… %d more", len(lines)-shownLines))
	}
	for _, line := range lines {
		a.say("      %-11s %s", label, domain.Clip(line, shownLine))
		label = ""
	}
}

func (a *app) showExceptions(title string, exceptions []drift.Exception) {
	if len(exceptions) > 0 {
		a.heading(plain, "%s", title)
	}
	for _, e := range exceptions {
		a.say("  * %s", strings.TrimSpace(fmt.Sprintf("%s covers %s. %s", e.Rule, domain.Plural(len(e.Differences), "difference"), e.Reason)))
		for i, d := range e.Differences {
			if i == shownExceptions {
				a.say("      … and %d more", len(e.Differences)-i)
				break
			}
			a.say("      %s", d.Sentence)
		}
	}
}

func (a *app) showAnswers(s *surfaces, onClone, inProduction access.Answer) {
	a.showSources(s)
	for i, answer := range []access.Answer{onClone, inProduction} {
		a.heading(plain, "%s: %s", []string{"On the clone", "In production"}[i], answer.Sentence)
		for _, reason := range answer.Because {
			a.say("  * %s", reason)
		}
	}
}

func (a *app) showLints(s *surfaces, result finding.Lints, lints []finding.Lint) {
	a.showSources(s)
	for _, lint := range lints {
		on := strings.Join(lint.On, " and ")
		if lint.CloneOnly {
			on += ", through its set-up"
		}
		a.heading(map[access.Severity]string{access.High: red, access.Medium: yellow}[lint.Severity], "%s: %s (%s)", lint.Severity, lint.Rule, on)
		a.say("  %s", lint.Sentence)
		a.say("  %s", lint.Remedy)
	}
	if result.Outcome == finding.Passed {
		a.heading(green, "No lints.")
	} else if result.Total > 0 {
		a.heading(plain, "%s.", domain.Plural(result.Total, "lint"))
	}
}
