package access

import (
	"regexp"
	"slices"
	"strings"
)

type tokenKind int

const (
	symbol tokenKind = iota
	word
	quoted
	literal
)

// token is a piece of SQL. A word's text is in lower case, and quotes are taken off.
type token struct {
	kind tokenKind
	text string
}

type tokens []token

var lexeme = regexp.MustCompile(`^(?s:\s+|--[^\n]*|/\*.*?\*/|[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"(?:[^"]|"")*"|` +
	`[\w\x{80}-\x{10FFFF}][\w$\x{80}-\x{10FFFF}]*|::|[<>!]=|<>|.)`)

// tokenize drops spaces and comments. The inside of a dollar-quoted string is read as more SQL.
func tokenize(sql string) tokens {
	var all tokens
	for sql != "" {
		piece := lexeme.FindString(sql)
		sql = sql[len(piece):]
		last := piece[len(piece)-1]
		switch first := piece[0]; {
		case first <= ' ', strings.HasPrefix(piece, "--"), strings.HasPrefix(piece, "/*"):
		case len(piece) > 1 && last == '\'':
			all = append(all, token{literal, strings.ReplaceAll(piece[strings.IndexByte(piece, '\'')+1:len(piece)-1], "''", "'")})
		case len(piece) > 1 && last == '"':
			all = append(all, token{quoted, strings.ReplaceAll(piece[1:len(piece)-1], `""`, `"`)})
		case first >= '0' && first <= '9':
			all = append(all, token{literal, piece})
		case first == '_' || first >= 0x80 || first|0x20 >= 'a' && first|0x20 <= 'z':
			all = append(all, token{word, fold(piece)})
		default:
			all = append(all, token{symbol, piece})
		}
	}
	return all
}

// fold lowers the case as PostgreSQL does for an unquoted name: of ASCII letters only.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r | 0x20
		}
		return r
	}, name)
}

// is reports whether there is a token at i, and it is one of some keywords or symbols.
func (ts tokens) is(i int, wanted ...string) bool {
	return i >= 0 && i < len(ts) && (ts[i].kind == word || ts[i].kind == symbol) && slices.Contains(wanted, ts[i].text)
}

func (ts tokens) isName(i int) bool {
	return i >= 0 && i < len(ts) && (ts[i].kind == word || ts[i].kind == quoted)
}

// name reads the dotted name at i, and returns its parts and the position after it.
func (ts tokens) name(i int) ([]string, int) {
	if !ts.isName(i) {
		return nil, i
	}
	parts := []string{ts[i].text}
	for i++; ts.is(i, ".") && ts.isName(i+1); i += 2 {
		parts = append(parts, ts[i+1].text)
	}
	return parts, i
}

// find returns the position of the first of some keywords or symbols outside
// brackets, of the bracket that closes the enclosing one, or of the end.
func (ts tokens) find(wanted ...string) int {
	depth := 0
	for i := range ts {
		switch {
		case depth == 0 && ts.is(i, wanted...) && !ts.is(i-1, ".", "as"):
			return i
		case ts.is(i, "(", "["):
			depth++
		case ts.is(i, ")", "]"):
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return len(ts)
}

// split cuts at a keyword or a symbol outside brackets.
func (ts tokens) split(at string) []tokens {
	var parts []tokens
	for {
		i := ts.find(at)
		if !ts.is(i, at) {
			return append(parts, ts)
		}
		parts, ts = append(parts, ts[:i]), ts[i+1:]
	}
}

// mentions reports whether a name occurs.
func (ts tokens) mentions(name string) bool {
	return slices.Contains(ts, token{word, name}) || slices.Contains(ts, token{quoted, name})
}

// hasStar reports whether a star stands for every column somewhere.
func (ts tokens) hasStar() bool {
	for i := range ts {
		if ts.is(i, "*") && ts.is(i-1, ".", ",", "select", "distinct", "returning") {
			return true
		}
	}
	return false
}

func (ts tokens) String() string {
	var out strings.Builder
	for _, t := range ts {
		if t.kind == literal {
			out.WriteByte('\'')
		}
		out.WriteString(t.text)
		out.WriteByte(0)
	}
	return out.String()
}
