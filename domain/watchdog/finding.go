package watchdog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"chassis/domain"
)

// Kind says what was found.
type Kind string

// The kinds of finding.
const (
	ChangesRequested  Kind = "changes_requested"
	CapabilityMissing Kind = "capability_missing"
	NotIntegrated     Kind = "not_integrated"
	// NotStarted is found by label polling and not by a scan, and has no run.
	NotStarted Kind = "not_started"
)

// Class says what needs the work.
type Class string

// The classes of finding.
const (
	// Correction: the product's code is not yet what the contract asks for.
	Correction Class = "correction"
	// Upkeep: the tools, the access or the delivery around it need seeing to.
	Upkeep Class = "upkeep"
)

// Finding is one thing left unfinished. Its JSON is a promise.
type Finding struct {
	// ID comes from the verdict, and so is the same at every scan.
	ID     string `json:"id"`
	Kind   Kind   `json:"kind"`
	Class  Class  `json:"class"`
	Says   string `json:"says"`
	Remedy string `json:"remedy"`

	Repository string        `json:"repository"`
	Contract   string        `json:"contract"`
	Version    domain.Digest `json:"version"`
	Run        string        `json:"run"`
	Commit     domain.Commit `json:"commit"`
	// Stage, Item and Work gave the verdict, and Evidence addresses it.
	Stage    string        `json:"stage"`
	Item     string        `json:"item,omitempty"`
	Work     int           `json:"work"`
	Evidence domain.Digest `json:"evidence"`

	// FoundAt is when a scan first reported it.
	FoundAt time.Time `json:"found_at"`
	// Underway says that a run may yet settle it, so that it is not worth reporting for the first time.
	Underway bool `json:"-"`
}

func (f Finding) of(run Run) Finding {
	f.Repository, f.Contract, f.Version, f.Run = run.Repository, run.Delivery.Contract, run.Delivery.Version, run.ID
	f.ID = domain.DigestOf(fmt.Appendf(nil, "%s %q %d", f.Kind, f.Run, f.Work)).Short()
	return f
}

// LabelPrefix starts the id of every NotStarted finding, and of no other.
const LabelPrefix = "label-"

const maxWhy = 1000

// Unstarted is the finding for a labelled issue that has no run or, without an issue, for a repository whose labels cannot be read.
// The labelling tells one setting of the label from the next.
func Unstarted(repository, issue string, labelling domain.Digest, why string, now time.Time) Finding {
	says := "Its label has started no run. "
	if issue == "" {
		says = "The labels cannot be polled, so none starts a run. "
	}
	return Finding{
		ID:   LabelPrefix + domain.DigestOf(fmt.Appendf(nil, "%q %q %s", repository, issue, labelling)).Short(),
		Kind: NotStarted, Class: Upkeep, Repository: repository, Contract: issue, FoundAt: now,
		Says: says + domain.Clip(domain.OneLine(why), maxWhy), Remedy: "Every poll tries again, and this goes away with its cause.",
	}
}

// About names what a finding concerns within its repository.
func (f Finding) About() string {
	if f.Kind == NotStarted && f.Contract == "" {
		return "Labelled issues"
	}
	return f.Contract
}

// Report is what a scan leaves. Its JSON is a promise.
type Report struct {
	// ScannedAt is null before the first scan.
	ScannedAt *time.Time `json:"scanned_at"`
	DryRun    bool       `json:"dry_run"`
	// Findings lists those that are open, oldest first.
	Findings []Finding `json:"findings"`
	// Added and Resolved hold the ids that this scan opened and settled, or would have.
	Added    []string `json:"added"`
	Resolved []string `json:"resolved"`
	// Unreadable lists the runs that could not be loaded. While there are any, nothing is resolved.
	Unreadable []string `json:"unreadable"`
}

// Reconcile holds what a scan found against the open findings, and the ids of those that are settled for good.
func Reconcile(found, open []Finding, settled, unreadable []string, now time.Time) Report {
	report := Report{ScannedAt: &now, Findings: []Finding{}, Added: []string{}, Resolved: []string{}, Unreadable: append([]string{}, unreadable...)}
	stands, known := map[string]Finding{}, map[string]bool{}
	for _, f := range found {
		stands[f.ID] = f
	}
	for _, id := range settled {
		known[id] = true
	}
	for _, f := range open {
		known[f.ID] = true
		if fresh, ok := stands[f.ID]; ok {
			fresh.FoundAt = f.FoundAt
			report.Findings = append(report.Findings, fresh)
		} else if len(unreadable) > 0 || f.Kind == NotStarted {
			report.Findings = append(report.Findings, f)
		} else {
			report.Resolved = append(report.Resolved, f.ID)
		}
	}
	for _, f := range found {
		if !known[f.ID] && !f.Underway {
			f.FoundAt = now
			report.Findings, report.Added = append(report.Findings, f), append(report.Added, f.ID)
		}
	}
	slices.SortFunc(report.Findings, func(a, b Finding) int { return cmp.Or(a.FoundAt.Compare(b.FoundAt), cmp.Compare(a.ID, b.ID)) })
	slices.Sort(report.Added)
	return report
}
