// Package checks reads what test runners and detectors print, and judges it:
// whether tests are no worse, whether a fix is proven, and which defects are new.
package checks

import (
	"fmt"
	"regexp"
	"strings"

	"chassis/domain"
)

// The outcomes of the actions.
const (
	Passed     = domain.Passed
	Failed     = domain.Failed
	Broken     = "broken"
	Incomplete = "incomplete"
	Clean      = "clean"
	Found      = "found"
)

// The kinds under which the full reports are linked to their run.
const (
	TestsEvidence   = "tests"
	DefectsEvidence = "defects"
)

const (
	maxListed = 200
	// maxText bounds a sentence, a message and a test's id.
	maxText = 400
)

// Conclude gives an outcome its problems.
func Conclude(outcome string, problems ...string) domain.Verdict {
	var all domain.Problems
	for _, problem := range problems {
		all.Add("%s", oneLine(problem))
	}
	return domain.Verdict{Outcome: outcome, Problems: all.Verdict().Problems}
}

// first copies the start of a list, and is never nil.
func first[T any](list []T, n int) []T { return append([]T{}, list[:min(n, len(list))]...) }

func oneLine(text string) string {
	return domain.Clip(domain.OneLine(strings.Join(strings.Fields(text), " ")), maxText)
}

func sentences(format string, subjects []string) []string {
	var all []string
	for _, subject := range subjects {
		all = append(all, fmt.Sprintf(format, subject))
	}
	return all
}

// Output is what a command left behind.
type Output struct {
	Exit int
	// Text is all that it printed, and Reports the report files that it wrote.
	Text    string
	Reports []ReportFile
	// Root is the folder that it ran in, which no id or fingerprint may depend on.
	Root string
}

// ReportFile is a file of results.
type ReportFile struct{ Name, Content string }

var colour = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

// plain takes out what differs from one terminal or checkout to the next.
func (o Output) plain(text string) string {
	text = strings.NewReplacer("\r\n", "\n", "\x16", "", "\uFEFF", "").Replace(colour.ReplaceAllString(text, ""))
	if o.Root != "" {
		text = strings.NewReplacer("file://"+o.Root+"/", "", o.Root+"/", "", o.Root, ".").Replace(text)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// lastWords is the end of a command's output, for a sentence about its failure.
func lastWords(text string) string {
	text = strings.TrimSpace(text)
	if text == "" {
		return "It printed nothing."
	}
	return "Its output ends: " + oneLine(text[max(0, len(text)-maxText/2):])
}
