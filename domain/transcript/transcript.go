// Package transcript is the one format in which every provider records what a
// worker said and did: JSON Lines of [Line].
package transcript

import (
	"bytes"
	"encoding/json"

	"chassis/domain"
)

// Kind says what a line records.
type Kind string

// The kinds of line.
const (
	// Text is what the model said.
	Text Kind = "text"
	// Tool is a call of a tool, with its arguments.
	Tool Kind = "tool"
	// ToolResult is what a tool returned.
	ToolResult Kind = "tool_result"
	// ToolError is what a tool returned when it failed or was denied.
	ToolError Kind = "tool_error"
	// Output is a line that a program printed.
	Output Kind = "output"
	// Notice comes from the agent CLI or from Chassis: a retry, an error, a limit.
	Notice Kind = "notice"
)

// MaxText is the number of bytes after which a line's text is cut.
const MaxText = 16 << 10

const maxTool = 100

// Line is one thing that happened. Its text is the worker's, and may hold
// control characters: show it through [domain.Printable].
type Line struct {
	Kind Kind `json:"kind"`
	// Tool is the CLI's own name for the tool, on a call and on what it returned.
	Tool string `json:"tool,omitempty"`
	Text string `json:"text"`
}

func (l Line) clipped() Line {
	return Line{Kind: l.Kind, Tool: domain.Clip(l.Tool, maxTool), Text: domain.Clip(l.Text, MaxText)}
}

// Read returns the lines of a transcript. Anything that is not one of ours, such
// as the marker and the broken lines that a size cap leaves, comes back as Output.
func Read(data []byte) []Line {
	var lines []Line
	for raw := range bytes.Lines(data) {
		raw = bytes.TrimRight(raw, "\r\n")
		if len(raw) == 0 {
			continue
		}
		var line Line
		if json.Unmarshal(raw, &line) != nil || !line.Kind.known() {
			line = Line{Kind: Output, Text: string(raw)}
		}
		lines = append(lines, line.clipped())
	}
	return lines
}

func (k Kind) known() bool {
	switch k {
	case Text, Tool, ToolResult, ToolError, Output, Notice:
		return true
	}
	return false
}
