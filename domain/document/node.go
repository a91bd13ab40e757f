package document

// Kind is the shape of a node.
type Kind int

// The kinds of node.
const (
	Null Kind = iota
	Scalar
	List
	Map
	// Broken stands in for a node that could not be read.
	Broken
)

// Node is one value of a YAML file, with its aliases and merges resolved.
type Node struct {
	Kind         Kind
	File         string
	Line, Column int
	// Text is a scalar as written, so 2.10 stays "2.10". Value is its meaning: a bool, int64, float64 or string.
	Text  string
	Value any
	Items []*Node
	// Entries are in the order written, and their keys differ.
	Entries []Entry

	// weight and height measure the node with every alias written out.
	weight, height int
}

// Entry is one key of a map, with its value.
type Entry struct{ Key, Value *Node }

// Is reports whether the node is present and of the kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Get returns the value of a map's key, or nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, entry := range n.Entries {
		if entry.Key.Text == key {
			return entry.Value
		}
	}
	return nil
}

// JSON returns the node as a plain JSON value.
func (n *Node) JSON() any {
	switch n.Kind {
	case List:
		list := make([]any, len(n.Items))
		for i, item := range n.Items {
			list[i] = item.JSON()
		}
		return list
	case Map:
		object := make(map[string]any, len(n.Entries))
		for _, entry := range n.Entries {
			object[entry.Key.Text] = entry.Value.JSON()
		}
		return object
	}
	return n.Value
}

// Describe names the node in a message.
func (n *Node) Describe() string {
	switch n.Kind {
	case List:
		return "a list"
	case Map:
		return "a map"
	case Scalar:
		if _, isText := n.Value.(string); isText && plainValue(n.Text) != n.Value {
			return "the quoted text " + Quote(n.Text)
		}
		return Quote(n.Text)
	}
	return "empty"
}
