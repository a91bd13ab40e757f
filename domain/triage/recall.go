package triage

import (
	"cmp"
	"slices"

	"chassis/domain/bounds"
	"chassis/domain/checks"
)

// AgendaEvidence is the kind under which an agenda is linked to its run.
const AgendaEvidence = "agenda"

// Item is a defect as a pass takes it up.
type Item struct {
	checks.Defect
	// Group is shared by the defects that one fixer gets together.
	Group string `json:"group"`
	// From is the audit that reported it. Such a defect has no detector, and Detail says more of it.
	From   string `json:"from"`
	Detail string `json:"detail,omitempty"`
	// Returned says that an earlier pass fixed it, and that the fix was merged or its branch deleted.
	Returned bool `json:"returned"`
}

// Agenda is all that a pass has found, sorted by what it will do about it.
type Agenda struct {
	// Taken is this pass's work, and Rest the defects that are settled already or must wait.
	Taken []Item  `json:"taken"`
	Rest  []Entry `json:"rest"`
}

// Pass is what an agenda is drawn up from.
type Pass struct {
	Detected []checks.Defect
	Findings []Item
	Memory   []Entry
	// Spent holds the fingerprints whose remembered fix no longer accounts for the defect.
	Spent map[string]bool
	// Ignore holds patterns of files, and Limit is the most defects to take.
	Ignore []string
	Limit  int
}

// Agenda takes the gravest defects that nothing has settled.
func (p Pass) Agenda() Agenda {
	known := make(map[string]Entry, len(p.Memory))
	for _, e := range p.Memory {
		known[e.Fingerprint] = e
	}
	var items []Item
	for _, d := range p.Detected {
		items = append(items, Item{Defect: d, Group: cmp.Or(d.File, d.Fingerprint)})
	}
	items = append(items, p.Findings...)
	slices.SortStableFunc(items, func(a, b Item) int { return checks.BySeverity(a.Severity, b.Severity) })
	a, seen := Agenda{Taken: []Item{}}, map[string]bool{}
	for _, item := range items {
		e, remembered := known[item.Fingerprint]
		switch {
		case seen[item.Fingerprint]:
		case remembered && !p.Spent[item.Fingerprint]:
			e.Defect = item.Defect
			a.Rest = append(a.Rest, e)
		case item.File != "" && slices.ContainsFunc(p.Ignore, func(pattern string) bool { return bounds.Match(pattern, item.File) }):
			a.Rest = append(a.Rest, Entry{Defect: item.Defect, Status: Ignored, Reason: "its path is ignored"})
		case len(a.Taken) >= p.Limit:
			a.Rest = append(a.Rest, Entry{Defect: item.Defect, Status: Open, Reason: "it waits for the next pass"})
		default:
			item.Returned = remembered
			a.Taken = append(a.Taken, item)
		}
		seen[item.Fingerprint] = true
	}
	return a
}
