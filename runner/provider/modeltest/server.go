package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Server is a running model service.
type Server struct {
	URL string

	t       testing.TB
	script  func(Turn) Reply
	closing chan struct{}
	mu      sync.Mutex
	turns   []Turn
}

// object is a JSON object on the wire.
type object = map[string]any

// api is one wire format.
type api interface {
	read(body []byte) (Turn, error)
	// write streams a reply. Its ids are made from serial.
	write(w io.Writer, t Turn, r Reply, serial int)
	errorBody(status int) object
}

// Serve answers with the script until the test ends. The script is called for one turn at a time.
func Serve(t testing.TB, script func(Turn) Reply) *Server {
	s := &Server{t: t, script: script, closing: make(chan struct{})}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.handler(anthropic{}))
	mux.Handle("POST /v1/responses", s.handler(openAI{}))
	mux.HandleFunc("POST /v1beta/models/{call}", func(w http.ResponseWriter, r *http.Request) {
		if model, streams := strings.CutSuffix(r.PathValue("call"), ":streamGenerateContent"); streams {
			s.handler(gemini{model})(w, r)
			return
		}
		geminiAside(w)
	})
	server := httptest.NewServer(mux)
	s.URL = server.URL
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
	})
	return s
}

// Turns returns the requests that the script has had.
func (s *Server) Turns() []Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.turns)
}

func (s *Server) next(turn Turn) (reply Reply, serial int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turns = append(s.turns, turn)
	return s.script(turn), len(s.turns)
}

func (s *Server) handler(format api) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The CLI was ended.
		}
		turn, err := format.read(body)
		if err != nil {
			s.t.Errorf("the model server cannot read %s: %v", r.URL.Path, err)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		turn.Request = string(body)
		turn.Credential = cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"),
			strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))

		reply, serial := s.next(turn)
		for name, values := range reply.header {
			w.Header()[name] = values
		}
		switch reply.action {
		case hang:
			select {
			case <-r.Context().Done():
			case <-s.closing:
			}
		case refuse:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(reply.status)
			fmt.Fprint(w, marshal(format.errorBody(reply.status)))
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			format.write(w, turn, reply, serial)
		}
	}
}

func marshal(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// send writes a server-sent event that repeats its name as its type.
func send(w io.Writer, name string, data object) {
	data["type"] = name
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, marshal(data))
}

// blocks is content that the APIs give either as a string or as a list.
type blocks []struct {
	Type, Text string
	Content    blocks
}

func (b *blocks) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = fmt.Appendf(nil, `[{"type": "text", "text": %s}]`, data)
	}
	type list blocks
	return json.Unmarshal(data, (*list)(b))
}

func (b blocks) text() string {
	var text strings.Builder
	for _, block := range b {
		text.WriteString(block.Text)
	}
	return text.String()
}
