package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// openAI is the Responses API, which Codex speaks.
type openAI struct{}

type openAITool struct {
	Type, Name string
	Tools      []openAITool
}

func (openAI) read(body []byte) (Turn, error) {
	var request struct {
		Model string
		Tools []openAITool
		Input []struct {
			Type, Role      string
			Content, Output blocks
			Tools           []openAITool
		}
	}
	err := json.Unmarshal(body, &request)
	turn := Turn{Model: request.Model, Tools: toolNames(request.Tools)}
	for _, item := range request.Input {
		turn.Tools = append(turn.Tools, toolNames(item.Tools)...)
		switch {
		case item.Role == "user":
			for _, block := range item.Content {
				turn.prompted(block.Text)
			}
		case item.Role == "assistant", strings.HasSuffix(item.Type, "_call"):
			turn.Step++
		case strings.HasSuffix(item.Type, "_call_output"):
			turn.Result = item.Output.text()
		}
	}
	return turn, err
}

func toolNames(tools []openAITool) []string {
	var names []string
	for _, tool := range tools {
		names = append(append(names, cmp.Or(tool.Name, tool.Type)), toolNames(tool.Tools)...)
	}
	return names
}

func (openAI) write(w io.Writer, t Turn, r Reply, serial int) {
	item := openAIItem(t, r)
	if r.action != say {
		item["call_id"] = fmt.Sprint("call_", serial)
	}
	id := fmt.Sprint("resp_", serial)
	send(w, "response.created", object{"response": object{"id": id}})
	send(w, "response.output_item.done", object{"item": item})
	send(w, "response.completed", object{"response": object{"id": id, "usage": object{
		"input_tokens": InputTokens + CachedTokens, "input_tokens_details": object{"cached_tokens": CachedTokens},
		"output_tokens": OutputTokens, "total_tokens": InputTokens + CachedTokens + OutputTokens,
	}}})
}

func openAIItem(t Turn, r Reply) object {
	switch r.action {
	case writeFile:
		lines := strings.ReplaceAll(strings.TrimSuffix(r.text, "\n"), "\n", "\n+")
		patch := fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\n", r.path, lines)
		return object{"type": "custom_tool_call", "name": "apply_patch", "input": patch}
	case readFile:
		if t.OffersShell() {
			return openAIItem(t, Shell("cat '"+strings.ReplaceAll(r.path, "'", `'\''`)+"'"))
		}
		return object{"type": "function_call", "namespace": "mcp__files", "name": "read_file", "arguments": marshal(object{"path": r.path})}
	case callTool:
		return object{"type": "function_call", "namespace": "mcp__" + r.server, "name": r.text, "arguments": marshal(r.arguments)}
	case ask:
		return object{"type": "function_call", "name": "request_user_input", "arguments": marshal(r.questions(object{"id": "question"}))}
	case shell:
		return object{"type": "function_call", "name": "exec_command", "arguments": marshal(object{"cmd": r.text, "yield_time_ms": 30_000})}
	default:
		return object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": r.text}}}
	}
}

func (openAI) errorBody(status int) object {
	return object{"error": object{"message": http.StatusText(status)}}
}
