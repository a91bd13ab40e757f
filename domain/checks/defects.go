package checks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
)

// Defect is one thing that a detector found.
type Defect struct {
	Fingerprint string `json:"fingerprint"`
	Detector    string `json:"detector"`
	Rule        string `json:"rule"`
	Severity    string `json:"severity"`
	File        string `json:"file"`
	Line        int    `json:"line"`
	Message     string `json:"message"`
	// subject is the test or suite that failed. It identifies the defect, whatever the failure says.
	subject string
}

// Sentence says where and what.
func (d Defect) Sentence() string {
	switch {
	case d.File == "":
		return d.Detector + ": " + d.Message
	case d.Line == 0:
		return d.File + ": " + d.Message
	}
	return fmt.Sprintf("%s:%d: %s", d.File, d.Line, d.Message)
}

// DefectReport is one run of some detectors.
type DefectReport struct {
	Detectors []string `json:"detectors"`
	Defects   []Defect `json:"defects"`
	// Failing and Passing hold the fingerprints that tests have when they fail.
	Failing []string `json:"failing,omitempty"`
	Passing []string `json:"passing,omitempty"`
	// Unparsed holds a digest of each line that a tolerated failure printed, by its fingerprint.
	Unparsed map[string][]string `json:"unparsed,omitempty"`
}

func fingerprint(parts ...string) string {
	return string(domain.DigestOf([]byte(strings.Join(parts, "\x00"))))[:16]
}

var numbers = regexp.MustCompile(`\b\d+(?:\.\d+)?`)

// withoutNumbers drops what moves with lines and clocks.
func withoutNumbers(text string) string {
	return numbers.ReplaceAllString(strings.Join(strings.Fields(text), " "), "#")
}

// Add gives a detector's defects their fingerprints. sources holds the content of its Files.
func (r *DefectReport) Add(d *Detection, sources map[string]string) {
	r.Detectors = append(r.Detectors, d.detector)
	defects := slices.Clone(d.defects)
	slices.SortStableFunc(defects, func(a, b Defect) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	twins, file, lines := map[string]int{}, "", []string{}
	for _, found := range defects {
		if found.File != file {
			file, lines = found.File, strings.Split(sources[found.File], "\n")
		}
		switch {
		case found.subject != "":
			found.Fingerprint = fingerprint(d.detector, found.Rule, found.subject)
			if found.Rule == ruleTest {
				r.Failing = append(r.Failing, found.Fingerprint)
			}
		case d.unparsed != nil || found.Rule == ruleUnparsed && found.File == "":
			found.Fingerprint = fingerprint(d.detector, found.Rule)
			if r.Unparsed == nil {
				r.Unparsed = map[string][]string{}
			}
			r.Unparsed[found.Fingerprint] = d.unparsed
		default:
			found.Fingerprint = fingerprint(d.detector, found.Rule, found.File, withoutNumbers(found.Message), surroundings(lines, found.Line))
		}
		if twins[found.Fingerprint]++; twins[found.Fingerprint] > 1 {
			found.Fingerprint = fingerprint(found.Fingerprint, fmt.Sprint(twins[found.Fingerprint]))
		}
		found.Detector, found.Rule, found.File, found.Message = oneLine(d.detector), oneLine(found.Rule), domain.Clip(domain.OneLine(found.File), maxText), oneLine(found.Message)
		r.Defects = append(r.Defects, found)
	}
	for _, id := range d.passed {
		r.Passing = append(r.Passing, fingerprint(d.detector, ruleTest, id))
	}
}

var heading = regexp.MustCompile(`^\s*(?:(?:export|default|pub|async|public|private|protected|static)\s+)*(?:func|def|fn|function|class|impl|type)\b\s*(?:\([^)]*\)\s*)?\w+`)

// maxLookBack bounds the search for the declaration around a line.
const maxLookBack = 2000

// surroundings is a line's own text, with the name of the declaration that it is in.
func surroundings(lines []string, line int) string {
	if line < 1 || line > len(lines) {
		return ""
	}
	own, around := lines[line-1], ""
	for i := line - 2; i >= max(0, line-maxLookBack) && around == "" && indentation(own) > 0; i-- {
		if indentation(lines[i]) < indentation(own) {
			around = heading.FindString(lines[i])
		}
	}
	return strings.Join(strings.Fields(around+" "+own), "")
}

const (
	maxDefects = 1000
	// maxDefectBytes keeps a result within what a result may be.
	maxDefectBytes = 700 << 10
)

// DefectsResult is the result of detect.
type DefectsResult struct {
	domain.Verdict
	Report  domain.Digest `json:"report"`
	Total   int           `json:"total"`
	Defects []Defect      `json:"defects"`
}

// BySeverity orders the gravest first.
func BySeverity(a, b string) int {
	order := []string{low, medium, high, critical}
	return slices.Index(order, b) - slices.Index(order, a)
}

// Result sums up the report, which is stored under the digest. The gravest defects come first.
func (r DefectReport) Result(digest domain.Digest) DefectsResult {
	result := DefectsResult{Verdict: Conclude(Clean), Report: digest, Total: len(r.Defects), Defects: []Defect{}}
	defects := slices.Clone(r.Defects)
	slices.SortStableFunc(defects, func(a, b Defect) int { return BySeverity(a.Severity, b.Severity) })
	var problems []string
	size := 0
	for _, d := range first(defects, maxDefects) {
		encoded, _ := json.Marshal(d) // text and a number always encode
		if size += len(encoded); size > maxDefectBytes {
			break
		}
		result.Defects, problems = append(result.Defects, d), append(problems, d.Sentence())
	}
	if len(defects) > 0 {
		result.Verdict = Conclude(Found, problems...)
	}
	return result
}

// DefectComparison is the result of compare_defects.
type DefectComparison struct {
	domain.Verdict
	New  []string `json:"new"`
	Gone []string `json:"gone"`
}

func set(texts []string) map[string]bool {
	members := make(map[string]bool, len(texts))
	for _, text := range texts {
		members[text] = true
	}
	return members
}

// without lists the defects that another report lacks.
func (r DefectReport) without(other DefectReport) []Defect {
	known := map[string]bool{}
	for _, d := range other.Defects {
		known[d.Fingerprint] = true
	}
	return slices.DeleteFunc(slices.Clone(r.Defects), func(d Defect) bool { return known[d.Fingerprint] })
}

// Difference returns the defects that only after has, and those that are shown to be gone.
// A defect whose line was only rewritten is neither, and a failed test is gone only once it passes.
func Difference(before, after DefectReport) (fresh, gone []Defect) {
	complaint := func(d Defect) string { return fingerprint(d.Detector, d.Rule, d.File, withoutNumbers(d.Message)) }
	wasTest, isTest, passing := set(before.Failing), set(after.Failing), set(after.Passing)
	missing, unmatched, rewritten := before.without(after), map[string]int{}, map[string]int{}
	for _, d := range missing {
		unmatched[complaint(d)]++
	}
	for _, d := range after.without(before) {
		if key := complaint(d); unmatched[key] > rewritten[key] && !isTest[d.Fingerprint] {
			rewritten[key]++
		} else {
			fresh = append(fresh, d)
		}
	}
	for _, d := range missing {
		if rewritten[complaint(d)] == 0 && (!wasTest[d.Fingerprint] || passing[d.Fingerprint]) {
			gone = append(gone, d)
		}
	}
	for _, d := range after.Defects {
		if said, both := before.Unparsed[d.Fingerprint]; both && saysMore(said, after.Unparsed[d.Fingerprint]) {
			fresh = append(fresh, d)
		}
	}
	return fresh, gone
}

func saysMore(before, after []string) bool {
	left := map[string]int{}
	for _, line := range before {
		left[line]++
	}
	return slices.ContainsFunc(after, func(line string) bool {
		left[line]--
		return left[line] < 0
	})
}

// CompareDefects passes when after has nothing new. Both must come from the same detectors.
func CompareDefects(before, after DefectReport) (DefectComparison, error) {
	if !slices.Equal(slices.Sorted(slices.Values(before.Detectors)), slices.Sorted(slices.Values(after.Detectors))) {
		return DefectComparison{}, domain.Refuse(domain.Invalid, "The two reports come from different detectors.").Then("Give both detect stages the same commands.")
	}
	fresh, gone := Difference(before, after)
	c := DefectComparison{Verdict: Conclude(Passed), New: []string{}, Gone: []string{}}
	var problems []string
	for _, d := range first(fresh, maxDefects) {
		c.New, problems = append(c.New, d.Fingerprint), append(problems, "New: "+d.Sentence())
	}
	for _, d := range first(gone, maxDefects) {
		c.Gone = append(c.Gone, d.Fingerprint)
	}
	if len(fresh) > 0 {
		c.Verdict = Conclude(Failed, problems...)
	}
	return c, nil
}
