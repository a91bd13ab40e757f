package backtrack

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// charSet holds sorted ranges, each as its lowest and its highest character.
type charSet []rune

// captured stands for whatever a backreference matches. It is no real character.
var captured = charSet{unicode.MaxRune + 1, unicode.MaxRune + 1}

func (s charSet) intersect(other charSet) charSet {
	var common charSet
	for len(s) > 0 && len(other) > 0 {
		if low, high := max(s[0], other[0]), min(s[1], other[1]); low <= high {
			common = append(common, low, high)
		}
		if s[1] < other[1] {
			s = s[2:]
		} else {
			other = other[2:]
		}
	}
	return common
}

func (s charSet) overlaps(other charSet) bool {
	for len(s) > 0 && len(other) > 0 {
		switch {
		case s[1] < other[0]:
			s = s[2:]
		case other[1] < s[0]:
			other = other[2:]
		default:
			return true
		}
	}
	return false
}

func (s charSet) contains(other charSet) bool { return slices.Equal(s.intersect(other), other) }

// escape matches one escaped character or class of characters.
const escape = `\\(?:[pPxu]\{[^}]*\}|[pPc].|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|0[0-7]{0,2}|.)`

var (
	anyEscape = regexp.MustCompile(`(?s)` + escape)
	// oneChar matches whatever stands for one character: an escape, a class or itself.
	oneChar  = regexp.MustCompile(`(?s)^(?:` + escape + `|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]|.)`)
	property = regexp.MustCompile(`\{\w+=`)
)

// parseChars returns the characters that such a token matches. Go's parser does
// the work, once other engines' escapes are in its spelling.
func parseChars(token string, flags syntax.Flags) (charSet, error) {
	switch token {
	case "[^]", `\X`:
		token = `(?s:.)`
	case `\N`:
		token = `[^\n]`
	case `\H`:
		token = `[^\t ]`
	case `\h`, `\R`:
		token = "[" + token + "]"
	case "]", "{", "}":
		token = `\` + token
	}
	parsed, err := syntax.Parse(anyEscape.ReplaceAllStringFunc(token, respell), syntax.Perl|flags)
	var invalid *syntax.Error
	if errors.As(err, &invalid) {
		return nil, fmt.Errorf("%s in %s", invalid.Code, token)
	}
	if err != nil {
		return nil, err
	}
	switch parsed.Op {
	case syntax.OpCharClass, syntax.OpNoMatch:
		return parsed.Rune, nil
	case syntax.OpAnyChar:
		return charSet{0, unicode.MaxRune}, nil
	case syntax.OpAnyCharNotNL:
		return charSet{0, '\n' - 1, '\n' + 1, unicode.MaxRune}, nil
	case syntax.OpLiteral:
		char := parsed.Rune[0]
		set := charSet{char, char}
		for other := unicode.SimpleFold(char); parsed.Flags&syntax.FoldCase != 0 && other != char; other = unicode.SimpleFold(other) {
			set = append(set, other, other)
		}
		slices.Sort(set)
		return set, nil
	default:
		return nil, fmt.Errorf("%s is not a character", token)
	}
}

func respell(escaped string) string {
	switch letter, rest := escaped[1], escaped[2:]; {
	case letter == 'u' && rest != "":
		return `\x{` + strings.Trim(rest, "{}") + `}`
	case letter == 'c' && rest != "":
		return fmt.Sprintf(`\x%02x`, rest[0]&0x1f)
	case letter == 'p', letter == 'P':
		return property.ReplaceAllString(escaped, "{")
	case letter == 'e':
		return `\x1b`
	case letter == 'b': // reaches here only inside a class
		return `\x08`
	case letter == 'h':
		return `\t `
	case letter == 'R':
		return `\n-\r`
	default:
		return escaped
	}
}
