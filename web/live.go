package web

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/views"
	"chassis/web/socket"
)

const (
	// pace is the least time between a page's updates. A flood of entries becomes a few updates.
	pace = 150 * time.Millisecond
	// heartbeat is the most, so that the script can tell a quiet page from a dead line.
	heartbeat = 15 * time.Second
	// transcriptPace is how often a page that shows work under way looks again.
	transcriptPace = time.Second
)

// update is one message to the page's script.
type update struct {
	Fragments []string `json:"fragments,omitempty"`
	Rows      string   `json:"rows,omitempty"`
	Seq       int64    `json:"seq,omitempty"`
	Title     string   `json:"title,omitempty"`
}

// follower keeps one open page current.
type follower struct {
	screen
	viewer views.Viewer
	after  int64
	// sent holds the digest of each fragment as the page has it.
	sent map[int]domain.Digest
}

func (s *Server) followScreen(open screenOpener) echo.HandlerFunc {
	return func(c echo.Context) error {
		screen, err := open(c)
		if err != nil {
			return err
		}
		f := &follower{screen: screen, viewer: viewerOf(c), sent: map[int]domain.Digest{}}
		if f.after, err = count(c, "after"); err != nil {
			return err
		}
		if err := needSocket(c); err != nil {
			return err
		}
		return s.serveSocket(c, func(ctx context.Context, send func([]byte) error) error { return s.follow(ctx, f, send) })
	}
}

func (s *Server) follow(ctx context.Context, f *follower, send func([]byte) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var changed <-chan struct{}
	if f.run == "" {
		changed = s.runner.Changes(ctx)
	}
	for {
		data, err := f.load(ctx, f.after)
		if err != nil {
			return err
		}
		f.viewer.Now = time.Now()
		page := data.Page(f.viewer)
		message, err := f.update(ctx, page)
		if err != nil {
			return err
		}
		if err := send(message); err != nil {
			return err
		}
		if page.Done {
			return beat(ctx, send)
		}
		if changed == nil {
			changed = s.entriesAfter(ctx, f.run, page.Seq, stop)
		}
		if err := rest(ctx, page, changed); err != nil {
			return err
		}
	}
}

// entriesAfter signals that a run's log has grown. Signals merge.
func (s *Server) entriesAfter(ctx context.Context, run string, after int64, fail func(error)) <-chan struct{} {
	changed := make(chan struct{}, 1)
	go func() {
		err := s.runner.Follow(ctx, run, after, func(runlog.Sealed) error {
			select {
			case changed <- struct{}{}:
			default:
			}
			return nil
		})
		if err != nil {
			fail(err)
		}
	}()
	return changed
}

// rest waits until the page is worth loading again.
func rest(ctx context.Context, page views.Page, changed <-chan struct{}) error {
	longest := heartbeat
	if page.Busy {
		longest = transcriptPace
	}
	paced := time.After(pace)
	select {
	case <-ctx.Done():
	case <-time.After(longest):
	case <-changed:
		<-paced
	}
	return context.Cause(ctx)
}

func beat(ctx context.Context, send func([]byte) error) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(heartbeat):
			if err := send([]byte("{}")); err != nil {
				return err
			}
		}
	}
}

// update encodes what the page lacks.
func (f *follower) update(ctx context.Context, page views.Page) ([]byte, error) {
	u := update{Seq: page.Seq, Title: page.FullTitle()}
	for i, fragment := range page.Fragments {
		html, err := htmlOf(ctx, fragment)
		if err != nil {
			return nil, err
		}
		if digest := domain.DigestOf(html); f.sent[i] != digest {
			f.sent[i], u.Fragments = digest, append(u.Fragments, string(html))
		}
	}
	if page.Rows != nil {
		html, err := htmlOf(ctx, page.Rows)
		if err != nil {
			return nil, err
		}
		u.Rows = string(html)
	}
	f.after = page.Seq
	var message bytes.Buffer
	encoder := json.NewEncoder(&message)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(u); err != nil {
		return nil, fmt.Errorf("encode an update: %w", err)
	}
	return message.Bytes(), nil
}

func needSocket(c echo.Context) error {
	if !c.IsWebSocket() || c.Request().Method != http.MethodGet {
		return domain.Refuse(domain.Invalid, "This address is a websocket.").
			Then("Connect with a websocket client. A proxy must pass on the Upgrade and Connection headers.")
	}
	return nil
}

// serveSocket runs a feed for as long as the caller stays who they were.
func (s *Server) serveSocket(c echo.Context, run func(context.Context, func([]byte) error) error) error {
	who := callerOf(c)
	return s.sockets.Serve(c.Response(), c.Request(), socket.Feed{
		User: who.Name,
		Run: func(ctx context.Context, send func([]byte) error) error {
			return contained(func() error { return run(ctx, send) })
		},
		Check: func(ctx context.Context) error {
			user, err := s.userOf(ctx, who)
			if err == nil && user != who.User {
				return domain.Refuse(domain.Stale, "The user's role has changed.")
			}
			return err
		},
	})
}
