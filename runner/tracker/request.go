package tracker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/runner/process"
)

const (
	apiVersion    = "2022-11-28"
	maxReply      = 32 << 20
	maxCached     = 256
	maxCachedSize = 256 << 10
	maxPages      = 50
	maxRedirects  = 5
	readAttempts  = 3
	outageWait    = 15 * time.Second
)

var nextLink = regexp.MustCompile(`<([^>]*)>\s*;\s*rel="next"`)

// reply is a successful one.
type reply struct {
	body       []byte
	etag, next string
}

// send makes one request. A GET is conditional when its last reply is remembered.
func (g *GitHub) send(ctx context.Context, method, address string, payload any) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, g.timeout)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := g.request(ctx, method, address, payload)
	if err != nil {
		return reply{}, err
	}
	g.mu.Lock()
	known, isKnown := g.cached[address]
	g.mu.Unlock()
	if isKnown = isKnown && method == http.MethodGet; isKnown {
		request.Header.Set("If-None-Match", known.etag)
	}
	response, err := (&http.Client{CheckRedirect: g.checkRedirect}).Do(request)
	if refusal, ok := errors.AsType[*domain.Refusal](err); ok {
		return reply{}, refusal
	} else if err != nil {
		return reply{}, g.outage(connected.Load(), "GitHub did not answer: %v.", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	got := reply{body: body, etag: response.Header.Get("ETag")}
	if link := nextLink.FindStringSubmatch(response.Header.Get("Link")); link != nil {
		got.next = link[1]
	}
	switch {
	case response.StatusCode == http.StatusNotModified && isKnown:
		return reply{body: known.body, next: got.next}, nil
	case response.StatusCode >= http.StatusMultipleChoices:
		return reply{}, g.explain(response, body)
	case err != nil || !json.Valid(body):
		return reply{}, g.outage(true, "GitHub's reply was cut short, or is not JSON.")
	}
	// A full page may gain a next one and stay unchanged, and a 304 need not have a Link.
	if method == http.MethodGet && got.etag != "" && len(body) <= maxCachedSize && !isFullPage(body) && got.next == "" {
		g.remember(address, got)
	}
	return got, nil
}

func isFullPage(body []byte) bool {
	var entries []json.RawMessage
	return json.Unmarshal(body, &entries) == nil && len(entries) >= perPage
}

func (g *GitHub) remember(address string, got reply) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.cached) >= maxCached {
		clear(g.cached)
	}
	g.cached[address] = got
}

func (g *GitHub) request(ctx context.Context, method, address string, payload any) (*http.Request, error) {
	var content []byte
	if payload != nil {
		var err error
		if content, err = json.Marshal(payload); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + g.token}, "Accept": {"application/vnd.github+json"}, "Content-Type": {"application/json"},
		"User-Agent": {"chassis"}, "X-Github-Api-Version": {apiVersion},
	}
	return request, g.checkAddress(request.URL)
}

func (g *GitHub) checkAddress(address *url.URL) error {
	if address.Scheme != g.api.Scheme || !strings.EqualFold(address.Host, g.api.Host) {
		return domain.Refuse(domain.Forbidden, "GitHub pointed to another address, %s, where Chassis does not take its token.", g.safe(address.Scheme+"://"+address.Host)).
			Then("Check %s.", config.GitHubAPIVariable)
	}
	return nil
}

// checkRedirect follows a renamed repository, but not a redirect that would turn a write into a read.
func (g *GitHub) checkRedirect(next *http.Request, via []*http.Request) error {
	if next.Method != via[0].Method || len(via) > maxRedirects {
		return domain.Refuse(domain.Conflict, "GitHub says that this has moved.").Then("Name the repository or the issue by its new address.")
	}
	return g.checkAddress(next.URL)
}

// safe makes what came over the network fit for a message.
func (g *GitHub) safe(text string) string {
	return domain.Clip(domain.OneLine(string(process.NewRedactor(g.token).Redact([]byte(text)))), 300)
}

func (g *GitHub) outage(unclear bool, format string, args ...any) *Unavailable {
	detail := g.safe(fmt.Sprintf(format, args...))
	return &Unavailable{domain.Failure{Kind: domain.Outage, Detail: detail, RetryAt: time.Now().Add(outageWait)}, unclear}
}

// limited reads how long to wait: Retry-After, or else the reset of a used-up limit, or else a minute.
func limited(header http.Header) *Unavailable {
	wait := time.Minute
	if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if reset, err := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64); err == nil && header.Get("X-Ratelimit-Remaining") == "0" {
		wait = time.Until(time.Unix(reset, 0))
	}
	retryAt := time.Now().Add(min(max(wait, time.Second), time.Hour))
	return &Unavailable{Failure: domain.Failure{Kind: domain.Quota, Detail: "GitHub is limiting Chassis's requests.", RetryAt: retryAt}}
}

func (g *GitHub) explain(response *http.Response, body []byte) error {
	var said struct {
		Message string
		Errors  []struct{ Message string }
	}
	_ = json.Unmarshal(body, &said) // the status says enough without it
	for _, more := range said.Errors {
		said.Message += " " + more.Message
	}
	status, header := response.StatusCode, response.Header
	refuse := func(code domain.Code, remedy string) error {
		return domain.Refuse(code, "GitHub answered %d to %s %s: %q.", status, response.Request.Method, g.safe(response.Request.URL.Path), g.safe(said.Message)).
			Then("%s", remedy)
	}
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusForbidden &&
		(header.Get("Retry-After") != "" || header.Get("X-Ratelimit-Remaining") == "0" || strings.Contains(strings.ToLower(said.Message), "rate limit")):
		return limited(header)
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return g.outage(true, "GitHub failed with status %d.", status)
	case status == http.StatusUnauthorized:
		return refuse(domain.Unauthenticated, "Put a valid token in "+config.GitHubTokenVariable+".")
	case status == http.StatusForbidden:
		return refuse(domain.Forbidden, "Give the token access to the repository's issues and pull requests.")
	case status == http.StatusNotFound:
		return refuse(domain.NotFound, "Check the name, and that the token can see the repository.")
	case status == http.StatusGone:
		return refuse(domain.NotFound, "The issue was deleted, or the repository has issues switched off.")
	}
	return refuse(domain.Invalid, "Correct what it names.")
}

// read sends a request that changes nothing, and so may be repeated after an outage.
func (g *GitHub) read(ctx context.Context, method, address string, payload, into any) (next string, err error) {
	for attempt := 1; ; attempt++ {
		got, err := g.send(ctx, method, address, payload)
		if err == nil {
			return got.next, json.Unmarshal(got.body, into)
		}
		if failed, ok := errors.AsType[*Unavailable](err); !ok || failed.Kind != domain.Outage || attempt == readAttempts {
			return "", err
		}
		if err := g.wait(ctx, attempt); err != nil {
			return "", err
		}
	}
}

// wait pauses for longer with each attempt, up to a bound.
func (g *GitHub) wait(ctx context.Context, attempt int) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(g.pause << min(attempt-1, 4)):
		return nil
	}
}

func get[T any](ctx context.Context, g *GitHub, address string) (value T, err error) {
	_, err = g.read(ctx, http.MethodGet, address, nil, &value)
	return value, err
}

const perPage = 100

// each visits every entry of a list, page after page.
func each[T any](ctx context.Context, g *GitHub, address string, query url.Values, visit func(T)) error {
	query.Set("per_page", strconv.Itoa(perPage))
	address += "?" + query.Encode()
	for range maxPages {
		var entries []T
		next, err := g.read(ctx, http.MethodGet, address, nil, &entries)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			visit(entry)
		}
		if address = next; next == "" {
			return nil
		}
	}
	return domain.Refuse(domain.TooLarge, "A list on GitHub has more than %d pages.", maxPages).Then("Look on GitHub yourself.")
}

// Succeed takes over the replies that an earlier GitHub has seen. Asking for what is unchanged then costs no quota.
func (g *GitHub) Succeed(earlier *GitHub) {
	earlier.mu.Lock()
	cached := maps.Clone(earlier.cached)
	earlier.mu.Unlock()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cached = cached
}
