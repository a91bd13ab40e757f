package checks

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// goPackage gathers the tests of one package until its verdict.
type goPackage struct {
	tests  []Test
	index  map[string]int
	paused map[string]bool
}

func (p *goPackage) event(action, name string) {
	if p.index == nil {
		p.index, p.paused = map[string]int{}, map[string]bool{}
	}
	i, started := p.index[name]
	switch {
	case action == "run":
		p.index[name] = len(p.tests)
		p.tests = append(p.tests, Test{Name: name, Go: true})
	case !started:
	case action == "pause" || action == "cont":
		p.paused[name] = action == "pause"
	case slices.Contains([]Status{Pass, Fail, Skip}, Status(action)) && p.tests[i].Status != Fail:
		p.tests[i].Status = Status(action)
	}
}

func (p *goPackage) said(name, text string) {
	if i, started := p.index[name]; started && len(p.tests[i].Message) < maxText {
		p.tests[i].Message += " " + text
	}
}

// end adds the package to the report. A crash or a timeout leaves tests with no verdict.
// It is their failure only when one alone, with its parents, was running.
func (p *goPackage) end(r *TestReport, suite string, failed bool) {
	var running []int
	blamed := false
	for i, t := range p.tests {
		blamed = blamed || t.Status == Fail
		if t.Status == "" && !p.paused[t.Name] {
			running = append(running, i)
		}
	}
	if failed && !blamed && len(running) > 0 {
		last := p.tests[running[len(running)-1]].Name + "/"
		if blamed = !slices.ContainsFunc(running, func(i int) bool { return !strings.HasPrefix(last, p.tests[i].Name+"/") }); blamed {
			for _, i := range running {
				p.tests[i].Status = Fail
			}
		}
	}
	if failed && !blamed {
		r.Broken = append(r.Broken, suite)
	}
	for _, t := range p.tests {
		if t.Status != "" {
			t.Suite, t.ID = suite, suite+"."+t.Name
			r.Tests = append(r.Tests, t)
		}
	}
	*p = goPackage{}
}

var (
	goProgress = regexp.MustCompile(`^=== (RUN|PAUSE|CONT|NAME) +(\S*)$`)
	// A verdict may follow output that had no line end.
	goVerdict = regexp.MustCompile(`--- (PASS|FAIL|SKIP): (\S+) \([0-9.]+s\)$`)
	goSummary = regexp.MustCompile(`^(ok  |FAIL)\t(\S+)(?:\t| \[(?:build|setup) failed\])`)
)

// readGoText reads go test -v.
func readGoText(lines []string) (r TestReport) {
	var p goPackage
	current, quiet := "", false
	for _, line := range lines {
		if m := goProgress.FindStringSubmatch(line); m != nil {
			current = m[2]
			p.event(strings.ToLower(m[1]), current)
		} else if m := goSummary.FindStringSubmatch(line); m != nil {
			// Without -v only failures are named, which is no list of the tests.
			p.end(&r, m[2], m[1] == "FAIL" && (!quiet || len(p.tests) > 0))
			quiet = false
		} else if m := goVerdictOf(line); m != nil {
			quiet = len(p.tests) == 0
			p.event(strings.ToLower(m[1]), m[2])
		} else if line != "FAIL" {
			p.said(current, line)
		}
	}
	if len(p.tests) > 0 {
		r.Notes = append(r.Notes, "Some Go tests were followed by no package's verdict, and were not used.")
	}
	return r
}

func goVerdictOf(line string) []string {
	if !strings.HasSuffix(line, "s)") {
		return nil
	}
	return goVerdict.FindStringSubmatch(line)
}

type goEvent struct{ Action, Package, Test, Output string }

func goEventOf(line string) (e goEvent, ok bool) {
	ok = strings.HasPrefix(line, `{"`) && json.Unmarshal([]byte(line), &e) == nil && e.Action != ""
	return e, ok
}

// readGoJSON reads go test -json.
func readGoJSON(lines []string) (r TestReport) {
	open := map[string]*goPackage{}
	for _, line := range lines {
		e, ok := goEventOf(line)
		if !ok || e.Package == "" {
			continue
		}
		if open[e.Package] == nil {
			open[e.Package] = &goPackage{}
		}
		switch p := open[e.Package]; {
		case e.Test == "" && (e.Action == "pass" || e.Action == "fail" || e.Action == "skip"):
			p.end(&r, e.Package, e.Action == "fail")
			delete(open, e.Package)
		case e.Action != "output":
			p.event(e.Action, e.Test)
		case !strings.HasPrefix(e.Output, "=== ") && goVerdictOf(strings.TrimSpace(e.Output)) == nil:
			p.said(e.Test, e.Output)
		}
	}
	for suite := range open { // ReadTests sorts them
		r.Broken = append(r.Broken, suite)
	}
	return r
}
