package provider

import (
	"encoding/json"
	"fmt"
	"regexp"
	"sync"
	"time"

	"chassis/domain"
	"chassis/domain/transcript"
	"chassis/runner/process"
)

const (
	// maxEvent bounds one line of a CLI's stream, and a message put together from several.
	maxEvent = 2 << 20
	// maxEventValues bounds the values in one, because parsed, each takes many times its bytes.
	maxEventValues = 20_000
	// maxOpenCalls bounds the tool calls whose names are remembered until they return.
	maxOpenCalls = 256
)

// idPattern keeps a conversation's id from being read as an option or a path.
var idPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$`)

// parser reads one CLI's stream into a report.
type parser interface {
	// event takes a line of valid JSON, and ignores one that it does not know.
	event(line []byte)
	// record takes a line of the CLI's journal.
	record(line []byte)
	// end follows the last event.
	end(exit process.Exit)
}

// eventsOnly is for a parser that needs neither a journal nor the exit.
type eventsOnly struct{}

func (eventsOnly) record([]byte)    {}
func (eventsOnly) end(process.Exit) {}

// report is what is known of one start of a CLI.
type report struct {
	log *transcript.Writer
	// before is the conversation's running total at the start, and total the latest.
	before, total domain.Usage
	usage         domain.Usage

	id string
	// begun says that the model has answered.
	begun bool
	// closing says that the latest reply asked for no further request.
	closing bool
	// final says that the final event has come. It was a good one if fault is empty.
	final bool
	// fault comes only from the CLI's own structured errors, with status and retryAt where given.
	fault   domain.FailureKind
	status  int
	retryAt time.Time
	// last is the model's message since its latest tool call.
	last  string
	calls map[string]string
}

// decode fills in what it can: a field of an unexpected type is left empty.
func decode(data []byte, into any) { _ = json.Unmarshal(data, into) }

// take hands a line of standard output to the parser.
func (r *report) take(p parser, line []byte, cut bool) {
	switch {
	case cut:
		r.notice("An event of more than %d MB was left out.", maxEvent>>20)
	case len(line) == 0:
	case line[0] != '{' || !json.Valid(line):
		r.log.Add(transcript.Line{Kind: transcript.Output, Text: string(line[:min(len(line), transcript.MaxText+1)])})
	case crowded(line):
		r.notice("An event of more than %d values was left out.", maxEventValues)
	default:
		if len(line) > largeEvent {
			parsingLarge.Lock()
			defer parsingLarge.Unlock()
		}
		p.event(line)
	}
}

// Large events take turns, so that memory for their copies does not grow with the number of dispatches.
const largeEvent = 128 << 10

var parsingLarge sync.Mutex

// crowded reports whether a line of JSON has too many values to be parsed.
func crowded(line []byte) bool {
	commas, quoted := 0, false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			commas++
		}
	}
	return commas >= maxEventValues
}

func (r *report) identify(id string) {
	if r.id == "" && idPattern.MatchString(id) {
		r.id = id
	}
}

func (r *report) notice(format string, args ...any) {
	r.log.Add(transcript.Line{Kind: transcript.Notice, Text: fmt.Sprintf(format, args...)})
}

func (r *report) said(text string) {
	if text != "" {
		r.begun, r.last = true, text
		r.log.Add(transcript.Line{Kind: transcript.Text, Text: text})
	}
}

func (r *report) called(id, tool, arguments string) {
	r.begun, r.closing, r.last = true, false, ""
	if r.calls == nil || len(r.calls) >= maxOpenCalls {
		r.calls = map[string]string{}
	}
	r.calls[domain.Clip(id, 200)] = domain.Clip(tool, 200)
	r.log.Add(transcript.Line{Kind: transcript.Tool, Tool: tool, Text: arguments})
}

func (r *report) returned(id, text string, failed bool) {
	id = domain.Clip(id, 200)
	line := transcript.Line{Kind: transcript.ToolResult, Tool: r.calls[id], Text: text}
	if failed {
		line.Kind = transcript.ToolError
	}
	delete(r.calls, id)
	r.log.Add(line)
}

// failure words the fault that the CLI reported.
func (r *report) failure(c *cli) *domain.Failure {
	status := ""
	if r.status >= 400 && r.status < 600 {
		status = fmt.Sprintf(" (HTTP %d)", r.status)
	}
	switch r.fault {
	case domain.SignedOut:
		return fail(r.fault, "%s has no credential that its service accepts%s. %s", c.title, status, c.signIn)
	case domain.Quota:
		failure := fail(r.fault, "%s met a rate limit, a usage limit or an empty balance%s.", c.title, status)
		failure.RetryAt = plausible(r.retryAt, time.Now())
		return failure
	case domain.Outage:
		return fail(r.fault, "The service behind %s failed or could not be reached%s.", c.title, status)
	case domain.OverBudget:
		return fail(r.fault, "%s was stopped at the dispatch's spending cap.", c.title)
	}
	return fail(domain.Crashed, "%s ended with an error%s, which its transcript shows.", c.title, status)
}

// blockText returns content that is either a string or a list of blocks.
func blockText(content json.RawMessage) string {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return text
	}
	var blocks []struct{ Text string }
	decode(content, &blocks)
	for _, block := range blocks {
		if len(text) <= transcript.MaxText {
			text += block.Text
		}
	}
	return text
}
