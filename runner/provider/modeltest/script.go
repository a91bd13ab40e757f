// Package modeltest is a scripted model service on loopback, which the real agent
// CLIs can talk to. It is for tests only. A script is the same for every CLI.
package modeltest

import (
	"net/http"
	"slices"
	"strings"
)

// The tokens that every reply is said to have used. Input leaves out cached tokens.
const (
	InputTokens  = 100
	CachedTokens = 400
	OutputTokens = 20
)

// Turn is one request for a reply.
type Turn struct {
	// Prompt is the latest prompt, and Earlier those before it in the conversation.
	Prompt  string
	Earlier []string
	// Step counts the model's replies since Prompt, from 0.
	Step int
	// Tools holds the CLI's own names for the tools that it offers.
	Tools []string
	// Result is what the latest tool call since Prompt returned.
	Result string
	Model  string
	// Credential is the key or token that came with the request.
	Credential string
	// Request is the whole request, which also holds what a hook told the model.
	Request string
}

// OffersShell reports whether one of the tools runs commands.
func (t Turn) OffersShell() bool { return t.offers("bash", "exec_command", "run_shell_command") }

// OffersWeb reports whether one of the tools searches or fetches the web.
func (t Turn) OffersWeb() bool { return t.offers("webfetch", "web_search", "web_fetch") }

func (t Turn) offers(names ...string) bool {
	return slices.ContainsFunc(t.Tools, func(tool string) bool { return slices.Contains(names, strings.ToLower(tool)) })
}

// prompted takes the text of a user's message. The CLIs add context of their own, in tags.
func (t *Turn) prompted(text string) {
	if text = strings.TrimSpace(text); text == "" || strings.HasPrefix(text, "<") {
		return
	}
	if t.Prompt != "" {
		t.Earlier = append(t.Earlier, t.Prompt)
	}
	t.Prompt, t.Step, t.Result = text, 0, ""
}

type action int

const (
	say action = iota
	writeFile
	readFile
	shell
	callTool
	ask
	refuse
	hang
)

// Reply is what the model does next.
type Reply struct {
	action     action
	path, text string
	server     string
	arguments  object
	options    []string
	status     int
	header     http.Header
}

// Say ends the turn with a message.
func Say(text string) Reply { return Reply{action: say, text: text} }

// WriteFile calls the CLI's tool for writing a file. Codex ends the content with
// a newline. Claude Code overwrites only a file that ReadFile has read.
func WriteFile(path, content string) Reply {
	return Reply{action: writeFile, path: path, text: content}
}

// ReadFile calls the CLI's tool for reading a file.
func ReadFile(path string) Reply { return Reply{action: readFile, path: path} }

// Shell calls the CLI's shell tool, whether or not it is offered.
func Shell(command string) Reply { return Reply{action: shell, text: command} }

// CallTool calls a tool of an MCP server.
func CallTool(server, tool string, arguments map[string]any) Reply {
	return Reply{action: callTool, server: server, text: tool, arguments: arguments}
}

// Ask calls the CLI's tool for putting a question to the user. The CLIs offer it only at a terminal.
func Ask(question string, options ...string) Reply {
	return Reply{action: ask, text: question, options: options}
}

// questions is the input of a question tool, with the members that only one CLI wants.
func (r Reply) questions(own object) object {
	var options []object
	for _, option := range r.options {
		options = append(options, object{"label": option, "description": "Choose " + option + "."})
	}
	own["question"], own["header"], own["options"] = r.text, "Question", options
	return object{"questions": []object{own}}
}

// Fail answers with an HTTP error in the API's own shape.
func Fail(status int) Reply { return Reply{action: refuse, status: status} }

// Hang never answers.
func Hang() Reply { return Reply{action: hang} }

// WithHeader adds a header to the response.
func (r Reply) WithHeader(name, value string) Reply {
	if r.header = r.header.Clone(); r.header == nil {
		r.header = http.Header{}
	}
	r.header.Set(name, value)
	return r
}

// Steps is the script that gives these replies to any prompt, and then repeats the last.
func Steps(replies ...Reply) func(Turn) Reply {
	return func(t Turn) Reply { return replies[min(t.Step, len(replies)-1)] }
}
