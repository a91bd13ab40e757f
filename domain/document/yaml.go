package document

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"chassis/domain"
)

const quoteIt = `Put text in quotes if it starts with one of ! & * @ % [ { or holds ": ".`

// Text reads a file's bytes as text, within the size limit.
func (r *Reader) Text(file string, content []byte) (string, bool) {
	r.files = append(r.files, file)
	if len(content) > maxBytes {
		r.Problem(&Node{File: file}, "The file is larger than 1 MiB.").Then("Check that it is the right file, or shorten it.")
		return "", false
	}
	text, err := Text(content)
	if bad, ok := errors.AsType[*TextError](err); ok {
		r.Problem(&Node{File: file, Line: bad.Line}, "This is not a text file: %s.", bad.Cause).Then("Save it as UTF-8.")
	}
	return text, err == nil
}

// YAML reads one document. An empty file is a Null node, and nil means that nothing could be read.
func (r *Reader) YAML(file string, content []byte) *Node {
	text, ok := r.Text(file, content)
	if !ok {
		return nil
	}
	b := builder{Reader: r, file: file, anchors: map[string]*Node{}}
	// Without a final newline the lexer drops a last word that starts with !, as in require: !has(x).
	tokens := b.firstDocument(lexer.Tokenize(strings.TrimSuffix(text, "\n") + "\n"))
	if !b.withinLimits(tokens) {
		return nil
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		b.syntax(err, text)
		return nil
	}
	root := &Node{File: file}
	for _, doc := range parsed.Docs {
		if doc.Body != nil {
			root = b.node(doc.Body, 0)
		}
	}
	if b.stopped {
		return nil
	}
	return root
}

// firstDocument returns the tokens of the first document that holds anything.
// The parser itself would silently drop what follows an empty document.
func (b *builder) firstDocument(all token.Tokens) token.Tokens {
	var tokens token.Tokens
	ended, directiveLine := false, 0
	for _, tk := range all {
		switch {
		case tk.Type == token.DirectiveType && tk.Position.Column == 1:
			directiveLine = tk.Position.Line
		case tk.Type == token.CommentType || tk.Position.Line == directiveLine:
		case tk.Type == token.DocumentHeaderType || tk.Type == token.DocumentEndType:
			ended = len(tokens) > 0
		case ended:
			b.Problem(b.at(tk), "The file holds a second YAML document.").Then("Remove the --- or ... line above, or the document.")
			return tokens
		default:
			tokens = append(tokens, tk)
		}
	}
	return tokens
}

type builder struct {
	*Reader
	file    string
	anchors map[string]*Node
	stopped bool
}

func (b *builder) at(where *token.Token) *Node {
	node := &Node{File: b.file}
	if where != nil && where.Position != nil {
		node.Line, node.Column = where.Position.Line, where.Position.Column
	}
	return node
}

var tabIndent = regexp.MustCompile(`^ *\t`)

func (b *builder) syntax(err error, text string) {
	at, cause := b.at(nil), err.Error()
	if located, ok := errors.AsType[yaml.Error](err); ok {
		at, cause = b.at(located.GetToken()), located.GetMessage()
	}
	line := ""
	if lines := strings.Split(text, "\n"); at.Line >= 1 && at.Line <= len(lines) {
		line = lines[at.Line-1]
	}
	switch {
	case tabIndent.MatchString(line):
		b.Problem(at, "The line is indented with a tab.").Then("Indent YAML with spaces.")
	case strings.Contains(line, "\u00a0"):
		b.Problem(at, "This is not valid YAML: the line holds a no-break space.").Then("Replace it with an ordinary space.")
	default:
		b.Problem(at, "This is not valid YAML: %s.", domain.Clip(cause, 200)).Then("Check the indentation, quotes and brackets. %s", quoteIt)
	}
}

func (b *builder) node(source ast.Node, depth int) *Node {
	if source == nil {
		return b.at(nil)
	}
	node := b.at(source.GetToken())
	if depth > maxDepth {
		b.tooDeep(node)
	}
	if b.stopped {
		return node
	}
	switch source := source.(type) {
	case *ast.NullNode:
	case *ast.LiteralNode:
		node.Kind, node.Text, node.Value = Scalar, source.Value.Value, source.Value.Value
	case *ast.MappingKeyNode:
		return b.node(source.Value, depth+1)
	case *ast.AnchorNode:
		return b.anchor(source, node, depth)
	case *ast.AliasNode:
		return b.alias(source, node)
	case *ast.TagNode:
		return b.tagged(source, node, depth)
	case *ast.SequenceNode:
		node.Kind = List
		for _, item := range source.Values {
			node.Items = append(node.Items, b.adopt(node, b.node(item, depth+1)))
		}
	case *ast.MappingNode:
		b.mapping(node, source.Values, depth)
	case *ast.MappingValueNode:
		b.mapping(node, []*ast.MappingValueNode{source}, depth)
	default:
		tk := source.GetToken()
		node.Kind, node.Text, node.Value = Scalar, tk.Value, tk.Value
		if tk.Type != token.SingleQuoteType && tk.Type != token.DoubleQuoteType {
			node.Value = plainValue(tk.Value)
			// The lexer drops such a tab, which would join two words of a command.
			if strings.Contains(strings.TrimSpace(tk.Origin), "\t") {
				b.Problem(node, "The unquoted text holds a tab.").Then("Use a space, or put the text in quotes.")
			}
		}
		if CheckText(node.Text) != nil {
			b.Problem(node, "The text holds a NUL byte or is not UTF-8.").Then("Remove the escape that makes it.")
		}
	}
	return node
}

var (
	decimal = regexp.MustCompile(`^[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?$`)
	grouped = regexp.MustCompile(`^\d{1,3}(_\d{3})+$`)
)

// plainValue gives an unquoted scalar its meaning. Numbers are decimal, and whole ones are int64.
func plainValue(text string) any {
	switch text {
	case "true", "True", "TRUE":
		return true
	case "false", "False", "FALSE":
		return false
	}
	if !decimal.MatchString(text) && !grouped.MatchString(text) {
		return text
	}
	digits := strings.ReplaceAll(text, "_", "")
	if whole, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return whole
	}
	number, err := strconv.ParseFloat(digits, 64)
	switch {
	case err != nil:
		return text
	case number == math.Trunc(number) && math.Abs(number) <= 1<<53:
		return int64(number)
	}
	return number
}

func (b *builder) anchor(source *ast.AnchorNode, at *Node, depth int) *Node {
	if source.Name == nil {
		return at
	}
	node := b.node(source.Value, depth+1)
	b.anchors[source.Name.GetToken().Value] = node
	return node
}

func (b *builder) alias(source *ast.AliasNode, at *Node) *Node {
	name := source.Value.GetToken().Value
	if target, ok := b.anchors[name]; ok {
		return target
	}
	b.Problem(at, "YAML reads %s as an alias, and no anchor above has that name.", Quote("*"+name)).Then("%s", quoteIt)
	at.Kind = Broken
	return at
}

func (b *builder) tagged(source *ast.TagNode, at *Node, depth int) *Node {
	if source.Start.Value == "!!str" {
		if node := *b.node(source.Value, depth+1); node.Kind == Scalar {
			node.Value = node.Text
			return &node
		}
	}
	b.Problem(at, "YAML reads %s as a tag, and tags are not supported.", Quote(source.Start.Value)).Then("%s", quoteIt)
	at.Kind = Broken
	return at
}

func (b *builder) mapping(node *Node, pairs []*ast.MappingValueNode, depth int) {
	node.Kind = Map
	lines := map[string]int{}
	var merged []*Node
	for i, pair := range pairs {
		key := b.node(pair.Key, depth+1)
		if i == 0 {
			node.Line, node.Column = key.Line, key.Column
		}
		value := b.adopt(node, b.node(pair.Value, depth+1))
		if value.Kind == Null {
			value = &Node{File: key.File, Line: key.Line, Column: key.Column}
		}
		switch first, repeated := lines[key.Text]; {
		case b.stopped:
			return
		case pair.Key.IsMergeKey() && value.Kind == List:
			merged = append(merged, value.Items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case key.Kind != Scalar:
			b.Problem(key, "A key must be text, and this one is %s.", key.Describe()).Then("Put it in quotes.")
		case repeated:
			b.Problem(key, "The key %s is already set on line %d.", Quote(key.Text), first).Then("Keep one of the two.")
		default:
			lines[key.Text] = key.Line
			node.Entries = append(node.Entries, Entry{Key: b.adopt(node, key), Value: value})
		}
	}
	for _, source := range merged {
		for _, entry := range b.Entries(source, "What << merges") {
			if _, set := lines[entry.Key.Text]; !set {
				lines[entry.Key.Text] = entry.Key.Line
				node.Entries = append(node.Entries, entry)
			}
		}
	}
}
