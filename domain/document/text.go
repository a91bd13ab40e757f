// Package document reads the files that people write, strictly, and says where
// and why one is wrong.
package document

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// TextError says that a file holds something other than text.
type TextError struct {
	Line  int
	Cause string
}

func (e *TextError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Text reads UTF-8, or UTF-16 with a byte order mark, and gives every line a
// plain newline. Its error is a *TextError.
func Text(content []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return "", &TextError{Line: 1, Cause: "the text is not valid UTF-16"}
	}
	text := string(bytes.ReplaceAll(decoded, []byte("\r\n"), []byte("\n")))
	return text, CheckText(text)
}

// CheckText refuses NUL bytes and invalid UTF-8. Its error is a *TextError.
func CheckText(text string) error {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) {
			return &TextError{Line: number, Cause: "the text is not UTF-8"}
		}
		if strings.ContainsRune(line, 0) {
			return &TextError{Line: number, Cause: "the text holds a NUL byte"}
		}
	}
	return nil
}
