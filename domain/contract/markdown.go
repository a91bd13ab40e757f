package contract

import (
	"regexp"
	"strings"
)

type lineKind int

const (
	blank lineKind = iota
	prose
	heading
	item
	code
)

// line is one line of a contract's body.
type line struct {
	kind   lineKind
	number int
	// raw is the line as written, and text the same without a heading's marks, a bullet or a checkbox.
	raw, text string
	indent    int
	// level is a heading's, from 1. ordered marks an item that has a number.
	level   int
	ordered bool
}

// page is a text split into its front matter and the lines of its body.
type page struct {
	// front keeps its line numbers, by starting with a newline for each line above it.
	front    string
	hasFront bool
	// fenced says that the front matter is a block of code, and not between lines of ---.
	fenced bool
	lines  []line
}

// boldLevel is the level of a line that is only bold text, or only a part's name and a colon.
const boldLevel = 7

var (
	frontFence   = regexp.MustCompile("^(?:---|(```+|~~~+) ?(?i:ya?ml))$")
	fenceLine    = regexp.MustCompile("^\\s*(```+|~~~+)([^`]*)$")
	hashHeading  = regexp.MustCompile(`^ {0,3}(#{1,6})\s+(.*?)(?:\s+#+)?$`)
	boldHeading  = regexp.MustCompile(`^(?:\*\*[^*]+\*\*|__[^_]+__):?$`)
	underline    = regexp.MustCompile(`^ {0,3}(?:=+|-{2,})$`)
	rule         = regexp.MustCompile(`^ {0,3}(?:(?:- *){3,}|(?:\* *){3,}|(?:_ *){3,})$`)
	listItem     = regexp.MustCompile(`^\s*(?:(?:[-*+•◦▪–]|(\d{1,9})[.)])(?:\s+|$)(?:\[[ xX]?\](?:\s+|$))?|\[[ xX]\]\s+)(.*)$`)
	spanOrRemark = regexp.MustCompile("``.*?``|`[^`]*`|<!--.*?-->")
	plainSpaces  = strings.NewReplacer(breaker, "", "\u00a0", " ", "\r", "\n")
)

// scanner holds what a line's meaning depends on.
type scanner struct {
	page
	fence    string
	inRemark bool
}

func scan(text string) page {
	rows := strings.Split(plainSpaces.Replace(text), "\n")
	for i, row := range rows {
		rows[i] = strings.TrimRight(row, " \t")
	}
	var s scanner
	for i := 0; i < len(rows); i++ {
		if s.fence != "" {
			s.code(i+1, rows[i])
			continue
		}
		row := s.visible(rows[i])
		if len(s.lines) == 0 && row == "" {
			continue
		}
		if end := frontEnd(row, rows, i); len(s.lines) == 0 && !s.hasFront && end > 0 {
			s.front, s.hasFront = strings.Repeat("\n", i+1)+strings.Join(rows[i+1:end], "\n"), true
			i, s.fenced = end, row != "---"
			continue
		}
		s.add(i+1, row)
	}
	return s.page
}

// frontEnd returns the row that closes the front matter that opening begins at start, or 0.
func frontEnd(opening string, rows []string, start int) int {
	parts := frontFence.FindStringSubmatch(opening)
	// Front matter is short, and the bound keeps a text of many such lines cheap.
	for i := start + 1; parts != nil && i < min(len(rows), start+maxFrontLines); i++ {
		if parts[1] == "" && (rows[i] == "---" || rows[i] == "...") || parts[1] != "" && rows[i] == parts[1] {
			return i
		}
	}
	return 0
}

// visible removes HTML comments: those within a line, and those that start one and span several.
func (s *scanner) visible(row string) string {
	if s.inRemark || strings.HasPrefix(strings.TrimSpace(row), "<!--") {
		_, after, closed := strings.Cut(row, "-->")
		row, s.inRemark = strings.TrimSpace(after), !closed
	}
	return strings.TrimRight(spanOrRemark.ReplaceAllStringFunc(row, func(found string) string {
		if found[0] == '`' {
			return found
		}
		return ""
	}), " \t")
}

func (s *scanner) code(number int, row string) {
	if mark := strings.TrimSpace(row); strings.HasPrefix(mark, s.fence) && strings.Trim(mark, s.fence[:1]) == "" {
		s.fence = ""
	}
	s.lines = append(s.lines, line{kind: code, number: number, raw: row, text: row})
}

func (s *scanner) add(number int, row string) {
	l := line{kind: prose, number: number, raw: row, text: strings.TrimSpace(row)}
	l.indent = len(strings.ReplaceAll(row[:len(row)-len(strings.TrimLeft(row, " \t"))], "\t", "    "))
	last := len(s.lines) - 1
	if parts := fenceLine.FindStringSubmatch(row); parts != nil {
		l.kind, s.fence = code, parts[1]
	} else if parts := hashHeading.FindStringSubmatch(row); parts != nil {
		l.kind, l.level, l.text = heading, len(parts[1]), headingText(parts[2])
	} else if underline.MatchString(row) && s.standsAlone(last) {
		above := &s.lines[last]
		above.kind, above.level, above.text = heading, 1+strings.Count(l.text[:1], "-"), headingText(above.text)
		above.raw, l = strings.Repeat("#", above.level)+" "+above.raw, line{number: number}
	} else if l.text == "" || rule.MatchString(row) {
		l.kind = blank
	} else if parts := listItem.FindStringSubmatch(row); parts != nil {
		l.kind, l.ordered, l.text = item, parts[1] != "", parts[2]
	} else if name := headingText(row); l.indent == 0 && partNamed(name) != "" && (boldHeading.MatchString(row) || strings.HasSuffix(row, ":")) {
		l.kind, l.level, l.text = heading, boldLevel, name
	}
	s.lines = append(s.lines, l)
}

// standsAlone reports whether a line is a paragraph of its own, which an underline makes a heading.
func (s *scanner) standsAlone(i int) bool {
	return i >= 0 && s.lines[i].kind == prose && s.lines[i].indent == 0 &&
		(i == 0 || s.lines[i-1].kind == blank || partNamed(s.lines[i].text) != "")
}

func headingText(text string) string { return strings.Trim(text, "*_: \t") }

// written returns lines as they were written.
func written(lines []line) string {
	rows := make([]string, len(lines))
	for i, l := range lines {
		rows[i] = l.raw
	}
	return strings.Trim(strings.Join(rows, "\n"), "\n")
}
