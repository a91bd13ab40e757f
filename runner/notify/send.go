package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/notice"
	"chassis/runner/process"
)

const (
	maxReply     = 16 << 10
	maxDetail    = 240
	longestPause = 24 * time.Hour
)

// letter is a message with all that is needed to send it.
type letter struct {
	notice.Message
	// id is the same for every attempt.
	id         string
	base, link string
	to         target
	key        key
}

// verdict is what a reply means for a delivery.
type verdict int

const (
	accepted verdict = iota
	// passing is a fault that may be gone at the next attempt.
	passing
	// slowDown is the service's wish for a pause on the whole channel.
	slowDown
	// rejected says that this message will never be taken, and dead that none will.
	rejected
	dead
)

// reply is what came of one attempt.
type reply struct {
	verdict verdict
	detail  string
	// pause is how long the channel must rest.
	pause time.Duration
	// movedTo is the channel's new URL.
	movedTo string
}

// answer is a service's response, read.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// service is one kind of channel.
type service struct {
	// example shows what its URL looks like. check, if set, reports whether one does.
	example string
	check   func(*url.URL) bool
	// selfHosted services may be reached by plain HTTP.
	selfHosted bool
	send       func(context.Context, *http.Client, letter) (*http.Response, error)
	// dead lists the statuses after which the channel takes nothing more.
	dead []int
	// refine, if set, applies the service's own rules to the reply.
	refine func(*reply, answer, letter)
}

var services = map[notice.Service]service{
	notice.Slack: slack, notice.Discord: discord, notice.Teams: teams, notice.Telegram: telegram,
	notice.Ntfy: ntfy, notice.Webhook: webhook, notice.Push: push,
}

// newClient follows no redirect, which would take a message to a place that nobody chose.
func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (n *Notifier) send(ctx context.Context, kind notice.Service, l letter) (r reply) {
	defer func() { r.detail = domain.Clip(domain.OneLine(redact(r.detail, l.to)), maxDetail) }()
	s, known := services[kind]
	if !known {
		return reply{verdict: passing, detail: "This release of Chassis does not know this kind of channel."}
	}
	client := n.chat
	if kind == notice.Push {
		client = n.push
	}
	response, err := s.send(ctx, client, l)
	if err != nil {
		return unanswered(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxReply)) // The status counts, even if the body breaks off.
	a := answer{status: response.StatusCode, header: response.Header, body: body}
	r = reply{verdict: rejected, detail: fmt.Sprintf("The service answered %d.", a.status), pause: retryAfter(a.header.Get("Retry-After"))}
	switch {
	case a.status/100 == 2:
		r = reply{verdict: accepted}
	case slices.Contains(s.dead, a.status):
		r.verdict = dead
	case a.status == http.StatusTooManyRequests:
		r.verdict = slowDown
	case a.status >= 500, a.status == http.StatusRequestTimeout:
		r.verdict = passing
	}
	if s.refine != nil {
		s.refine(&r, a, l)
	}
	return r
}

func unanswered(err error) reply {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // The outer error quotes the URL.
	}
	switch {
	case errors.Is(err, errNotPublic):
		return reply{verdict: rejected, detail: "The push service is not at a public address."}
	case errors.Is(err, context.DeadlineExceeded):
		return reply{verdict: passing, detail: "The service did not answer in time."}
	}
	return reply{verdict: passing, detail: fmt.Sprintf("The service was not reached: %v.", err)}
}

// quote adds the service's own words to a failure.
func (r *reply) quote(words string) {
	if words = strings.TrimSpace(words); words != "" && r.verdict != accepted {
		r.detail = strings.TrimSuffix(r.detail, ".") + ": " + strings.TrimSuffix(words, ".") + "."
	}
}

// pace keeps a gap between a channel's messages, unless the service has asked for a pause.
func (r *reply) pace(gap time.Duration) {
	if r.verdict != slowDown {
		r.pause = max(r.pause, gap)
	}
}

// redact removes every part of a channel's address but its host.
func redact(text string, to target) string {
	secrets := []string{to.URL, to.Secret}
	if u, err := url.Parse(to.URL); err == nil {
		password, _ := u.User.Password()
		parts := strings.FieldsFunc(u.Path+"/"+u.EscapedPath()+"/"+u.RawQuery, func(r rune) bool { return strings.ContainsRune("/:&=", r) })
		secrets = slices.Concat(secrets, parts, []string{u.RequestURI(), u.Path, u.User.Username(), password})
		for _, values := range u.Query() {
			secrets = append(secrets, values...)
		}
	}
	return string(process.NewRedactor(secrets...).Redact([]byte(text)))
}

// retryAfter reads seconds, which may have a fraction, or a date. Anything else is zero.
func retryAfter(text string) time.Duration {
	if at, err := http.ParseTime(text); err == nil {
		return seconds(time.Until(at).Seconds())
	}
	n, _ := strconv.ParseFloat(text, 64)
	return seconds(n)
}

func seconds(n float64) time.Duration {
	if n > 0 {
		return time.Duration(min(n, longestPause.Seconds()) * float64(time.Second))
	}
	return 0
}

// object is a JSON object in a service's own format.
type object = map[string]any

// encode leaves <, > and & as they are, because their escapes would take six bytes of a limit each.
func encode(value object) []byte {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Strings, numbers and times always encode.
	return bytes.TrimSpace(body.Bytes())
}

func post(ctx context.Context, client *http.Client, address string, body []byte, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Chassis")
	for name, values := range header {
		request.Header[name] = values
	}
	return client.Do(request)
}

// complaint returns the message in a JSON error, under any of the names that services give it.
func (a answer) complaint() string {
	var said struct {
		Message, Description string
		Error                json.RawMessage
	}
	var plain string
	var nested struct{ Message string }
	// A body of another shape has no complaint.
	_, _, _ = json.Unmarshal(a.body, &said), json.Unmarshal(said.Error, &plain), json.Unmarshal(said.Error, &nested)
	return cmp.Or(said.Message, said.Description, plain, nested.Message)
}
