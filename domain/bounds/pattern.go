package bounds

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// The limits on one pattern.
const (
	MaxPatternBytes = 1024
	maxAlternatives = 64
)

// CheckPattern says why a pattern cannot be used, in a clause that follows its name.
func CheckPattern(pattern string) error {
	switch {
	case len(pattern) > MaxPatternBytes:
		return fmt.Errorf("it is longer than %d bytes", MaxPatternBytes)
	case !utf8.ValidString(pattern) || strings.ContainsFunc(pattern, isControl):
		return errors.New("it holds a control character or is not UTF-8")
	case strings.TrimSpace(pattern) == "":
		return errors.New("it is empty")
	case strings.HasPrefix(pattern, "!"):
		return errors.New(`patterns cannot be negated (write \! for a name that starts with !)`)
	case !doublestar.ValidatePattern(pattern):
		return errors.New("a bracket, a brace or an escape is left open")
	}
	expanded := alternatives(pattern)
	if expanded == nil {
		return fmt.Errorf("its braces make more than %d alternatives", maxAlternatives)
	}
	for _, one := range expanded {
		parts := strings.Split(one, "/")
		switch {
		case strings.HasPrefix(one, "/") || parts[0] == "~":
			return errors.New("it is not relative to the repository's root")
		case slices.Contains(parts, ".."):
			return errors.New("it has .. as a part")
		case slices.Contains(parts, "") || slices.Contains(parts, "."):
			return errors.New("it has a part that is empty or just a dot, which no path has")
		}
	}
	return nil
}

func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Match reports whether the pattern names the path. A pattern always names the
// path that is spelled as it is, so app/[id].tsx needs no escapes.
func Match(pattern, path string) bool {
	return normal(pattern) == path || slices.ContainsFunc(alternatives(pattern), func(one string) bool {
		return matchOne(one, path)
	})
}

func matchOne(pattern, path string) bool {
	matched, err := doublestar.Match(pattern, path)
	return err == nil && matched
}

func matchAny(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, path) })
}

// fold spells a name as a case-insensitive file system compares it.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

func normal(pattern string) string {
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	return strings.TrimPrefix(pattern, "./")
}

// alternatives expands braces. It returns nil when they make too many patterns.
func alternatives(pattern string) []string {
	var done []string
	for pending := []string{pattern}; len(pending) > 0; {
		before, choices, after := firstBraces(pending[0])
		pending = pending[1:]
		if choices == nil {
			done = append(done, normal(before))
		}
		for _, choice := range choices {
			pending = append(pending, before+choice+after)
		}
		if len(done)+len(pending) > maxAlternatives {
			return nil
		}
	}
	return done
}

func firstBraces(pattern string) (before string, choices []string, after string) {
	depth, start, inClass := 0, 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			if depth++; depth == 1 {
				before, start = pattern[:i], i+1
			}
		case c == ',' && depth == 1:
			choices, start = append(choices, pattern[start:i]), i+1
		case c == '}' && depth > 0:
			if depth--; depth == 0 {
				return before, append(choices, pattern[start:i]), pattern[i+1:]
			}
		}
	}
	return pattern, nil, ""
}

func isLiteral(pattern string) bool { return !strings.ContainsAny(pattern, `*?[{\`) }

// includes reports whether wide surely matches all that narrow does. Neither has braces.
func includes(wide, narrow string) bool {
	if wide == narrow {
		return true
	}
	folder, rest, found := strings.Cut(wide, "**")
	if !found || !isLiteral(folder) || folder != "" && !strings.HasSuffix(folder, "/") || !strings.HasPrefix(narrow, folder) {
		return false
	}
	return rest == "" || strings.HasPrefix(rest, "/") && isLiteral(strings.ReplaceAll(narrow, "*", "")) &&
		!strings.Contains(rest, "**") && strings.HasSuffix("/"+narrow[len(folder):], rest)
}
