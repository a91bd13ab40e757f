package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

const projectRoot = "../.."

// TestManual checks README.md and the pages in docs. docs/development.md says what is run, and what is only parsed.
func TestManual(t *testing.T) {
	t.Parallel()
	names, err := fs.Glob(os.DirFS(projectRoot), "docs/*.md")
	must(t, err)
	pages := map[string]string{}
	for _, name := range append(names, "README.md") {
		pages[name] = projectFile(t, name)
	}
	t.Run("read", func(t *testing.T) {
		for _, fault := range readManual(pages).faults() {
			t.Error(fault)
		}
	})
	t.Run("played", func(t *testing.T) { playManual(t, readManual(pages)) })
	t.Run("broken", func(t *testing.T) { wantBrokenExamplesNoticed(t) })
}

func projectFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(projectRoot + "/" + name)
	must(t, err)
	return string(content)
}

// excerpt is a block, a span of code or a link's destination.
type excerpt struct {
	page     string
	line     int
	language string
	text     string
	inTable  bool
}

func (e excerpt) String() string { return fmt.Sprintf("%s:%d", e.page, e.line) }

type manual struct {
	blocks, spans, links []excerpt
	// anchors holds those of each page's headings.
	anchors map[string][]string
}

func readManual(pages map[string]string) *manual {
	m := &manual{anchors: map[string][]string{}}
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		m.add(name, []byte(pages[name]))
	}
	return m
}

func (m *manual) add(page string, source []byte) {
	m.anchors[page] = nil
	inTable := false
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // which never fails
		if node.Kind() == tables.KindTable {
			inTable = entering
		}
		if !entering {
			return ast.WalkContinue, nil
		}
		found := func(language, text string) excerpt {
			return excerpt{page, 1 + bytes.Count(source[:max(0, node.Pos())], []byte("\n")), language, text, inTable}
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			m.blocks = append(m.blocks, found(string(node.Language(source)), string(node.Lines().Value(source))))
		case *ast.CodeBlock:
			m.blocks = append(m.blocks, found("", string(node.Lines().Value(source))))
		case *ast.CodeSpan:
			m.spans = append(m.spans, found("", wordsIn(node, source)))
		case *ast.Link:
			m.links = append(m.links, found("", string(node.Destination)))
		case *ast.Image:
			m.links = append(m.links, found("", string(node.Destination)))
		case *ast.Heading:
			m.anchors[page] = withAnchor(m.anchors[page], wordsIn(node, source))
		}
		return ast.WalkContinue, nil
	})
}

func wordsIn(node ast.Node, source []byte) (words string) {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	for inner := node.FirstChild(); inner != nil; inner = inner.NextSibling() {
		words += wordsIn(inner, source)
	}
	return words
}

// faults lists all that can be found wrong without running anything.
func (m *manual) faults() (faults []string) {
	check := func(excerpts []excerpt, check func(excerpt) error) {
		for _, e := range excerpts {
			if err := check(e); err != nil {
				faults = append(faults, fmt.Sprintf("%s: %v", e, err))
			}
		}
	}
	check(m.blocks, checkBlock)
	check(m.spans, checkSpan)
	check(m.links, m.checkLink)
	return append(faults, m.unlisted()...)
}

func checkBlock(block excerpt) error {
	switch block.language {
	case "sh":
		return checkShell(block.text)
	case "yaml":
		return checkYAML(block.text)
	case "json":
		return checkJSON(block.text)
	case "markdown":
		return checkContract(block.text)
	case "dockerfile":
		return checkDockerfile(block.text)
	case "nginx":
		return checkNginx(block.text)
	case "":
		return nil // It is output or a drawing, which must be played or excused.
	}
	return errors.New("no test knows a block in " + block.language + "; add its check to checkBlock")
}

func wantBrokenExamplesNoticed(t *testing.T) {
	fenced := func(language, text string) string { return "```" + language + "\n" + text + "\n```\n" }
	for _, c := range []struct{ page, want string }{
		{fenced("toml", "a = 1"), "no test knows"},
		{fenced("sh", "chassis list 'open"), "closing quote"},
		{fenced("sh", "chassis lsit"), "unknown command"},
		{fenced("sh", "chassis user delete NAME"), "no subcommand delete"},
		{fenced("sh", "chassis user"), "needs a subcommand"},
		{fenced("sh", "cd shop && X=$(chassis list --all)"), "unknown flag: --all"},
		{fenced("sh", "caffeinate -i chassis serve now"), "got 1 argument"},
		{fenced("sh", "chassis verify"), "got 0 arguments"},
		{fenced("sh", "chassis list --limit many"), "invalid argument"},
		{fenced("sh", "chassis tasks RUN --status done --remaining"), "none of the others"},
		{fenced("sh", "export CHASSIS_TOKN=x"), "CHASSIS_TOKN"},
		{fenced("sh", "make dsit"), "no target dsit"},
		{fenced("sh", "make chaos SEDE=1"), "SEDE"},
		{fenced("sh", "scripts/none.sh"), "none.sh"},
		{fenced("sh", "go test ./storage -run NoSuchName"), "NoSuchName"},
		{"`chassis init [--repo DIR] [--forced]`", "unknown flag: --forced"},
		{"`chassis show RUN RUN`", "got 2 arguments"},
		{"`token create|destroy`", "no subcommand destroy"},
		{"`make dsit`", "no target dsit"},
		{fenced("yaml", "tset: make"), "tset"},
		{fenced("yaml", "version: 1\nname: p\nterminals: {ok: success}\nstages: [{id: a, run: x, next: {passed: ok, failed: gone}}]"), "gone"},
		{fenced("yaml", "- {id: a, use: citation, next: {passed: ok}}"), "citation"},
		{fenced("yaml", "- {task_id: a, intent: A, depends_on: [nothing]}"), "nothing"},
		{fenced("yaml", "# rehearses mend\nversion: 1\nconfig: {test: x}\nscenarios: [{name: n, stages: {test: passed}, expect: mended}]"), "as it expects"},
		{fenced("json", `{"a": 1,}`), "invalid character"},
		{fenced("markdown", "# Objective\nNone."), "front matter"},
		{fenced("dockerfile", "RUN npm install -g no-such-cli"), "no-such-cli"},
		{fenced("nginx", "proxy_pass http://127.0.0.1:1;"), defaultListen},
		{"[a](gone.md)", "gone.md"},
		{"# Top\n[a](#top) [b](page.md#top-1)", "no heading #top-1"},
	} {
		faults := readManual(map[string]string{"README.md": "| A |\n|---|\n| [a](docs/page.md) |\n", "docs/page.md": c.page}).faults()
		if len(faults) != 1 || !strings.HasPrefix(faults[0], "docs/page.md:") || !strings.Contains(faults[0], c.want) {
			t.Errorf("%s\ngot %q, want one fault with %q", c.page, faults, c.want)
		}
	}
	m := readManual(map[string]string{
		"README.md":    "[a](docs/page.md)",
		"docs/page.md": fenced("sh", "chassis list") + fenced("json", "{}") + fenced("", "output") + "\n    indented\n",
	})
	equal(t, "pages in no table", len(m.faults()), 1)
	equal(t, "blocks that nothing plays", m.unplayed(nil), m.blocks)
	equal(t, "the blocks", m.blocks, "[docs/page.md:1 docs/page.md:4 docs/page.md:7 docs/page.md:11]")
}
