package contract

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"chassis/domain/bounds"
	"chassis/domain/document"
)

const (
	// MaxBytes bounds a contract or a plan, which every worker of the run is given.
	MaxBytes      = 256 << 10
	maxEntries    = 100
	maxFrontLines = 1000
)

var (
	frontKeys = []string{"scope", "verify", "delivery"}
	// placeholder is what an unfilled template or issue form leaves behind.
	placeholder = regexp.MustCompile(`^(?i)[\W_]*(?:no response|tbd|todo)?[\W_]*$`)
	nothing     = regexp.MustCompile(`^(?i)[\W_]*(?:none|n/a)[\W_]*$`)
)

type reader struct {
	document.Reader
	page
	file string
	// what is "The contract" or "The plan".
	what string
}

// Parse reads a contract, whose problems it reports under the name file. The error is document.Problems.
func Parse(file string, content []byte) (*Contract, error) {
	return parse(&reader{file: file, what: "The contract"}, content, (*reader).contract)
}

// ParseIssue is Parse for the body of an issue, which people judge as GitHub shows it.
// It refuses markup that would hide a command or some text from them, and not from the run.
func ParseIssue(file string, content []byte) (*Contract, error) {
	return parse(&reader{file: file, what: "The contract"}, content, func(r *reader, c *Contract) {
		r.contract(c)
		r.hidden()
	})
}

// hidingMarkup matches the start of an HTML tag or comment, a link's address, and a link's definition.
var hidingMarkup = regexp.MustCompile(`<[!?/a-zA-Z]|\][(:]`)

func (r *reader) hidden() {
	if at := hidingMarkup.FindStringIndex(r.front); at != nil && !r.fenced {
		r.Problem(r.at(1+strings.Count(r.front[:at[0]], "\n")), "GitHub may read this line of the front matter as markup, and hide a part of it.").
			Then("Put the front matter between ```yaml and ```, in place of the two lines of ---.")
	}
	for _, l := range r.lines {
		if l.kind != code && strings.Contains(spanOrRemark.ReplaceAllString(l.raw, ""), "<!--") {
			r.Problem(r.at(l.number), "An HTML comment opens in the middle of this line, and does not close on it.").
				Then("Start the comment on a line of its own, or remove it.")
		}
	}
}

// ParsePlan reads a plan: a contract's front matter, and numbered steps. Its other parts are optional.
func ParsePlan(file string, content []byte) (*Contract, error) {
	return parse(&reader{file: file, what: "The plan"}, content, (*reader).plan)
}

func parse(r *reader, content []byte, finish func(*reader, *Contract)) (*Contract, error) {
	text, ok := r.Text(r.file, content)
	if ok && len(text) > MaxBytes {
		r.Problem(r.at(1), "%s is larger than 256 KiB.", r.what).Then("Shorten it, and keep background in other files.")
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	r.page = scan(text)
	c := &Contract{
		Version: Version(content), Title: r.title(), Body: written(r.lines), Criteria: r.criteria(),
		Objective: written(r.linesOf(objective)), NonGoals: written(r.linesOf(nonGoals)),
	}
	if c.Objective == "" {
		c.Objective = written(r.linesOf(preamble))
	}
	r.frontMatter(c)
	finish(r, c)
	if len(c.Criteria) > maxEntries {
		r.Problem(r.headingOf(criteria), "%s has more than %d acceptance criteria.", r.what, maxEntries).Then("Split the work.")
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

func (r *reader) at(line int) *document.Node { return &document.Node{File: r.file, Line: line} }

// headingOf is where a part begins, or else the last line, where it could be added.
func (r *reader) headingOf(wanted part) *document.Node {
	for _, s := range r.sections() {
		if s.part == wanted {
			return r.at(s.heading.number)
		}
	}
	for _, l := range slices.Backward(r.lines) {
		if l.kind != blank {
			return r.at(l.number)
		}
	}
	return r.at(1)
}

func (r *reader) frontMatter(c *Contract) {
	if !r.hasFront {
		r.Problem(r.at(1), "%s has no front matter, so it lacks its scope, its verification (verify) and its disposition (delivery).", r.what).
			Then("Begin with a line of ---, then those three keys, then another line of ---.")
		return
	}
	front := r.Fields(r.YAML(r.file, []byte(r.front)), "The front matter", frontKeys)
	if front == nil {
		return
	}
	for _, n := range r.list(front, "scope", "scope", `["src/**"]`) {
		pattern := r.Filled(n, "A pattern of the scope")
		if err := bounds.CheckPattern(pattern); pattern != "" && err != nil {
			r.Problem(n, "The scope's pattern %s cannot be used: %v.", document.Quote(pattern), err).
				Then(`Write it from the repository's root, as in "src/**".`)
		}
		c.Scope = append(c.Scope, pattern)
	}
	for _, n := range r.list(front, "verify", "verification", `["go test ./..."]`) {
		c.Verify = append(c.Verify, r.Filled(n, "A command of verify"))
	}
	if front.Get("delivery") == nil {
		r.Problem(front, "%s lacks its disposition.", r.what).Then("Add delivery: to the front matter, with %s.", document.Either(Names(Dispositions())))
	}
	c.Delivery = ReadDisposition(&r.Reader, front.Get("delivery"))
}

func (r *reader) list(front *document.Node, key, name, example string) []*document.Node {
	at := front.Get(key)
	items := r.Items(at)
	if at == nil {
		at = front
	}
	if len(items) == 0 {
		r.Problem(at, "%s lacks its %s.", r.what, name).Then("Write it in the front matter, as in %s: %s", key, example)
	} else if len(items) > maxEntries {
		r.Problem(at, "%s has more than %d entries.", key, maxEntries).Then("Combine some.")
	}
	for _, n := range items {
		if strings.IndexAny(n.Text, "“”„‘’") == 0 {
			r.Problem(n, "%s starts with a typographic quote, which YAML takes for text.", n.Describe()).Then(`Use straight quotes: "`)
		}
	}
	return items
}

// unfilled reports whether a text says nothing. \W takes in letters that are not ASCII, so those are looked for first.
func unfilled(text string, forms ...*regexp.Regexp) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > 0x7f && unicode.IsLetter(r) }) &&
		slices.ContainsFunc(forms, func(form *regexp.Regexp) bool { return form.MatchString(text) })
}

func (r *reader) contract(c *Contract) {
	if unfilled(c.Objective, placeholder) {
		r.Problem(r.headingOf(objective), "The contract lacks its objective.").Then(`Say what is wanted, under the heading "# Objective".`)
	}
	if unfilled(c.NonGoals, placeholder) {
		r.Problem(r.headingOf(nonGoals), "The contract lacks its non-goals.").Then(`List them under the heading "## Non-goals", or write None there.`)
	}
	if !slices.ContainsFunc(c.Criteria, func(text string) bool { return !unfilled(text, placeholder, nothing) }) {
		r.Problem(r.headingOf(criteria), "The contract lacks its acceptance criteria.").Then(`List at least one under the heading "## Acceptance criteria".`)
	}
}

func (r *reader) plan(c *Contract) {
	switch c.Steps = r.steps(); {
	case len(c.Steps) == 0:
		r.Problem(r.headingOf(steps), "The plan has no numbered steps.").Then(`Write a list (1., 2., ...), or headings such as "## Step 1: Add the column".`)
	case len(c.Steps) > maxEntries:
		r.Problem(r.headingOf(steps), "The plan has more than %d steps.", maxEntries).Then("Split it into several plans.")
	}
	for _, step := range c.Steps {
		if unfilled(step.Text, placeholder) {
			r.Problem(r.headingOf(steps), "Step %d of the plan is empty.", step.Number).Then("Say what it does, or remove it.")
		}
	}
}
