package provider

import (
	"encoding/json"
	"strings"
)

// maxAnswerStarts bounds how many opening braces are tried.
const maxAnswerStarts = 64

// answerIn returns the JSON object with which a message ends, bare or in a code
// fence. An object that prose follows is a quotation, and not an answer. It must
// begin a line or follow a colon, so that the inside of a broken one is not taken for it.
func answerIn(message string) []byte {
	text := strings.TrimSpace(strings.TrimRight(strings.TrimSpace(message), "`"))
	if !strings.HasSuffix(text, "}") {
		return nil
	}
	data, offset, tried := []byte(text), 0, 0
	for line := range strings.Lines(text) {
		if at := strings.IndexByte(line, '{'); at >= 0 && introducesAnswer(line[:at]) {
			if json.Valid(data[offset+at:]) {
				return data[offset+at:]
			}
			if tried++; tried == maxAnswerStarts {
				break
			}
		}
		offset += len(line)
	}
	return nil
}

func introducesAnswer(before string) bool {
	before = strings.TrimRight(before, " \t`")
	return before == "" || strings.HasSuffix(before, ":") && !strings.HasSuffix(before, `":`)
}
