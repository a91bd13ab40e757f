package provider

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{"Here it is:\n```json\n{\"outcome\": \"done\"}\n```", `Result: {"a": {"b": 1}}`, "{\"broken\":\n{\"outcome\": \"done\"}", `{"a": 1} was the example`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, message string) {
		answer := answerIn(message)
		if answer == nil {
			return
		}
		var members map[string]json.RawMessage
		end := strings.TrimSpace(strings.TrimRight(strings.TrimSpace(message), "`"))
		if json.Unmarshal(answer, &members) != nil || !strings.HasSuffix(end, string(answer)) || string(answerIn(string(answer))) != string(answer) {
			t.Fatalf("%q is not the object that ends the message", answer)
		}
		if quoted := answerIn(message + "\nThat was an example."); quoted != nil {
			t.Fatalf("the quotation %q is taken for an answer", quoted)
		}
	})
}
