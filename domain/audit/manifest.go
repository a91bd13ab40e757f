package audit

import (
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/surface/finding"
)

// Manifest is a fixer's account of its work.
type Manifest struct {
	Files      []string `json:"files"`
	ProofFiles []string `json:"proof_files"`
	Findings   []Entry  `json:"findings"`
}

// Entry is what a manifest says of one finding.
type Entry struct {
	ID         string   `json:"id"`
	Status     string   `json:"status"`
	Summary    string   `json:"summary"`
	Proof      string   `json:"proof"`
	Tests      []string `json:"tests"`
	NeedsPaths []string `json:"needs_paths"`
}

// The words of an entry.
const (
	fixed    = "fixed"
	byTests  = "tests"
	byAccess = "access"
)

// Fix is a manifest, with the findings that its fixer was given and the paths that git says it changed.
type Fix struct {
	Findings []Finding `json:"findings"`
	Manifest Manifest  `json:"manifest"`
	Changed  []string  `json:"changed"`
}

// Proofs are the questions that a manifest's fixes rest on.
type Proofs struct {
	domain.Verdict
	ProofFiles domain.List[string]        `json:"proof_files"`
	Tests      domain.List[string]        `json:"tests"`
	Claims     domain.List[finding.Claim] `json:"claims"`
}

// Check holds the manifest against the diff and the findings.
func (x Fix) Check() Proofs {
	var problems domain.Problems
	m := x.Manifest
	for _, file := range without(x.Changed, m.Files) {
		problems.Add("%s was changed, and the manifest does not list it.", file)
	}
	for _, file := range without(slices.Concat(m.Files, m.ProofFiles), x.Changed) {
		problems.Add("The manifest lists %s, which was not changed.", file)
	}
	out := Proofs{ProofFiles: m.ProofFiles}
	var named []string
	var closing []Finding
	for _, e := range m.Findings {
		named = append(named, e.ID)
		switch f := x.finding(e.ID); {
		case f == nil || e.Status != fixed:
		// The question is the finding's own, so a fixer cannot pick an easier one.
		case f.Access != nil && e.Proof == byAccess:
			closing = append(closing, *f)
		case f.Source == FromDrift:
			problems.Add("%s is drift in production, which only a proof of access can close.", e.ID)
		case e.Proof != byTests || len(e.Tests) == 0 || len(m.ProofFiles) == 0:
			problems.Add("%s is fixed, so it needs proof: tests, with their proof_files, or access if the finding has one.", e.ID)
		case !m.hasOwnTest(e):
			problems.Add("%s needs a test of its own, which no other finding names.", e.ID)
		default:
			out.Tests = append(out.Tests, without(e.Tests, out.Tests)...)
		}
	}
	eachOnce(x.Findings, named, problems.Add)
	if !slices.ContainsFunc(m.Findings, func(e Entry) bool { return e.Status == fixed }) {
		problems.Add("No finding is fixed, so the outcome is cannot.")
	}
	out.Claims, out.Verdict = claimsOf(closing), problems.Verdict()
	return out
}

// hasOwnTest keeps the proof of one repair from closing several findings.
func (m Manifest) hasOwnTest(e Entry) bool {
	own := e.Tests
	for _, other := range m.Findings {
		if other.ID != e.ID && other.Status == fixed {
			own = without(own, other.Tests)
		}
	}
	return len(own) > 0
}

func (x Fix) finding(id string) *Finding {
	if i := slices.IndexFunc(x.Findings, func(f Finding) bool { return f.ID == id }); i >= 0 {
		return &x.Findings[i]
	}
	return nil
}

func without(all, others []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(others, s) })
}

// Proving is a fix, with the results of running its proofs. One that was not run has no outcome.
type Proving struct {
	Fix
	Tests struct {
		domain.Verdict
		// Proven holds the manifest's names for the tests that prove something, and IDs the runner's.
		Proven []string `json:"proven_named"`
		IDs    []string `json:"proven"`
	} `json:"tests"`
	Access finding.Rehearsal `json:"access"`
}

// Proven names the findings whose proofs hold.
type Proven struct {
	domain.Verdict
	Proven domain.List[string] `json:"proven"`
	// Tests holds the ids of the tests behind them.
	Tests domain.List[string] `json:"tests"`
}

// Prove passes when every fixed finding is proven. It is incomplete when some
// proof could not be run, and none was refuted.
func (p Proving) Prove() Proven {
	out := Proven{Verdict: p.Check().Verdict, Tests: p.Tests.IDs}
	if len(out.Problems) > 0 {
		return out
	}
	var problems domain.Problems
	refuted := false
	for _, e := range p.Manifest.Findings {
		if e.Status != fixed {
			continue
		}
		outcome, why := p.Tests.Outcome, p.testFault(e)
		if e.Proof == byAccess {
			outcome, why = p.Access.Outcome, p.accessFault(*p.finding(e.ID))
		}
		if why == "" {
			out.Proven = append(out.Proven, e.ID)
			continue
		}
		problems.Add("%s is not proven. %s", e.ID, why)
		refuted = refuted || outcome != "" && outcome != incomplete
	}
	if out.Verdict = problems.Verdict(); len(out.Problems) > 0 && !refuted {
		out.Outcome = incomplete
	}
	return out
}

func (p Proving) testFault(e Entry) string {
	switch unproven := without(e.Tests, p.Tests.Proven); {
	case p.Tests.Outcome == "":
		return "There is no test command to run its proof with."
	case p.Tests.Outcome != domain.Passed:
		return strings.Join(append(first(p.Tests.Problems, 5), "The proof's outcome is "+p.Tests.Outcome+"."), " ")
	case len(unproven) > 0:
		return "These did not fail before the fix and pass after it: " + strings.Join(unproven, ", ") + "."
	}
	return ""
}

func (p Proving) accessFault(f Finding) string {
	r, claim := p.Access, f.Access.claim().ID
	i := slices.IndexFunc(r.Claims, func(c finding.RehearsedClaim) bool { return c.ID == claim })
	switch {
	case r.Outcome == "":
		return "There is no clone to rehearse on."
	case r.Failure != nil:
		return "A migration failed: " + r.Failure.Message
	case len(r.Widened) > 0:
		return "The migration widens access. " + r.Widened[0].Sentence
	case i < 0:
		return "Its question was not put."
	case !r.Claims[i].Proven:
		return "The role must have the access before the migration, and none after. " + r.Claims[i].Sentence
	// The auditor chose the question, and the drift may be more than it asks.
	case f.Source == FromDrift && !slices.ContainsFunc(r.Mended, func(id string) bool { return fingerprint(FromDrift, id) == f.Fingerprint }):
		return "The migration must undo all of this drift, and does not: " + f.Title
	// An incomplete rehearsal may prove this question. What it could not check is left to the rehearsal of the whole.
	case r.Outcome == domain.Failed:
		return "The rehearsal failed."
	}
	return ""
}
