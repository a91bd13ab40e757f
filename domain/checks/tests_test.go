package checks

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// sample returns what a real runner printed in the folder /checkout.
func sample(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func brief(r TestReport) string {
	parts := []string{r.Outcome()}
	for _, test := range r.Tests {
		parts = append(parts, string(test.Status)+" "+test.ID)
	}
	for _, suite := range r.Broken {
		parts = append(parts, "broken "+suite)
	}
	return strings.Join(parts, "; ")
}

func TestRealRunnersAreReadTestByTest(t *testing.T) {
	const golang = "broken; pass m/a.TestAdds; skip m/a.TestLater; fail m/a.TestRounds; pass m/a.TestRounds/down; " +
		"fail m/a.TestRounds/half_up; fail m/c.TestExits; broken m/b"
	for name, want := range map[string]string{
		"go.txt": golang, "go.json": golang,
		"go_quiet.txt": "broken; broken m/b; broken m/c",
		"node.txt":     "broken; fail cart; pass cart > adds; skip cart > later; fail cart > rounds #1; pass twin; pass twin #2; broken b.test.js",
		"jest.txt":     "broken; pass a.test.js > cart adds; skip a.test.js > cart later; fail a.test.js > cart rounds; broken b.test.js",
		"vitest.txt":   "broken; pass a.test.js > cart > adds; skip a.test.js > cart > later; fail a.test.js > cart > rounds; broken b.test.js",
		"mocha.txt":    "failed; pass cart adds; skip cart later; fail cart rounds",
		"cargo.txt": "failed; pass cart docs src/lib.rs - f; pass cart src/lib.rs tests::adds; skip cart src/lib.rs tests::later; " +
			"pass cart src/lib.rs tests::panics; fail cart src/lib.rs tests::rounds",
		"pytest.txt":          "failed; skip test_b.py::test_known; skip test_b.py::test_later; fail test_b.py::test_sizes[a b]; pass test_b.py::test_sizes[c]",
		"pytest.xml":          "failed; skip test_b.test_known; skip test_b.test_later; fail test_b.test_sizes[a b]; pass test_b.test_sizes[c]",
		"pytest_broken.txt":   "broken; broken tests/test_c.py",
		"unittest.txt":        "failed; pass test_a.Cart.test_adds; skip test_a.Cart.test_later; fail test_a.Cart.test_parts; fail test_a.Cart.test_rounds",
		"unittest_broken.txt": "broken; broken test_c",
	} {
		t.Run(name, func(t *testing.T) {
			for _, end := range []string{"\n", "\r\n"} {
				o := Output{Exit: 1, Text: strings.ReplaceAll(sample(t, name), "\n", end), Root: "/checkout"}
				if strings.HasSuffix(name, ".xml") {
					o.Reports, o.Text = []ReportFile{{name, "\uFEFF" + o.Text}}, sample(t, "pytest.txt")
				}
				equal(t, brief(ReadTests(o)), want)
			}
		})
	}
}

func TestDoubtfulOutputIsNeverGuessedAt(t *testing.T) {
	for name, tc := range map[string]struct {
		output Output
		want   string
	}{
		"prose":                   {Output{Text: "ok so far\nnot ok at all\n3 passed"}, "passed"},
		"prose and a failure":     {Output{Exit: 2, Text: "PASS a\nFAIL b"}, "failed"},
		"a pipe hides the status": {Output{Text: "1..1\nnot ok 1 - a"}, "failed; fail a"},
		"TAP cut short":           {Output{Text: "1..2\nok 1 - a"}, "broken; pass a; broken The TAP stream"},
		"TAP with no plan":        {Output{Text: "TAP version 13\nok 1 - a"}, "broken; pass a; broken The TAP stream"},
		"TAP's directives":        {Output{Text: "ok 1 a # SKIP no\nnot ok 2 b # TODO\nok 3 - c # time=1ms\nok 4\n1..4"}, "passed; skip a; skip b; pass c; pass test 4"},
		"Go's JSON cut short":     {Output{Text: `{"Action":"run","Package":"m","Test":"TestA"}`}, "broken; broken m"},
		"two tests at a timeout":  {Output{Exit: 1, Text: "=== RUN   TestA\n=== RUN   TestB\npanic: timed out\nFAIL\tm\t1s"}, "broken; broken m"},
		"failed once in two runs": {Output{Exit: 1, Text: "=== RUN   TestA\n--- FAIL: TestA (0.00s)\n=== RUN   TestA\n--- PASS: TestA (0.00s)\nFAIL\tm\t1s"}, "failed; fail m.TestA"},
		"Cargo counts otherwise":  {Output{Text: "test a ... ok\ntest result: ok. 2 passed; 0 failed; 0 ignored"}, "passed"},
		"pytest counts otherwise": {Output{Text: "a.py::t PASSED\n=== 2 passed in 1s ==="}, "passed"},
		"half a report":           {Output{Reports: []ReportFile{{"r.xml", `<testsuite><testcase name="a"/>`}}}, "broken"},
		"another kind of XML":     {Output{Reports: []ReportFile{{"r.xml", `<coverage/>`}}}, "broken"},
	} {
		t.Run(name, func(t *testing.T) { equal(t, brief(ReadTests(tc.output)), tc.want) })
	}
}

// ran makes a report of Go's package m from words like fail:TestA, broken:m and exit:1.
func ran(words string) TestReport {
	var r TestReport
	for word := range strings.FieldsSeq(words) {
		switch kind, name, _ := strings.Cut(word, ":"); kind {
		case "exit":
			r.Exit = 1
		case "broken":
			r.Exit, r.Broken = 1, append(r.Broken, name)
		case "unbuilt":
			r = BuildFailed(Output{Exit: 1})
		case "missing":
			r.NotRun = "A program is missing."
		default:
			r.Tests = append(r.Tests, Test{ID: "m." + name, Suite: "m", Name: name, Status: Status(kind), Go: true})
		}
	}
	return r
}

func TestCompareTests(t *testing.T) {
	for _, tc := range [][3]string{
		{"pass:A fail:B", "pass:A fail:B pass:C", "passed [] [] true"},
		{"pass:A fail:B", "pass:A pass:B", "passed [] [m.B] true"},
		{"pass:A fail:B", "fail:A pass:B", "failed [m.A] [m.B] true"},
		{"pass:A pass:B", "pass:A", "failed [m.B] [] true"},
		{"pass:A", "skip:A", "failed [m.A] [] true"},
		{"pass:A", "pass:A fail:B", "failed [m.B] [] true"},
		{"pass:A", "", "failed [m.A] [] true"},
		{"pass:A", "pass:A exit:1", "failed [] [] true"},
		{"fail:A", "broken:m", "failed [] [] true"},
		{"pass:A", "unbuilt", "failed [] [] false"},
		{"", "", "passed [] [] true"},
		{"", "exit:1", "failed [] [] true"},
		{"broken:m", "pass:A", "passed [] [] true"},
		{"exit:1", "exit:1", "incomplete [] [] false"},
		{"exit:1", "", "incomplete [] [] false"},
		{"fail:A", "exit:1", "incomplete [] [] false"},
		{"pass:A broken:n", "pass:A broken:n", "incomplete [] [] true"},
		{"pass:A", "missing", "incomplete [] [] false"},
		{"unbuilt", "unbuilt", "incomplete [] [] false"},
	} {
		t.Run(tc[0]+" then "+tc[1], func(t *testing.T) {
			c := CompareTests(ran(tc[0]), ran(tc[1]))
			equal(t, fmt.Sprintln(c.Outcome, c.Worse, c.Better, c.Compared), tc[2]+"\n")
			equal(t, len(c.Problems) == 0, c.Outcome == Passed)
		})
	}
}

func TestAProofMustGoOnPassing(t *testing.T) {
	for _, tc := range [][3]string{
		{"pass:A", "pass:A pass:P", "passed []"},
		{"pass:A", "pass:A", "failed [m.P]"},
		{"pass:A", "pass:A skip:P", "failed [m.P]"},
		{"pass:A", "pass:A fail:P", "failed [m.P]"},
		{"fail:P", "fail:P", "failed [m.P]"},
		{"pass:A broken:n", "pass:A broken:n", "incomplete []"},
	} {
		c := CompareTests(ran(tc[0]), ran(tc[1]), "m.P")
		equal(t, fmt.Sprint(c.Outcome, " ", c.Worse), tc[2])
	}
}

func TestAProofNeedsItsOwnTestToTurnGreen(t *testing.T) {
	proof := Proof{
		Files: map[string]string{"a_test.go": "package m\nfunc TestA(t *testing.T) {}", "testdata/case.txt": "", "sub/b_test.go": "func TestB(t *testing.T) {}"},
		Tree:  Tree{Modules: map[string]string{".": "module m\n"}}, Names: []string{"TestA", "TestB", "A", "m.TestA"},
	}
	for _, tc := range [][4]string{
		{"fail:TestA fail:TestOther", "pass:TestA fail:TestOther", "passed [m.TestA] [TestA m.TestA]", ""},
		{"fail:TestAll/case fail:TestAll/other", "pass:TestAll/case pass:TestAll/other", "passed [m.TestAll/case] []", ""},
		{"pass:TestA", "pass:TestA", "failed [] []", "passes without the fix"},
		{"pass:TestA fail:TestOther", "pass:TestA pass:TestOther", "failed [] []", "No test of the proof"},
		{"pass:TestA fail:TestB", "pass:TestA pass:TestB", "failed [] []", "No test of the proof"},
		{"fail:TestA", "fail:TestA", "failed [] []", "fails with the fix"},
		{"fail:TestA", "skip:TestA", "failed [] []", "No test of the proof"},
		{"fail:TestA", "pass:TestOther", "failed [] []", "ran no test"},
		{"broken:m", "pass:TestA", "failed [] []", "a broken build is not a failing test"},
		{"unbuilt", "pass:TestA", "failed [] []", "a broken build is not a failing test"},
		{"fail:TestA", "broken:m", "failed [] []", "With the fix"},
		{"fail:TestOther", "fail:TestOther pass:TestA", "incomplete [] []", "did not run without the fix"},
		{"exit:1", "", "incomplete [] []", "no result for each test"},
		{"missing", "pass:TestA", "incomplete [] []", "could not run"},
	} {
		t.Run(tc[0]+" then "+tc[1], func(t *testing.T) {
			r := proof.Judge(ran(tc[0]), ran(tc[1]))
			equal(t, fmt.Sprintln(r.Outcome, r.Proven, r.ProvenNamed), tc[2]+"\n")
			if !strings.Contains(strings.Join(r.Problems, " "), tc[3]) {
				t.Errorf("%q does not say %q", r.Problems, tc[3])
			}
		})
	}
}

func TestOtherRunnersTestsAreTracedToTheirFiles(t *testing.T) {
	for _, tc := range []struct {
		test          Test
		file, content string
		want          bool
	}{
		{Test{File: "tests/test_a.py", Name: "test_x"}, "api/tests/test_a.py", "", true},
		{Test{File: "tests/test_b.py", Name: "test_x"}, "tests/test_a.py", "def test_x():", false},
		{Test{Suite: "tests.test_a", Name: "test_x[1]"}, "tests/test_a.py", "def test_x(n):", true},
		{Test{Suite: "tests.test_b", Name: "test_x"}, "tests/test_a.py", "def test_x():", false},
		{Test{Name: "rounds up"}, "a.test.js", "it('rounds up', f)", true},
		{Test{Name: "round"}, "a.test.js", "it('rounds up', f)", false},
	} {
		equal(t, fmt.Sprint(tc.test, holdsOther(tc.test, tc.file, tc.content)), fmt.Sprint(tc.test, tc.want))
	}
}

func TestOnlyTestFilesCanBeAProof(t *testing.T) {
	for _, tc := range [][4]string{
		{"go test ./...", "a_test.go", "a.go", ""},
		{"python -m pytest tests/test_a.py", "tests/test_a.py", "a.py", ""},
		{"node --test a.test.js", "a.test.js", "a.js", ""},
		{"sh tests/run.sh", "tests/a_test.sh", "a.sh", ""},
		{"go test ./...", "a.go", "a.go", "not a test file"},
		{"go test ./...", "test_helper.go", "a.go", "not a test file"},
		{"pytest", "tests/conftest.py", "a.py", "not a test file"},
		{"make test", "tests/Makefile", "a.c", "not a test file"},
		{"make && CI=1 bash -e ./tests/run.sh", "tests/run.sh", "a.sh", "script that the test command runs"},
		{"cd tests && ./run.sh", "tests/run.sh", "a.sh", "script that the test command runs"},
		{"go test ./...", "a_test.go", "helper_test.go", "no fix to prove"},
	} {
		faults := strings.Join(Proof{Command: tc[0], Files: map[string]string{tc[1]: ""}, Changed: []string{tc[1], tc[2]}}.Faults(), " ")
		if !strings.Contains(faults, tc[3]) || tc[3] == "" && faults != "" {
			t.Errorf("%q gave %q", tc, faults)
		}
	}
	equal(t, Proof{}.Faults(), "[The proof names no test file.]")
}
