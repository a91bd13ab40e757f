package domain

import (
	"regexp"
	"strings"
)

var plainShellWord = regexp.MustCompile(`^[\w./-]+$`)

// ShellWord quotes text so that a shell takes it as one word, unchanged.
func ShellWord(word string) string {
	if plainShellWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
