package backtrack

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"
)

type kind int

const (
	sequence kind = iota
	character
	choice
	repeat
	lookaround
)

const unlimited = -1

// node is a pattern as it was written. Go's own tree will not do: it lacks
// lookaround, and merges the very alternatives that make an engine backtrack.
type node struct {
	kind  kind
	parts []*node
	chars charSet

	least, most int
	possessive  bool
	text        string
}

var (
	quotation     = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.`)
	comment       = regexp.MustCompile(`^\(\?#[^)]*\)`)
	spacing       = regexp.MustCompile(`^(?:\s+|#.*)`)
	quantifier    = regexp.MustCompile(`^(?:([*+?])|\{(\d+)(,?)(\d*)\}|\{(,)(\d+)\})([?+]?)`)
	assertion     = regexp.MustCompile(`^(?:[$^]|\\[bBAZzGK])`)
	backreference = regexp.MustCompile(`^(?:\\([1-9]\d?)|\\k[<{'](\w+)[>}']|\\g\{?(\d+)\}?|\(\?P=(\w+)\))`)
	flagChange    = regexp.MustCompile(`^\(\?([imsxuUaJ]*)(?:-([imsxuUaJ]+))?([:)])`)
	opening       = regexp.MustCompile(`^\((?:\?(<?[=!]|[>|])|\?P?[<'](\w+)[>'])?`)
)

// mode is the flags in force.
type mode struct {
	flags    syntax.Flags
	extended bool
}

type parser struct {
	rest string
	mode mode

	captures   int
	groups     map[string]bool // by number and by name
	references []string
}

// parse reads the syntax that PCRE, JavaScript, Python, Java and RE2 have in common, and their usual extras.
func parse(pattern string) (*node, error) {
	if !utf8.ValidString(pattern) {
		return nil, errors.New("it is not UTF-8")
	}
	p := &parser{groups: map[string]bool{}}
	p.rest = quotation.ReplaceAllStringFunc(pattern, func(escaped string) string {
		if quoted, ok := strings.CutPrefix(escaped, `\Q`); ok {
			return regexp.QuoteMeta(strings.TrimSuffix(quoted, `\E`))
		}
		return escaped
	})
	tree, err := p.choice(0)
	if err != nil {
		return nil, err
	}
	if p.rest != "" {
		return nil, errors.New("a ) closes no group")
	}
	for _, reference := range p.references {
		if !p.groups[reference] {
			return nil, fmt.Errorf("there is no group %s to refer back to", reference)
		}
	}
	return tree, nil
}

// take consumes a token and returns its submatches, or nil when it is not next.
func (p *parser) take(token *regexp.Regexp) []string {
	match := token.FindStringSubmatch(p.rest)
	if match != nil {
		p.rest = p.rest[len(match[0]):]
	}
	return match
}

func (p *parser) skipComments() {
	for skipped := true; skipped; {
		skipped = p.take(comment) != nil || p.mode.extended && p.take(spacing) != nil
	}
}

func (p *parser) choice(depth int) (*node, error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("its groups are more than %d deep", maxNesting)
	}
	either := &node{kind: choice}
	for more := true; more; p.rest, more = strings.CutPrefix(p.rest, "|") {
		branch := &node{kind: sequence}
		for p.skipComments(); p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')'; p.skipComments() {
			part, err := p.repeated(depth)
			if err != nil {
				return nil, err
			}
			branch.parts = append(branch.parts, part)
		}
		either.parts = append(either.parts, unwrap(branch))
	}
	return unwrap(either), nil
}

func unwrap(n *node) *node {
	if len(n.parts) == 1 {
		return n.parts[0]
	}
	return n
}

func (p *parser) repeated(depth int) (*node, error) {
	start := p.rest
	body, err := p.atom(depth)
	if err != nil {
		return nil, err
	}
	p.skipComments()
	q := p.take(quantifier)
	if q == nil {
		return body, nil
	}
	n := &node{kind: repeat, parts: []*node{body}, most: unlimited, possessive: q[7] == "+", text: start[:len(start)-len(p.rest)]}
	switch q[1] {
	case "+":
		n.least = 1
	case "?":
		n.most = 1
	case "":
		least, comma, most := cmp.Or(q[2], "0"), q[3]+q[5], q[4]+q[6]
		if comma == "" {
			most = least
		}
		var leastErr, mostErr error
		n.least, leastErr = strconv.Atoi(least)
		if most != "" {
			n.most, mostErr = strconv.Atoi(most)
		}
		if leastErr != nil || mostErr != nil || n.most != unlimited && n.most < n.least {
			return nil, fmt.Errorf("%s is not a possible count", q[0])
		}
	}
	return n, nil
}

func (p *parser) atom(depth int) (*node, error) {
	if q := p.take(quantifier); q != nil {
		return nil, fmt.Errorf("%s has nothing to repeat", q[0])
	}
	if p.take(assertion) != nil {
		return &node{kind: sequence}, nil
	}
	if reference := p.take(backreference); reference != nil {
		p.references = append(p.references, cmp.Or(reference[1:]...))
		return &node{kind: character, chars: captured}, nil
	}
	if p.rest[0] == '(' {
		return p.group(depth)
	}
	chars, err := parseChars(p.take(oneChar)[0], p.mode.flags)
	return &node{kind: character, chars: chars}, err
}

func (p *parser) group(depth int) (*node, error) {
	outer, special := p.mode, ""
	if change := p.take(flagChange); change != nil {
		p.mode.set(change[1], true)
		p.mode.set(change[2], false)
		if change[3] == ")" { // lasts until the enclosing group ends
			return &node{kind: sequence}, nil
		}
	} else {
		open := p.take(opening)
		if open[0] == "(" && strings.HasPrefix(p.rest, "?") {
			return nil, fmt.Errorf("the group that starts (%.3s is malformed, recursive or conditional, and cannot be analysed", p.rest)
		}
		if special = open[1]; special == "" {
			p.captures++
			p.groups[strconv.Itoa(p.captures)], p.groups[open[2]] = true, true
		}
	}
	body, err := p.choice(depth + 1)
	if err != nil {
		return nil, err
	}
	var closed bool
	if p.rest, closed = strings.CutPrefix(p.rest, ")"); !closed {
		return nil, errors.New("a ( is never closed")
	}
	p.mode = outer
	switch special {
	case "", "|":
		return body, nil
	case ">":
		body.possessive = true
		return body, nil
	default:
		return &node{kind: lookaround, parts: []*node{body}}, nil
	}
}

func (m *mode) set(letters string, on bool) {
	for _, letter := range letters {
		flag := map[rune]syntax.Flags{'i': syntax.FoldCase, 's': syntax.DotNL}[letter]
		if m.flags &^= flag; on {
			m.flags |= flag
		}
		if letter == 'x' {
			m.extended = on
		}
	}
}
