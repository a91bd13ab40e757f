// Package contract reads contracts and plans: what is wanted, within which
// bounds, how it is verified and how far it is to be delivered.
package contract

import (
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/document"
)

// Disposition says how far a candidate is to be delivered.
type Disposition string

// The dispositions.
const (
	CandidateOnly         Disposition = "candidate_only"
	HumanApprovalRequired Disposition = "human_approval_required"
	PullRequestRequired   Disposition = "pull_request_required"
	DirectMainRequired    Disposition = "direct_main_required"
)

// Dispositions lists them all.
func Dispositions() []Disposition {
	return []Disposition{CandidateOnly, HumanApprovalRequired, PullRequestRequired, DirectMainRequired}
}

// Names spells dispositions.
func Names(dispositions []Disposition) []string {
	names := make([]string, len(dispositions))
	for i, disposition := range dispositions {
		names[i] = string(disposition)
	}
	return names
}

// ReadDisposition reads one from a node. It is "" when absent or wrong: a near miss is never taken for another.
func ReadDisposition(r *document.Reader, n *document.Node) Disposition {
	text := r.Filled(n, "delivery")
	if text == "" || slices.Contains(Dispositions(), Disposition(text)) {
		return Disposition(text)
	}
	what := "is not a disposition"
	if text == "merge_required" {
		what = "is retired, because it does not say who merges or how"
	}
	r.Problem(n, "The delivery %s %s.", document.Quote(text), what).Then("Use %s.", document.Either(Names(Dispositions())))
	return ""
}

// Contract is a valid contract or plan.
type Contract struct {
	// Version is that of the text that it was read from.
	Version domain.Digest
	// Scope holds the patterns that may be written, and Verify the commands that must pass.
	Scope, Verify []string
	Delivery      Disposition
	// Title is one line for a commit, an issue or a pull request.
	Title     string
	Objective string
	// NonGoals and Criteria may be empty only in a plan.
	NonGoals string
	Criteria []string
	// Steps is empty in a contract.
	Steps []Step
	// Body is all that follows the front matter, without HTML comments, which a reader on GitHub does not see.
	Body string
}

// Step is one numbered step of a plan.
type Step struct {
	// Number is its position, from 1.
	Number int
	// Title is its first line, and Text the whole of it.
	Title, Text string
}

// Value returns the contract as JSON, for an action's result.
func (c *Contract) Value() map[string]any {
	steps := make([]any, len(c.Steps))
	for i, step := range c.Steps {
		steps[i] = map[string]any{"number": int64(step.Number), "title": step.Title, "text": step.Text}
	}
	return map[string]any{
		"version": string(c.Version), "scope": values(c.Scope), "verify": values(c.Verify), "delivery": string(c.Delivery),
		"title": c.Title, "objective": c.Objective, "non_goals": c.NonGoals, "criteria": values(c.Criteria), "steps": steps, "body": c.Body,
	}
}

func values(texts []string) []any {
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return items
}

// Version identifies what a text says, whether or not it is a valid contract.
// Line ends, blank lines, the style and case of headings, the style of bullets,
// checkboxes and HTML comments do not count. Any other edit does.
func Version(content []byte) domain.Digest {
	text, err := document.Text(content)
	if err != nil {
		return domain.DigestOf(content)
	}
	page := scan(text)
	canonical := []string{strings.TrimSpace(page.front), "\x00"}
	for _, l := range page.lines {
		switch l.kind {
		case heading:
			canonical = append(canonical, "h"+strings.ToLower(l.text))
		case item:
			canonical = append(canonical, "i"+strings.Repeat(" ", l.indent)+l.text)
		case prose:
			canonical = append(canonical, "p"+l.raw)
		case code:
			canonical = append(canonical, "c"+l.raw)
		}
	}
	// The level of a heading decides where the criteria end.
	for _, criterion := range page.criteria() {
		canonical = append(canonical, "a"+criterion)
	}
	// Which items are numbered decides what a plan's steps are.
	for _, step := range page.steps() {
		canonical = append(canonical, "s"+step.Title)
	}
	return domain.DigestOf([]byte(strings.Join(canonical, "\n")))
}
