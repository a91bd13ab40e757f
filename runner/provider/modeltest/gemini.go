package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// gemini is the Gemini API, which names the model in the path.
type gemini struct{ model string }

func (g gemini) read(body []byte) (Turn, error) {
	var request struct {
		Tools    []struct{ FunctionDeclarations []struct{ Name string } }
		Contents []struct {
			Role  string
			Parts []struct {
				Text             string
				FunctionResponse *struct {
					Response struct{ Output, Error string }
				}
			}
		}
	}
	err := json.Unmarshal(body, &request)
	turn := Turn{Model: g.model}
	for _, group := range request.Tools {
		for _, tool := range group.FunctionDeclarations {
			turn.Tools = append(turn.Tools, tool.Name)
		}
	}
	for _, content := range request.Contents {
		if content.Role == "model" {
			turn.Step++
			continue
		}
		// A prompt that mentions a file with @ comes in several parts.
		var prompt string
		for _, part := range content.Parts {
			if returned := part.FunctionResponse; returned != nil {
				turn.Result = returned.Response.Output + returned.Response.Error
			}
			if !strings.HasPrefix(part.Text, "<") {
				prompt += part.Text
			}
		}
		turn.prompted(prompt)
	}
	return turn, err
}

func (gemini) write(w io.Writer, _ Turn, r Reply, _ int) {
	call := func(name string, args object) object {
		return object{"functionCall": object{"name": name, "args": args}}
	}
	var part object
	switch r.action {
	case writeFile:
		part = call("write_file", object{"file_path": r.path, "content": r.text})
	case readFile:
		part = call("read_file", object{"file_path": r.path})
	case callTool:
		part = call("mcp_"+r.server+"_"+r.text, r.arguments)
	case ask:
		part = call("ask_user", r.questions(object{"type": "choice"}))
	case shell:
		part = call("run_shell_command", object{"command": r.text})
	default:
		part = object{"text": r.text}
	}
	fmt.Fprintf(w, "data: %s\n\n", geminiResponse(part))
}

func geminiResponse(part object) string {
	return marshal(object{
		"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{
			"promptTokenCount": InputTokens + CachedTokens, "cachedContentTokenCount": CachedTokens,
			"candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + CachedTokens + OutputTokens,
		},
	})
}

// geminiAside answers the CLI's own routing and loop checks, which are no step of a script.
func geminiAside(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, geminiResponse(object{"text": `{"complexity_reasoning": "Scripted.", "complexity_score": 1}`}))
}

func (gemini) errorBody(status int) object {
	return object{"error": object{"code": status, "message": http.StatusText(status)}}
}
