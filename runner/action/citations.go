package action

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode"

	"chassis/domain"
	"chassis/runner/workspace"
)

const (
	maxCitations  = 1000
	maxCitedBytes = 16 << 20
)

type citationsResult struct {
	domain.Verdict
	Citations int `json:"citations"`
	Verified  int `json:"verified"`
}

// citation is a claim that some lines of a file hold a quote.
type citation struct {
	file, quote string
	first, last int
	// fault says why the claim does not hold, and is empty when it does.
	fault string
}

func checkCitations(ctx context.Context, request Request) (any, error) {
	entries, err := required[[]json.RawMessage](request, "citations", "a list of {file, lines, quote}")
	if err != nil {
		return nil, err
	}
	var found domain.Problems
	result := citationsResult{Citations: len(entries)}
	switch {
	case len(entries) == 0:
		found.Add("There are no citations. Cite at least one file, with its lines and a quote.")
	case len(entries) > maxCitations:
		found.Add("There are %d citations, and at most %d are checked.", len(entries), maxCitations)
		entries = nil
	}
	citations, err := verifyCitations(ctx, request, entries)
	if err != nil {
		return nil, err
	}
	for i, c := range citations {
		switch {
		case c.fault == "":
			result.Verified++
		case c.file == "":
			found.Add("Citation %d: %s.", i+1, c.fault)
		default:
			found.Add("Citation %d (%s): %s.", i+1, domain.Clip(c.file, 300), c.fault)
		}
	}
	result.Verdict = found.Verdict()
	return result, nil
}

// parseCitation reads what a worker wrote, so a wrong shape is a fault and not
// an error. Other keys, such as a reason, are the worker's own.
func parseCitation(entry json.RawMessage) citation {
	var written struct {
		File, Path, Quote       string
		Lines, Line, Start, End json.RawMessage
	}
	if err := json.Unmarshal(entry, &written); err != nil {
		return citation{fault: "it must be an object whose file and quote are strings"}
	}
	c := citation{file: cmp.Or(written.File, written.Path), quote: withoutSpace([]byte(written.Quote))}
	var spans [][2]int
	for _, lines := range []string{string(written.Lines), string(written.Line), startAndEnd(written.Start, written.End)} {
		if lines != "" && lines != "null" {
			spans = append(spans, parseSpan(lines))
		}
	}
	agree := written.File == "" || written.Path == "" || written.File == written.Path
	for _, span := range spans {
		c.first, c.last = span[0], span[1]
		agree = agree && span == spans[0]
	}
	switch {
	case c.file == "":
		c.fault = "it names no file"
	case !agree:
		c.fault = "it names its file or its lines twice, in ways that differ"
	case c.first < 1 || c.last < c.first:
		c.fault = "its lines must be [first, last], counted from 1"
	case c.quote == "":
		c.fault = "its quote is missing or blank"
	}
	return c
}

func startAndEnd(start, end json.RawMessage) string {
	if len(end) == 0 || string(end) == "null" {
		return string(start)
	}
	return fmt.Sprintf("[%s,%s]", start, end)
}

// parseSpan reads the JSON 3, [3], [3, 5], "3" or "3-5". Anything else gives zeros.
func parseSpan(encoded string) [2]int {
	var numbers []int
	var text string
	if json.Unmarshal([]byte(encoded), &numbers) != nil {
		if json.Unmarshal([]byte(encoded), &text) != nil {
			text = encoded
		}
		numbers = nil
		for part := range strings.SplitSeq(text, "-") {
			number, err := strconv.Atoi(strings.TrimSpace(part))
			if err != nil {
				return [2]int{}
			}
			numbers = append(numbers, number)
		}
	}
	if len(numbers) == 0 || len(numbers) > 2 {
		return [2]int{}
	}
	return [2]int{numbers[0], numbers[len(numbers)-1]}
}

// CitationFaults says of each entry why the commit does not bear it out, or "".
func CitationFaults(ctx context.Context, request Request, entries []json.RawMessage) ([]string, error) {
	citations, err := verifyCitations(ctx, request, entries)
	faults := make([]string, len(citations))
	for i, c := range citations {
		faults[i] = c.fault
	}
	return faults, err
}

func verifyCitations(ctx context.Context, request Request, entries []json.RawMessage) ([]citation, error) {
	citations, byFile := make([]citation, len(entries)), map[string][]*citation{}
	for i, entry := range entries {
		citations[i] = parseCitation(entry)
		if c := &citations[i]; c.fault == "" {
			c.fault = "the commit has no such file"
			byFile[path.Clean(c.file)] = append(byFile[path.Clean(c.file)], c)
		}
	}
	files, err := request.Repo.Files(ctx, request.Commit)
	if err != nil {
		return nil, err
	}
	var cited []workspace.File
	for _, file := range files {
		if len(byFile[file.Path]) > 0 && file.Regular() && file.Size <= maxCitedBytes {
			cited = append(cited, file)
			continue
		}
		for _, c := range byFile[file.Path] {
			c.fault = fmt.Sprintf("it is a symlink, a submodule or a file of more than %d MiB", maxCitedBytes>>20)
		}
	}
	return citations, request.Repo.ReadFiles(ctx, cited, maxCitedBytes, func(file workspace.File, content []byte) error {
		text := squeeze(content)
		for _, c := range byFile[file.Path] {
			c.fault = text.fault(c)
		}
		return ctx.Err()
	})
}

// squeezed is a file without its white space, and where each line starts in that.
type squeezed struct {
	text   string
	starts []int32 // one more than there are lines
}

func squeeze(content []byte) squeezed {
	var text strings.Builder
	starts := []int32{0}
	for line := range bytes.Lines(content) {
		text.WriteString(withoutSpace(line))
		starts = append(starts, int32(text.Len()))
	}
	return squeezed{text.String(), starts}
}

func (s squeezed) fault(c *citation) string {
	if lines := len(s.starts) - 1; c.last > lines {
		return fmt.Sprintf("it cites line %d, and the file has %s", c.last, domain.Plural(lines, "line"))
	}
	switch {
	case strings.Contains(s.text[s.starts[c.first-1]:s.starts[c.last]], c.quote):
		return ""
	case strings.Contains(s.text, c.quote):
		return fmt.Sprintf("the quote is in the file, but not within lines %d-%d", c.first, c.last)
	default:
		return fmt.Sprintf("the quote is not in lines %d-%d, nor anywhere else in the file", c.first, c.last)
	}
}

func withoutSpace(text []byte) string {
	return string(bytes.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '\uFEFF' {
			return -1
		}
		return r
	}, text))
}
