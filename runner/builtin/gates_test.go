package builtin

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/expr"
	"chassis/domain/profile"
	"chassis/profiles"
	"chassis/runner/catalog"
)

var update = flag.Bool("update", false, "rewrite testdata/gates")

// checksOf names what can refuse at a stage.
func checksOf(s *profile.Stage) (checks []string) {
	switch {
	case s.Repeated():
		return checksOf(s.Body[0])
	case s.Use != nil:
		checks = append(checks, s.Use.Action)
	case s.Run != nil:
		checks = append(checks, "command")
	case s.Fork != nil:
		checks = append(checks, fmt.Sprintf("fork(%d rules, then %s)", len(s.Fork.Rules), s.Fork.Otherwise))
	case s.Agent != nil && s.Agent.Returns != nil:
		checks = append(checks, "schema")
	}
	for _, r := range s.Require {
		if uses := r.Check.Uses(); fmt.Sprint(uses) != fmt.Sprint(expr.Uses{}) {
			checks = append(checks, "require:"+domain.DigestOf([]byte(strings.Join(strings.Fields(r.Check.Source()), " "))).Short())
		}
	}
	return checks
}

// describe is all that decides whether a stage's check is made, and what follows from it.
func describe(s *profile.Stage) string {
	words := append([]string{s.Gate, s.ID}, checksOf(s)...)
	if s.Skip != nil {
		words = append(words, "skip:"+domain.DigestOf([]byte(s.Skip.When.Source())).Short())
	}
	for _, need := range s.Needs {
		words = append(words, "needs:"+need)
	}
	for _, outcome := range s.Unverified {
		words = append(words, "unverified:"+outcome)
	}
	for _, edge := range s.Next {
		words = append(words, edge.Outcome+">"+edge.To)
	}
	return strings.Join(words, " ") + "\n"
}

// Every gate has a check. They are also on record, so that dropping one of
// several, or routing round one, shows as a change that someone must accept.
func TestNoGateLosesItsCheck(t *testing.T) {
	for _, name := range profiles.Names() {
		p := must(catalog.Named(name, catalog.Dir(t.TempDir()))).Profile
		var record strings.Builder
		for _, gate := range p.Gates {
			checks := 0
			for _, id := range gate.Stages {
				stage := p.Stage(id)
				record.WriteString(describe(stage))
				// The check of a list of nested stages is that its items settle.
				if checks += len(checksOf(stage)); stage.ForEach != nil && !stage.Repeated() {
					checks++
				}
			}
			if checks == 0 {
				t.Errorf("%s: gate %s checks nothing", name, gate.ID)
			}
		}
		file := "testdata/gates/" + name + ".txt"
		if *update {
			must(0, os.WriteFile(file, []byte(record.String()), 0o600))
		}
		recorded, _ := os.ReadFile(file) // a new profile has none, and so differs
		for line := range strings.Lines(string(recorded)) {
			if !strings.Contains(record.String(), line) {
				t.Errorf("%s no longer has: %s", name, line)
			}
		}
		if string(recorded) != record.String() {
			t.Errorf("The gates of %s differ from %s. If that is meant, run this test with -update and read the diff.", name, file)
		}
	}
}
