package checks

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/config"
)

var someTree = Tree{Paths: []string{"a.go", "a/a_test.go", "b/b_test.go", "my dir/x.py", "web/src/app.ts"}, Modules: map[string]string{".": "module m"}}

func detected(format string, o Output, source string, tolerant bool) (DefectReport, error) {
	var r DefectReport
	o.Root = "/checkout"
	found, err := ReadDetector(config.Detector{Name: "d", Format: format}, o, someTree, tolerant)
	if err == nil {
		r.Add(found, map[string]string{"a.go": source})
	}
	return r, err
}

const someSARIF = `{"version": "2.1.0", "runs": [{"tool": {"driver": {"rules": [{"id": "sql", "properties": {"security-severity": "9.1"}}]}},
"results": [
 {"ruleIndex": 0, "message": {"text": "a"}, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "file:///checkout/my%20dir/x.py"}, "region": {"startLine": 3}}}]},
 {"ruleId": "n", "level": "note", "message": {"text": "b"}},
 {"ruleId": "quiet", "suppressions": [{"kind": "inSource"}], "message": {"text": "c"}},
 {"ruleId": "fine", "kind": "pass", "message": {"text": "d"}}]}]}`

func TestDetectorsAreRead(t *testing.T) {
	const golang = "build high :0; test high :0; test high a/a_test.go:4;  medium b/b_test.go:3"
	for name, tc := range map[string]struct {
		format string
		output Output
		want   string
	}{
		"SARIF among chatter": {"", Output{Text: "Scanning\n" + someSARIF + "\nDone"}, "n low :0; sql critical my dir/x.py:3"},
		"SARIF in a file":     {"sarif", Output{Text: "{", Reports: []ReportFile{{"r", `{"version":"2.1.0","runs":[{"results":[]}]}`}}}, ""},
		"JUnit":               {"junit", Output{Exit: 1, Text: sample(t, "pytest.xml")}, "test high :0"},
		"go test -json":       {"go-test", Output{Exit: 1, Text: sample(t, "go.json")}, golang},
		"go test -v":          {"", Output{Exit: 1, Text: sample(t, "go.txt")}, golang},
		"go vet":              {"", Output{Exit: 1, Text: "# m\nvet: ./a.go:3:1: undefined: x\n"}, " medium a.go:3"},
		"go vet -json":        {"", Output{Text: "# m\n{}\n{\n\"m\": {\"assign\": [{\"posn\": \"/checkout/a.go:5:2\", \"message\": \"x\"}]}}"}, "assign medium a.go:5"},
		"lines": {
			"lines", Output{Exit: 1, Text: "12:30:45: started\nsrc/app.ts(4,2): error TS2322: no\nmy dir/x.py:1:1: F401 unused\na.go:2: note: hm (revive)"},
			"revive low a.go:2; F401 medium my dir/x.py:1; TS2322 high web/src/app.ts:4",
		},
		"nothing to say": {"", Output{Text: "[INFO] All checks passed!\n[]\n"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := detected(tc.format, tc.output, "", false)
			var got []string
			for _, d := range r.Defects {
				got = append(got, fmt.Sprintf("%s %s %s:%d", d.Rule, d.Severity, d.File, d.Line))
			}
			equal(t, err, nil)
			equal(t, strings.Join(got, "; "), tc.want)
			equal(t, r.Result("").Outcome == Clean, tc.want == "")
		})
	}
}

func TestMalformedOutputIsNeverClean(t *testing.T) {
	for name, tc := range map[string]struct {
		format string
		output Output
	}{
		"half of SARIF":           {"", Output{Text: someSARIF[:200]}},
		"SARIF with no runs":      {"", Output{Text: `{"version": "2.1.0", "runs": []}`}},
		"SARIF with no results":   {"", Output{Text: `{"version": "2.1.0", "runs": [{}]}`}},
		"a tool that gave up":     {"", Output{Text: `{"version": "2.1.0", "runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}`}},
		"some other JSON":         {"", Output{Text: `[{"file": "a.go"}]`}},
		"an analyser that failed": {"", Output{Text: `{"m": {"assign": {"error": "no"}}}`}},
		"half of JUnit":           {"", Output{Text: `<testsuite><testcase name="a">`}},
		"some other XML":          {"", Output{Text: `<?xml version="1.0"?><checkstyle/>`}},
		"half an event":           {"", Output{Text: `{"Action":"pass","Package":"m"}` + "\n" + `{"Action":"fa`}},
		"silence for SARIF":       {"sarif", Output{}},
		"prose for JUnit":         {"junit", Output{Text: "fine"}},
		"prose for go test":       {"go-test", Output{Text: "fine"}},
		"an empty report":         {"", Output{Reports: []ReportFile{{"r.sarif", ""}}}},
		"a failure with prose":    {"", Output{Exit: 1, Text: "out of memory"}},
		"a failure with none":     {"", Output{Exit: 1, Text: `{"version": "2.1.0", "runs": [{"results": []}]}`}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := detected(tc.format, tc.output, "", false)
			equal(t, domain.IsRefusal(err, domain.Invalid), true)
			r, err := detected(tc.format, tc.output, "", true)
			equal(t, err == nil && len(r.Defects) == 1, tc.output.Exit != 0)
		})
	}
	_, err := ReadDetector(config.Detector{Report: "r.sarif"}, Output{}, someTree, false)
	equal(t, domain.IsRefusal(err, domain.Invalid), true)
}

// linted complains of each line that holds a !.
func linted(source string) DefectReport {
	var o Output
	for i, line := range strings.Split(source, "\n") {
		if strings.Contains(line, "!") {
			o.Text += fmt.Sprintf("a.go:%d: loud since line %d\n", i+1, i)
		}
	}
	r, _ := detected("", o, source, false) // lines cannot be malformed
	return r
}

func TestDefectsAreFollowedThroughEdits(t *testing.T) {
	const source = "func a() {\n\tx!\n}\nfunc b() {\n\tx!\n\tx!\n}"
	tolerated := func(text string) DefectReport {
		r, _ := detected("", Output{Exit: 1, Text: text}, "", true) // a tolerated failure is no error
		return r
	}
	tap := func(text string) DefectReport {
		r, _ := detected("", Output{Text: text}, "", false) // the streams are whole
		return r
	}
	before := linted(source)
	equal(t, len(set([]string{before.Defects[0].Fingerprint, before.Defects[1].Fingerprint, before.Defects[2].Fingerprint})), 3)
	moved := linted("// Moved.\n\n" + strings.ReplaceAll(source, "\t", "    "))
	equal(t, len(moved.without(before)), 0)
	for name, tc := range map[string]struct {
		before, after DefectReport
		want          string
	}{
		"the first twin is fixed": {before, linted(strings.Replace(source, "x!", "x", 1)), "0 new, gone [2]"},
		"one more twin":           {before, linted(source + "\nfunc c() {\n\tx!\n}"), "1 new, gone []"},
		"only rewritten":          {before, linted(strings.Replace(source, "x!", "y!", 1)), "0 new, gone []"},
		"a test passes":           {tap("1..1\nnot ok 1 a"), tap("1..1\nok 1 a"), "0 new, gone [0]"},
		"a test is skipped":       {tap("1..1\nnot ok 1 a"), tap("1..1\nok 1 a # SKIP"), "0 new, gone []"},
		"another test fails":      {tap("1..2\nnot ok 1\nok 2"), tap("1..2\nok 1\nnot ok 2"), "1 new, gone [0]"},
		"prose says less":         {tolerated("bad a\nbad b\nin 3s"), tolerated("bad b\nin 4s"), "0 new, gone []"},
		"prose says more":         {tolerated("bad a"), tolerated("bad a\nbad b"), "1 new, gone []"},
	} {
		t.Run(name, func(t *testing.T) {
			fresh, gone := Difference(tc.before, tc.after)
			lines := []int{}
			for _, d := range gone {
				lines = append(lines, d.Line)
			}
			equal(t, fmt.Sprintf("%d new, gone %v", len(fresh), lines), tc.want)
			c, err := CompareDefects(tc.before, tc.after)
			equal(t, err == nil && c.Outcome == Passed, len(fresh) == 0)
		})
	}
	_, err := CompareDefects(before, DefectReport{})
	equal(t, domain.IsRefusal(err, domain.Invalid), true)
}

func TestAResultStaysSmall(t *testing.T) {
	r, err := detected("", Output{Text: strings.Repeat("a.go:1: "+strings.Repeat("<", 500)+"\n", 1500)}, "", false)
	equal(t, err, nil)
	encoded, err := json.Marshal(r.Result(""))
	equal(t, err == nil && len(encoded) < 1<<20, true)
	equal(t, r.Result("").Total, 1500)
}
