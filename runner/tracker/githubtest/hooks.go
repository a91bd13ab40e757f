package githubtest

import (
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// When is the moment at which a hook acts on a request.
type When string

// The moments, which lie on either side of the request's taking effect.
const (
	Before When = "before"
	After  When = "after"
)

// Hook acts on one request. Those of an endpoint are used in the order in which they were set.
type Hook struct {
	when When
	// reply answers in the server's place. Without it, the request is held.
	reply            func(http.ResponseWriter)
	reached, decided chan struct{}
	decide           sync.Once
	dropped          bool
}

func (s *Server) hook(op Op, when When, reply func(http.ResponseWriter)) *Hook {
	h := &Hook{when: when, reply: reply, reached: make(chan struct{}), decided: make(chan struct{})}
	s.locked(func() { s.hooks[op] = append(s.hooks[op], h) })
	return h
}

// Hold keeps the next request waiting. If its client goes first, by a time-out or by being killed, it is dropped.
func (s *Server) Hold(op Op, when When) *Hook { return s.hook(op, when, nil) }

// Drop cuts the next request's connection without a reply.
func (s *Server) Drop(op Op, when When) { s.Hold(op, when).Drop() }

// Fail answers the next request with a status, a message and any headers.
func (s *Server) Fail(op Op, when When, status int, message string, header http.Header) {
	s.hook(op, when, func(w http.ResponseWriter) {
		maps.Copy(w.Header(), header)
		fail(w, status, message)
	})
}

// Limit answers the next request as a secondary limit does, with 403 or 429 and the seconds to wait.
func (s *Server) Limit(op Op, status, seconds int) {
	s.Fail(op, Before, status, "You have exceeded a secondary rate limit.", http.Header{"Retry-After": {strconv.Itoa(seconds)}})
}

// Exhaust answers the next request as the primary limit does, with 403 or 429 and the time of its reset.
func (s *Server) Exhaust(op Op, status int, reset time.Time) {
	s.Fail(op, Before, status, "API rate limit exceeded.",
		http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {strconv.FormatInt(reset.Unix(), 10)}})
}

// Reached is closed once a request has come to the hook.
func (h *Hook) Reached() <-chan struct{} { return h.reached }

// Release lets the held request go on.
func (h *Hook) Release() { h.decide.Do(func() { close(h.decided) }) }

// Drop cuts the held request's connection.
func (h *Hook) Drop() {
	h.decide.Do(func() {
		h.dropped = true
		close(h.decided)
	})
}

// arrive counts a request, and returns its hook or nil.
func (s *Server) arrive(op Op) (h *Hook) {
	s.locked(func() {
		if s.requests[op]++; len(s.hooks[op]) > 0 {
			h, s.hooks[op] = s.hooks[op][0], s.hooks[op][1:]
		}
	})
	return h
}

// intercepts reports whether the hook has answered the request.
func (h *Hook) intercepts(now When, w http.ResponseWriter, r *http.Request, closed <-chan struct{}) bool {
	if h == nil || h.when != now {
		return false
	}
	close(h.reached)
	if h.reply != nil {
		h.reply(w)
		return true
	}
	select {
	case <-h.decided:
		if !h.dropped {
			return false
		}
	case <-r.Context().Done():
	case <-closed:
	}
	panic(http.ErrAbortHandler)
}
