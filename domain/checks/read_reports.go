package checks

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

type junitFault struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

type junitCase struct {
	Name    string      `xml:"name,attr"`
	Class   string      `xml:"classname,attr"`
	File    string      `xml:"file,attr"`
	Status  string      `xml:"status,attr"`
	Failure *junitFault `xml:"failure"`
	Error   *junitFault `xml:"error"`
	Skipped *junitFault `xml:"skipped"`
}

type junitSuite struct {
	XMLName xml.Name
	Name    string       `xml:"name,attr"`
	Error   *junitFault  `xml:"error"`
	Suites  []junitSuite `xml:"testsuite"`
	Cases   []junitCase  `xml:"testcase"`
}

func readJUnit(text string) (r TestReport, err error) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	// The text is UTF-8 by now, whatever it declares.
	decoder.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil }
	var root junitSuite
	if err := decoder.Decode(&root); err != nil {
		return r, err
	}
	if name := root.XMLName.Local; name != "testsuites" && name != "testsuite" {
		return r, errors.New("it is not JUnit XML")
	}
	root.addTo(&r)
	r.Tests = numbered(r.Tests)
	return r, nil
}

// IsJUnit tells a report of tests from other XML, such as coverage.
func IsJUnit(content string) bool { return strings.Contains(content, "<testsuite") }

func (s junitSuite) addTo(r *TestReport) {
	if s.Error != nil {
		r.Broken = append(r.Broken, cmp.Or(s.Name, "A suite"))
	}
	for _, c := range s.Cases {
		t := Test{Suite: cmp.Or(c.Class, s.Name), Name: c.Name, File: c.File, Status: Pass}
		t.ID = strings.TrimPrefix(t.Suite+"."+t.Name, ".")
		switch fault := cmp.Or(c.Failure, c.Error); {
		case fault != nil && (fault.Message == "collection failure" || c.Name == "TestMain"):
			r.Broken = append(r.Broken, t.ID)
			continue
		case fault != nil:
			t.Status, t.Message = Fail, fault.Message+" "+fault.Text
		case c.Skipped != nil || c.Status == "notrun" || c.Status == "disabled" || c.Status == "skipped":
			t.Status = Skip
		}
		r.Tests = append(r.Tests, t)
	}
	for _, nested := range s.Suites {
		nested.addTo(r)
	}
}

type jestReport struct {
	TestResults []struct {
		Name, Status     string
		AssertionResults []struct {
			FullName, Title, Status string
			FailureMessages         []string
		}
	}
}

// readJest reads the one line that jest --json and vitest --reporter=json print.
func readJest(lines []string) (r TestReport) {
	for _, line := range lines {
		var report jestReport
		if !strings.HasPrefix(line, `{"num`) || json.Unmarshal([]byte(line), &report) != nil {
			continue
		}
		for _, file := range report.TestResults {
			blamed := false
			for _, a := range file.AssertionResults {
				status := cmp.Or(map[string]Status{"passed": Pass, "failed": Fail}[a.Status], Skip)
				blamed = blamed || status == Fail
				r.Tests = append(r.Tests, Test{
					ID: file.Name + " > " + strings.TrimSpace(a.FullName), File: file.Name, Name: a.Title,
					Status: status, Message: strings.Join(a.FailureMessages, " "),
				})
			}
			if file.Status == "failed" && !blamed {
				r.Broken = append(r.Broken, file.Name)
			}
		}
	}
	r.Tests = numbered(r.Tests)
	return r
}
