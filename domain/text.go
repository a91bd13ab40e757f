package domain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable makes any bytes safe to show in a terminal or a page. Control
// characters other than newline and tab, direction overrides and invalid UTF-8
// become visible escapes, so text can neither move a cursor nor disguise itself.
func Printable(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\r' && strings.HasPrefix(text, "\r\n"):
		case r == '\n' || r == '\t':
			out.WriteRune(r)
		case r == utf8.RuneError && size == 1, r < utf8.RuneSelf && unicode.IsControl(r):
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

// OneLine is Printable for text that must not start a line of its own.
func OneLine(text string) string { return strings.ReplaceAll(Printable(text), "\n", `\n`) }

// Clip returns valid UTF-8 of at most limit bytes, with an ellipsis added where it cut.
func Clip(text string, limit int) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// Plural writes a count with its noun: "1 gate", "3 gates".
func Plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
