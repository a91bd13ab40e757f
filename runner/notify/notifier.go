// Package notify keeps the channels, and sends them the messages that commits have queued.
package notify

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"chassis/domain/notice"
	"chassis/storage"
)

const (
	// sweepInterval finds what a process left behind that neither a job nor a commit of ours announces.
	sweepInterval = 5 * time.Second
	// lastCall is how long Close goes on sending, and lastLook how often it looks at what other processes hold.
	lastCall = 8 * time.Second
	lastLook = 100 * time.Millisecond
)

// Options is what a notifier needs.
type Options struct {
	// SecretKey is the installation's secret key. When it is empty, the key is a file in Home.
	SecretKey, Home string
	// Base returns the address that the link of such a message begins with.
	Base func(context.Context, notice.Kind) string
	// PushTransport replaces the transport to push services, which reaches public addresses only.
	PushTransport http.RoundTripper
	Log           *slog.Logger
}

// Notifier is one process's part in sending. Each channel with something due
// has a goroutine of its own, so none waits for another. It is safe for concurrent use.
type Notifier struct {
	db         *storage.DB
	options    Options
	chat, push *http.Client

	life    context.Context
	end     context.CancelFunc
	closing chan struct{}
	woken   chan struct{}
	start   sync.Once
	warn    sync.Once
	running sync.WaitGroup
	// Close sends what is due, for a few seconds at most. The rest stays queued for the next process.
	Close func()

	mu      sync.Mutex
	sending map[string]bool
}

// New returns a notifier. It costs nothing until it is first woken.
func New(db *storage.DB, o Options) *Notifier {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Base == nil {
		o.Base = func(context.Context, notice.Kind) string { return "" }
	}
	if o.PushTransport == nil {
		o.PushTransport = publicTransport()
	}
	n := &Notifier{
		db: db, options: o, chat: newClient(http.DefaultTransport), push: newClient(o.PushTransport),
		closing: make(chan struct{}), woken: make(chan struct{}, 1), sending: map[string]bool{},
	}
	n.life, n.end = context.WithCancel(context.Background())
	n.Close = sync.OnceFunc(n.close)
	return n
}

// Wake has the notifier look for due deliveries, now and from now on. It never blocks.
func (n *Notifier) Wake() {
	n.start.Do(func() { n.running.Go(n.watch) })
	select {
	case n.woken <- struct{}{}:
	default:
	}
}

func (n *Notifier) close() {
	n.start.Do(func() {})
	close(n.closing)
	defer n.end()
	defer time.AfterFunc(lastCall, n.end).Stop()
	n.running.Wait()
}

func (n *Notifier) watch() {
	for {
		select {
		case <-n.closing:
			n.finish()
			return
		case <-n.woken:
		case <-time.After(n.launch().or(sweepInterval)):
		}
	}
}

// finish goes on while anything can still be sent in time.
func (n *Notifier) finish() {
	for deadline := time.Now().Add(lastCall); ; {
		n.mu.Lock()
		busy := len(n.sending) > 0
		n.mu.Unlock()
		// A send that ends after this look may have been given a retry, so busy is read first.
		if next := n.launch(); !busy && (!next.exists || next.wait > time.Until(deadline)) {
			return
		}
		select {
		case <-n.life.Done():
			return
		case <-n.woken:
		case <-time.After(lastLook):
		}
	}
}

// upcoming is when the next delivery that this process can send is due.
type upcoming struct {
	exists bool
	wait   time.Duration
}

// or returns the wait, if that is shorter than limit. What is due already has a sender, which wakes the notifier as it ends.
func (u upcoming) or(limit time.Duration) time.Duration {
	if !u.exists {
		return limit
	}
	return min(max(u.wait, lastLook), limit)
}

// launch starts a sender for each channel that has something due.
func (n *Notifier) launch() (next upcoming) {
	backlogs, err := n.db.Backlogs(n.life)
	if len(backlogs) == 0 {
		n.trouble(err)
		return next
	}
	k, err := n.key()
	if err != nil {
		n.trouble(err)
		return next
	}
	id := k.id()
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, b := range backlogs {
		if b.KeyID != id && b.Wait <= 0 {
			n.warn.Do(func() {
				n.options.Log.Warn("messages wait for a channel that was added under another secret key", "channel", b.Channel, "set", KeyVariable)
			})
		}
		if b.KeyID != id || n.sending[b.Channel] {
			continue
		}
		if !next.exists || b.Wait < next.wait {
			next = upcoming{exists: true, wait: b.Wait}
		}
		if b.Wait <= 0 {
			n.sending[b.Channel] = true
			n.running.Go(func() { n.drain(k, b.Channel) })
		}
	}
	return next
}

// drain sends a channel's due deliveries, one after another.
func (n *Notifier) drain(k key, channel string) {
	for more := true; more; {
		var err error
		if more, err = n.takeTurn(k, channel); err != nil {
			n.trouble(err)
			select {
			case <-n.closing:
			case <-time.After(time.Second):
			}
		}
	}
	n.mu.Lock()
	delete(n.sending, channel)
	n.mu.Unlock()
	n.Wake()
}

// trouble notes an error of the database or the key. The next look tries again, and the list of channels names a bad key.
func (n *Notifier) trouble(err error) {
	if err != nil && n.life.Err() == nil {
		n.options.Log.Debug("notifications are waiting", "error", err)
	}
}
