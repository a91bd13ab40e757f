// Package mcpserver offers an operator's steps as MCP tools, on any transport.
package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"chassis/runner"
	"chassis/runner/operator"
)

// Options connects the tools to runs.
type Options struct {
	// Open is called for each call of a tool, so a server that is never used opens nothing.
	// The caller's conversation is the one that stands in when the client does not say which it is.
	Open func(context.Context) (*operator.Desk, runner.Caller, error)
	// Operating, if set, is told of a conversation before it can come to operate a run.
	Operating func(conversation string) error
	// Remote confines start_run to registered repositories.
	Remote bool
}

const instructions = `Chassis decides each step of a run, and you do the reasoning. Start a run with start_run, or take one up with next_task and its id.
Every reply says in "next" what to do. Keep going until the run closes or waits for a person, and do not ask the user what you can settle yourself.
Work only in the task's checkout. Every result is checked against the files and git: "could not" is a valid result, and a false success is refused.`

// New returns a server with every tool.
func New(o Options) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "chassis", Version: "1"}, &mcp.ServerOptions{Instructions: instructions})
	t := tools{Options: o, server: server}
	t.addSteps()
	t.addReaders()
	return server
}

type tools struct {
	Options
	server *mcp.Server
}

// identified is in every tool's input.
type identified struct {
	Conversation string `json:"conversation,omitempty" jsonschema:"leave this out: a hook fills it in"`
}

func (i identified) conversation() string { return i.Conversation }

type input interface{ conversation() string }

// call is one use of a tool.
type call struct {
	*operator.Desk
	caller runner.Caller
}

// What a tool does to a run.
const (
	reads   = true
	changes = false
)

// add registers a tool. A string is returned as it is, and anything else as JSON.
func add[In input, Out any](t tools, name string, readOnly bool, description string, run func(context.Context, call, In) (Out, error)) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}}
	mcp.AddTool(t.server, tool, func(ctx context.Context, req *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		// The library's own decoding takes every number for a float, which would change a large one in a result.
		if len(req.Params.Arguments) > 0 {
			decoder := json.NewDecoder(bytes.NewReader(req.Params.Arguments))
			decoder.UseNumber()
			if err := decoder.Decode(&in); err != nil {
				return nil, nil, err
			}
		}
		c, err := t.open(ctx, req, in.conversation(), readOnly)
		if err != nil {
			return nil, nil, err
		}
		out, err := run(ctx, c, in)
		if err != nil {
			return nil, nil, err
		}
		text, err := textOf(out)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
	})
}

func (t tools) open(ctx context.Context, req *mcp.CallToolRequest, given string, readOnly bool) (call, error) {
	desk, caller, err := t.Open(ctx)
	if err != nil {
		return call{}, err
	}
	// Codex names its conversation in every call. In Claude Code and Gemini CLI a hook puts it among the arguments.
	thread, _ := req.Params.Meta["threadId"].(string)
	caller.Conversation = cmp.Or(thread, given, caller.Conversation)
	if client := req.ClientInfo(); client != nil {
		caller.Client = cmp.Or(client.Name, caller.Client)
	}
	if err = caller.Check(); err == nil && !readOnly && t.Operating != nil {
		err = t.Operating(caller.Conversation)
	}
	return call{Desk: desk, caller: caller}, err
}

func textOf(out any) (string, error) {
	if text, ok := out.(string); ok {
		return text, nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(out)
	return text.String(), err
}
