package provider

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	"chassis/domain"
	"chassis/runner/process"
)

type codexEvent struct {
	Type, Message string
	ThreadID      string `json:"thread_id"`
	Item          codexItem
	Usage         codexUsage
	Error         struct{ Message string }
}

type codexItem struct {
	ID, Type, Status, Text, Message string
	Command, Query, Tool            string
	Output                          string `json:"aggregated_output"`
	Changes, Arguments              json.RawMessage
	Result                          struct{ Content json.RawMessage }
	Error                           struct{ Message string }
}

// codexUsage is a running total for the whole conversation.
type codexUsage struct {
	Input  int64 `json:"input_tokens"`
	Cached int64 `json:"cached_input_tokens"`
	Output int64 `json:"output_tokens"`
}

type codexParser struct {
	*report
	// counted says that the final event has given the usage.
	counted bool
	// replies counts those in the journal since the latest message.
	replies int
}

func (p *codexParser) event(line []byte) {
	var e codexEvent
	decode(line, &e)
	switch e.Type {
	case "thread.started":
		p.identify(e.ThreadID)
	case "item.started", "item.completed":
		p.item(&e.Item, e.Type == "item.completed")
	case "error":
		// It may be a mere retry. Only turn.failed is final.
		p.notice("%s", e.Message)
	case "turn.completed":
		p.count(e.Usage)
		p.begun, p.final, p.counted = true, true, true
	case "turn.failed":
		p.failed(e.Error.Message)
	}
}

func (p *codexParser) item(item *codexItem, completed bool) {
	switch item.Type {
	case "agent_message":
		if completed {
			p.said(item.Text)
			p.closing, p.replies = true, 0
		}
	case "error":
		p.notice("%s", item.Message)
	case "command_execution", "file_change", "mcp_tool_call", "web_search":
		if _, open := p.calls[item.ID]; !open {
			p.called(item.ID, cmp.Or(item.Tool, item.Type),
				cmp.Or(item.Command, item.Query, string(item.Changes), string(item.Arguments)))
		}
		if completed {
			p.returned(item.ID, cmp.Or(item.Output, item.Error.Message, blockText(item.Result.Content)),
				item.Status == "failed" || item.Status == "declined")
		}
	}
}

func (p *codexParser) count(u codexUsage) {
	p.total = bounded(domain.Usage{InputTokens: u.Input - u.Cached, CachedTokens: u.Cached, OutputTokens: u.Output})
	p.usage = tokensSince(p.total, p.before)
}

func (p *codexParser) record(line []byte) {
	var entry struct {
		Payload struct {
			Type string
			Info struct {
				Total codexUsage `json:"total_token_usage"`
			}
		}
	}
	decode(line, &entry)
	total := entry.Payload.Info.Total
	if entry.Payload.Type == "token_count" && !p.counted && total.Input+total.Output > p.total.Tokens() {
		p.count(total)
		// A tool call that Codex refuses leaves no event, so only this shows that the turn went on.
		p.replies++
		p.begun, p.closing = true, p.closing && p.replies <= 1
	}
}

func (*codexParser) end(process.Exit) {}

// Codex gives a failed turn no code, so its own wording has to serve.
var (
	codexStatus = regexp.MustCompile(`^(?:unexpected status|exceeded retry limit, last status:) (\d{3})`)
	codexReset  = regexp.MustCompile(`(?i)try again at (?:(\w{3} \d{1,2})\w\w(, \d{4} ))?(\d{1,2}:\d\d [AP]M)`)
	codexFaults = []struct {
		kind    domain.FailureKind
		wording *regexp.Regexp
	}{
		{domain.Quota, regexp.MustCompile(`(?i)hit your usage limit|^quota exceeded|out of credits|spend cap|rate limit (reached|exceeded)`)},
		{domain.SignedOut, regexp.MustCompile(`(?i)^missing environment variable|could not be refreshed|sign in again`)},
		{domain.Outage, regexp.MustCompile(`(?i)high demand|at capacity|^stream disconnected|^connection failed|error sending request|^request timed out`)},
	}
)

func (p *codexParser) failed(message string) {
	p.final, p.fault = true, domain.Crashed
	if match := codexStatus.FindStringSubmatch(message); match != nil {
		p.status, _ = strconv.Atoi(match[1])
		p.fault = statusKind(p.status)
		return
	}
	// The body of a rejected request is passed on as it is, and may quote the worker.
	if strings.HasPrefix(message, "{") {
		return
	}
	for _, known := range codexFaults {
		if known.wording.MatchString(message) {
			p.fault, p.retryAt = known.kind, codexResetTime(message, time.Now())
			return
		}
	}
}

// codexResetTime reads a time in the machine's zone. Codex leaves out today's
// date, and the seconds, for which a minute is added.
func codexResetTime(message string, now time.Time) time.Time {
	match := codexReset.FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	day := cmp.Or(match[1]+match[2], now.Format("Jan 2, 2006 "))
	reset, err := time.ParseInLocation("Jan 2, 2006 3:04 PM", day+match[3], now.Location())
	if err != nil {
		return time.Time{}
	}
	return reset.Add(time.Minute)
}
