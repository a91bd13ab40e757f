package runlog_test

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
)

// declared lists the values of a type's constants, from the source, so that a new one cannot be forgotten.
func declared(t *testing.T, typeName string, files ...string) []string {
	t.Helper()
	var values []string
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(` `+typeName+` += "(\w+)"`).FindAllSubmatch(text, -1) {
			values = append(values, string(match[1]))
		}
	}
	if len(values) == 0 {
		t.Fatalf("found no %s in %v", typeName, files)
	}
	return values
}

const hostile = "x\n\x1b[2J"

func wantSentence(t *testing.T, name, sentence string) {
	t.Helper()
	if sentence == name || strings.HasPrefix(sentence, name+":") || strings.ContainsAny(sentence, "{\n\x1b") {
		t.Errorf("%s has the sentence %q", name, sentence)
	}
}

func TestEveryKindHasASentence(t *testing.T) {
	for _, kind := range declared(t, "Kind", "event.go") {
		ev := &runlog.Event{By: hostile, Note: hostile, Start: &runlog.Start{}, Launch: &runlog.Launch{}, Report: &runlog.Report{}, Answer: &runlog.Answer{}}
		for _, work := range declared(t, "WorkKind", "entry.go") {
			wantSentence(t, kind, runlog.Entry{Kind: runlog.Kind(kind), Stage: "s", Item: hostile, WorkKind: runlog.WorkKind(work), Event: ev}.Sentence())
		}
	}
	for _, kind := range declared(t, "Kind", "entry.go") {
		e := runlog.Entry{Kind: runlog.Kind(kind), Stage: "s", Item: hostile, Paths: []string{hostile}}
		if strings.HasPrefix(kind, "fork_") || e.Kind == runlog.AuthorityWidened {
			e.Fork = "r-f1"
		}
		wantSentence(t, kind, e.Sentence())
	}
}

func TestEveryCauseHasASentence(t *testing.T) {
	for _, cause := range declared(t, "Cause", "reason.go") {
		wantSentence(t, cause, runlog.Because(runlog.Cause(cause), hostile, hostile).Sentence())
	}
}

func TestALineIsTheEntryWithItsHash(t *testing.T) {
	at := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	sealed, err := runlog.Seal(runlog.Entry{Seq: 1, Prev: runlog.Genesis, At: at, Kind: runlog.Paused, Event: &runlog.Event{Note: "a\n\x00"}})
	if err != nil {
		t.Fatal(err)
	}
	line := runlog.Line(sealed.Body, sealed.Hash)
	var members map[string]any
	if err := json.Unmarshal(line, &members); err != nil || bytes.ContainsAny(line, "\n\x00") {
		t.Fatalf("%q is not one line of JSON: %v", line, err)
	}
	for name, want := range map[string]any{"seq": 1.0, "kind": "paused", "stage": "", "prev": string(runlog.Genesis), "hash": string(sealed.Hash)} {
		if members[name] != want {
			t.Errorf("%s is %v, want %v", name, members[name], want)
		}
	}
	opened, err := runlog.OpenLine(line)
	if err != nil || !bytes.Equal(opened.Body, sealed.Body) || opened.Event.Kind != runlog.Paused || !opened.Event.At.Equal(at) {
		t.Fatalf("got %+v, %v", opened, err)
	}
	for i := range line {
		changed := bytes.Clone(line)
		changed[i] ^= 1
		for _, bad := range [][]byte{changed, line[:i]} {
			if _, err := runlog.OpenLine(bad); !domain.IsRefusal(err, domain.Broken) {
				t.Fatalf("%s: got %v", bad, err)
			}
		}
	}
}

func TestSentencesReadAsEnglish(t *testing.T) {
	for want, e := range map[string]runlog.Entry{
		"The choice was “keep”, so the run goes on to “mended”.": {Kind: runlog.Routed, Outcome: "keep", To: "mended"},
		"The stage “repair” (item a) failed, so the item fails.": {
			Kind: runlog.Routed, Item: "a", Outcome: profile.Failed, To: profile.ItemFailed, DecidedBy: runlog.Rule,
		},
		"The stage “repair” has no tries left, and is left unverified.": {Kind: runlog.StageFinished, Status: runlog.Unverified, Outcome: profile.Exhausted},
		"Dana approved the request for wider scope at “repair”.": {
			Kind: runlog.ForkDecided, Fork: "r-f1", ForkName: string(profile.ScopeExpansion), Outcome: "approve", DecidedBy: runlog.Human, Person: "Dana",
		},
		// A profile's own option does not borrow a control fork's meaning.
		"A rule chose “retry” at the fork “repair”.": {Kind: runlog.ForkDecided, Fork: "r-f1", ForkName: "repair", Outcome: "retry", DecidedBy: runlog.Rule},
	} {
		if e.Stage = "repair"; e.Sentence() != want {
			t.Errorf("got %q, want %q", e.Sentence(), want)
		}
	}
	for _, name := range append(profile.ControlForks(), profile.NeedsDecision) {
		if matter := (runlog.Entry{ForkName: string(name), Stage: "repair"}).Matter(); strings.Contains(matter, "_") {
			t.Errorf("%s is about %q", name, matter)
		}
	}
}
