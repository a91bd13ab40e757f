package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chassis/domain"
)

// Status is how one test ended.
type Status string

// The statuses.
const (
	Pass Status = "pass"
	Skip Status = "skip"
	Fail Status = "fail"
)

// Test is the result of one test.
type Test struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	// Suite is the package, class or file that the runner names, and Name the test's own name in it.
	Suite string `json:"suite,omitempty"`
	Name  string `json:"name"`
	// Go says that Suite is an import path, and that slashes in Name lead to subtests.
	Go bool `json:"go,omitempty"`
	// File is known only where the runner says it. Message is the start of what a failed test said.
	File    string `json:"file,omitempty"`
	Message string `json:"message,omitempty"`
}

// TestReport is one run of a test command.
type TestReport struct {
	Exit  int    `json:"exit"`
	Tests []Test `json:"tests"`
	// Broken names the suites that did not build, load or finish.
	Broken []string `json:"broken,omitempty"`
	// NotRun says why the command gave no verdict at all, and Unbuilt that the build is why.
	NotRun  string `json:"not_run,omitempty"`
	Unbuilt bool   `json:"unbuilt,omitempty"`
	// Notes says what could not be read.
	Notes []string `json:"notes,omitempty"`
}

// BuildFailed is the report of tests that did not run because the build command failed.
func BuildFailed(build Output) TestReport {
	reason := fmt.Sprintf("The build exited with status %d. %s", build.Exit, lastWords(build.plain(build.Text)))
	return TestReport{Exit: build.Exit, NotRun: reason, Unbuilt: true}
}

// ReadTests reads every format that it recognises, since one command may start several runners.
func ReadTests(o Output) TestReport {
	r := TestReport{Exit: o.Exit}
	lines := strings.Split(o.plain(o.Text), "\n")
	readers := []func([]string) TestReport{readGoJSON, readGoText, readTAP, readCargo, readUnittest, readJest}
	pytestReported := false
	for _, file := range o.Reports {
		read, err := readJUnit(o.plain(file.Content))
		if err != nil {
			r.NotRun = fmt.Sprintf("The report %s cannot be read: %v.", file.Name, err)
		}
		r.add(read)
		pytestReported = pytestReported || strings.Contains(file.Content, `name="pytest"`)
	}
	if !pytestReported {
		readers = append(readers, readPytest)
	}
	for _, read := range readers {
		r.add(read(lines))
	}
	r.Tests = merged(r.Tests)
	slices.Sort(r.Broken)
	r.Broken = slices.Compact(r.Broken)
	return r
}

func (r *TestReport) add(more TestReport) {
	r.Tests, r.Broken, r.Notes = append(r.Tests, more.Tests...), append(r.Broken, more.Broken...), append(r.Notes, more.Notes...)
}

// merged sorts by id. A test that ran more than once has failed if it ever did, and has passed if it ever ran.
func merged(tests []Test) []Test {
	for i, t := range tests {
		if tests[i].ID = domain.OneLine(t.ID); len(tests[i].ID) > maxText {
			tests[i].ID = domain.Clip(tests[i].ID, maxText) + domain.DigestOf([]byte(t.ID)).Short()
		}
		if tests[i].Message = ""; t.Status == Fail {
			tests[i].Message = oneLine(t.Message)
		}
	}
	rank := map[Status]int{Fail: 0, Pass: 1, Skip: 2}
	slices.SortStableFunc(tests, func(a, b Test) int { return cmp.Or(cmp.Compare(a.ID, b.ID), rank[a.Status]-rank[b.Status]) })
	return slices.CompactFunc(tests, func(a, b Test) bool { return a.ID == b.ID })
}

// numbered tells apart tests of one name, in formats that allow that.
func numbered(tests []Test) []Test {
	seen := map[string]int{}
	for i, t := range tests {
		if seen[t.ID]++; seen[t.ID] > 1 {
			tests[i].ID = fmt.Sprintf("%s #%d", t.ID, seen[t.ID])
		}
	}
	return tests
}

// miscounted drops results that the runner's own summary contradicts.
func miscounted(runner string, read, stated int) TestReport {
	return TestReport{Notes: []string{fmt.Sprintf("%s counted %s and listed %d, so its list was not used.", runner, domain.Plural(stated, "test"), read)}}
}

func (r TestReport) having(status Status) []string {
	var ids []string
	for _, t := range r.Tests {
		if t.Status == status {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

func (r TestReport) statuses() map[string]Status {
	byID := make(map[string]Status, len(r.Tests))
	for _, t := range r.Tests {
		byID[t.ID] = t.Status
	}
	return byID
}

// unexplained reports a failure of the command that no test or suite accounts for.
func (r TestReport) unexplained() bool {
	return r.Exit != 0 && len(r.Broken) == 0 && len(r.having(Fail)) == 0
}

// Outcome is passed, failed or broken. A failed test counts even where a pipe has hidden the exit status.
func (r TestReport) Outcome() string {
	switch {
	case r.NotRun != "" || len(r.Broken) > 0:
		return Broken
	case r.Exit != 0 || len(r.having(Fail)) > 0:
		return Failed
	}
	return Passed
}

// TestsResult is the result of run_tests.
type TestsResult struct {
	domain.Verdict
	Report  domain.Digest `json:"report"`
	PerTest bool          `json:"per_test"`
	Tests   int           `json:"tests"`
	Failed  int           `json:"failed"`
	Skipped int           `json:"skipped"`
	Failing []string      `json:"failing"`
}

// Result sums up the report, which is stored under the digest.
func (r TestReport) Result(digest domain.Digest) TestsResult {
	problems := sentences("%s did not build, load or finish.", r.Broken)
	if r.NotRun != "" {
		problems = append(problems, r.NotRun)
	} else if r.unexplained() {
		problems = append(problems, fmt.Sprintf("The command exited with status %d, and named no failed test.", r.Exit))
	}
	for _, t := range r.Tests {
		if t.Status == Fail {
			problems = append(problems, t.ID+" failed. "+t.Message)
		}
	}
	failing := r.having(Fail)
	return TestsResult{
		Verdict: Conclude(r.Outcome(), append(problems, r.Notes...)...), Report: digest, PerTest: len(r.Tests) > 0,
		Tests: len(r.Tests), Failed: len(failing), Skipped: len(r.having(Skip)), Failing: first(failing, maxListed),
	}
}

// TestComparison is the result of compare_tests.
type TestComparison struct {
	domain.Verdict
	Worse  []string `json:"worse"`
	Better []string `json:"better"`
	// Compared says that the outcome covers every suite but those that ran on neither side.
	Compared bool `json:"compared"`
}

// CompareTests judges whether after is no worse than before, test by test.
// Proofs are the ids of tests that must pass in after, whatever before says of them.
func CompareTests(before, after TestReport, proofs ...string) TestComparison {
	c := TestComparison{Worse: []string{}, Better: []string{}}
	switch {
	case after.Unbuilt && before.NotRun == "":
		c.Verdict = Conclude(Failed, after.NotRun)
		return c
	case before.NotRun != "" || after.NotRun != "":
		c.Verdict = Conclude(Incomplete, "The tests could not run on both sides.", cmp.Or(after.NotRun, before.NotRun))
		return c
	case before.unexplained() && len(before.Tests) == 0:
		c.Verdict = Conclude(Incomplete, "The tests failed before, with no results for each test, so nothing can be compared.")
		return c
	}
	problems := c.byTest(before, after, proofs)
	newlyBroken := slices.DeleteFunc(slices.Clone(after.Broken), func(suite string) bool { return slices.Contains(before.Broken, suite) })
	problems = append(sentences("%s no longer builds, loads or finishes.", newlyBroken), problems...)
	if after.unexplained() && before.Outcome() == Passed {
		problems = append(problems, fmt.Sprintf("The command passed before, and now exits with status %d.", after.Exit))
	}
	switch {
	case len(problems) > 0:
		c.Verdict = Conclude(Failed, problems...)
	case after.unexplained():
		c.Verdict = Conclude(Incomplete, "The command fails on both sides, and no test accounts for it now.")
		return c
	case len(after.Broken) > 0:
		c.Verdict = Conclude(Incomplete, sentences("%s ran on neither side.", after.Broken)...)
	default:
		c.Verdict = Conclude(Passed)
	}
	c.Compared = true
	return c
}

func (c *TestComparison) byTest(before, after TestReport, proofs []string) (problems []string) {
	was, is := before.statuses(), after.statuses()
	worse := func(id, how string) {
		c.Worse, problems = append(c.Worse, id), append(problems, id+how)
	}
	for _, t := range after.Tests {
		switch {
		case t.Status == Fail && was[t.ID] != Fail:
			worse(t.ID, " newly fails. "+t.Message)
		case t.Status == Skip && was[t.ID] == Pass:
			worse(t.ID, " passed before, and is skipped now.")
		case t.Status == Pass && was[t.ID] == Fail:
			c.Better = append(c.Better, t.ID)
		}
	}
	for _, id := range before.having(Pass) {
		if is[id] == "" {
			worse(id, " passed before, and did not run now.")
		}
	}
	for _, id := range proofs {
		// A broken suite may hide a test, and never lets the comparison pass.
		if hidden := is[id] == "" && len(after.Broken) > 0; is[id] != Pass && !hidden && !slices.Contains(c.Worse, id) {
			worse(id, " proved a repair, and does not pass now.")
		}
	}
	c.Worse, c.Better = first(c.Worse, maxListed), first(c.Better, maxListed)
	return problems
}
