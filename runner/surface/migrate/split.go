package migrate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Statement is one SQL statement of a file, without its semicolon.
type Statement struct {
	SQL string
	// Line is where it begins, from 1.
	Line int
	// Copies says that it is COPY FROM STDIN, and Rows is the data that followed it.
	Copies bool
	Rows   string
	// Controls says that it begins or ends a transaction.
	Controls bool
}

// LineAt returns the line of a position in SQL, which Postgres counts in characters from 1.
func (s Statement) LineAt(position int) int {
	line := s.Line
	for _, r := range s.SQL {
		if position--; position <= 0 {
			break
		}
		if r == '\n' {
			line++
		}
	}
	return line
}

var (
	dollarTag = regexp.MustCompile(`^\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`)
	// continued matches what joins two parts of one string constant.
	continued = regexp.MustCompile(`^[ \t\f]*(?:--[^\n]*)?\n(?:\s|--[^\n]*\n)*'`)
	// harmless matches the psql commands that change nothing in a database.
	harmless   = regexp.MustCompile(`^\\(?:(?:un)?restrict|q?echo|warn|timing|pset|(?:un)?set +(?:ON_ERROR_STOP|VERBOSITY|ECHO|QUIET))(?:\s[^\\]*)?$`)
	conforming = regexp.MustCompile(`(?i)^set\s+(?:session\s+|local\s+)?standard_conforming_strings\s*(?:=|to)\s*'?(\w+)`)
)

// splitter cuts text where Postgres's own lexer would end a statement. What is
// left unterminated goes to Postgres whole, whose message is the best one.
type splitter struct {
	text string
	at   int
	// line is the line of the offset counted.
	line, counted int
	// backslashes says that they escape in ordinary strings too.
	backslashes bool

	statements []Statement
	skipped    []string
	pending
}

// pending is what is known of the statement under way.
type pending struct {
	begun    bool
	start    int
	opening  []string // its first words, in lower case
	previous string   // its latest token
	parens   int
	atomic   bool // inside BEGIN ATOMIC
	copies   bool
}

// split returns the statements of text, which begins on the given line, and the psql commands that it skipped.
func split(text string, line int) ([]Statement, []string, *Error) {
	s := &splitter{text: text, line: line}
	for s.at < len(text) {
		rest := text[s.at:]
		switch c := rest[0]; {
		case c == ' ' || '\t' <= c && c <= '\r':
			s.at++
		case strings.HasPrefix(rest, "--"):
			s.restOfLine()
		case strings.HasPrefix(rest, "/*"):
			s.comment()
		case c == '\\':
			if err := s.command(); err != nil {
				return nil, nil, err
			}
		case c == ';' && s.parens == 0 && !s.atomic:
			if err := s.end(); err != nil {
				return nil, nil, err
			}
		default:
			s.begin()
			s.previous = s.token(rest)
		}
	}
	err := s.end()
	return s.statements, s.skipped, err
}

func (s *splitter) begin() {
	if !s.begun {
		s.begun, s.start = true, s.at
	}
}

// lineOf must be given offsets that never decrease.
func (s *splitter) lineOf(offset int) int {
	s.line += strings.Count(s.text[s.counted:offset], "\n")
	s.counted = offset
	return s.line
}

// restOfLine moves past the next newline, and returns what came before it.
func (s *splitter) restOfLine() string {
	line, _, _ := strings.Cut(s.text[s.at:], "\n")
	s.at = min(s.at+len(line)+1, len(s.text))
	return line
}

func (s *splitter) comment() {
	for at, depth := s.at, 0; at+1 < len(s.text); at++ {
		switch s.text[at : at+2] {
		case "/*":
			depth, at = depth+1, at+1
		case "*/":
			if depth, at = depth-1, at+1; depth == 0 {
				s.at = at + 1
				return
			}
		}
	}
	s.begin()
	s.at = len(s.text)
}

func (s *splitter) command() *Error {
	at := s.at
	command := strings.TrimSpace(s.restOfLine())
	name := strings.Fields(command)[0]
	if s.begun || !harmless.MatchString(command) {
		return &Error{Line: s.lineOf(at), Message: fmt.Sprintf("%.40s is a command of psql's and not SQL, so only a clone.migrate command that calls psql can run it", name)}
	}
	if !slices.Contains(s.skipped, name) {
		s.skipped = append(s.skipped, name)
	}
	return nil
}

func inWord(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'
}

// token moves past one token. It returns a word in lower case, and the first byte of anything else.
func (s *splitter) token(rest string) string {
	switch c := rest[0]; {
	case c == '\'':
		s.quoted(s.backslashes)
	case c == '"':
		s.past(1, `"`)
	case c == '$':
		if tag := dollarTag.FindString(rest); tag != "" {
			s.past(len(tag), tag)
		} else {
			s.at++
		}
	case c|0x20 == 'e' && strings.HasPrefix(rest[1:], "'"):
		s.at++
		s.quoted(true)
		return "'"
	case inWord(c) && (c < '0' || c > '9'):
		return s.word(rest)
	case c == '(':
		s.parens, s.at = s.parens+1, s.at+1
	case c == ')':
		s.parens, s.at = max(s.parens-1, 0), s.at+1
	default:
		s.at++
	}
	return rest[:1]
}

// past skips an opening of the given length, and all up to and including closing.
func (s *splitter) past(opening int, closing string) {
	inner, _, _ := strings.Cut(s.text[s.at+opening:], closing)
	s.at = min(s.at+opening+len(inner)+len(closing), len(s.text))
}

func (s *splitter) quoted(escapes bool) {
	for s.at++; s.at < len(s.text); s.at++ {
		switch c, after := s.text[s.at], s.text[s.at+1:]; {
		case c == '\\' && escapes, c == '\'' && strings.HasPrefix(after, "'"):
			s.at++
		case c == '\'':
			joint := ""
			if escapes {
				joint = continued.FindString(after)
			}
			if s.at += len(joint); joint == "" {
				s.at++
				return
			}
		}
	}
	s.at = len(s.text)
}

func (s *splitter) word(rest string) string {
	length := 1
	for length < len(rest) && inWord(rest[length]) {
		length++
	}
	s.at += length
	word := strings.ToLower(rest[:length])
	if len(s.opening) < 4 {
		s.opening = append(s.opening, word)
	}
	switch {
	case s.parens > 0:
	case s.atomic:
		// The body is a list of statements that each end in a semicolon. Any other END belongs to a CASE.
		s.atomic = word != "end" || s.previous != ";" && s.previous != "begin atomic"
	case word == "atomic" && s.previous == "begin" && s.opening[0] == "create" &&
		(slices.Contains(s.opening, "function") || slices.Contains(s.opening, "procedure")):
		s.atomic = true
		return "begin atomic"
	case word == "stdin" && s.previous == "from" && s.opening[0] == "copy":
		s.copies = true
	}
	return word
}

// end closes the statement under way, at a semicolon or the end of the text.
func (s *splitter) end() *Error {
	p, until := s.pending, s.at
	s.pending, s.at = pending{}, min(s.at+1, len(s.text))
	if !p.begun {
		return nil
	}
	statement := Statement{SQL: strings.TrimRight(s.text[p.start:until], " \t\n"), Line: s.lineOf(p.start), Copies: p.copies}
	if len(p.opening) > 0 {
		statement.Controls = slices.Contains([]string{"begin", "start", "commit", "end", "rollback", "abort"}, p.opening[0]) &&
			!slices.Contains(p.opening, "to")
	}
	if setting := conforming.FindStringSubmatch(statement.SQL); setting != nil {
		s.backslashes = slices.Contains([]string{"off", "false", "no", "0"}, strings.ToLower(setting[1]))
	}
	if p.copies {
		if after := strings.TrimSpace(s.restOfLine()); after != "" && !strings.HasPrefix(after, "--") {
			return &Error{Line: s.lineOf(until), Message: "the rows of COPY FROM STDIN must begin on the line after its semicolon"}
		}
		statement.Rows = s.rows()
	}
	s.statements = append(s.statements, statement)
	return nil
}

func (s *splitter) rows() string {
	from := s.at
	for s.at < len(s.text) {
		if until := s.at; s.restOfLine() == `\.` {
			return s.text[from:until]
		}
	}
	return s.text[from:]
}
