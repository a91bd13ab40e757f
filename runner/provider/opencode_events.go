package provider

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"

	"chassis/domain"
)

type opencodeEvent struct {
	Type, SessionID string
	Part            opencodePart
	Error           struct {
		Name string
		Data struct {
			Message         string
			StatusCode      int
			IsRetryable     bool
			ResponseHeaders struct {
				RetryAfter string `json:"retry-after"`
			}
		}
	}
}

type opencodePart struct {
	Text, Tool, CallID, Reason string
	State                      struct {
		Status, Output, Error string
		Input                 json.RawMessage
	}
	Cost   domain.Money
	Tokens struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

type opencodeParser struct {
	*report
	eventsOnly
}

func (p *opencodeParser) event(line []byte) {
	var e opencodeEvent
	decode(line, &e)
	p.identify(e.SessionID)
	switch e.Type {
	case "step_start":
		p.begun, p.final, p.closing, p.fault = true, false, false, ""
	case "text":
		p.said(e.Part.Text)
	case "tool_use":
		state := &e.Part.State
		p.called(e.Part.CallID, e.Part.Tool, string(state.Input))
		p.returned(e.Part.CallID, cmp.Or(state.Error, state.Output), state.Status == "error")
	case "step_finish":
		p.step(&e.Part)
	case "error":
		p.failed(&e)
	}
}

// step adds up usage, since opencode prints no summary. The step that stops is its final event.
func (p *opencodeParser) step(part *opencodePart) {
	tokens := part.Tokens
	p.usage = addTokens(p.usage, domain.Usage{
		InputTokens:  tokens.Input + tokens.Cache.Write,
		CachedTokens: tokens.Cache.Read,
		OutputTokens: tokens.Output + tokens.Reasoning,
	})
	// It reports zero for a subscription, and for a model whose price it does not know.
	if part.Cost > 0 {
		p.usage.Cost = new(knownCost(p.usage) + part.Cost)
	}
	p.final = part.Reason == "stop"
}

func (p *opencodeParser) failed(e *opencodeEvent) {
	data := &e.Error.Data
	p.notice("%s", cmp.Or(data.Message, e.Error.Name))
	p.final = true
	if p.fault.OfProvider() {
		return
	}
	switch {
	case e.Error.Name == "ProviderAuthError":
		p.fault = domain.SignedOut
	case e.Error.Name != "APIError":
		p.fault = domain.Crashed
	case data.StatusCode == 0 && data.IsRetryable:
		p.fault = domain.Outage
	default:
		p.fault, p.status = statusKind(data.StatusCode), data.StatusCode
	}
	if seconds, err := strconv.ParseInt(data.ResponseHeaders.RetryAfter, 10, 32); err == nil {
		p.retryAt = time.Now().Add(time.Duration(seconds) * time.Second)
	}
}
