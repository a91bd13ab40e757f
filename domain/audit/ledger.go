// Package audit holds the rules of an audit with repairs: what is planned, which
// findings stand, which are closed, and whether the run is clean. Workers
// propose; each function here holds what they returned against what they were given.
package audit

import (
	"slices"

	"chassis/domain"
	"chassis/domain/surface/access"
)

// Ledger is every finding of a run and what has become of it. Each step returns the next one.
type Ledger struct {
	Findings domain.List[Finding] `json:"findings"`
	Repairs  domain.List[Repair]  `json:"repairs"`
	// Round counts the rounds of repair that have begun.
	Round int `json:"round"`
}

// Severity is how much a finding matters.
type Severity string

// The severities. A finding of Info needs no repair, and no investigator can report one.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
	Info     Severity = "info"
)

// Severities lists them, the gravest first.
func Severities() []Severity { return []Severity{Critical, High, Medium, Low, Info} }

// Rank is lowest for the gravest, and -1 for a word that is no severity.
func (s Severity) Rank() int { return slices.Index(Severities(), s) }

// Verdict is the judgement of a finding.
type Verdict string

// The verdicts.
const (
	Unaudited  Verdict = "unaudited"
	Confirmed  Verdict = "confirmed"
	Downgraded Verdict = "downgraded"
	Rejected   Verdict = "rejected"
)

// Status is whether a finding still needs anything.
type Status string

// The statuses.
const (
	Open   Status = "open"
	Closed Status = "closed"
	// Dismissed is rejected, or downgraded to Info.
	Dismissed Status = "dismissed"
)

// The sources of findings.
const (
	FromInvestigation = "investigation"
	FromDrift         = "drift"
)

// Finding is one defect.
type Finding struct {
	ID string `json:"id"`
	// Fingerprint is the same in a later run, also when the lines have moved.
	Fingerprint string `json:"fingerprint"`
	Source      string `json:"source"`
	// Title and Description are the investigator's words. For drift they are Chassis's.
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Severity    Severity `json:"severity"`
	// Reported is the severity before any verdict.
	Reported  Severity              `json:"reported"`
	Lens      string                `json:"lens"`
	Citations domain.List[Citation] `json:"citations"`
	Access    *Access               `json:"access,omitempty"`
	// Widens says of drift that it lets a role do more.
	Widens bool `json:"widens,omitempty"`
	// Reports holds the raw findings that were merged into this one.
	Reports []Raw `json:"reports,omitempty"`

	Verdict Verdict `json:"verdict"`
	// Reason is the auditor's words, and Unreachable says that they rest on a role's lack of access.
	Reason      string `json:"reason,omitempty"`
	Unreachable bool   `json:"unreachable,omitempty"`
	// Overruled says why the verdict is not the auditor's.
	Overruled string `json:"overruled,omitempty"`

	Status   Status    `json:"status"`
	Attempts []Attempt `json:"attempts,omitempty"`
	// Class says what another round could do for an open finding.
	Class Class `json:"class,omitempty"`
}

// Raw names one investigator's report of a finding.
type Raw struct {
	ID            string `json:"id"`
	Investigation string `json:"investigation"`
	Title         string `json:"title"`
}

// Citation is text that stands at some lines of the baseline.
type Citation struct {
	File  string `json:"file"`
	Lines []int  `json:"lines"`
	Quote string `json:"quote"`
}

// Access is what a finding says that a database role can do, and what the surfaces say to that.
type Access struct {
	access.Claim
	Verdict        access.Verdict `json:"verdict,omitempty"`
	Sentence       string         `json:"sentence,omitempty"`
	ProductionFact string         `json:"production_fact,omitempty"`
}

// AttemptOutcome is how a round ended for one finding.
type AttemptOutcome string

// The outcomes of an attempt.
const (
	CompleteVerified AttemptOutcome = "complete_verified"
	// NotFixed is the fixer's own word, and Unproven means that the gates refused its work.
	NotFixed AttemptOutcome = "not_fixed"
	Unproven AttemptOutcome = "unproven"
	// ScopeDenied means that no fixer was dispatched.
	ScopeDenied AttemptOutcome = "scope_denied"
)

// Attempt is one round's work on a finding.
type Attempt struct {
	Round   int            `json:"round"`
	Cluster string         `json:"cluster"`
	Outcome AttemptOutcome `json:"outcome"`
	// Summary and NeedsPaths are the fixer's words.
	Summary    string   `json:"summary,omitempty"`
	NeedsPaths []string `json:"needs_paths,omitempty"`
	// Problems says why the proof failed. Tests names the tests that prove it; with none, the proof was of access.
	Problems []string `json:"problems,omitempty"`
	Tests    []string `json:"tests,omitempty"`
}

// Repair is one cluster of one round.
type Repair struct {
	Round    int                 `json:"round"`
	Cluster  string              `json:"cluster"`
	Title    string              `json:"title"`
	Findings domain.List[string] `json:"findings"`
	Paths    domain.List[string] `json:"paths"`
	Outcome  AttemptOutcome      `json:"outcome"`
	// The rest is set when it is CompleteVerified, and so on the run's branch. Tests holds the ids of those that prove it.
	Commit     domain.Commit `json:"commit,omitempty"`
	Files      []string      `json:"files,omitempty"`
	ProofFiles []string      `json:"proof_files,omitempty"`
	Tests      []string      `json:"tests,omitempty"`
}

// judge gives a finding a verdict and the severity that goes with it.
func (f *Finding) judge(verdict Verdict, severity Severity) {
	f.Verdict, f.Severity = verdict, severity
	switch {
	case f.Status == Closed:
	case verdict == Rejected || severity == Info:
		f.Status = Dismissed
	default:
		f.Status = Open
	}
}

// next returns a copy whose findings may be changed.
func (l Ledger) next() Ledger {
	l.Findings, l.Repairs = slices.Clone(l.Findings), slices.Clone(l.Repairs)
	return l
}

// With lists the findings of a status, the gravest first.
func (l Ledger) With(status Status) []Finding {
	found := slices.DeleteFunc(slices.Clone(l.Findings), func(f Finding) bool { return f.Status != status })
	slices.SortStableFunc(found, func(a, b Finding) int { return a.Severity.Rank() - b.Severity.Rank() })
	return found
}
