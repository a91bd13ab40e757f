// Package client reads and steers the runs of a Chassis server through its API, with no database and no data folder.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"chassis/domain"
	"chassis/runner"
)

const (
	api = "/api/v1"
	// maxReply bounds a reply that is held in memory.
	maxReply = 256 << 20
	// patience is how long a server may take to begin a reply. Starting a run can mean fetching a repository.
	patience = 30 * time.Minute
)

// Client is one user's connection to a server. It is safe for concurrent use.
type Client struct {
	// URL is the server's scheme and host. HTTP follows no redirect.
	URL  string
	HTTP *http.Client

	token string
	mu    sync.Mutex
	// last is the run that was loaded last, so that loading it again reads only what is new.
	last runner.Run
}

// New refuses an address to which the token would travel in the clear. It sends nothing.
func New(server, token string) (*Client, error) {
	server, token = strings.TrimRight(strings.TrimSpace(server), "/"), strings.TrimSpace(token)
	u, err := url.Parse(server)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || server != u.Scheme+"://"+u.Host {
		return nil, domain.Refuse(domain.Invalid, "CHASSIS_SERVER is not a server's address.").
			Then("Give a scheme and a host, with no path and no password: https://chassis.example.com.")
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && u.Hostname() != "localhost" && !ip.IsLoopback() {
		return nil, domain.Refuse(domain.Invalid, "CHASSIS_SERVER is %s, and a token is sent over plain http only to this machine.", server).
			Then("Use the server's https address, or a tunnel from localhost.")
	}
	if token == "" {
		return nil, domain.Refuse(domain.Unauthenticated, "CHASSIS_SERVER is set, and CHASSIS_TOKEN is not.").
			Then("Create a token at %s/settings/tokens.", server)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = patience
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{URL: server, HTTP: &http.Client{Transport: transport, CheckRedirect: stay}, token: token}, nil
}

func runPath(id string) string { return api + "/runs/" + url.PathEscape(id) }

func (c *Client) header() http.Header { return http.Header{"Authorization": {"Bearer " + c.token}} }

// send returns a reply that succeeded, whose body the caller closes.
func (c *Client) send(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.URL+path, body)
	if err != nil {
		return nil, err
	}
	req.Header = c.header()
	req.Header.Set("Content-Type", "application/json")
	res, err := c.HTTP.Do(req)
	if err != nil {
		return nil, c.unreachable(ctx, err)
	}
	if res.StatusCode/100 != 2 {
		defer res.Body.Close()
		return nil, c.refusalIn(res)
	}
	return res, nil
}

func (c *Client) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return domain.Refuse(domain.Unavailable, "The server %s does not answer: %v.", c.URL, err).Then("Check CHASSIS_SERVER, and that the server is up.")
}

func (c *Client) refusalIn(res *http.Response) error {
	var reply struct{ Error *domain.Refusal }
	switch {
	case res.StatusCode/100 == 3:
		return domain.Refuse(domain.Invalid, "The server %s redirects to %q, and a token follows no redirect.", c.URL, domain.Clip(res.Header.Get("Location"), 200)).
			Then("Set CHASSIS_SERVER to the server's own address.")
	case json.NewDecoder(io.LimitReader(res.Body, 1<<20)).Decode(&reply) == nil && reply.Error != nil && reply.Error.Reason != "":
		return reply.Error
	case res.StatusCode/100 == 5:
		return domain.Refuse(domain.Unavailable, "The server %s answers with the status %d.", c.URL, res.StatusCode).Then("Try again in a moment.")
	}
	return c.stranger()
}

func (c *Client) stranger() error {
	return domain.Refuse(domain.Invalid, "%s does not answer as a Chassis server does.", c.URL).Then("Check CHASSIS_SERVER, and any proxy before the server.")
}

// exchange returns a whole reply, and the address of the page after it.
func (c *Client) exchange(ctx context.Context, method, path string, body io.Reader) (content []byte, next string, err error) {
	res, err := c.send(ctx, method, path, body)
	if err != nil {
		return nil, "", err
	}
	defer res.Body.Close()
	if content, err = io.ReadAll(io.LimitReader(res.Body, maxReply)); err != nil {
		return nil, "", c.unreachable(ctx, err)
	} else if len(content) == maxReply {
		return nil, "", domain.Refuse(domain.TooLarge, "The server's reply is larger than %d MiB.", maxReply>>20).Then("Use the server's own terminal.")
	}
	next, _, _ = strings.Cut(strings.TrimPrefix(res.Header.Get("Link"), "<"), ">")
	return content, next, nil
}

// get also returns the query of the next page, which is empty on the last. The link's host is never used.
func get[T any](ctx context.Context, c *Client, path string) (value T, next url.Values, err error) {
	content, link, err := c.exchange(ctx, http.MethodGet, path, nil)
	if err != nil {
		return value, nil, err
	}
	u, err := url.Parse(link)
	if err != nil || json.Unmarshal(content, &value) != nil {
		return value, nil, c.stranger()
	}
	return value, u.Query(), nil
}

// members is the body of a request.
type members map[string]any

// post returns the id of the run in the reply, if it holds one.
func (c *Client) post(ctx context.Context, path string, body members) (string, error) {
	content, err := json.Marshal(body)
	if err != nil {
		return "", err
	}
	if content, _, err = c.exchange(ctx, http.MethodPost, path, bytes.NewReader(content)); err != nil {
		return "", err
	}
	if !json.Valid(content) {
		return "", c.stranger()
	}
	var reply struct{ ID string }
	_ = json.Unmarshal(content, &reply) // the kill switches come as an array
	return reply.ID, nil
}
