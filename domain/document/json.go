package document

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"chassis/domain"
)

// JSONValues reads JSON values that follow one another: one for a JSON file,
// and one a line for JSON Lines. It returns nil when something cannot be read.
func (r *Reader) JSONValues(file string, content []byte) []*Node {
	text, ok := r.Text(file, content)
	if !ok {
		return nil
	}
	b := &jsonBuilder{Reader: r, file: file, text: text, starts: []int{0}}
	for line := range strings.Lines(text) {
		b.starts = append(b.starts, b.starts[len(b.starts)-1]+len(line))
	}
	if !b.wellFormed() {
		return nil
	}
	b.decoder = json.NewDecoder(strings.NewReader(text))
	b.decoder.UseNumber()
	var values []*Node
	for b.decoder.More() && !b.stopped {
		values = append(values, b.node(0))
	}
	if b.stopped {
		return nil
	}
	return values
}

type jsonBuilder struct {
	*Reader
	file, text string
	// starts holds the offset of each line, and then the text's length.
	starts  []int
	decoder *json.Decoder
	stopped bool
}

func (b *jsonBuilder) at(offset int) *Node {
	offset = max(0, min(offset, len(b.text)-1))
	line, _ := slices.BinarySearch(b.starts, offset+1)
	return &Node{File: b.file, Line: line, Column: offset - b.starts[line-1] + 1}
}

// wellFormed reads whole values, because only that says where a syntax error is.
func (b *jsonBuilder) wellFormed() bool {
	decoder := json.NewDecoder(strings.NewReader(b.text))
	for {
		err := decoder.Decode(new(json.RawMessage))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			b.Problem(b.at(int(syntax.Offset)-1), "This is not valid JSON: %s.", domain.Clip(syntax.Error(), 200)).
				Then("Check the commas, quotes and brackets. JSON has no comments, and no comma before ] or }.")
		} else if errors.Is(err, io.ErrUnexpectedEOF) {
			b.Problem(b.at(len(b.text)), "The JSON ends in the middle of a value.").Then("Close its quotes and brackets, or check that the file is whole.")
		}
		if err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

func (b *jsonBuilder) node(depth int) *Node {
	rest := strings.TrimLeft(b.text[b.decoder.InputOffset():], " \t\r\n,:")
	node := b.at(len(b.text) - len(rest))
	token, _ := b.decoder.Token() // the text is well formed
	switch token := token.(type) {
	case json.Delim:
		b.children(node, token, depth+1)
	case json.Number:
		node.Kind, node.Text, node.Value = Scalar, token.String(), plainValue(token.String())
	case bool:
		node.Kind, node.Text, node.Value = Scalar, map[bool]string{true: "true", false: "false"}[token], token
	case string:
		node.Kind, node.Text, node.Value = Scalar, token, token
		if CheckText(token) != nil {
			b.Problem(node, "The text holds a NUL byte.").Then("Remove the escape that makes it.")
		}
	}
	return node
}

func (b *jsonBuilder) children(node *Node, opener json.Delim, depth int) {
	if depth > maxDepth {
		b.Problem(node, "Values nest more than %d deep.", maxDepth).Then("Flatten them.")
		b.stopped = true
	}
	node.Kind = map[json.Delim]Kind{'[': List, '{': Map}[opener]
	lines := map[string]int{}
	for !b.stopped && b.decoder.More() {
		child := b.node(depth)
		if node.Kind == List {
			node.Items = append(node.Items, child)
			continue
		}
		value := b.node(depth)
		if first, repeated := lines[child.Text]; repeated {
			b.Problem(child, "The key %s is already set on line %d.", Quote(child.Text), first).Then("Keep one of the two.")
			continue
		}
		lines[child.Text], node.Entries = child.Line, append(node.Entries, Entry{Key: child, Value: value})
	}
	_, _ = b.decoder.Token() // the closing bracket
}
