package backtrack

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzCheck(f *testing.F) {
	for _, seed := range []string{`^[\w.+-]+@[\w-]+\.[\w.-]+$`, `(["'])(?:(?!\1).)*\1`, `(?P<w>\w+) (?P=w)`, `\Q(a+)+\E\p{Greek}[[:alpha:]]{1,9}`, "(?xi) a++ # b\n", `(a|aa)+$`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		err := Check(pattern)
		if err != nil && len(err.Error()) > 1000+8*len(pattern) {
			t.Fatalf("the error has %d bytes", len(err.Error()))
		}
		// No pattern beside it hides a dangerous one. A quotation or a comment would swallow it.
		if err == nil && !strings.ContainsAny(pattern, "Q#") && Check(`(?:`+pattern+`)|(?:a+)+b`) == nil {
			t.Fatal("an exponential alternative went unnoticed")
		}
		if literal := regexp.QuoteMeta(strings.ToValidUTF8(pattern, "")); len(literal) < 200 && Check(literal) != nil {
			t.Fatalf("plain text is refused: %v", Check(literal))
		}
	})
}
