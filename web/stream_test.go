package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/coder/websocket"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/views"
	"chassis/web/socket"
)

func TestTheStreamHasNoGapOrRepeatAcrossReconnections(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("run", flood(100), "")
	first, api := s.asked("run"), s.program("reader", domain.Viewer)
	seq, head := int64(0), runlog.Genesis
	for code := websocket.StatusCode(-1); code != websocket.StatusNormalClosure; {
		conn := api.socket(fmt.Sprint("/api/v1/runs/run/stream?after=", seq))
		code = drain(t, conn, func(line []byte) bool {
			e, err := runlog.OpenLine(line)
			ok(t, err)
			if e.Seq != seq+1 || e.Prev != head {
				t.Fatalf("entry %d follows entry %d", e.Seq, seq)
			}
			seq, head = e.Seq, e.Hash
			if e.Kind == runlog.ForkEscalated {
				first.ID, first.Digest = e.Fork, e.Digest
				s.decide(first, "go")
			}
			return seq%37 != 0
		})
		_ = conn.CloseNow()
	}
	equal(t, "the last hash", head, s.closed("run").Head)
}

func TestAPageGetsEachRowOnceAndAFloodInBoundedUpdates(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("run", flood(150), "")
	first, reader := s.asked("run"), s.person("reader", domain.Viewer)
	seqs := func(html string) (all []int64) {
		for _, text := range (reply{body: html}).matches(`data-seq="(\d+)"`) {
			seq, _ := strconv.ParseInt(text, 10, 64)
			all = append(all, seq)
		}
		return all
	}
	page := reader.get("/runs/run")
	held, path := seqs(page.body), page.matches(`data-socket="([^"]+)"`)[0]
	// The run moves between the page's rendering and its socket's opening.
	s.decide(first, "go")
	conn := reader.socket(path)
	s.decide(s.asked("run"), "go")
	end := s.closed("run").Seq
	drain(t, conn, func(message []byte) bool {
		var u update
		ok(t, json.Unmarshal(message, &u))
		rows := seqs(u.Rows)
		if len(rows) > views.LogLimit {
			t.Fatalf("one update has %d rows", len(rows))
		}
		held = append(held, rows...)
		held = held[max(len(held)-views.LogLimit, 0):]
		consecutive(t, held, u.Seq)
		return u.Seq < end
	})

	var all []int64
	for path := "/runs/run"; ; {
		r := reader.get(path).is(http.StatusOK)
		all = append(seqs(r.body), all...)
		earlier := r.matches(`id="log-earlier" href="([^"#]+)#log" class`)
		if len(earlier) == 0 {
			break
		}
		path = earlier[0]
	}
	equal(t, "the entries on all pages", int64(len(all)), end)
	consecutive(t, all, end)
	reader.get("/runs/run?at=250").says(`id="entry-250"`, "Go to the newest")
}

func consecutive(t *testing.T, seqs []int64, last int64) {
	t.Helper()
	for i, seq := range seqs {
		if want := last - int64(len(seqs)-1-i); seq != want {
			t.Fatalf("row %d is entry %d, want %d: %v", i, seq, want, seqs)
		}
	}
}

func TestAViewerThatNeverReadsIsDropped(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(set *settings) {
		set.adjust = func(s *Server) {
			s.sockets = socket.NewHub(socket.Limits{Sockets: 8, PerUser: 8, Patience: 200 * time.Millisecond, Recheck: time.Second})
		}
	})
	asked, api := s.question("run"), s.program("reader", domain.Viewer)
	api.socket("/api/v1/runs/run/stream")
	api.socket("/live/runs/run")
	eventually(t, "both are dropped", func() bool { return s.sockets.Open() == 0 })
	s.decide(asked, "hold")
	s.closed("run")
}

func TestSocketsAreCountedAndEndAtShutdown(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(set *settings) {
		set.adjust = func(s *Server) {
			s.sockets = socket.NewHub(socket.Limits{Sockets: 3, PerUser: 2, Patience: time.Hour, Recheck: time.Hour})
		}
	})
	s.question("run")
	one, two := s.program("one", domain.Viewer), s.program("two", domain.Viewer)
	refusal := func(c *client) int { _, status := c.dial("/live/"); return status }
	reading := one.socket("/api/v1/runs/run/stream")
	one.socket("/live/")
	equal(t, "a user's third socket", refusal(one), http.StatusTooManyRequests)
	two.socket("/live/runs/run")
	equal(t, "the server's fourth socket", refusal(two), http.StatusServiceUnavailable)

	ended := make(chan struct{})
	go func() { s.Close(); close(ended) }()
	equal(t, "the close code", drain(t, reading, nil), websocket.StatusGoingAway)
	<-ended
	equal(t, "the open sockets", s.sockets.Open(), 0)
	equal(t, "a socket after the end", refusal(two), http.StatusServiceUnavailable)
}
