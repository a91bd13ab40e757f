package audit

import (
	"slices"
	"strconv"

	"chassis/domain"
)

// The outcomes besides passed and failed.
const (
	incomplete = "incomplete"
	disputed   = "disputed"
)

// Check is the part that every result has.
type Check struct {
	domain.Verdict
	// Refused holds the keys of the list's items that are at fault.
	Refused domain.List[string] `json:"refused"`
}

// faults collects what is wrong with the returns of a list.
type faults struct {
	domain.Problems
	keys []string
}

func (f *faults) refuse(key, format string, args ...any) {
	if !slices.Contains(f.keys, key) {
		f.keys = append(f.keys, key)
	}
	f.Add("%s: "+format, append([]any{key}, args...)...)
}

func (f *faults) check() Check { return Check{Verdict: f.Verdict(), Refused: f.keys} }

// Return is what one item of a list gave.
type Return[Result any] struct {
	Key    string `json:"key"`
	Result Result `json:"result"`
}

func resultOf[Result any](returns []Return[Result], key string) (result Result, ok bool) {
	i := slices.IndexFunc(returns, func(r Return[Result]) bool { return r.Key == key })
	if i < 0 {
		return result, false
	}
	return returns[i].Result, true
}

// Batch is as many of a ledger's findings, from From up to To, as one worker is given.
type Batch struct {
	Key  string `json:"key"`
	From int    `json:"from"`
	To   int    `json:"to"`
}

const batchSize = 50

// batches cuts findings into batches, between files where one ends within reach.
func batches(findings []Finding) domain.List[Batch] {
	var all []Batch
	for from := 0; from < len(findings); {
		to := min(from+batchSize, len(findings))
		for cut := to; to < len(findings) && cut > from+batchSize/2; cut-- {
			if findings[cut].File() != findings[cut-1].File() {
				to = cut
				break
			}
		}
		all = append(all, Batch{Key: strconv.Itoa(len(all) + 1), From: from, To: to})
		from = to
	}
	return all
}

// covered refuses batches that are not exactly a ledger's findings, in order.
func covered(all []Batch, findings int) error {
	at := 0
	for _, b := range all {
		if b.From != at || b.To <= b.From {
			at = -1
			break
		}
		at = b.To
	}
	if at != findings {
		return domain.Refuse(domain.Invalid, "The batches are not those of the ledger.").Then("Take both from the same stage's result.")
	}
	return nil
}

// File is the file of the first citation, or "".
func (f Finding) File() string {
	if len(f.Citations) == 0 {
		return ""
	}
	return f.Citations[0].File
}

// eachOnce holds the ids that a worker named against the findings that it was given.
func eachOnce(given []Finding, named []string, fault func(format string, args ...any)) {
	times := map[string]int{}
	for _, id := range named {
		if times[id]++; times[id] == 1 && !slices.ContainsFunc(given, func(f Finding) bool { return f.ID == id }) {
			fault("The finding %q was never given to you.", id)
		}
	}
	for _, f := range given {
		switch times[f.ID] {
		case 0:
			fault("The finding %s is missing.", f.ID)
		case 1:
		default:
			fault("The finding %s stands %d times.", f.ID, times[f.ID])
		}
	}
}
