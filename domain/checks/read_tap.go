package checks

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	tapPlan        = regexp.MustCompile(`^1\.\.(\d+)\s*(#.*)?$`)
	tapPoint       = regexp.MustCompile(`^(not )?ok(?: +(\d+))?(?: +(?:- )?(.*))?$`)
	tapDirective   = regexp.MustCompile(`(?i)(?:^|\s)#\s*(skip|todo|time=).*$`)
	scriptTestFile = regexp.MustCompile(`^\S+\.[cm]?[jt]sx?$`)
	tapDetail      = regexp.MustCompile(`^(duration_ms|type|failureType|stack):`)
)

const maxTAPDepth = 16

// tapReader follows a stream in which subtests are indented, and come before their parent.
type tapReader struct {
	report TestReport
	// levels holds the tests that wait for their parent's name, by depth.
	levels [maxTAPDepth][]Test
	// last is the test that a YAML block describes, and block that block's indentation.
	last           *Test
	block          string
	planned, ended int
}

// readTAP reads the Test Anything Protocol. Only a plan makes lines that start with "ok" into tests.
func readTAP(lines []string) TestReport {
	if !slices.ContainsFunc(lines, func(line string) bool { return tapPlan.MatchString(line) || strings.HasPrefix(line, "TAP version ") }) {
		return TestReport{}
	}
	t := &tapReader{}
	for _, line := range lines {
		t.read(line)
	}
	if t.planned != t.ended {
		t.report.Broken = append(t.report.Broken, "The TAP stream")
	}
	t.report.Tests = numbered(slices.DeleteFunc(t.levels[0], func(test Test) bool { return test.Status == "" }))
	return t.report
}

func (t *tapReader) read(line string) {
	text := strings.TrimLeft(line, " ")
	indent := line[:len(line)-len(text)]
	switch {
	case t.block != "" && (strings.HasPrefix(line, t.block) || text == ""):
		t.describe(line, text)
		return
	case text == "---" && indent != "" && t.last != nil:
		t.block = indent
		return
	}
	t.block = ""
	if m := tapPlan.FindStringSubmatch(line); m != nil {
		n, _ := strconv.Atoi(m[1]) // a number out of range matches no count
		t.planned += n
	} else if strings.HasPrefix(text, "Bail out!") {
		t.report.Broken = append(t.report.Broken, "The TAP stream")
	} else if m := tapPoint.FindStringSubmatch(text); m != nil && len(indent)%4 == 0 && !goSummary.MatchString(text) {
		t.point(min(len(indent)/4, maxTAPDepth-2), m)
	}
}

func (t *tapReader) describe(line, text string) {
	switch {
	case line == t.block+"...":
		t.block, t.last = "", nil
	case strings.HasPrefix(line, t.block+"exitCode:") && t.last.Status == Fail:
		// Node reports a file that did not load as a failed test.
		t.report.Broken, t.last.Status = append(t.report.Broken, t.last.Name), ""
	case len(t.last.Message) < maxText && !tapDetail.MatchString(text):
		t.last.Message += " " + text
	}
}

func (t *tapReader) point(depth int, m []string) {
	test := Test{Status: Pass}
	if m[1] != "" {
		test.Status = Fail
	}
	if d := tapDirective.FindStringSubmatch(m[3]); d != nil && d[1] != "time=" && (m[1] == "" || strings.EqualFold(d[1], "todo")) {
		test.Status = Skip
	}
	name := strings.TrimSpace(tapDirective.ReplaceAllString(m[3], ""))
	test.ID = cmp.Or(strings.ReplaceAll(name, `\#`, "#"), "test "+m[2])
	parts := strings.Split(test.ID, " > ")
	test.Name = parts[len(parts)-1]
	if test.Status == Fail && len(t.levels[depth+1]) == 0 && scriptTestFile.MatchString(test.ID) {
		// Vitest names the file, and no test of it, when it does not load.
		t.report.Broken, test.Status = append(t.report.Broken, test.ID), ""
	}
	for _, child := range t.levels[depth+1] {
		child.ID = test.ID[:min(len(test.ID), maxText)] + " > " + child.ID
		t.levels[depth] = append(t.levels[depth], child)
	}
	t.levels[depth], t.levels[depth+1] = append(t.levels[depth], test), nil
	t.last = &t.levels[depth][len(t.levels[depth])-1]
	if depth == 0 {
		t.ended++
	}
}
