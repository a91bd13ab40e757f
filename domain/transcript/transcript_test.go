package transcript

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLinesSurviveWritingAndReading(t *testing.T) {
	want := []Line{
		{Kind: Text, Text: "two\nlines <b> \x00 \x1b[31m"},
		{Kind: Tool, Tool: "Bash", Text: `{"command": "ls"}`},
		{Kind: ToolResult, Tool: "Bash"},
	}
	var data bytes.Buffer
	w := NewWriter(&data)
	for _, line := range want {
		w.Add(line)
	}
	if got := Read(data.Bytes()); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestReadReturnsForeignLinesAsOutput(t *testing.T) {
	foreign := []string{`{"kind":"text","te`, "[12 MB left out]", `xt":"end"}`, `{"kind":"other"}`, "null"}
	got := Read([]byte(strings.Join(foreign, "\r\n\n")))
	if !slices.EqualFunc(got, foreign, func(l Line, text string) bool { return l == Line{Kind: Output, Text: text} }) {
		t.Fatalf("got %q", got)
	}
}

func TestOutputIsSplitAndCapped(t *testing.T) {
	var data bytes.Buffer
	out := NewWriter(&data).Output()
	for _, piece := range []string{"o", "ne\r\n\nbad \xff\n", strings.Repeat("x", MaxText), "xxx", "\nunfinished"} {
		_, _ = io.WriteString(out, piece)
	}
	out.Close()
	_, _ = io.WriteString(out, "too late\n")
	want := []string{"one", "", "bad \uFFFD", strings.Repeat("x", MaxText) + "…", "unfinished"}
	if got := Read(data.Bytes()); !slices.EqualFunc(got, want, func(l Line, text string) bool { return l.Text == text }) {
		t.Fatalf("got %.40q", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(`{"kind":"tool","tool":"a","text":"b"}` + "\n\x00\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, line := range Read(data) {
			if !line.Kind.known() || !utf8.ValidString(line.Text) || len(line.Text) > MaxText+len("…") {
				t.Fatalf("bad line %q", line)
			}
		}
	})
}
