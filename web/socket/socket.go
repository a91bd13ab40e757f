// Package socket pushes messages down websockets, and ends each one whose reader
// has stalled or lost the right to read. It queues nothing: a feed waits for its write.
package socket

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"chassis/domain"
)

// AccessEnded is the close code for a session or a token that no longer holds.
const AccessEnded websocket.StatusCode = 4401

// Limits bounds a hub.
type Limits struct {
	Sockets, PerUser int
	// Patience is how long a write, or the reply to a ping, may take. It is also the time between pings.
	Patience time.Duration
	// Recheck is the time between checks of a reader's access.
	Recheck time.Duration
}

// Hub holds the open sockets.
type Hub struct {
	limits  Limits
	closing context.Context
	close   context.CancelFunc
	served  sync.WaitGroup

	mu     sync.Mutex
	open   int
	byUser map[string]int
}

// NewHub returns a hub with no sockets.
func NewHub(limits Limits) *Hub {
	h := &Hub{limits: limits, byUser: map[string]int{}}
	h.closing, h.close = context.WithCancel(context.Background())
	return h
}

// Close ends every socket, waits for their feeds, and refuses new ones.
func (h *Hub) Close() {
	h.mu.Lock()
	h.close()
	h.mu.Unlock()
	h.served.Wait()
}

// Open counts the open sockets.
func (h *Hub) Open() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.open
}

// Feed is what one socket carries.
type Feed struct {
	User string
	// Check fails once the reader may no longer read.
	Check func(context.Context) error
	// Run sends messages until it has no more, or ctx ends.
	Run func(ctx context.Context, send func([]byte) error) error
}

var (
	errGone    = errors.New("the reader has gone")
	errClosing = domain.Refuse(domain.Unavailable, "The server is shutting down.").Then("Connect again in a moment.")
)

// Serve upgrades a request, whose origin the caller has checked, and runs the feed.
// It returns a refusal before the upgrade, or a fault of the feed's own after it.
func (h *Hub) Serve(w http.ResponseWriter, r *http.Request, feed Feed) error {
	if err := h.enter(feed.User); err != nil {
		return err
	}
	defer h.leave(feed.User)
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true, CompressionMode: websocket.CompressionNoContextTakeover})
	if err != nil {
		return nil // Accept has told the client what is wrong with its handshake.
	}
	defer func() { _ = conn.CloseNow() }()

	// Ending wire cuts the connection. At shutdown, a reader has a second to take its goodbye.
	wire, cut := context.WithCancel(context.Background())
	defer cut()
	ctx, stop := context.WithCancelCause(context.Background())
	defer context.AfterFunc(h.closing, func() { stop(errClosing); time.AfterFunc(time.Second, cut) })()
	defer context.AfterFunc(conn.CloseRead(wire), func() { stop(errGone) })()

	patiently := func(do func(context.Context) error) error {
		limited, cancel := context.WithTimeout(wire, h.limits.Patience)
		defer cancel()
		if do(limited) != nil {
			return errGone
		}
		return nil
	}
	var tasks sync.WaitGroup
	tasks.Go(func() { stop(every(ctx, h.limits.Recheck, func() error { return feed.Check(ctx) })) })
	tasks.Go(func() { stop(every(ctx, h.limits.Patience, func() error { return patiently(conn.Ping) })) })
	tasks.Go(func() {
		stop(feed.Run(ctx, func(message []byte) error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return patiently(func(ctx context.Context) error { return conn.Write(ctx, websocket.MessageText, message) })
		}))
	})
	<-ctx.Done()
	fault := farewell(conn, context.Cause(ctx))
	cut()
	tasks.Wait()
	return fault
}

// farewell closes the socket with the code for the cause, and returns the cause if it is a fault.
func farewell(conn *websocket.Conn, cause error) (fault error) {
	code, reason := websocket.StatusNormalClosure, ""
	switch {
	case errors.Is(cause, errGone):
		return nil
	case errors.Is(cause, context.Canceled):
	case errors.Is(cause, errClosing):
		code, reason = websocket.StatusGoingAway, "the server is shutting down"
	case domain.IsRefusal(cause, domain.Unauthenticated):
		code, reason = AccessEnded, "access has ended"
	case domain.IsRefusal(cause, domain.Unavailable), domain.IsRefusal(cause, domain.Stale):
		code, reason = websocket.StatusTryAgainLater, "connect again"
	case domain.IsRefusal(cause, domain.NotFound), domain.IsRefusal(cause, domain.Invalid):
		code, reason = websocket.StatusPolicyViolation, "there is nothing to follow at this address"
	default:
		code, reason, fault = websocket.StatusInternalError, "the server failed", cause
	}
	_ = conn.Close(code, reason) // A reader that does not reply changes nothing.
	return fault
}

func every(ctx context.Context, interval time.Duration, do func() error) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(interval):
			if err := do(); err != nil {
				return err
			}
		}
	}
}

func (h *Hub) enter(user string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closing.Err() != nil:
		return errClosing
	case h.byUser[user] >= h.limits.PerUser:
		return domain.Refuse(domain.RateLimited, "You have %d live connections open.", h.limits.PerUser).Then("Close some tabs or streams.")
	case h.open >= h.limits.Sockets:
		return domain.Refuse(domain.Unavailable, "This server has %d live connections open.", h.limits.Sockets).Then("Try again later.")
	}
	h.open++
	h.byUser[user]++
	h.served.Add(1)
	return nil
}

func (h *Hub) leave(user string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open--
	if h.byUser[user]--; h.byUser[user] == 0 {
		delete(h.byUser, user)
	}
	h.served.Done()
}
