package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// anthropic is the Messages API, which Claude Code and opencode speak.
type anthropic struct{}

func (anthropic) read(body []byte) (Turn, error) {
	var request struct {
		Model    string
		Tools    []struct{ Name string }
		Messages []struct {
			Role    string
			Content blocks
		}
	}
	err := json.Unmarshal(body, &request)
	turn := Turn{Model: request.Model}
	for _, tool := range request.Tools {
		turn.Tools = append(turn.Tools, tool.Name)
	}
	for _, message := range request.Messages {
		if message.Role == "assistant" {
			turn.Step++
		}
		for _, block := range message.Content {
			if block.Type == "tool_result" {
				turn.Result = block.Content.text()
			} else if message.Role == "user" {
				turn.prompted(block.Text)
			}
		}
	}
	return turn, err
}

func (anthropic) write(w io.Writer, t Turn, r Reply, serial int) {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": r.text}, "end_turn"
	if r.action != say {
		name, input := anthropicCall(t, r)
		block = object{"type": "tool_use", "id": fmt.Sprint("toolu_", serial), "name": name, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": marshal(input)}, "tool_use"
	}
	send(w, "message_start", object{"message": object{
		"id": fmt.Sprint("msg_", serial), "type": "message", "role": "assistant", "model": t.Model, "content": []object{},
		"usage": object{"input_tokens": InputTokens, "cache_read_input_tokens": CachedTokens, "output_tokens": 1},
	}})
	send(w, "content_block_start", object{"index": 0, "content_block": block})
	send(w, "content_block_delta", object{"index": 0, "delta": delta})
	send(w, "content_block_stop", object{"index": 0})
	send(w, "message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}})
	send(w, "message_stop", object{})
}

func anthropicCall(t Turn, r Reply) (name string, input object) {
	if r.action == callTool {
		return "mcp__" + r.server + "__" + r.text, r.arguments
	}
	if r.action == ask {
		return "AskUserQuestion", r.questions(object{"multiSelect": false})
	}
	if slices.Contains(t.Tools, "Write") {
		switch r.action {
		case writeFile:
			return "Write", object{"file_path": r.path, "content": r.text}
		case readFile:
			return "Read", object{"file_path": r.path}
		default:
			return "Bash", object{"command": r.text}
		}
	}
	switch r.action {
	case writeFile:
		return "write", object{"filePath": r.path, "content": r.text}
	case readFile:
		return "read", object{"filePath": r.path}
	default:
		return "bash", object{"command": r.text, "description": "Run a command"}
	}
}

func (anthropic) errorBody(status int) object {
	kind := cmp.Or(map[int]string{
		http.StatusBadRequest:      "invalid_request_error",
		http.StatusUnauthorized:    "authentication_error",
		http.StatusTooManyRequests: "rate_limit_error",
	}[status], "api_error")
	return object{"type": "error", "error": object{"type": kind, "message": http.StatusText(status)}}
}
