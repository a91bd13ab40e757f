package migrate

import (
	"regexp"
	"strings"
)

// part is a stretch of a file whose end also ends a statement.
type part struct {
	text string
	line int
}

// cutter returns the parts of a file to apply.
type cutter func(f *folder, m *Migration, text string) ([]part, *Error)

func whole(_ *folder, _ *Migration, text string) ([]part, *Error) { return []part{{text, 1}}, nil }

const sqlxNoTransaction = "-- no-transaction"

func sqlxParts(f *folder, m *Migration, text string) ([]part, *Error) {
	if strings.HasPrefix(text, sqlxNoTransaction) {
		m.Transaction = Never
	}
	return whole(f, m, text)
}

// between cuts text at each marker, and keeps the parts for which keep, given
// the marker before the part and its groups, is true. The first part has none.
func between(text string, marker *regexp.Regexp, keep func(groups []string) bool) []part {
	var parts []part
	groups, from, line := make([]string, marker.NumSubexp()+1), 0, 1
	for _, at := range append(marker.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		if keep(groups) {
			parts = append(parts, part{text[from:at[0]], line})
		}
		line += strings.Count(text[from:at[1]], "\n")
		groups, from = marker.FindStringSubmatch(text[at[0]:at[1]]), at[1]
	}
	return parts
}

var breakpoint = regexp.MustCompile(`--> statement-breakpoint`)

func breakpointParts(_ *folder, _ *Migration, text string) ([]part, *Error) {
	return between(text, breakpoint, func([]string) bool { return true }), nil
}

// otherMarker matches the marks of sql-migrate and tern, whose files would undo themselves if read whole.
var otherMarker = regexp.MustCompile(`(?m)^(?:--[ \t]*\+migrate[ \t]+(Up|Down)\b.*|---- create above / drop (below) ----[ \t]*)$`)

func plainParts(_ *folder, _ *Migration, text string) ([]part, *Error) {
	return between(text, otherMarker, func(groups []string) bool { return groups[1] != "Down" && groups[2] == "" }), nil
}

var dbmateMarker = regexp.MustCompile(`(?m)^--[ \t]*migrate:(up|down)\b(.*)$`)

func dbmateParts(_ *folder, m *Migration, text string) ([]part, *Error) {
	m.Transaction = Always
	parts := between(text, dbmateMarker, func(groups []string) bool {
		if groups[1] == "up" && strings.Contains(groups[2], "transaction:false") {
			m.Transaction = Never
		}
		return groups[1] == "up"
	})
	if len(parts) == 0 {
		return nil, &Error{Line: 1, Message: "dbmate needs the line -- migrate:up, and the file has none"}
	}
	// dbmate commits each section by itself, so a later one may need what only a commit gives.
	if len(parts) > 1 && m.Transaction == Always {
		m.Transaction = IfPossible
	}
	return parts, nil
}

var (
	gooseMarker   = regexp.MustCompile(`(?im)^--[ \t]*\+goose[ \t]+(.*?)[ \t]*$`)
	gooseVariable = regexp.MustCompile(`\$\{\w[^}\n]*\}`)
)

func gooseParts(f *folder, m *Migration, text string) ([]part, *Error) {
	m.Transaction = Always
	var up, substitutes bool
	parts := between(text, gooseMarker, func(groups []string) bool {
		switch word := strings.ToLower(groups[1]); word {
		case "up", "down":
			up = word == "up"
		case "no transaction":
			m.Transaction = Never
		case "envsub on":
			substitutes = true
		}
		return up
	})
	if len(parts) == 0 {
		return nil, &Error{Line: 1, Message: "goose needs the line -- +goose Up, and the file has none"}
	}
	if substitutes {
		f.findVariable(m, text, gooseVariable)
	}
	return parts, nil
}

// findVariable looks for a value that the tool would fill in from settings that Chassis does not have.
func (f *folder) findVariable(m *Migration, text string, variable *regexp.Regexp) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		code, _, _ := strings.Cut(line, "--")
		if found := variable.FindString(code); found != "" {
			f.incomplete("%s:%d uses %.60s, whose value only %s knows.", m.File, number, found, f.set.Format)
			return
		}
	}
}
