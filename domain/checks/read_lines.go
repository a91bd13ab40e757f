package checks

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// These runners share their output with the tests, so each list is held against the runner's own count.

var statusWords = map[string]Status{
	"ok": Pass, "PASSED": Pass, "XPASS": Pass,
	"FAIL": Fail, "FAILED": Fail, "ERROR": Fail, "unexpected success": Fail,
	"ignored": Skip, "skipped": Skip, "SKIPPED": Skip, "XFAIL": Skip, "expected failure": Skip,
}

// total adds up the numbers that the pattern's first group finds.
func total(pattern *regexp.Regexp, line string) (sum int) {
	for _, m := range pattern.FindAllStringSubmatch(line, -1) {
		n, _ := strconv.Atoi(m[1]) // a number out of range matches no count
		sum += n
	}
	return sum
}

var (
	cargoTarget  = regexp.MustCompile(`^ +(?:Running (?:unittests )?(\S+) \(.*?([^/\\]+)-[0-9a-f]+(?:\.exe)?\)|Doc-tests (\S+))$`)
	cargoTest    = regexp.MustCompile(`^test (.+?)(?: \(line \d+\))?(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)(?:,.*)?$`)
	cargoCounts  = regexp.MustCompile(`(\d+) (?:passed|failed|ignored)`)
	cargoUnbuilt = regexp.MustCompile("^error: could not compile `([^`]+)`")
)

func readCargo(lines []string) (r TestReport) {
	var pending []Test
	suite := ""
	end := func() {
		if len(pending) > 0 {
			r.Broken, pending = append(r.Broken, cmp.Or(suite, "A Rust test program")), nil
		}
	}
	for _, line := range lines {
		if m := cargoTarget.FindStringSubmatch(line); m != nil {
			end()
			suite = m[2] + m[3] + " " + cmp.Or(m[1], "docs")
		} else if m := cargoTest.FindStringSubmatch(line); m != nil {
			name := m[1][strings.LastIndex(m[1], ":")+1:]
			pending = append(pending, Test{ID: strings.TrimSpace(suite + " " + m[1]), Suite: suite, Name: name, Status: statusWords[m[2]]})
		} else if m := cargoUnbuilt.FindStringSubmatch(line); m != nil {
			r.Broken = append(r.Broken, m[1])
		} else if strings.HasPrefix(line, "test result: ") {
			if stated := total(cargoCounts, line); stated != len(pending) {
				return miscounted("Cargo", len(pending), stated)
			}
			r.Tests, pending = append(r.Tests, pending...), nil
		}
	}
	if suite != "" {
		end()
	}
	r.Tests = numbered(r.Tests)
	return r
}

var (
	pytestTest    = regexp.MustCompile(`^(\S+\.py::.+?)(?: <- \S+)? (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)(?: \(.*\))? *(?:\[ *[\d%/]+\])?$`)
	pytestShared  = regexp.MustCompile(`^\[gw\d+\] \[ *\d+%\] (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS) (\S+\.py::.+?) *$`)
	pytestReason  = regexp.MustCompile(`^(?:FAILED|ERROR) (\S+\.py::.+?) - (.*)$`)
	pytestUnbuilt = regexp.MustCompile(`^_+ ERROR collecting (\S+) _+$|^ImportError while loading conftest '(.+)'`)
	pytestSummary = regexp.MustCompile(`^=+ .* in [0-9.]+s.* =+$`)
	// A module that skips itself is counted and not listed, so skips are left out of the count.
	pytestCounts = regexp.MustCompile(`(\d+) (?:passed|failed|xpassed|error)`)
)

func readPytest(lines []string) (r TestReport) {
	reasons, read, stated := map[string]string{}, 0, 0
	add := func(id, word string) {
		parts := strings.Split(strings.SplitN(id, "[", 2)[0], "::")
		r.Tests = append(r.Tests, Test{ID: id, File: parts[0], Name: parts[len(parts)-1], Status: statusWords[word]})
		if statusWords[word] != Skip {
			read++
		}
	}
	for _, line := range lines {
		if m := pytestTest.FindStringSubmatch(line); m != nil {
			add(m[1], m[2])
		} else if m := pytestShared.FindStringSubmatch(line); m != nil {
			add(m[2], m[1])
		} else if m := pytestReason.FindStringSubmatch(line); m != nil {
			reasons[m[1]] = m[2]
		} else if m := pytestUnbuilt.FindStringSubmatch(line); m != nil {
			r.Broken = append(r.Broken, m[1]+m[2])
		} else if pytestSummary.MatchString(line) {
			stated += total(pytestCounts, line)
		}
	}
	if len(r.Tests) > 0 && read+len(r.Broken) != stated {
		broken := r.Broken
		r = miscounted("pytest", read, stated)
		r.Broken = broken
	}
	for i, t := range r.Tests {
		r.Tests[i].Message = reasons[t.ID]
	}
	return r
}

var (
	unittestStart   = regexp.MustCompile(`^(\w+) \(([\w.]+)\)(?: \.\.\. |$)`)
	unittestEnd     = regexp.MustCompile(`(?:^| \.\.\. )(ok|FAIL|ERROR|skipped|expected failure|unexpected success)(?: ['"].*)?$`)
	unittestFailure = regexp.MustCompile(`^(?:FAIL|ERROR): (\w+) \(([\w.]+)\)`)
	unittestCount   = regexp.MustCompile(`^Ran (\d+) tests? in [0-9.]+s$`)
)

func readUnittest(lines []string) (r TestReport) {
	index, stated := map[string]int{}, 0
	suiteOf := func(m []string) string { return strings.TrimSuffix(m[2], "."+m[1]) }
	for _, line := range lines {
		stated += total(unittestCount, line)
		if m := unittestFailure.FindStringSubmatch(line); m != nil {
			if strings.Contains(m[2], "._FailedTest") {
				r.Broken = append(r.Broken, m[1])
			} else if i, started := index[suiteOf(m)+"."+m[1]]; started {
				r.Tests[i].Status = Fail
			}
			continue
		}
		if m := unittestStart.FindStringSubmatch(line); m != nil {
			index[suiteOf(m)+"."+m[1]] = len(r.Tests)
			r.Tests = append(r.Tests, Test{ID: suiteOf(m) + "." + m[1], Suite: suiteOf(m), Name: m[1]})
		}
		if last := len(r.Tests) - 1; last >= 0 {
			if m := unittestEnd.FindStringSubmatch(line); m != nil && r.Tests[last].Status == "" {
				r.Tests[last].Status = statusWords[m[1]]
			}
		}
	}
	var ended []Test
	read := 0
	for _, t := range r.Tests {
		switch {
		case strings.HasPrefix(t.Name, "setUp") || strings.HasPrefix(t.Name, "tearDown"):
			if t.Status == Fail {
				r.Broken = append(r.Broken, t.Suite)
			}
		case strings.Contains(t.Suite, "._FailedTest"):
			read++
		case t.Status != "":
			ended, read = append(ended, t), read+1
		}
	}
	if r.Tests = ended; read > 0 && read != stated {
		return miscounted("unittest", read, stated)
	}
	return r
}
