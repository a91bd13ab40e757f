package document

import (
	"fmt"
	"strconv"
	"strings"

	"chassis/domain"
)

// Quote makes a piece of someone's file short and safe to put in a message.
func Quote(text string) string { return strconv.Quote(domain.Clip(text, 80)) }

// Suggest returns a sentence that offers the nearest valid name, or else all of them.
func Suggest(name string, valid []string) string {
	if near := Nearest(name, valid); near != "" {
		return fmt.Sprintf("Did you mean %s?", Quote(near))
	}
	if len(valid) == 0 {
		return "There are none to choose from here."
	}
	return "Use " + Either(valid) + "."
}

// Either writes a bounded list of choices: "a, b or c".
func Either(names []string) string {
	const shown = 24
	if len(names) > shown {
		names = append(names[:shown:shown], fmt.Sprintf("one of %d more", len(names)-shown))
	}
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// Nearest returns the valid name that name is likely a slip for, or "".
func Nearest(name string, valid []string) string {
	if len(name) > 100 {
		return ""
	}
	name = strings.ToLower(name)
	best, least := "", max(1, len(name)/3)+1
	for _, candidate := range valid {
		lower := strings.ToLower(candidate)
		d := distance(name, lower)
		if stem := min(len(name), len(lower)); stem >= 4 && name[:stem] == lower[:stem] {
			d = min(d, max(1, len(name)/3))
		}
		if d < least {
			best, least = candidate, d
		}
	}
	return best
}

// Slip reports whether name is meant, but for one letter at most after the first.
func Slip(name, meant string) bool {
	name = strings.ToLower(name)
	return name != "" && name[0] == meant[0] && distance(name, meant) <= 1
}

// distance counts the insertions, deletions, changes and swaps between two names.
func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
