package drift

import (
	"regexp"
	"strings"
)

var (
	word      = `[A-Za-z_[:^ascii:]][\w[:^ascii:]]*`
	dollarTag = regexp.MustCompile(`^\$(?:` + word + `)?\$`)
	token     = regexp.MustCompile(`^(?s:[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"(?:[^"]|"")*"|[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*|\d+(?:\.\d+)?|::|:=|.)`)
)

const operatorCharacters = "+-*/<>=~!@#%^&|`?"

// scan splits SQL into tokens, with unquoted words in lower case. A comment is
// the token "--", and an unclosed quote is a token of that one character.
func scan(sql string) []string {
	var all []string
	for sql = strings.TrimLeft(sql, " \t\r\n\f"); sql != ""; sql = strings.TrimLeft(sql, " \t\r\n\f") {
		if n := commentLength(sql); n > 0 {
			all, sql = append(all, "--"), sql[n:]
			continue
		}
		n := tokenLength(sql)
		if next := sql[:n]; strings.ContainsAny(next, `'"`) || next[0] == '$' {
			all = append(all, next)
		} else {
			all = append(all, lower(next))
		}
		sql = sql[n:]
	}
	return all
}

func commentLength(sql string) int {
	if strings.HasPrefix(sql, "--") {
		end := strings.IndexAny(sql, "\r\n")
		return pick(end < 0, len(sql), end)
	}
	if !strings.HasPrefix(sql, "/*") {
		return 0
	}
	depth := 0
	for i := 0; i+1 < len(sql); i++ {
		switch sql[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return len(sql)
}

func tokenLength(sql string) int {
	if tag := dollarTag.FindString(sql); tag != "" {
		if end := strings.Index(sql[len(tag):], tag); end >= 0 {
			return end + 2*len(tag)
		}
	}
	n := 0
	for n < len(sql) && strings.IndexByte(operatorCharacters, sql[n]) >= 0 && !strings.HasPrefix(sql[n:], "--") && !strings.HasPrefix(sql[n:], "/*") {
		n++
	}
	if n > 0 {
		return n
	}
	return max(1, len(token.FindString(sql)))
}

// lower folds as PostgreSQL does, which is ASCII only.
func lower(text string) string {
	return strings.Map(func(r rune) rune { return pick(r >= 'A' && r <= 'Z', r+'a'-'A', r) }, text)
}

// tokens is scan without the comments.
func tokens(sql string) []string {
	var kept []string
	for _, t := range scan(sql) {
		if t != "--" {
			kept = append(kept, t)
		}
	}
	return kept
}

// identifiers lists the words of some SQL, unquoted.
func identifiers(sql string) []string {
	all := tokens(sql)
	for i, t := range all {
		if len(t) > 1 && t[0] == '"' {
			all[i] = strings.ReplaceAll(t[1:len(t)-1], `""`, `"`)
		}
	}
	return all
}

// contained reports whether SQL from a snapshot stays inside brackets put around it.
func contained(sql string) bool {
	depth := 0
	for _, t := range scan(sql) {
		switch t {
		case "(":
			depth++
		case ")":
			depth--
		case ";", "--", "'", `"`, "$", `\`:
			return false
		}
		if depth < 0 {
			return false
		}
	}
	return depth == 0
}
