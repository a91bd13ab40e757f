package web

import (
	"context"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"chassis/domain"
)

// client is a browser without scripts, or a program with a token. It follows no redirect.
type client struct {
	t      testing.TB
	base   string
	http   *http.Client
	header http.Header
	// csrf is the form token of the last page that had one.
	csrf string
}

func (s *site) stranger() *client {
	jar, err := cookiejar.New(nil)
	ok(s.t, err)
	return &client{t: s.t, base: s.url, header: http.Header{}, http: &http.Client{
		Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (s *site) program(name string, role domain.Role) *client {
	return s.stranger().with("Authorization", "Bearer "+s.token(name, role))
}

func (s *site) person(name string, role domain.Role) *client {
	s.t.Helper()
	c, link := s.stranger(), s.link(name, role, "/")
	c.get(link).is(http.StatusOK)
	c.submit(link).is(http.StatusSeeOther)
	c.get("/settings/devices").is(http.StatusOK)
	return c
}

// with returns the same client with one more header.
func (c *client) with(name, value string) *client {
	other := *c
	other.header = c.header.Clone()
	other.header.Set(name, value)
	return &other
}

type reply struct {
	t       testing.TB
	request string
	status  int
	header  http.Header
	body    string
}

var csrfField = regexp.MustCompile(`name="csrf" value="([^"]+)"`)

func (c *client) do(method, path, contentType, body string) reply {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.base+path, strings.NewReader(body))
	ok(c.t, err)
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", contentType)
	response, err := c.http.Do(request)
	ok(c.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	ok(c.t, err)
	if match := csrfField.FindSubmatch(content); match != nil {
		c.csrf = string(match[1])
	}
	r := reply{t: c.t, request: method + " " + path, status: response.StatusCode, header: response.Header, body: string(content)}
	if err := conforms(request, body, r); err != nil {
		c.t.Errorf("%s does not match openapi.yaml: %v", r.request, err)
	}
	return r
}

func (c *client) get(path string) reply {
	c.t.Helper()
	return c.do(http.MethodGet, path, "", "")
}

func (c *client) post(path, body string) reply {
	c.t.Helper()
	return c.do(http.MethodPost, path, "application/json", body)
}

// submit sends a form of names and values, with the form token unless they name another.
func (c *client) submit(path string, fields ...string) reply {
	c.t.Helper()
	form := url.Values{"csrf": {c.csrf}}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return c.do(http.MethodPost, path, "application/x-www-form-urlencoded", form.Encode())
}

func (c *client) signIn(name, password string) reply {
	c.t.Helper()
	c.get("/signin")
	return c.submit("/signin", "name", name, "password", password)
}

// dial opens a websocket, or returns the status that refused it.
func (c *client) dial(path string) (*websocket.Conn, int) {
	c.t.Helper()
	conn, response, err := websocket.Dial(c.t.Context(), c.base+path, &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: c.header}) //nolint:bodyclose // Dial owns the body.
	if response == nil {
		c.t.Fatal(err)
		return nil, 0
	}
	if conn != nil {
		conn.SetReadLimit(8 << 20)
		c.t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return conn, response.StatusCode
}

func (c *client) socket(path string) *websocket.Conn {
	c.t.Helper()
	conn, status := c.dial(path)
	if conn == nil {
		c.t.Fatalf("the socket %s was refused with %d", path, status)
	}
	return conn
}

// drain passes on each message until each returns false or the socket closes, and returns the close code.
func drain(t testing.TB, conn *websocket.Conn, each func([]byte) bool) websocket.StatusCode {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for {
		_, message, err := conn.Read(ctx)
		ok(t, ctx.Err())
		if err != nil || each != nil && !each(message) {
			return websocket.CloseStatus(err)
		}
	}
}

func (r reply) is(status int) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s gave %d, want %d: %s", r.request, r.status, status, domain.Clip(r.text(), 600))
	}
	return r
}

func (r reply) leadsTo(path string) {
	r.t.Helper()
	equal(r.t, "where "+r.request+" leads", r.is(http.StatusSeeOther).header.Get("Location"), path)
}

var tag = regexp.MustCompile(`<[^>]*>`)

// text is the body as a person reads it.
func (r reply) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(r.body, " "))), " ")
}

func (r reply) says(texts ...string) reply {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.text(), text) && !strings.Contains(r.body, text) {
			r.t.Errorf("%s does not say %q: %s", r.request, text, domain.Clip(r.text(), 2500))
		}
	}
	return r
}

func (r reply) lacks(texts ...string) reply {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.body, text) {
			r.t.Errorf("%s holds %q", r.request, text)
		}
	}
	return r
}

func (r reply) refused(status int, code domain.Code) reply {
	r.t.Helper()
	refusal := decode[struct{ Error domain.Refusal }](r.is(status)).Error
	if refusal.Code != code || refusal.Reason == "" {
		r.t.Errorf("%s was refused with %+v, want the code %s and a reason", r.request, refusal, code)
	}
	return r
}

func decode[T any](r reply) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.body), &value); err != nil {
		r.t.Fatalf("%s: %v in %s", r.request, err, domain.Clip(r.body, 300))
	}
	return value
}

// matches returns the first group of each match in the body.
func (r reply) matches(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(r.body, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}
