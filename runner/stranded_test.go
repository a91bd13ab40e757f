package runner

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
	"chassis/domain/notice"
	"chassis/runner/notify"
	"chassis/runner/notify/servicetest"
	"chassis/storage"
)

func (w *world) channel(r *Runner) *servicetest.Server {
	w.Helper()
	service := servicetest.Start(w.TB, notice.Ntfy)
	_, err := r.notifier.Add(w.ctx, notify.NewChannel{Kind: string(notice.Ntfy), URL: service.URL})
	w.must(err)
	return service
}

func TestAWebNodeAloneSaysThatARunWaitsForANode(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneDispatch)
	w.environ = append(w.environ, "CHASSIS_STRANDED_INTERVAL=50ms")
	web := w.server(Options{Role: domain.WebNode})
	service := w.channel(web)
	w.start(web, result("done"))
	w.equal("whether it says why", service.Await("run is waiting for a node").Says("No node that drives runs is up"), true)
}

func TestRunsThatStayStrandedAreAnnouncedOnceForEachLack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneDispatch)
	r := w.node(Options{})
	// Even a message that the service rejects is not queued again.
	w.channel(r).Script(servicetest.Reply{Status: 400})
	w.must(r.db.AnnounceNode(w.ctx, storage.Presence{Name: "small", Role: domain.RunnerNode}, patience))
	decline := func(id, need string) {
		row, err := r.db.Run(w.ctx, id)
		w.must(err)
		w.must(r.db.Decline(w.ctx, storage.Decline{Run: id, Node: "small", Seq: row.Seq, Need: need, Cause: "It has no " + need + "."}))
	}
	for _, id := range []string{"a", "b", "c"} {
		_, _, err := r.Start(w.ctx, w.plan(id, "true"))
		w.must(err)
	}
	decline("a", "commits a")
	decline("b", "commits b")
	listed, _, err := r.List(w.ctx, storage.Filter{})
	w.must(err)
	w.equal("the causes in the list", [][]string{listed[0].Stranded, listed[1].Stranded}, "[[] [small: It has no commits b.]]")

	look := func(l *lookout) (titles []string) {
		w.must(l.look(w.ctx))
		w.eventually("all is sent", func() bool {
			backlogs, err := r.db.Backlogs(w.ctx)
			w.must(err)
			return len(backlogs) == 0
		})
		channels, err := r.notifier.Channels(w.ctx)
		w.must(err)
		for _, d := range channels[0].Deliveries {
			titles = append(titles, string(d.Status)+": "+d.Title)
		}
		return titles
	}
	const first = "failed: a and 1 other run are waiting for a node"
	one, another := &lookout{Runner: r}, &lookout{Runner: r}
	w.equal("the messages at first sight", len(look(one))+len(look(another)), 0)
	w.equal("those at the second", look(one), []string{first})
	decline("c", "sandbox")
	w.equal("those after another node's second", look(another), []string{first})
	w.equal("those with another lack", look(another), []string{"accepted: c is waiting for a node", first})
}

func TestAListSaysThatARestoreHoldsARunAndNobodyIsAlarmed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneDispatch)
	r := w.node(Options{})
	w.channel(r)
	w.start(r, "true")
	conn, err := pgx.Connect(w.ctx, w.address)
	w.must(err)
	defer conn.Close(w.ctx)
	_, err = conn.Exec(w.ctx, `INSERT INTO switches_off (name, actor) VALUES ('work', $1)`, storage.Restorer)
	w.must(err)
	listed, _, err := r.List(w.ctx, storage.Filter{})
	w.must(err)
	w.equal("the causes", listed[0].Stranded, []string{HeldByRestore})

	l := &lookout{Runner: r}
	w.must(errors.Join(l.look(w.ctx), l.look(w.ctx)))
	channels, err := r.notifier.Channels(w.ctx)
	w.must(err)
	w.equal("the messages", len(channels[0].Deliveries), 0)
}
