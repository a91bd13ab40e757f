package document

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestYAML(t *testing.T) {
	for text, want := range map[string]string{
		"":                                             `null`,
		"\ufeffa: |\r\n  x\r\n  y\r\n":                 `{"a":"x\ny\n"}`,
		"a:\tx\t# c\nb: y\t\nc: 'p\tq'":                `{"a":"x","b":"y","c":"p\tq"}`,
		"\xff\xfea\x00:\x00 \x001\x00":                 `{"a":1}`,
		"%YAML 1.2\n---\na: 1 # one\n...\n---\n":       `{"a":1}`,
		"[010, 1.50, 1e3, '1', no, true, ~, !!str 2]":  `[10,1.5,1000,"1","no",true,null,"2"]`,
		"a: &x {b: 1, c: 2}\nd: {c: 3, <<: *x}\ne: *x": `{"a":{"b":1,"c":2},"d":{"b":1,"c":3},"e":{"b":1,"c":2}}`,
		"{\n\t\"a\": [\n\t\t1\n\t]\n}":                 `{"a":[1]}`,
	} {
		var r Reader
		root := r.YAML("f", []byte(text))
		if err := r.Err(); err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got, _ := json.Marshal(root.JSON()); string(got) != want {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func TestYAMLRefuses(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for text, want := range map[string]string{
		"a: 1\nb: 2\na: 3":         `f:3:1: The key "a" is already set on line 1.`,
		"a: 1\n---\n---\nb: 2":     "f:4:1: The file holds a second YAML document.",
		"a:\n\tb: 1":               "f:2:1: The line is indented with a tab.",
		"a: *.md":                  "as an alias",
		"a: &a [*a]":               "as an alias",
		"a: !has(x)":               "as a tag",
		"a:\u00a01\nb: 2":          "no-break space",
		"a: rm x\ty":               "holds a tab",
		"a: [1":                    "not valid YAML",
		"a: 1\nb: \xe9":            "f:2:1: This is not a text file",
		`a: "\0"`:                  "NUL",
		bomb:                       "too many values",
		strings.Repeat("[", 9000):  "nest more than 64",
		strings.Repeat("- ", 9000): "nest more than 64",

		strings.Repeat("&a ", 9000) + "1":   "nest more than 64",
		strings.Repeat("k", 9000) + ": [1]": "longer than 1024",
		strings.Repeat("a: 1\n", 10_001):    "more than 10000 keys",
		strings.Repeat("a", maxBytes+1):     "larger than 1 MiB",
	} {
		var r Reader
		r.YAML("f", []byte(text))
		if err := r.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %.200v, want %q", text, err, want)
		}
	}
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"20m": 20 * time.Minute, "1h 30m": 90 * time.Minute, "2d": 2 * day, "1d12h": 36 * time.Hour, "1.5h": 90 * time.Minute,
		"20": 0, "0s": 0, "-1m": 0, "": 0, "400d": 0, "soon": 0,
	} {
		var r Reader
		if got := r.Duration(&Node{Kind: Scalar, Text: text}, "it", 0); got != want || (r.Err() != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v", text, got, r.Err())
		}
	}
}
