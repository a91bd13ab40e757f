package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// object is JSON to be added.
type object = map[string]any

// entry is something of Chassis's in a JSON file: elements of the list at path, or with a key, that member of the object there.
type entry struct {
	path   []string
	key    string
	values []any
	// ours recognises an element, also one that an installation from another place has left. It may thin a mixed one out.
	ours func(*hujson.Value) bool
}

// jsonFile edits a file's entries. lenient says that its CLI reads comments.
func jsonFile(path string, lenient bool, entries ...entry) edit {
	return edit{path: path, apply: func(text []byte, add bool) ([]byte, string, error) {
		source, note := text, ""
		if len(bytes.TrimSpace(text)) == 0 {
			source = []byte("{}\n")
		}
		root, err := hujson.Parse(slices.Clone(source))
		if err != nil {
			return nil, "", fmt.Errorf("it is not JSON (%s)", strings.TrimPrefix(err.Error(), "hujson: "))
		}
		if root.Value.Kind() != '{' {
			return nil, "", errors.New("it is JSON, but not an object")
		}
		if !lenient && !root.IsStandard() {
			note = "has comments or trailing commas. They were kept, but the CLI may ignore such a file, and then nothing guards it."
		}
		before, l := plain(root), layoutOf(source)
		for _, e := range entries {
			e.remove(&root, e.path, !add)
			if add {
				err = errors.Join(err, l.add(&root, e))
			}
		}
		if err != nil || reflect.DeepEqual(before, plain(root)) {
			return text, note, err
		}
		return root.Pack(), note, nil
	}}
}

// plain is a value without its layout.
func plain(v hujson.Value) (value any) {
	v = v.Clone()
	v.Standardize()
	_ = json.Unmarshal(v.Pack(), &value) // it has been parsed
	return value
}

// member finds an object's member, or gives -1. Of two with one name the last counts, as in the CLIs.
func member(v *hujson.Value, name string) (*hujson.Value, int) {
	if o, ok := v.Value.(*hujson.Object); ok {
		for i := len(o.Members) - 1; i >= 0; i-- {
			if o.Members[i].Name.Value.(hujson.Literal).String() == name {
				return &o.Members[i].Value, i
			}
		}
	}
	return nil, -1
}

// slot is an element or a member: the space before it, and that before its comma.
type slot struct{ before, after *hujson.Extra }

// slots lists what an object or a list holds, and gives the space before its closing bracket.
func slots(v *hujson.Value) (all []slot, closing *hujson.Extra) {
	switch c := v.Value.(type) {
	case *hujson.Object:
		for i := range c.Members {
			all = append(all, slot{&c.Members[i].Name.BeforeExtra, &c.Members[i].Value.AfterExtra})
		}
		return all, &c.AfterExtra
	case *hujson.Array:
		for i := range c.Elements {
			all = append(all, slot{&c.Elements[i].BeforeExtra, &c.Elements[i].AfterExtra})
		}
		return all, &c.AfterExtra
	}
	return nil, nil
}

// splitSpace parts comments from the line break and indentation that end them.
func splitSpace(space hujson.Extra) (comments, tail hujson.Extra) {
	cut := len(bytes.TrimRight(space, " \t\r\n"))
	return space[:cut:cut], space[cut:]
}

// drop removes an element or a member, and keeps the comments before it.
func drop(v *hujson.Value, i int) {
	all, closing := slots(v)
	next := closing
	switch {
	case i+1 < len(all):
		next = all[i+1].before
	case i > 0 && *all[i].after == nil:
		// Any space after the last value would be written with a comma.
		*closing, *all[i-1].after = slices.Concat(*all[i-1].after, *closing), nil
	case i > 0 && *all[i-1].after == nil:
		*all[i-1].after = hujson.Extra{}
	}
	if comments, tail := splitSpace(*all[i].before); len(comments) > 0 {
		if _, ends := splitSpace(*next); bytes.ContainsRune(ends, '\n') && bytes.HasPrefix(bytes.TrimLeft(*next, " \t\r"), []byte("\n")) {
			tail = nil
		}
		*next = slices.Concat(comments, tail, *next)
	}
	if len(all) == 1 && len(bytes.TrimSpace(*closing)) == 0 {
		*closing = nil
	}
	switch c := v.Value.(type) {
	case *hujson.Object:
		c.Members = slices.Delete(c.Members, i, i+1)
	case *hujson.Array:
		c.Elements = slices.Delete(c.Elements, i, i+1)
	}
}

// dropEach removes the elements of a list that match, and reports whether that has emptied it.
func dropEach(v *hujson.Value, match func(*hujson.Value) bool) (emptied bool) {
	list, ok := v.Value.(*hujson.Array)
	if !ok || len(list.Elements) == 0 {
		return false
	}
	for i := len(list.Elements) - 1; i >= 0; i-- {
		if match(&list.Elements[i]) {
			drop(v, i)
		}
	}
	return len(list.Elements) == 0
}

// remove takes the entry out, and with prune, whatever held nothing else. It reports whether v is such a thing.
func (e entry) remove(v *hujson.Value, path []string, prune bool) (emptied bool) {
	if len(path) == 0 && e.key == "" {
		return dropEach(v, e.ours) && bare(v)
	}
	child, i := member(v, slices.Concat(path, []string{e.key})[0])
	switch {
	case child == nil:
	case len(path) == 0 && e.ours(child), len(path) > 0 && e.remove(child, path[1:], prune) && prune:
		drop(v, i)
		return bare(v)
	}
	return false
}

func bare(v *hujson.Value) bool {
	all, closing := slots(v)
	return len(all) == 0 && len(*closing) == 0
}

// layout is how a file breaks and indents its lines.
type layout struct{ newline, indent string }

var firstIndent = regexp.MustCompile(`\n([ \t]+)"`)

func layoutOf(text []byte) layout {
	l := layout{newline: newlineOf(text), indent: "  "}
	if match := firstIndent.FindSubmatch(text); match != nil {
		l.indent = string(match[1])
	}
	return l
}

func (l layout) add(v *hujson.Value, e entry) error {
	for depth, name := range e.path {
		var empty any = object{}
		kind, wanted := hujson.Kind('{'), "an object"
		if depth == len(e.path)-1 && e.key == "" {
			empty, kind, wanted = []any{}, '[', "a list"
		}
		if child, _ := member(v, name); child == nil && len(e.values) == 0 {
			return nil
		} else if child == nil {
			l.append(v, depth+1, name, empty)
		}
		if v, _ = member(v, name); v.Value.Kind() != kind {
			return fmt.Errorf("%s is not %s", strings.Join(e.path[:depth+1], "."), wanted)
		}
	}
	if taken, _ := member(v, e.key); taken != nil {
		return fmt.Errorf("it has another %s.%s", strings.Join(e.path, "."), e.key)
	}
	for _, value := range e.values {
		l.append(v, len(e.path)+1, e.key, value)
	}
	return nil
}

// append adds a last element or member. A comment at the end stays with what it followed.
func (l layout) append(v *hujson.Value, depth int, name string, value any) {
	margin := strings.Repeat(l.indent, depth)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin, l.indent)
	_ = encoder.Encode(value) // it is one of ours, made of texts and numbers
	added, _ := hujson.Parse(bytes.ReplaceAll(bytes.TrimSpace(text.Bytes()), []byte("\n"), []byte(l.newline)))

	all, closing := slots(v)
	comments, tail := splitSpace(*closing)
	if len(all) == 0 && len(tail) == 0 {
		tail = hujson.Extra(l.newline + strings.Repeat(l.indent, depth-1))
	} else if len(all) > 0 && *all[len(all)-1].after != nil {
		added.AfterExtra = hujson.Extra{} // a trailing comma, as the others have
	}
	before := slices.Concat(comments, hujson.Extra(l.newline+margin))
	*closing = tail
	switch c := v.Value.(type) {
	case *hujson.Object:
		added.BeforeExtra = hujson.Extra(" ")
		c.Members = append(c.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: before, Value: hujson.String(name)}, Value: added})
	case *hujson.Array:
		added.BeforeExtra = before
		c.Elements = append(c.Elements, added)
	}
}
