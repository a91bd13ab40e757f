package checks

import (
	"fmt"
	"maps"
)

// HoldsTests reports whether a file is one whose earlier versions TestChangesThrough can judge.
func HoldsTests(file string) bool { return holdsTests(file) }

// TestChangesThrough is TestChanges that also notices a test which was both written and weakened
// since the base. Each of earlier leads from a version in between to the file as it is now.
func (r Repository) TestChangesThrough(edits, earlier []Edit) ChangesResult {
	flags, moved := r.flags(edits), arrivals(edits)
	seen := map[Flag]bool{}
	for _, f := range flags {
		seen[f] = true
	}
	for _, e := range earlier {
		e.judge(maps.Clone(moved), func(kind, format string, args ...any) {
			if f := (Flag{Path: e.Path, Kind: kind, Detail: oneLine(fmt.Sprintf(format, args...))}); !seen[f] {
				flags, seen[f] = append(flags, f), true
			}
		})
	}
	return flaggedTests(flags)
}

func flaggedTests(flags []Flag) ChangesResult {
	problems := make([]string, len(flags))
	for i, f := range flags {
		problems[i] = f.Path + ": " + f.Detail
	}
	return flagged(flags, problems)
}
