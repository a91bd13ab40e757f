package audit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/runlog"
)

// Scoring is what a scorecard is computed from. The artifacts arrive unread, so that a misshapen one is a reason and not an error.
type Scoring struct {
	Gates map[string]runlog.GateStatus `json:"gates"`
	// Held says that the run came here by its last gate, and not by giving up.
	Held        bool            `json:"held"`
	Ledger      json.RawMessage `json:"ledger"`
	Coverage    json.RawMessage `json:"coverage"`
	NotReturned []string        `json:"not_returned"`
	// Classified says that a classification is due.
	Classified     bool            `json:"classified"`
	Classification json.RawMessage `json:"classification"`
}

// Scorecard sums a run up.
type Scorecard struct {
	CleanRun bool `json:"clean_run"`
	// Reasons says why it is not clean.
	Reasons domain.List[string] `json:"reasons"`

	// Raw counts the findings as reported, and Findings after merging.
	Raw       int `json:"raw"`
	Findings  int `json:"findings"`
	Open      int `json:"open"`
	Closed    int `json:"closed"`
	Dismissed int `json:"dismissed"`
	Rounds    int `json:"rounds"`

	// These count the gates before the scorecard's own.
	Verified      int                 `json:"verified"`
	NotApplicable int                 `json:"not_applicable"`
	Unverified    domain.List[string] `json:"unverified"`
	NotReached    domain.List[string] `json:"not_reached"`
}

// Score is clean only when everything that it reads is there, whole, and says so.
func (s Scoring) Score() Scorecard {
	var card Scorecard
	var reasons domain.Problems
	card.countGates(s.Gates, &reasons)
	if !s.Held && len(card.Unverified)+len(card.NotReached) == 0 {
		reasons.Add("The run did not pass its last gate.")
	}
	var ledger Ledger
	if json.Unmarshal(s.Ledger, &ledger) != nil || ledger.Findings == nil {
		reasons.Add("The list of findings is missing or misshapen.")
	}
	card.countFindings(ledger, &reasons)
	var classification Classification
	if s.Classified && (json.Unmarshal(s.Classification, &classification) != nil ||
		classification.SchemaVersion != SchemaVersion || classification.Findings == nil) {
		reasons.Add("The classification is missing or misshapen.")
	} else if len(classification.Findings) > card.Open {
		reasons.Add("The classification lists findings as open that the ledger does not.")
	}
	var c Coverage
	if json.Unmarshal(s.Coverage, &c) != nil || c.Files == 0 {
		reasons.Add("The plan is missing or misshapen.")
	}
	if unread := c.Missing + c.TooLarge; unread > 0 {
		reasons.Add("No investigator could be given %s.", domain.Plural(unread, "source file"))
	}
	if cut := len(c.OverBudget()); cut > 0 {
		reasons.Add("The budget did not cover %d of the %d pairs of area and lens.", cut, len(c.Pairs))
	}
	if len(s.NotReturned) > 0 {
		reasons.Add("%s did not return.", domain.Plural(len(s.NotReturned), "investigation"))
	}
	card.Reasons = reasons.Verdict().Problems
	card.CleanRun = len(card.Reasons) == 0
	return card
}

func (card *Scorecard) countGates(gates map[string]runlog.GateStatus, reasons *domain.Problems) {
	for _, id := range slices.SortedFunc(maps.Keys(gates), compareGates) {
		switch gates[id] {
		case runlog.Verified:
			card.Verified++
		case runlog.NotApplicable:
			card.NotApplicable++
		case runlog.Pending:
			card.NotReached = append(card.NotReached, id)
		default:
			card.Unverified = append(card.Unverified, id)
		}
	}
	if len(card.Unverified) > 0 {
		reasons.Add("These gates are unverified: %s.", strings.Join(card.Unverified, ", "))
	}
	if len(card.NotReached) > 0 {
		reasons.Add("The run stopped before gate %s, and left %s out.", card.NotReached[0], domain.Plural(len(card.NotReached), "gate"))
	}
	if card.Verified == 0 {
		reasons.Add("No gate was verified.")
	}
}

// compareGates puts 2.9 before 2.10.
func compareGates(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(a, b string) int {
		if len(a) != len(b) {
			return len(a) - len(b)
		}
		return strings.Compare(a, b)
	})
}

func (card *Scorecard) countFindings(ledger Ledger, reasons *domain.Problems) {
	card.Findings, card.Rounds = len(ledger.Findings), ledger.Round
	for _, f := range ledger.Findings {
		card.Raw += max(len(f.Reports), 1)
		switch {
		case f.Status == Closed && ledger.repairOf(f) != nil:
			card.Closed++
		case f.Status == Dismissed && (f.Verdict == Rejected || f.Severity == Info):
			card.Dismissed++
		default:
			card.Open++
		}
	}
	if card.Open > 0 {
		reasons.Add("Still open: %s.", domain.Plural(card.Open, "finding"))
	}
}

// repairOf returns the verified repair that closed a finding, or nil.
func (l Ledger) repairOf(f Finding) *Repair {
	if len(f.Attempts) == 0 {
		return nil
	}
	last := f.Attempts[len(f.Attempts)-1]
	for i, r := range l.Repairs {
		if last.Outcome == CompleteVerified && r.Outcome == CompleteVerified && r.Round == last.Round && r.Cluster == last.Cluster {
			return &l.Repairs[i]
		}
	}
	return nil
}
