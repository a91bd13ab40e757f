package contract

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"chassis/domain"
)

// part names a section of the body, as messages spell it.
type part string

const (
	preamble  part = ""
	objective part = "Objective"
	nonGoals  part = "Non-goals"
	criteria  part = "Acceptance criteria"
	steps     part = "Steps"
	other     part = "other"

	maxTitleBytes = 120
)

var (
	partNames = map[string]part{
		"objective": objective, "objectives": objective, "goal": objective, "goals": objective,
		"nongoals": nonGoals, "nongoal": nonGoals, "outofscope": nonGoals,
		"acceptancecriteria": criteria, "acceptancecriterion": criteria, "steps": steps,
	}
	stepHeading = regexp.MustCompile(`^(?i:step\s+\d+\b[\s.:)–—-]*|\d+[.):]\s+)(.*)$`)
)

// partNamed returns the part that a heading opens, by its letters alone, or "".
func partNamed(title string) part {
	return partNames[strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, title)]
}

// section is a part's heading, and the lines up to the next part or the next heading that is not below it.
type section struct {
	part    part
	heading line
	lines   []line
}

func (p page) sections() []section {
	all := []section{{part: preamble}}
	for _, l := range p.lines {
		current := &all[len(all)-1]
		switch named := partNamed(l.text); {
		case l.kind != heading:
			current.lines = append(current.lines, l)
		case named != "":
			all = append(all, section{part: named, heading: l})
		case current.part != preamble && l.level <= current.heading.level:
			all = append(all, section{part: other, heading: l, lines: []line{l}})
		default:
			current.lines = append(current.lines, l)
		}
	}
	return all
}

// linesOf gathers the lines of every section that is one of the parts.
func (p page) linesOf(parts ...part) []line {
	var lines []line
	for _, s := range p.sections() {
		if slices.Contains(parts, s.part) {
			lines = append(lines, s.lines...)
		}
	}
	return lines
}

// criteria reads one criterion from each outermost item, with whatever continues
// it. Without a list, each line is one.
func (p page) criteria() []string {
	lines := p.linesOf(criteria)
	listed := slices.ContainsFunc(lines, func(l line) bool { return l.kind == item })
	var found [][]string
	margin, open := 0, false
	for i, l := range lines {
		switch {
		case l.kind == heading:
			open = false
		case l.kind == blank:
		case l.kind == item && (!open || l.indent < margin+2):
			found, margin, open = append(found, []string{l.text}), l.indent, true
		case l.kind == prose && (!listed || !open || l.indent == 0 && lines[i-1].kind == blank):
			// A sentence that introduces the list is no criterion. Any other is, so that none is lost.
			if open = !listed || !strings.HasSuffix(l.text, ":"); open {
				found, margin = append(found, []string{l.text}), 1<<20
			}
		case open && l.kind == item:
			found[len(found)-1] = append(found[len(found)-1], "- "+l.text)
		case open:
			found[len(found)-1] = append(found[len(found)-1], l.text)
		}
	}
	var texts []string
	for _, rows := range found {
		if text := strings.TrimSpace(strings.Join(rows, "\n")); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// steps reads numbered headings or, if there are none, the outermost numbered items.
func (p page) steps() []Step {
	lines := p.linesOf(steps)
	if written(lines) == "" {
		lines = p.linesOf(preamble, objective, other)
	}
	isStepHeading := func(l line) bool { return l.kind == heading && stepHeading.MatchString(l.text) }
	if all := p.linesOf(preamble, objective, steps, other); slices.ContainsFunc(all, isStepHeading) {
		return gather(all, func(l line, first *line) bool { return isStepHeading(l) && (first == nil || l.level <= first.level) })
	}
	return gather(lines, func(l line, first *line) bool {
		return l.kind == item && l.ordered && (first == nil && l.indent < 4 || first != nil && l.indent < first.indent+2)
	})
}

// gather splits lines into steps. A step runs to the next, or to a heading that is not below its own.
func gather(lines []line, begins func(l line, first *line) bool) []Step {
	var groups [][]line
	var first *line
	for _, l := range lines {
		switch {
		case begins(l, first):
			groups, first = append(groups, []line{l}), &l
		case first != nil && l.kind == heading && (first.kind == item || l.level <= first.level):
			first = nil
		case first != nil:
			groups[len(groups)-1] = append(groups[len(groups)-1], l)
		}
	}
	found := make([]Step, len(groups))
	for i, group := range groups {
		opening := group[0].text
		if group[0].kind == heading {
			opening = stepHeading.FindStringSubmatch(opening)[1]
		}
		text := strings.TrimSpace(opening + "\n" + written(group[1:]))
		found[i] = Step{Number: i + 1, Title: titleOf(text), Text: text}
	}
	return found
}

func titleOf(text string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return domain.Clip(domain.OneLine(strings.TrimSpace(first)), maxTitleBytes)
}

// title is the first line that says something, outside the parts that list things.
func (p page) title() string {
	for _, l := range p.linesOf(preamble, objective) {
		if l.kind != blank && l.kind != code && l.text != "" {
			return titleOf(l.text)
		}
	}
	return ""
}
