// Package documenttest holds what the tests of file formats share.
package documenttest

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"chassis/domain/document"
	"chassis/domain/expr"
	"chassis/domain/schema"
)

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// Examples returns the YAML blocks of a page, of which there must be some.
func Examples(t testing.TB, page []byte) []string {
	t.Helper()
	var examples []string
	for _, match := range yamlBlock.FindAllSubmatch(page, -1) {
		examples = append(examples, string(match[1]))
	}
	if examples == nil {
		t.Fatal("the page has no YAML examples")
	}
	return examples
}

// Agree checks that a published JSON Schema accepts the examples, and has
// exactly the given keys in each definition. The name "" is the schema's root.
func Agree(t testing.TB, published []byte, keys map[string][]string, examples []string) *schema.Schema {
	t.Helper()
	tree, err := expr.DecodeJSON(published)
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := schema.Compile(tree)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		definition := At(tree, "$defs", name)
		if name == "" {
			definition = At(tree)
		}
		got, want := slices.Sorted(maps.Keys(At(definition, "properties"))), slices.Sorted(slices.Values(keys[name]))
		if !slices.Equal(got, want) || definition["additionalProperties"] != false {
			t.Errorf("definition %q must be closed with the keys %v, and has %v", name, want, got)
		}
	}
	for _, example := range examples {
		var reader document.Reader
		if faults := compiled.Check(reader.YAML("example", []byte(example)).JSON()); faults != nil {
			t.Errorf("the schema refuses an example: %q", faults)
		}
	}
	return compiled
}

// At returns the object at a path in a JSON value, or nil.
func At(tree any, path ...string) map[string]any {
	object, _ := tree.(map[string]any)
	for _, key := range path {
		object, _ = object[key].(map[string]any)
	}
	return object
}
