package expr

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func TestDecodeJSON(t *testing.T) {
	for text, want := range map[string]any{
		`{"a": [1, 2.0, 2.5, 1e3, null, true]}`: map[string]any{"a": []any{int64(1), int64(2), 2.5, int64(1000), nil, true}},
		"\ufeff[\r\n]\r\n":                      []any{},
		"\xff\xfe\"\x00\xe9\x00\"\x00":          "é",
		"\xfe\xff\x001":                         int64(1),
		"9007199254740993":                      int64(9007199254740993),
	} {
		if got, err := DecodeJSON([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %#v, %v", text, got, err)
		}
	}
}

func TestDecodeJSONRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "line 1: there is no JSON value",
		"{\"a\": 1,\n\"a\": 2}":     `line 2: the key "a" appears twice`,
		"{}\n\n{}":                  "line 3: more data follows",
		"[\n1,\n]":                  "line 3: invalid character ']'",
		"{\"a\":\n":                 "unexpected end",
		"\n\"\xff\"":                "line 2: the text is not UTF-8",
		"\"\x00\"":                  "NUL",
		"1e999":                     "too large",
		strings.Repeat("[", 50_000): "nest more than 64",
		strings.Repeat("[", 65) + strings.Repeat("]", 65): "nest more than 64",
	} {
		if _, err := DecodeJSON([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzDecodeJSON(f *testing.F) {
	for _, seed := range []string{`{"a": [1, 2.5, "\u0000"], "b": null}`, "\xff\xfe1\x00", `{"a":1,"a":2}`, "[[[["} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		value, err := DecodeJSON(content)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "line ") || strings.Contains(err.Error(), "\n") {
				t.Fatalf("unhelpful error %q", err)
			}
			return
		}
		written, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := DecodeJSON(written); err != nil {
			t.Fatalf("%s does not read back: %v", written, err)
		}
	})
}
