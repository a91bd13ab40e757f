package provider

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	"chassis/domain"
)

type claudeEvent struct {
	Type, Subtype string
	SessionID     string `json:"session_id"`
	Message       claudeMessage
	// Error is the kind of API error, on a retry and on the message that reports it.
	Error string
	// Event is a piece of the API's own stream.
	Event struct {
		Type    string
		Message claudeMessage
		Usage   claudeUsage
		Delta   struct {
			StopReason string `json:"stop_reason"`
		}
	}
	RateLimit struct {
		Status   string
		ResetsAt float64
	} `json:"rate_limit_info"`

	IsError   bool          `json:"is_error"`
	APIStatus int           `json:"api_error_status"`
	APIError  string        `json:"api_error"`
	TotalCost *domain.Money `json:"total_cost_usd"`
	Usage     claudeUsage
	Result    string
	Errors    []string
}

type claudeMessage struct {
	Model   string
	Usage   claudeUsage
	Content []struct {
		Type, Text, ID, Name string
		Input, Content       json.RawMessage
		CallID               string `json:"tool_use_id"`
		IsError              bool   `json:"is_error"`
	}
}

type claudeUsage struct {
	Input      int64 `json:"input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (u claudeUsage) tokens() domain.Usage {
	return domain.Usage{InputTokens: u.Input + u.CacheWrite, CachedTokens: u.CacheRead, OutputTokens: u.Output}
}

type claudeParser struct {
	*report
	eventsOnly
	// reply is the usage of the reply that is arriving.
	reply domain.Usage
	// trouble is the latest API error, until the model answers again.
	trouble domain.FailureKind
}

func (p *claudeParser) event(line []byte) {
	var e claudeEvent
	decode(line, &e)
	p.identify(e.SessionID)
	switch e.Type {
	case "stream_event":
		p.partial(&e)
	case "assistant":
		p.assistant(&e)
	case "user":
		for _, block := range e.Message.Content {
			if block.Type == "tool_result" {
				p.returned(block.CallID, blockText(block.Content), block.IsError)
			}
		}
	case "system":
		if e.Subtype == "api_retry" {
			p.notice("A request failed (%s), and is tried again.", e.Error)
		}
	case "rate_limit_event":
		if e.RateLimit.Status == "rejected" {
			p.trouble, p.fault, p.retryAt = domain.Quota, domain.Quota, epoch(e.RateLimit.ResetsAt)
			p.notice("The usage limit is reached.")
		}
	case "result":
		p.result(&e)
	}
}

// epoch reads seconds or milliseconds since 1970: as seconds, 1e11 is past the year 5000.
func epoch(count float64) time.Time {
	if count > 1e11 {
		return time.UnixMilli(int64(min(count, 1e15)))
	}
	return time.Unix(int64(max(count, 0)), 0)
}

func (p *claudeParser) partial(e *claudeEvent) {
	switch e.Event.Type {
	case "message_start":
		p.reply = e.Event.Message.Usage.tokens()
		p.reply.OutputTokens = 0
		// The request is paid for by now, so the cap waits to see how the reply ends.
		p.usage, p.closing = addTokens(p.usage, p.reply), true
	case "message_delta":
		p.usage = addTokens(p.usage, domain.Usage{OutputTokens: e.Event.Usage.Output - p.reply.OutputTokens})
		p.reply.OutputTokens = e.Event.Usage.Output
		p.closing = e.Event.Delta.StopReason == "end_turn"
		p.answered()
	}
}

// answered notes that the service works, whatever was reported before.
func (p *claudeParser) answered() { p.begun, p.final, p.trouble, p.fault = true, false, "", "" }

func (p *claudeParser) assistant(e *claudeEvent) {
	// Claude Code words its own errors as messages from this model.
	if e.Message.Model == "<synthetic>" {
		for _, block := range e.Message.Content {
			p.notice("%s", block.Text)
			p.ownWords(block.Text)
		}
		p.trouble = cmp.Or(claudeErrors[e.Error], p.trouble)
		return
	}
	p.answered()
	for _, block := range e.Message.Content {
		switch block.Type {
		case "text":
			p.said(block.Text)
		case "tool_use":
			closing := p.closing
			p.called(block.ID, block.Name, string(block.Input))
			p.closing = closing // until message_delta has brought the reply's output count
		}
	}
}

var claudeErrors = map[string]domain.FailureKind{
	"authentication_failed": domain.SignedOut,
	"rate_limit":            domain.Quota,
	"billing_error":         domain.Quota,
	"server_error":          domain.Outage,
}

// claudeLimit is how Claude Code words a usage limit. The number is the time of the reset.
var claudeLimit = regexp.MustCompile(`(?i)\blimit reached(?:\|(\d{1,15}))?|\bhit your [\w -]{0,20}limit`)

// ownWords reads a text that is Claude Code's and not the model's, since a limit may come with no error code.
func (p *claudeParser) ownWords(text string) {
	match := claudeLimit.FindStringSubmatch(text)
	if match == nil || strings.Contains(strings.ToLower(text), "context") {
		return
	}
	p.trouble = domain.Quota
	if reset, err := strconv.ParseFloat(match[1], 64); err == nil {
		p.retryAt = epoch(reset)
	}
}

func (p *claudeParser) result(e *claudeEvent) {
	p.final, p.status = true, e.APIStatus
	if !p.begun && p.trouble == "" {
		p.ownWords(e.Result)
	}
	if counted := bounded(e.Usage.tokens()); counted.Tokens() >= p.usage.Tokens() {
		p.usage = counted
	}
	// Tokens that cost nothing are those of a model whose price it does not know.
	if e.TotalCost != nil && (*e.TotalCost > 0 || p.usage.Tokens() == 0) {
		cost := *e.TotalCost
		if cost >= knownCost(p.before) {
			cost -= knownCost(p.before)
		}
		// A resume that fails reports zero, which is not the conversation's total.
		if p.usage.Cost = &cost; *e.TotalCost > 0 {
			p.total.Cost = e.TotalCost
		}
	}
	if len(e.Errors) > 0 {
		p.notice("%s", strings.Join(e.Errors, "\n"))
	}
	switch {
	case e.Subtype == "error_max_budget_usd":
		p.fault = domain.OverBudget
	case !e.IsError && e.Subtype == "success" && p.trouble == "" && p.begun:
		p.last = cmp.Or(e.Result, p.last)
	case !e.IsError && e.Subtype == "success" && p.begun && p.last != "" && e.Result == p.last:
		// The limit was met by a reply that came whole, and was the last one needed.
		p.fault = ""
	case p.trouble != "":
		p.fault = p.trouble
	case e.APIError == "connection_failed":
		p.fault = domain.Outage
	default:
		p.fault = statusKind(e.APIStatus)
	}
}
