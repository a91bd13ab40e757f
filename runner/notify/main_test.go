package notify

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
	"chassis/domain/notice"
	"chassis/domain/state"
	"chassis/runner/notify/servicetest"
	"chassis/storage"
	"chassis/storage/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const base = "https://chassis.test"

// rig is a notifier with its database.
type rig struct {
	*Notifier
	t   *testing.T
	url string
}

func newRig(t *testing.T, changes ...func(*Options)) *rig {
	t.Helper()
	o := Options{Home: t.TempDir(), Base: func(context.Context, notice.Kind) string { return base }}
	for _, change := range changes {
		change(&o)
	}
	r := &rig{t: t, url: pgtest.URL(t)}
	r.Notifier = New(pgtest.OpenAt(t, r.url), o)
	t.Cleanup(r.abort)
	return r
}

// abort closes the notifier without its last call.
func (n *Notifier) abort() {
	n.end()
	n.Close()
}

// add adds a channel on a server of its own.
func (r *rig) add(kind notice.Service, options ...NewChannel) *servicetest.Server {
	r.t.Helper()
	server := servicetest.Start(r.t, kind)
	c := append(options, NewChannel{})[0]
	c.Kind, c.URL = string(kind), server.URL
	added, err := r.Add(r.t.Context(), c)
	ok(r.t, err)
	server.Trust(added.Secret)
	return server
}

func (r *rig) subscribe(user string, server *servicetest.Server) {
	r.t.Helper()
	key, err := r.PushKey()
	ok(r.t, err)
	server.Trust(key)
	var s PushSubscription
	ok(r.t, json.Unmarshal([]byte(server.Subscription()), &s))
	ok(r.t, r.db.EnsureUser(r.t.Context(), user, domain.Approver))
	_, err = r.Subscribe(r.t.Context(), user, "", "A phone", s)
	ok(r.t, err)
}

// commit stores a run whose first transition has these notices, and wakes nobody.
func (r *rig) commit(sum state.Summary, notices ...notice.Notice) {
	r.t.Helper()
	summary, err := json.Marshal(sum)
	ok(r.t, err)
	status := "waiting"
	if sum.Terminal != nil {
		status = "closed"
	}
	_, err = r.db.CreateRun(r.t.Context(), storage.NewRun{ID: sum.ID}, storage.Transition{Status: status, Summary: summary, Notices: notices})
	ok(r.t, err)
}

func news(title string) notice.Notice {
	return notice.Notice{Message: notice.Message{Kind: notice.Closed, At: time.Now(), Title: title, Body: "It ended", Path: "/runs/run", Run: "run"}}
}

// tell commits news and wakes the notifier.
func (r *rig) tell(title string) {
	r.t.Helper()
	r.commit(state.Summary{ID: title}, news(title))
	r.Wake()
}

// await returns the channel's delivery of that title, once it satisfies the condition.
func (r *rig) await(channel, title string, holds func(notice.Delivery) bool) (d notice.Delivery) {
	r.t.Helper()
	eventually(r.t, channel+" has dealt with "+title, func() bool {
		c, err := r.channel(r.t.Context(), channel)
		ok(r.t, err)
		i := slices.IndexFunc(c.Deliveries, func(d notice.Delivery) bool { return d.Title == title && holds(d) })
		if i >= 0 {
			d = c.Deliveries[i]
		}
		return i >= 0
	})
	return d
}

func settled(d notice.Delivery) bool { return d.Status != notice.Pending }

func (r *rig) sql(statement string) (value string) {
	r.t.Helper()
	conn, err := pgx.Connect(r.t.Context(), r.url)
	ok(r.t, err)
	defer conn.Close(r.t.Context())
	ok(r.t, conn.QueryRow(r.t.Context(), statement).Scan(&value))
	return value
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}
