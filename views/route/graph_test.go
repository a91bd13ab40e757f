package route

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"chassis/domain/profile"
)

const markedUp = `
version: 1
name: odd
description: '</text><script>alert(1)</script> & more'
terminals: {end: success, not-done: failure}
stages:
  - id: write
    title: '"A" [b] <i>c</i> #1;'
    phase: <img>
    for_each: {in: [a]}
    agent: {prompt: Write.}
    next: {all: check, some: not-done, none: not-done}
  - id: check
    title: direction LR
    skip: {when: "false", to: end}
    fork: {question: Again?, options: [again, finish]}
    next: {again: {retry: write}, finish: end}
`

func odd(t *testing.T) *profile.Profile {
	t.Helper()
	p, _, err := profile.Load("odd.yaml", []byte(markedUp), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAnSVGStandsAloneAndKeepsTextAsText(t *testing.T) {
	t.Parallel()
	var texts []string
	for decoder := xml.NewDecoder(strings.NewReader(SVG(odd(t)))); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.CharData:
			texts = append(texts, string(token))
		case xml.StartElement:
			if !slices.Contains([]string{"svg", "title", "g", "rect", "circle", "path", "text"}, token.Name.Local) || token.Name.Space != "http://www.w3.org/2000/svg" {
				t.Errorf("it has the element %v", token.Name)
			}
		}
	}
	for _, want := range []string{`"A" [b] <i>c</i> #1;`, "<img>", "</text><script>alert(1)</script> & more", "again (retry) →\u00a0write", "some, none →\u00a0not-done"} {
		if !slices.Contains(texts, want) {
			t.Errorf("%q is not among %q", want, texts)
		}
	}
}

func TestMermaidHasEveryRouteAndNoMarkupOfTheProfiles(t *testing.T) {
	t.Parallel()
	const want = `flowchart TD
  s_write[["write<br>#34;A#34; #91;b#93; #60;i#62;c#60;#47;i#62; #35;1#59;"]]
  subgraph in_write ["an item of write"]
    each_write["write"]
    item_done_write(["item_done"])
    item_failed_write(["item_failed"])
  end
  s_check{{"check<br>direction#32;LR"}}
  t_06e6f742d646f6e65(["not-done"]):::failure
  t_end(["end"]):::success
  s_write ==>|"each item"| each_write
  each_write -->|"done"| item_done_write
  each_write -->|"failed"| item_failed_write
  s_write -->|"all"| s_check
  s_write -->|"some, none"| t_06e6f742d646f6e65
  s_check -.->|"again (retry)"| s_write
  s_check -->|"finish, skipped"| t_end
`
	if got := Mermaid(odd(t)); !strings.HasPrefix(got, want) {
		t.Errorf("got:\n%s", got)
	}
}
