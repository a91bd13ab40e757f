package triage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/checks"
)

// The outcomes of a pass, besides checks.Clean.
const (
	NothingNew = "nothing_new"
	disposed   = "disposed"
	repaired   = "repaired"
	unfinished = "unfinished"
)

// Decision is what a pass did about one defect.
type Decision struct {
	// Choice is fix, defer or ignore. Anything else leaves the defect open.
	Choice, Reason string
	// Tried says that a repair came to a verdict, and Proven that a test proved a finding's.
	Tried, Proven bool
}

// Ending is the evidence at the end of a pass.
type Ending struct {
	Run, Branch   string
	Base, Commit  domain.Commit
	Before, After checks.DefectReport
	Decisions     map[string]Decision
}

// Settled is how a pass ends.
type Settled struct {
	Outcome string
	// Remember holds what is to be remembered, and All every defect, with this pass's first.
	Remember, All []Entry
}

// Settle counts a detected defect as fixed only if the last detection shows it gone, whatever was decided.
func (a Agenda) Settle(end Ending) (Settled, error) {
	fresh, left := checks.Difference(end.Before, end.After)
	if len(fresh) > 0 {
		return Settled{}, domain.Refuse(domain.Invalid, "The repairs together bring a new defect: %s", fresh[0].Sentence()).
			Then("Nothing was remembered. If the detector is flaky, run the pass again.")
	}
	gone := map[string]bool{}
	for _, d := range left {
		gone[d.Fingerprint] = end.Commit != end.Base
	}
	fixed := func(e Entry) Entry {
		e.Status, e.Reason, e.Run, e.Base, e.Commit, e.Absent = Fixed, "on the branch "+end.Branch, end.Run, end.Base, end.Commit, ""
		return e
	}
	var s Settled
	outcomes := map[string]bool{}
	for _, item := range a.Taken {
		d := end.Decisions[item.Fingerprint]
		e := Entry{Defect: item.Defect, Reason: domain.Clip(domain.OneLine(d.Reason), 400), Run: end.Run, From: item.From}
		switch {
		case gone[item.Fingerprint] || item.From != "" && d.Proven && end.Commit != end.Base:
			e, outcomes[repaired] = fixed(e), true
		case d.Choice == "defer":
			e.Status, outcomes[disposed] = Deferred, true
		case d.Choice == "ignore":
			e.Status, outcomes[disposed] = Ignored, true
		case d.Choice == "fix" && d.Tried:
			e.Status, e.Reason, outcomes[unfinished] = Deferred, "not repaired: "+e.Reason, true
		default:
			e.Status, e.Reason, outcomes[unfinished] = Open, "its decision or repair ended in an error, so the next pass tries again", true
		}
		if s.All = append(s.All, e); e.Status != Open {
			s.Remember = append(s.Remember, e)
		}
	}
	for _, e := range a.Rest {
		if e.Status == Open && gone[e.Fingerprint] {
			e = fixed(e)
			s.Remember = append(s.Remember, e)
		}
		s.All = append(s.All, e)
		outcomes[unfinished] = outcomes[unfinished] || e.Status == Open
	}
	outcomes[NothingNew], outcomes[checks.Clean] = len(s.All) > 0, true
	order := []string{unfinished, repaired, disposed, NothingNew, checks.Clean}
	s.Outcome = order[slices.IndexFunc(order, func(outcome string) bool { return outcomes[outcome] })]
	return s, nil
}

// Result is the result of remember_defects. Its counts take in what earlier passes settled.
type Result struct {
	domain.Verdict
	Fixed    int `json:"fixed"`
	Deferred int `json:"deferred"`
	Ignored  int `json:"ignored"`
	Open     int `json:"open"`
}

func (s Settled) having(status Status) []Entry {
	return slices.DeleteFunc(slices.Clone(s.All), func(e Entry) bool { return e.Status != status })
}

// Result has each defect that is not ignored as a problem, since even a fix waits to be merged.
func (s Settled) Result() Result {
	var problems []string
	for _, e := range slices.Concat(s.having(Open), s.having(Deferred), s.having(Fixed)) {
		problems = append(problems, e.Sentence())
	}
	return Result{
		Verdict: checks.Conclude(s.Outcome, problems...), Fixed: len(s.having(Fixed)),
		Deferred: len(s.having(Deferred)), Ignored: len(s.having(Ignored)), Open: len(s.having(Open)),
	}
}

const maxReported = 500

// Markdown is the report of a pass. Detectors' and workers' words stand in code blocks.
func (s Settled) Markdown(run string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "# Pass %s: %s\n\n%s found. Nothing was merged or deployed.\n", run, s.Outcome, domain.Plural(len(s.All), "defect"))
	for _, status := range []Status{Fixed, Open, Deferred, Ignored} {
		entries := s.having(status)
		if len(entries) > 0 {
			fmt.Fprintf(&out, "\n## %s%s (%d)\n", strings.ToUpper(string(status[:1])), status[1:], len(entries))
		}
		for _, e := range entries[:min(len(entries), maxReported)] {
			fmt.Fprintf(&out, "\n    %s  %s  %s\n    %s; pass %s\n", e.Fingerprint, e.Severity, e.Defect.Sentence(), e.Reason, cmp.Or(e.Run, run))
		}
		if len(entries) > maxReported {
			fmt.Fprintf(&out, "\n%d more are not listed.\n", len(entries)-maxReported)
		}
	}
	return out.String()
}
