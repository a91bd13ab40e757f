package document_test

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"chassis/domain/document"
	"chassis/domain/document/documenttest"
)

// What YAML gives must be a JSON value, which the JSON reader reads back as the same.
func FuzzYAML(f *testing.F) {
	page, err := os.ReadFile("../../docs/profiles.md")
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range append(documenttest.Examples(f, page),
		"a: &x {b: [1, 2.5, ~]}\nc: {<<: *x, d: 'e'}", "a: &a [*a]", "a: |\n  b\nc: >-\n  d\n", "a: 1\na: 2", "? a\n: !!str 1", "a: 1\n---\nb", "\xff\xfea\x00", `"\u0000"`) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var r document.Reader
		root := r.YAML("f", []byte(text))
		if err := r.Err(); err != nil || root == nil {
			documenttest.WantHelpful(t, err, text)
			return
		}
		written, err := json.Marshal(root.JSON())
		if err != nil {
			t.Fatal(err)
		}
		if len(written) > 1<<20 {
			return // aliases may expand past the size of a file
		}
		values := r.JSONValues("f", written)
		if r.Err() != nil || len(values) != 1 {
			t.Fatalf("%s does not read back: %v", written, r.Err())
		}
		wantSameJSON(t, values[0], written)
	})
}

func wantSameJSON(t *testing.T, n *document.Node, text []byte) {
	t.Helper()
	var got, want any
	if json.Unmarshal(text, &want) != nil {
		return // a number beyond float64
	}
	written, err := json.Marshal(n.JSON())
	if err != nil || json.Unmarshal(written, &got) != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%s is read as %s: %v", text, written, err)
	}
}

// The JSON reader must agree with the standard library.
func FuzzJSONValues(f *testing.F) {
	for _, seed := range []string{`{"a": [1, -2.5e3, true, null, "\u00e9"]}`, "{\"a\": 1}\n{\"a\": 2}\n", `{"a":1,"a":2}`, "[1,]", `{"a":`, "1e999", "\ufeff[]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var r document.Reader
		values := r.JSONValues("f", []byte(text))
		if err := r.Err(); err != nil {
			documenttest.WantHelpful(t, err, text)
			return
		}
		decoded, _ := document.Text([]byte(text))
		decoder := json.NewDecoder(strings.NewReader(decoded))
		for _, value := range values {
			var raw json.RawMessage
			if err := decoder.Decode(&raw); err != nil {
				t.Fatal(err)
			}
			wantSameJSON(t, value, raw)
		}
		if rest := strings.TrimSpace(decoded[decoder.InputOffset():]); rest != "" {
			t.Fatalf("%q was left unread", rest)
		}
	})
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"a\r\nb\rc", "\ufeffa", "\xff\xfea\x00\n\x00", "\xfe\xff\x00a", "a\x00", "\xc3"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		text, err := document.Text(content)
		if err == nil && (!utf8.ValidString(text) || strings.Contains(text, "\x00") || len(text) > 2*len(content)) {
			t.Fatalf("%q is taken for text", text)
		}
		if err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Fatalf("no position in %q", err)
		}
	})
}
