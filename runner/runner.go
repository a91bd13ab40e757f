// Package runner drives runs: it turns everything that happens into an event,
// commits what the reducer makes of it, and has the effects performed.
package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"chassis/domain"
	"chassis/domain/delivery"
	"chassis/domain/reducer"
	"chassis/domain/state"
	"chassis/runner/evidence"
	"chassis/runner/feed"
	"chassis/runner/notify"
	"chassis/runner/perform"
	"chassis/runner/process"
	"chassis/storage"
)

// defaultParallel is how many commands and dispatches a node runs at once.
const defaultParallel = 32

// Options describes the node that a runner is.
type Options struct {
	// Home is Chassis's data folder.
	Home string
	// Host names this machine in claims and logs. The default is its host name.
	Host string
	// Environ is the environment that the allow-list is applied to.
	Environ []string
	// Hide lists what work must not see besides Home.
	Hide []string
	// Parallel bounds the commands and dispatches under way on this node.
	Parallel int
	// Role is all by default. Providers names the only ones that a server takes dispatches for.
	Role      domain.NodeRole
	Providers []string
	// Lease is how long a claim outlives its owner.
	Lease time.Duration
	Log   *slog.Logger
	// Notify gets its key, home and log from the options above.
	Notify notify.Options
}

// Runner is one process's part in the runs of a database. It is safe for concurrent use.
type Runner struct {
	db        *storage.DB
	node      string
	role      domain.NodeRole
	lease     time.Duration
	log       *slog.Logger
	evidence  *evidence.Store
	feed      *feed.Feed
	performer *perform.Performer
	meters    *meters
	notifier  *notify.Notifier

	// Close first ends closing and waits for the drivers, whose claims are
	// renewed meanwhile. Then it ends life, and waits for background.
	closing      context.Context
	beginClosing context.CancelCauseFunc
	owning       sync.WaitGroup
	life         context.Context
	end          context.CancelFunc
	background   sync.WaitGroup
	// attend starts listening for hints, renewing claims and sending notifications, once.
	attend func()

	// serving says that Serve has been called, and draining ends with BeginDrain.
	serving       atomic.Bool
	draining      context.Context
	beginDraining context.CancelFunc
	lacks         *lacks
	sweeps        chan struct{}
	// firingOn holds the names of the repositories whose schedules this node is firing.
	firingOn sync.Map

	mu          sync.Mutex
	drivers     map[string]*driver
	definitions map[definitionKey]*reducer.Definition
	// nodes is the list as of the last beat.
	nodes []domain.Node
}

// New returns a runner. It drives nothing until Serve or Carry is called.
func New(db *storage.DB, o Options) (*Runner, error) {
	home, err := filepath.Abs(o.Home)
	if err == nil {
		err = os.MkdirAll(home, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("make the home folder: %w", err)
	}
	host, _ := os.Hostname() // only a label
	r := &Runner{
		db: db, node: fmt.Sprintf("%s-%d-%s", cmp.Or(o.Host, host), os.Getpid(), randomName(6)),
		lease: cmp.Or(o.Lease, storage.DefaultLease), log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		evidence: evidence.NewStore(db), feed: feed.New(db), meters: newMeters(db),
		drivers: map[string]*driver{}, definitions: map[definitionKey]*reducer.Definition{},
		role: cmp.Or(o.Role, domain.AllNode), sweeps: make(chan struct{}, 1),
	}
	r.performer = perform.New(db, r.evidence, perform.Options{
		Node: r.node, Home: home, Environ: o.Environ, Hide: o.Hide, Parallel: cmp.Or(o.Parallel, defaultParallel), Log: r.log,
		Providers: o.Providers,
	})
	o.Notify.Home, o.Notify.Log = home, r.log
	o.Notify.SecretKey, _ = process.Lookup(o.Environ, notify.KeyVariable)
	r.notifier = notify.New(db, o.Notify)
	r.closing, r.beginClosing = context.WithCancelCause(context.Background())
	r.life, r.end = context.WithCancel(context.Background())
	r.draining, r.beginDraining = context.WithCancel(context.Background())
	r.lacks = &lacks{life: r.life, changed: r.sweepSoon, findings: map[string]*finding{}}
	r.attend = sync.OnceFunc(func() {
		r.background.Go(func() { db.Listen(r.life, r.hinted) })
		r.background.Go(r.renewClaims)
		r.background.Go(r.watchSchema)
		r.notifier.Wake()
	})
	return r, nil
}

// Node names this process in claims and logs.
func (r *Runner) Node() string { return r.node }

// Notifier keeps the channels.
func (r *Runner) Notifier() *notify.Notifier { return r.notifier }

// Close stops this process's work and releases its claims, leaving its runs open for another.
func (r *Runner) Close() {
	r.beginClosing(nil)
	r.owning.Wait()
	r.notifier.Close()
	r.end()
	r.background.Wait()
	r.lacks.wait()
	r.performer.Close()
}

func randomName(length int) string { return strings.ToLower(rand.Text()[:length]) }

// Run is a run as it stands, with what was frozen into it.
type Run struct {
	*reducer.Definition
	State *state.State
}

// Summary sums the run up.
func (r Run) Summary() state.Summary {
	sum := r.State.Summary(r.Profile)
	sum.Delivery = delivery.Of(r.Profile, r.State)
	return sum
}
