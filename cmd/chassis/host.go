package main

import (
	"context"
	"net"
	"net/url"
	"os"
	"sync"
	"time"
)

// host keeps a question's link working: while no server is up, the command that waits serves the dashboard itself.
type host struct {
	*app
	address string
	cancel  context.CancelFunc
	done    chan struct{}

	mu        sync.Mutex
	needed    bool
	dashboard *dashboard
}

// newHost calls moved when it has had to take over from a server that went away.
func (a *app) newHost(ctx context.Context, address string, moved func()) *host {
	ctx, cancel := context.WithCancel(ctx)
	h := &host{app: a, address: address, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(h.done)
		for sleep(ctx, 2*time.Second) {
			if h.start(ctx, false) {
				moved()
			}
		}
	}()
	return h
}

// ensure makes sure that some dashboard is up, from now on.
func (h *host) ensure(ctx context.Context) { h.start(ctx, true) }

// start reports whether it started a dashboard.
func (h *host) start(ctx context.Context, needed bool) (started bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.needed = h.needed || needed; !h.needed || h.dashboard != nil || h.server != nil {
		return false
	}
	_, up, err := h.db.ServerURL(ctx)
	if err != nil || up {
		return false
	}
	if h.dashboard, err = h.serve(ctx); err != nil {
		h.needed = false
		h.say("The dashboard could not be started. %v", err)
		return false
	}
	h.say("No server is up, so this command serves the dashboard, at %s.", h.dashboard.url)
	return true
}

func (h *host) serve(ctx context.Context) (*dashboard, error) {
	listener, err := listen(h.listenAddress())
	if err != nil {
		return nil, err
	}
	d, err := h.serveDashboard(ctx, listener)
	if err != nil {
		_ = listener.Close()
	}
	return d, err
}

// listenAddress leaves the usual port free for a server, unless links point there.
func (h *host) listenAddress() string {
	if h.address != "" || os.Getenv("CHASSIS_LISTEN") != "" {
		return h.address
	}
	public, _ := publicURL()
	u, err := url.Parse(public)
	switch {
	case public == "" || err != nil:
		return "127.0.0.1:0"
	case u.Scheme == "http" && u.Port() != "" && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()):
		return u.Host
	}
	return defaultListen
}

// lastLook gives open pages the time to show how the run ended.
const lastLook = time.Second

func (h *host) stop() {
	if h == nil {
		return
	}
	h.cancel()
	<-h.done
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.dashboard != nil {
		time.Sleep(lastLook)
		h.dashboard.stop()
	}
}
