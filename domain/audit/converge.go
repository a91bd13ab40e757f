package audit

import (
	"slices"

	"chassis/domain"
)

// Worked is how one cluster's item settled.
type Worked struct {
	Key      string        `json:"key"`
	Done     bool          `json:"done"`
	Commit   domain.Commit `json:"commit"`
	Changed  []string      `json:"changed"`
	Manifest Manifest      `json:"manifest"`
	Proofs   Proven        `json:"proofs"`
}

// Closing is the end of a round.
type Closing struct {
	Ledger   Ledger    `json:"ledger"`
	Clusters []Cluster `json:"clusters"`
	Repairs  []Worked  `json:"repairs"`
	// Denied holds the paths that the run may not write, and Failing the tests that fail on the combination.
	Denied  []string `json:"denied"`
	Failing []string `json:"failing"`
}

// Close closes each finding whose manifest is mapped and proven, and records
// every other attempt. It fails when merged work has no such manifest.
func (c Closing) Close() Revised {
	var problems domain.Problems
	ledger := c.Ledger.next()
	for _, w := range c.Repairs {
		if !slices.ContainsFunc(c.Clusters, func(cluster Cluster) bool { return cluster.ID == w.Key }) {
			problems.Add("The repair %q belongs to no cluster.", w.Key)
		}
	}
	for _, cluster := range c.Clusters {
		repair := Repair{Round: ledger.Round, Cluster: cluster.ID, Title: cluster.Title, Paths: cluster.Paths, Outcome: Unproven}
		var w Worked
		if i := slices.IndexFunc(c.Repairs, func(w Worked) bool { return w.Key == cluster.ID }); i >= 0 {
			w = c.Repairs[i]
		} else if len(without(cluster.Paths, c.Denied)) < len(cluster.Paths) {
			repair.Outcome = ScopeDenied
		}
		if fault := c.fault(cluster, w); w.Done && fault != "" {
			problems.Add("%s: %s", cluster.ID, fault)
		} else if w.Done {
			repair.Outcome, repair.Commit, repair.Files = CompleteVerified, w.Commit, w.Changed
			if repair.Tests = w.Proofs.Tests; len(repair.Tests) > 0 {
				repair.ProofFiles = w.Manifest.ProofFiles
			}
		}
		for i := range ledger.Findings {
			f := &ledger.Findings[i]
			if slices.ContainsFunc(cluster.Findings, func(given Finding) bool { return given.ID == f.ID }) {
				repair.Findings = append(repair.Findings, f.ID)
				f.attempt(repair, w)
			}
		}
		ledger.Repairs = append(ledger.Repairs, repair)
	}
	return Revised{Verdict: problems.Verdict(), Ledger: ledger}
}

// fault says why a done item's manifest does not count, or returns "".
func (c Closing) fault(cluster Cluster, w Worked) string {
	if check := (Fix{cluster.Findings, w.Manifest, w.Changed}).Check(); len(check.Problems) > 0 {
		return check.Problems[0]
	}
	for _, e := range w.Manifest.Findings {
		switch {
		case e.Status != fixed:
		case w.Proofs.Outcome != domain.Passed || !slices.Contains(w.Proofs.Proven, e.ID):
			return e.ID + " is said to be fixed, and was not proven."
		case e.Proof == byTests && len(without(w.Proofs.Tests, c.Failing)) < len(w.Proofs.Tests):
			return "A test that proved it fails once the repairs are combined."
		}
	}
	return ""
}

func (f *Finding) attempt(repair Repair, w Worked) {
	a := Attempt{Round: repair.Round, Cluster: repair.Cluster, Outcome: repair.Outcome}
	var e Entry
	if i := slices.IndexFunc(w.Manifest.Findings, func(e Entry) bool { return e.ID == f.ID }); i >= 0 {
		e = w.Manifest.Findings[i]
		a.Summary, a.NeedsPaths = domain.Clip(e.Summary, maxDescription), e.NeedsPaths
	}
	switch {
	case e.ID != "" && e.Status != fixed:
		a.Outcome = NotFixed
	case a.Outcome == Unproven:
		a.Problems = first(w.Proofs.Problems, 5)
	case a.Outcome == CompleteVerified:
		f.Status, f.Class = Closed, ""
		if e.Proof == byTests {
			a.Tests = e.Tests
		}
	}
	f.Attempts = append(slices.Clip(f.Attempts), a)
}

// Class says what another round could do for an open finding.
type Class string

// The classes.
const (
	// Again is a finding that was never tried, or whose last attempt taught something new.
	Again Class = "again"
	// Stuck is one whose last attempt ended as an earlier one did.
	Stuck Class = "stuck"
	// Declined is one that its fixer gave up, asking for nothing.
	Declined   Class = "declined"
	OutOfScope Class = "out_of_scope"
	NotAudited Class = "not_audited"
)

func (f Finding) class() Class {
	if f.Verdict == Unaudited {
		return NotAudited
	}
	if len(f.Attempts) == 0 {
		return Again
	}
	last := f.Attempts[len(f.Attempts)-1]
	same := func(a Attempt) bool { return a.Outcome == last.Outcome && slices.Equal(a.NeedsPaths, last.NeedsPaths) }
	switch {
	case last.Outcome == ScopeDenied:
		return OutOfScope
	case last.Outcome == NotFixed && len(last.NeedsPaths) == 0:
		return Declined
	case slices.ContainsFunc(f.Attempts[:len(f.Attempts)-1], same):
		return Stuck
	}
	return Again
}

// SchemaVersion is that of the classification and of the report.
const SchemaVersion = 1

// Classification is the artifact that lists the open findings.
type Classification struct {
	SchemaVersion int                    `json:"schema_version"`
	Findings      domain.List[Remainder] `json:"findings"`
}

// Remainder is one open finding.
type Remainder struct {
	ID    string `json:"id"`
	Class Class  `json:"class"`
}

// Classified counts the open findings, and those that another round could take further.
type Classified struct {
	Revised
	Open  int `json:"open"`
	Again int `json:"again"`
}

// Classify gives each open finding its class.
func (l Ledger) Classify() (Classified, Classification) {
	out := Classified{Revised: Revised{Verdict: domain.Verdict{Outcome: domain.Passed}, Ledger: l.next()}}
	artifact := Classification{SchemaVersion: SchemaVersion}
	for i := range out.Ledger.Findings {
		if f := &out.Ledger.Findings[i]; f.Status == Open {
			if f.Class, out.Open = f.class(), out.Open+1; f.Class == Again {
				out.Again++
			}
			artifact.Findings = append(artifact.Findings, Remainder{f.ID, f.Class})
		}
	}
	return out, artifact
}
