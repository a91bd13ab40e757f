package contract

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"chassis/domain"
)

// Draft is a contract as an architect returns it.
type Draft struct {
	Objective string      `json:"objective"`
	Scope     []string    `json:"scope"`
	Verify    []string    `json:"verify"`
	Delivery  Disposition `json:"delivery"`
	NonGoals  []string    `json:"non_goals"`
	Criteria  []string    `json:"criteria"`
}

// Render writes the draft as an issue's body, and returns what Parse makes of
// that. No field can add to another. The error is document.Problems.
func (d Draft) Render() (string, *Contract, error) {
	var out strings.Builder
	// GitHub shows an issue's --- as a rule and a heading, so the front matter is fenced.
	fmt.Fprintf(&out, "```yaml\nscope: %s\nverify: %s\ndelivery: %s\n```\n\n# %s\n\n",
		flowList(d.Scope), flowList(d.Verify), strconv.Quote(string(d.Delivery)), objective)
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(d.Objective, "\r\n", "\n"), "\n\n") {
		if text := flat(paragraph); text != "" {
			if first := scan(text).lines; len(first) > 0 && first[0].kind != prose {
				// As an item, it cannot be a heading or open a block of code.
				text = "- " + strings.TrimPrefix(text, "- ")
			}
			out.WriteString(text + "\n\n")
		}
	}
	if len(d.NonGoals) == 0 {
		d.NonGoals = []string{"None."}
	}
	fmt.Fprintf(&out, "## %s\n\n%s\n## %s\n\n%s", nonGoals, bullets(d.NonGoals), criteria, bullets(d.Criteria))
	c, err := Parse("the draft", []byte(out.String()))
	return out.String(), c, err
}

func flowList(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// flat puts text on one line, where it opens no comment.
func flat(text string) string {
	text = strings.Join(strings.Fields(plainSpaces.Replace(text)), " ")
	return strings.ReplaceAll(domain.Printable(text), "<!--", `<\!--`)
}

func bullets(texts []string) string {
	var out strings.Builder
	for _, text := range texts {
		out.WriteString("- " + flat(text) + "\n")
	}
	return out.String()
}

// breaker is a zero-width space. Parse and Version disregard it.
const breaker = "\u200b"

// live matches up to the point at which a mention, a reference, an entity or a comment can be broken.
var live = regexp.MustCompile(`(?i)@|#+[ \t]?|\bgh\\?-|&(?:commat|num|sol|hyphen|dash)|/(?:issues|pull)\\?/|<!`)

// Inert makes text safe to post on GitHub. It reads the same, but mentions
// nobody, refers to no issue, so that it can close none, and hides nothing in a comment.
func Inert(text string) string {
	return live.ReplaceAllStringFunc(strings.ReplaceAll(text, breaker, ""), func(found string) string {
		if strings.TrimSpace(found) != found {
			return found // a heading's marks
		}
		return found + breaker
	})
}
