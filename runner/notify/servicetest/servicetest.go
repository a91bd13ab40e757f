// Package servicetest stands in for the notification services on loopback. Each
// server refuses what its service's documentation says is refused, and fails
// the test when Chassis sends that, or something that would mention or format.
package servicetest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"chassis/domain/notice"
)

// Token is the secret part of every server's URL.
const Token = "s3cretT0kenOfTheChannel"

const patience = 90 * time.Second

// Message is what a person would see.
type Message struct {
	// Text is all the words, with the service's escapes undone. Link is what a tap opens.
	Text, Link string
	Header     http.Header
	// Body is the request's, decrypted if it was a push.
	Body []byte
}

// Says reports whether the text reads so, whatever invisible joiners it has.
func (m Message) Says(text string) bool {
	return strings.Contains(strings.ReplaceAll(m.Text, "\u2060", ""), text)
}

// Reply is a scripted response.
type Reply struct {
	Status int
	Body   string
	// Header holds names and values in turn.
	Header []string
	// Pause is how long the reply asks to be left alone. A request within that time fails the test.
	Pause time.Duration
	// Hang has the request go unanswered until its sender gives up or the test ends.
	Hang bool
}

// Server is one channel of one service.
type Server struct {
	// URL is what a channel is added with.
	URL string

	t      testing.TB
	kind   notice.Service
	server *httptest.Server
	over   chan struct{}
	device device

	mu       sync.Mutex
	secret   string
	script   []Reply
	requests []http.Header
	messages []Message
	// notBefore is the end of the pause that the server last asked for.
	notBefore time.Time
	// allowance is nil for a service that has none.
	allowance *rate.Limiter
}

// ntfy allows a burst of requests by default, and then one for each refill.
const (
	ntfyBurst  = 60
	ntfyRefill = 5 * time.Second
)

// protocol is how one service takes a message.
type protocol struct {
	path string
	read func(*Server, *http.Request, []byte) (Message, error)
	// accept and refuse are its replies to a valid request and to an invalid one.
	accept, refuse Reply
	// gap is the least time between two messages.
	gap time.Duration
}

var protocols = map[notice.Service]protocol{
	notice.Slack:    {"/services/T0/B0/" + Token, readSlack, Reply{Status: 200, Body: "ok"}, Reply{Status: 400, Body: "invalid_payload"}, time.Second},
	notice.Discord:  {"/api/webhooks/1/" + Token, readDiscord, Reply{Status: 200, Body: `{"id":"1"}`}, Reply{Status: 400, Body: `{"code":50035,"message":"Invalid Form Body"}`}, 0},
	notice.Teams:    {"/workflows/" + strings.Repeat("0a", 130) + "/invoke?api-version=1&sig=" + Token, readTeams, Reply{Status: 202}, Reply{Status: 400}, 0},
	notice.Telegram: {"/bot1:" + Token + "/sendMessage?chat_id=5000000000", readTelegram, Reply{Status: 200, Body: `{"ok":true}`}, Reply{Status: 400, Body: `{"ok":false,"description":"Bad Request"}`}, time.Second},
	notice.Ntfy:     {"/alerts", readNtfy, Reply{Status: 200, Body: `{"event":"message"}`}, Reply{Status: 400, Body: `{"error":"invalid request"}`}, 0},
	notice.Webhook:  {"/hooks/" + Token, readWebhook, Reply{Status: 204}, Reply{Status: 401}, 0},
	notice.Push:     {"/push/" + Token, readPush, Reply{Status: 201}, Reply{Status: 400}, 0},
}

// Start serves until the test ends. A push service speaks TLS, and needs Transport.
func Start(t testing.TB, kind notice.Service) *Server {
	t.Helper()
	s := &Server{t: t, kind: kind, over: make(chan struct{})}
	if s.server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve)); kind == notice.Push {
		s.device = newDevice(t)
		s.server.StartTLS()
	} else {
		s.server.Start()
	}
	t.Cleanup(func() { close(s.over); s.server.Close() })
	if s.URL = s.server.URL + protocols[kind].path; kind == notice.Ntfy {
		s.URL = strings.Replace(s.URL, "://", "://:"+Token+"@", 1)
		s.allowance = rate.NewLimiter(rate.Every(ntfyRefill), ntfyBurst)
	}
	return s
}

// Transport trusts the certificate of every server of this package.
func (s *Server) Transport() http.RoundTripper { return s.server.Client().Transport }

// Trust gives a webhook's receiver its secret, and a push service the key that its device subscribed with.
func (s *Server) Trust(secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.secret = secret
}

// Spend uses up what is left of ntfy's allowance, as another publisher at the same address would.
func (s *Server) Spend() { s.allowance.ReserveN(time.Now(), int(s.allowance.Tokens())) }

// Script has the next valid requests get these replies, and not be taken.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, replies...)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	reply := s.judge(r, body)
	if reply.Hang {
		select {
		case <-r.Context().Done():
		case <-s.over:
		}
		panic(http.ErrAbortHandler)
	}
	for pair := range slices.Chunk(reply.Header, 2) {
		w.Header().Set(pair[0], pair[1])
	}
	w.WriteHeader(reply.Status)
	_, _ = io.WriteString(w, reply.Body) // The sender may have gone.
}

func (s *Server) judge(r *http.Request, body []byte) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := protocols[s.kind]
	s.requests = append(s.requests, r.Header)
	if time.Now().Before(s.notBefore) {
		s.t.Errorf("%s got a request while it wanted a pause", s.kind)
		return Reply{Status: http.StatusTooManyRequests, Header: []string{"Retry-After", "1"}}
	}
	if s.allowance != nil && !s.allowance.Allow() {
		s.notBefore = time.Now().Add(ntfyRefill)
		return Reply{Status: http.StatusTooManyRequests, Body: `{"code":42901,"http":429,"error":"limit reached: too many requests"}`}
	}
	m, err := p.read(s, r, body)
	if wanted, _, _ := strings.Cut(p.path, "?"); r.Method != http.MethodPost || r.URL.Path != wanted && s.kind != notice.Ntfy {
		err = fmt.Errorf("it is %s %s", r.Method, r.URL.Path)
	}
	if err != nil {
		s.t.Errorf("%s refused a request: %v\n%.1500q", s.kind, err, body)
		return p.refuse
	}
	if len(s.script) > 0 {
		reply := s.script[0]
		s.script, s.notBefore = s.script[1:], time.Now().Add(reply.Pause)
		return reply
	}
	if m.Header = r.Header; m.Body == nil {
		m.Body = body
	}
	s.messages, s.notBefore = append(s.messages, m), time.Now().Add(p.gap)
	return p.accept
}

// Messages lists what the service has taken.
func (s *Server) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// Requests lists the headers of every request, taken or not.
func (s *Server) Requests() []http.Header {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Await returns the first message that says the text, once there is one.
func (s *Server) Await(text string) Message {
	s.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		for _, m := range s.Messages() {
			if m.Says(text) {
				return m
			}
		}
	}
	var texts []string
	for _, m := range s.Messages() {
		texts = append(texts, m.Text)
	}
	s.t.Fatalf("no message to %s says %q: %q", s.kind, text, texts)
	return Message{}
}
