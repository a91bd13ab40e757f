package document

import "github.com/goccy/go-yaml/token"

// The limits on one YAML file.
const (
	maxBytes  = 1 << 20
	maxDepth  = 64
	maxKeys   = 10_000
	maxTokens = 100_000
	// maxPathBytes bounds the keys that lead to a value, since the parser keeps a copy of them for each.
	maxPathBytes = 1024
	// maxWeight bounds a file with its aliases written out: its text, and nodeWeight for each value.
	maxWeight  = 4 * maxBytes
	nodeWeight = 16
)

// withinLimits refuses, before the parser starts, what it would be slow on.
func (b *builder) withinLimits(tokens token.Tokens) bool {
	var path keyPath
	brackets, openers, keys := 0, 0, 0
	for i, tk := range tokens {
		switch tk.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(0, brackets-1)
		case token.MappingValueType:
			keys++
			path = path.enter(tokens[max(0, i-1)], brackets)
		}
		switch {
		case tk.Type == token.SequenceEntryType, tk.Type == token.MappingKeyType, tk.Type == token.TagType, tk.Type == token.AnchorType:
			openers++
		case tk.PreviousType() != token.AnchorType:
			openers = 0
		}
		switch {
		case brackets+openers > maxDepth || len(path) > maxDepth:
			b.tooDeep(b.at(tk))
		case keys > maxKeys || i == maxTokens:
			b.Problem(b.at(tk), "The file has more than %d keys or %d values and marks.", maxKeys, maxTokens).
				Then("Check that it is the right file, or shorten it.")
		case path.bytes() > maxPathBytes:
			b.Problem(b.at(tk), "This key and those that lead to it are longer than %d bytes.", maxPathBytes).Then(`Shorten them. Put text that holds ": " in quotes.`)
		default:
			continue
		}
		return false
	}
	return true
}

// keyPath holds the keys that enclose a token, outermost first.
type keyPath []pathKey

type pathKey struct{ rank, total int }

func (p keyPath) enter(key *token.Token, brackets int) keyPath {
	rank := key.Position.Column
	if brackets > 0 {
		rank = maxBytes + brackets
	}
	for len(p) > 0 && p[len(p)-1].rank >= rank {
		p = p[:len(p)-1]
	}
	return append(p, pathKey{rank: rank, total: p.bytes() + len(key.Value)})
}

func (p keyPath) bytes() int {
	if len(p) == 0 {
		return 0
	}
	return p[len(p)-1].total
}

func (b *builder) tooDeep(at *Node) {
	if !b.stopped {
		b.Problem(at, "Values nest more than %d deep.", maxDepth).Then("Flatten them.")
	}
	b.stopped = true
}

// adopt adds a child to its parent's measures.
func (b *builder) adopt(parent, child *Node) *Node {
	parent.weight += nodeWeight + len(child.Text) + child.weight
	parent.height = max(parent.height, child.height+1)
	if parent.height > maxDepth {
		b.tooDeep(parent)
	}
	if parent.weight > maxWeight && !b.stopped {
		b.Problem(parent, "With its aliases written out, the file holds too many values.").Then("Repeat less through aliases.")
		b.stopped = true
	}
	return child
}
