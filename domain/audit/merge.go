package audit

import (
	"fmt"
	"slices"
)

// Merging is the aggregator's groups, with the findings that it was given.
type Merging struct {
	Ledger  Ledger  `json:"ledger"`
	Batches []Batch `json:"batches"`
	Returns []Return[struct {
		Groups [][]string `json:"groups"`
	}] `json:"returns"`
}

// Merge makes one finding of each group. A batch with no return stays unmerged, and the result is then incomplete.
func (m Merging) Merge() (Batched, error) {
	if err := covered(m.Batches, len(m.Ledger.Findings)); err != nil {
		return Batched{}, err
	}
	var f faults
	var merged []Finding
	whole := true
	for _, batch := range m.Batches {
		given := m.Ledger.Findings[batch.From:batch.To]
		result, returned := resultOf(m.Returns, batch.Key)
		if !returned {
			merged, whole = append(merged, given...), false
			continue
		}
		eachOnce(given, slices.Concat(result.Groups...), func(format string, args ...any) { f.refuse(batch.Key, format, args...) })
		if f.keys == nil {
			merged = append(merged, mergeBatch(given, result.Groups)...)
		}
	}
	if f.keys != nil {
		return Batched{Check: f.check()}, nil
	}
	twins := map[string]int{}
	for i := range merged {
		each := &merged[i]
		each.ID = findingID(i)
		if twins[each.Fingerprint]++; twins[each.Fingerprint] > 1 {
			each.Fingerprint = fmt.Sprintf("%s-%d", each.Fingerprint, twins[each.Fingerprint])
		}
	}
	out := Batched{Check: f.check(), Ledger: Ledger{Findings: merged}, Batches: batches(merged)}
	if !whole {
		out.Outcome, out.Problems = incomplete, append(out.Problems, "Some findings were never merged.")
	}
	return out, nil
}

// mergeBatch keeps the findings' order. Members that cannot be the same defect
// stay apart, whatever the aggregator said, so that none hides behind another.
func mergeBatch(given []Finding, groups [][]string) []Finding {
	byID := map[string]*Finding{}
	for _, f := range given {
		byID[f.ID] = &f
	}
	for _, group := range groups {
		for i, id := range group {
			at := slices.IndexFunc(group[:i], func(lead string) bool { return byID[lead] != nil && byID[lead].mayBe(*byID[id]) })
			if at >= 0 {
				byID[group[at]].absorb(*byID[id])
				byID[id] = nil
			}
		}
	}
	var merged []Finding
	for _, f := range given {
		if byID[f.ID] != nil {
			merged = append(merged, *byID[f.ID])
		}
	}
	return merged
}

// mayBe reports whether two findings cite a common file and claim the same access. Drift cites none.
func (f Finding) mayBe(other Finding) bool {
	sameAccess := f.Access == other.Access || f.Access != nil && other.Access != nil && f.Access.Claim == other.Access.Claim
	return sameAccess && slices.ContainsFunc(f.Citations, func(a Citation) bool {
		return slices.ContainsFunc(other.Citations, func(b Citation) bool { return a.File == b.File })
	})
}

// absorb takes the graver severity, and loses no report.
func (f *Finding) absorb(other Finding) {
	if other.Severity.Rank() < f.Severity.Rank() {
		f.Severity, f.Reported = other.Severity, other.Severity
	}
	f.Reports = slices.Concat(f.Reports, other.Reports)
	for _, c := range other.Citations {
		if !slices.ContainsFunc(f.Citations, func(own Citation) bool { return own.File == c.File && slices.Equal(own.Lines, c.Lines) }) {
			f.Citations = append(slices.Clip(f.Citations), c)
		}
	}
}

func findingID(position int) string { return fmt.Sprintf("F%d", position+1) }
