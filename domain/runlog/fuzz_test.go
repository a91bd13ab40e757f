package runlog_test

import (
	"bytes"
	"os"
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
)

func FuzzEntry(f *testing.F) {
	log, err := os.ReadFile("testdata/entries.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	for line := range bytes.Lines(log) {
		f.Add(bytes.TrimSpace(line), uint(len(line)/2))
	}
	f.Fuzz(func(t *testing.T, body []byte, at uint) {
		if _, err := runlog.OpenLine(body); err != nil && !domain.IsRefusal(err, domain.Broken) {
			t.Fatal(err)
		}
		// Whoever forges an entry can hash it too.
		line := runlog.Line(body, domain.DigestOf(body))
		e, err := runlog.OpenLine(line)
		if err != nil {
			if !domain.IsRefusal(err, domain.Broken) {
				t.Fatal(err)
			}
			return
		}
		if !bytes.Equal(e.Body, body) {
			t.Fatalf("it opens as %q", e.Body)
		}
		for _, said := range append(runlog.Sentences(e.Reasons), e.Sentence()) {
			if said != domain.OneLine(said) {
				t.Fatalf("%q is not one harmless line", said)
			}
		}
		line[at%uint(len(line))] ^= 1
		if _, err := runlog.OpenLine(line); err == nil {
			t.Fatalf("a flipped bit went unnoticed in %q", line)
		}
	})
}
