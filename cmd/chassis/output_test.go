package main

import (
	"encoding/json"
	"testing"
)

func TestJSONForATerminalIsInertAndKeepsItsValue(t *testing.T) {
	const text = "\x1b[2J\x7f\u009b\u202e é\\"
	line, err := json.Marshal(text)
	must(t, err)
	line = inertJSON(line)
	var read string
	must(t, json.Unmarshal(line, &read))
	if want := `"\u001b[2J\u007f\u009b\u202e é\\"`; string(line) != want || read != text {
		t.Errorf("got %q, which reads as %q", line, read)
	}
}
