package schema

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func decode(t *testing.T, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestCheck(t *testing.T) {
	s, err := Compile(decode(t, `{"required": ["n"], "additionalProperties": false, "$defs": {"n": {"type": "integer"}},
		"properties": {"n": {"$ref": "#/$defs/n"}, "all": {"items": {"$ref": "#/$defs/n"}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if got := s.Check(map[string]any{"n": int64(1)}); got != nil {
		t.Errorf("got %q", got)
	}
	want := []string{"$.all[1]: got string, want integer.", "$: additional properties 'a', 'b', 'c' not allowed.", "$: missing property 'n'."}
	for range 20 {
		if got := s.Check(decode(t, `{"c": 1, "b": 1, "a": 1, "all": [1, "x"]}`)); !slices.Equal(got, want) {
			t.Fatalf("got %q", got)
		}
	}
	if got := s.Check(map[string]any{"n": int64(1), "all": make([]any, 500)}); len(got) != 21 || got[20] != "And 480 more." {
		t.Errorf("got %q", got)
	}
}

func TestCompileRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`{"$ref": "other.json"}`:                   "only to its own parts",
		`{"$ref": "file:///no/such/schema.json"}`:  "only to its own parts",
		`{"$ref": "https://schemas.invalid/a"}`:    "only to its own parts",
		`{"$ref": "#/$defs/missing"}`:              "not found",
		`{"properties": {"a": {"type": "strng"}}}`: "$.properties.a.type",
		`3`: "want boolean or object",
	} {
		if _, err := Compile(decode(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
