package provider

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"chassis/domain"
	"chassis/runner/process"
)

type geminiEvent struct {
	Type, Role, Content, Status, Output, Message string
	Timestamp                                    string
	SessionID                                    string `json:"session_id"`
	Tool                                         string `json:"tool_name"`
	CallID                                       string `json:"tool_id"`
	Parameters                                   json.RawMessage
	Error                                        struct{ Message string }
	Stats                                        struct {
		Total  int64 `json:"total_tokens"`
		Input  int64 `json:"input_tokens"`
		Cached int64
	}
}

type geminiParser struct {
	*report
	// message collects the pieces of what the model is saying.
	message strings.Builder
	// looped says that the CLI cut the turn short, which it still calls a success.
	looped bool
	// apiError is the result's message, when a request to the service failed.
	apiError string
	// started and recorded keep the journal's earlier and repeated entries from counting.
	started, recorded string
}

func (p *geminiParser) event(line []byte) {
	var e geminiEvent
	decode(line, &e)
	if e.Type == "message" {
		if e.Role == "assistant" && p.message.Len()+len(e.Content) <= maxEvent {
			p.message.WriteString(e.Content)
			p.begun, p.closing = true, true
		}
		return
	}
	switch e.Type {
	case "init":
		p.identify(e.SessionID)
		p.started = e.Timestamp
	case "tool_use":
		p.flush()
		p.called(e.CallID, e.Tool, string(e.Parameters))
	case "tool_result":
		p.returned(e.CallID, cmp.Or(e.Error.Message, e.Output), e.Status != "success")
	case "error":
		p.flush()
		p.notice("%s", e.Message)
		p.looped = p.looped || strings.HasPrefix(e.Message, "Loop detected")
	case "result":
		p.flush()
		p.result(&e)
	}
}

func (p *geminiParser) flush() {
	p.said(p.message.String())
	p.message.Reset()
}

// geminiTokens counts thinking as output. It shows only in the total.
func geminiTokens(total, input, cached int64) domain.Usage {
	return bounded(domain.Usage{InputTokens: input - cached, CachedTokens: cached, OutputTokens: total - input})
}

func (p *geminiParser) result(e *geminiEvent) {
	p.final, p.usage = true, geminiTokens(e.Stats.Total, e.Stats.Input, e.Stats.Cached)
	if e.Status == "success" && !p.looped {
		return
	}
	p.fault = domain.Crashed
	if e.Error.Message != "" {
		p.notice("%s", e.Error.Message)
	}
	if strings.HasPrefix(e.Error.Message, "[API Error:") {
		p.apiError = e.Error.Message
	}
}

func (p *geminiParser) record(line []byte) {
	var entry struct {
		ID, Timestamp string
		Tokens        struct{ Total, Input, Cached int64 }
	}
	decode(line, &entry)
	if !p.final && entry.Tokens.Total > 0 && entry.Timestamp >= p.started && entry.ID != p.recorded {
		p.recorded = entry.ID
		p.usage = addTokens(p.usage, geminiTokens(entry.Tokens.Total, entry.Tokens.Input, entry.Tokens.Cached))
	}
}

// geminiSignedOut is the exit code for a credential that is missing or cannot be refreshed.
const geminiSignedOut = 41

var (
	geminiBadKey      = regexp.MustCompile(`API key not valid|API_KEY_INVALID|API key expired`)
	geminiQuota       = regexp.MustCompile(`To increase your limits|exhausted your|RESOURCE_EXHAUSTED`)
	geminiUnreachable = regexp.MustCompile(`fetch failed|ECONNREFUSED|ECONNRESET|ENOTFOUND|ETIMEDOUT|EAI_AGAIN`)
	geminiReset       = regexp.MustCompile(`(?:reset after|retry in) ((?:[\d.]+(?:h|ms|m|s))+)`)
)

// end reads the HTTP status from the exit code, which holds its lowest eight bits.
func (p *geminiParser) end(exit process.Exit) {
	p.flush()
	if exit.Code == geminiSignedOut {
		p.fault = domain.SignedOut
	}
	if p.apiError == "" {
		return
	}
	if exit.Code >= 400-256 {
		p.status = exit.Code + 256
	}
	p.fault = statusKind(p.status)
	switch {
	case p.fault != domain.Crashed:
	case geminiBadKey.MatchString(p.apiError): // The service answers 400 to a bad key.
		p.fault = domain.SignedOut
	case p.status != 0:
	case geminiQuota.MatchString(p.apiError):
		p.fault = domain.Quota
	case geminiUnreachable.MatchString(p.apiError):
		p.fault = domain.Outage
	}
	if match := geminiReset.FindStringSubmatch(p.apiError); match != nil {
		if wait, err := time.ParseDuration(match[1]); err == nil {
			p.retryAt = time.Now().Add(wait)
		}
	}
}
