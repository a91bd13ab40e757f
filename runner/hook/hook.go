// Package hook speaks the hook protocols of Claude Code, Codex and Gemini CLI.
package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"chassis/domain/reducer"
	"chassis/runner/operator"
)

// Name is one of Chassis's hooks. No event is more than one hook's.
type Name string

// The hooks.
const (
	// Stop guards the end of a turn, and Ask a question to the user.
	Stop Name = "stop"
	Ask  Name = "ask"
	// Call tells Chassis's MCP tools which conversation calls them.
	Call Name = "call"
)

var questionTools = []string{"AskUserQuestion", "request_user_input", "request_user_input_async", "ask_user"}

// maxInput leaves room for a submission that holds whole files.
const maxInput = 32 << 20

// Event is what a CLI sends to a hook.
type Event struct {
	Conversation string          `json:"session_id"`
	Name         string          `json:"hook_event_name"`
	Tool         string          `json:"tool_name"`
	Input        json.RawMessage `json:"tool_input"`
	// Turn comes from Codex alone.
	Turn json.RawMessage `json:"turn_id"`
}

// Read reads one event, without waiting for the input to end.
func Read(r io.Reader) (Event, error) {
	var ev Event
	if err := json.NewDecoder(io.LimitReader(r, maxInput)).Decode(&ev); err != nil {
		return Event{}, fmt.Errorf("its input is not one JSON object (%w)", err)
	}
	if ev.Name == "" || reducer.CheckConversation(ev.Conversation) != nil {
		return Event{}, errors.New("its input lacks a usable session_id or hook_event_name")
	}
	return ev, nil
}

func (ev Event) fromGemini() bool { return ev.Name == "BeforeTool" }

// For names the one hook that acts on the event, or is "".
func (ev Event) For() Name {
	switch {
	case ev.Name == "Stop" || ev.Name == "AfterAgent":
		return Stop
	case ev.Name != "PreToolUse" && !ev.fromGemini():
	case slices.Contains(questionTools, ev.Tool):
		return Ask
	case strings.HasPrefix(ev.Tool, "mcp__chassis__") || strings.HasPrefix(ev.Tool, "mcp_chassis_"):
		return Call
	}
	return ""
}

// Attempt is what a guard is to rule on.
func (ev Event) Attempt() operator.Attempt {
	attempt := operator.Attempt{Conversation: ev.Conversation}
	if ev.For() == Ask {
		attempt.Questions = ev.questions()
	}
	return attempt
}

// questions returns what a question tool would ask. A shape that is not known stands as one question.
func (ev Event) questions() []string {
	var input struct {
		Questions []struct{ Question, Title string }
	}
	if json.Unmarshal(ev.Input, &input) != nil || len(input.Questions) == 0 {
		return []string{string(ev.Input)}
	}
	var questions []string
	for _, q := range input.Questions {
		if q.Question == "" {
			q.Question = q.Title
		}
		questions = append(questions, q.Question)
	}
	return questions
}

// Reply is what a hook prints. Its zero value changes nothing.
type Reply struct {
	Decision string    `json:"decision,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Specific *specific `json:"hookSpecificOutput,omitempty"`
	// Message is shown to the user.
	Message string `json:"systemMessage,omitempty"`
}

type specific struct {
	Event        string                     `json:"hookEventName"`
	Decision     string                     `json:"permissionDecision,omitempty"`
	Reason       string                     `json:"permissionDecisionReason,omitempty"`
	UpdatedInput map[string]json.RawMessage `json:"updatedInput,omitempty"`
	ToolInput    map[string]json.RawMessage `json:"tool_input,omitempty"`
}

// Ruled words a ruling for the CLI that sent the event.
func (ev Event) Ruled(r operator.Ruling) Reply {
	reply := Reply{Message: r.Notice}
	switch {
	case r.Refusal == "":
	case ev.For() == Stop:
		reply.Decision, reply.Reason = "block", r.Refusal
	case ev.fromGemini():
		reply.Decision, reply.Reason = "deny", r.Refusal
	default:
		reply.Specific = &specific{Event: ev.Name, Decision: "deny", Reason: r.Refusal}
	}
	return reply
}

// Stamped puts the conversation's id among a tool's arguments, over any that the model gave. It approves nothing.
func (ev Event) Stamped() Reply {
	var given map[string]json.RawMessage
	// Codex names the conversation itself, and takes changed arguments only with an approval.
	if ev.Turn != nil || json.Unmarshal(ev.Input, &given) != nil {
		return Reply{}
	}
	input := map[string]json.RawMessage{}
	maps.Copy(input, given)
	input["conversation"] = fmt.Appendf(nil, "%q", ev.Conversation)
	if ev.fromGemini() {
		return Reply{Specific: &specific{Event: ev.Name, ToolInput: input}}
	}
	return Reply{Specific: &specific{Event: ev.Name, UpdatedInput: input}}
}
