package documenttest

import (
	"errors"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/document"
)

// WantHelpful checks that an error about a text is a bounded list of problems, each a
// line that is safe in a terminal, with a remedy and a position within the text.
func WantHelpful(t testing.TB, err error, text string) {
	t.Helper()
	problems, _ := errors.AsType[document.Problems](err)
	if len(problems) == 0 || len(problems) > 201 {
		t.Fatalf("%d problems in %v", len(problems), err)
	}
	lines := strings.Count(text, "\n") + strings.Count(text, "\r") + 2
	for _, p := range problems {
		if said := p.String(); p.Message == "" || p.Remedy == "" || p.Line < 1 || p.Line > lines || p.Column < 1 || said != domain.OneLine(said) || len(said) > 4096 {
			t.Fatalf("unhelpful problem %q", said)
		}
	}
}
