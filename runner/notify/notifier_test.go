package notify

import (
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/notice"
	"chassis/domain/state"
	"chassis/runner/notify/servicetest"
	"chassis/storage"
	"chassis/storage/pgtest"
)

func TestAMessageIsQueuedWithItsCauseOrNotAtAll(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	server := r.add(notice.Ntfy)
	claim, err := r.db.CreateRun(t.Context(), storage.NewRun{ID: "run", Node: "node"}, storage.Transition{Status: "running"})
	ok(t, err)
	step := storage.Transition{Status: "running", Notices: []notice.Notice{news("News")}}
	const counts = `SELECT (SELECT count(*) FROM deliveries) || ' ' || (SELECT count(*) FROM river_job WHERE kind = 'delivery')`

	lost := storage.Claim{Run: "run", Node: "another", Fence: claim.Fence}
	equal(t, "whether a stale owner is fenced", errors.Is(r.db.Commit(t.Context(), lost, step), storage.ErrFenced), true)
	equal(t, "its deliveries and jobs", r.sql(counts), "0 0")
	ok(t, r.db.Commit(t.Context(), claim, step))
	equal(t, "the owner's deliveries and jobs", r.sql(counts), "1 1")

	// Only River tells this notifier.
	stop, err := r.db.StartWaking(t.Context(), nil, r.Wake)
	ok(t, err)
	defer stop()
	server.Await("News")
}

func TestAChannelThatHangsHoldsUpNoOtherAndNoCommit(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	hung, sound := r.add(notice.Ntfy), r.add(notice.Teams)
	for range 20 {
		hung.Script(servicetest.Reply{Hang: true})
	}
	r.tell("First")
	eventually(t, "a request hangs", func() bool { return len(hung.Requests()) > 0 })
	for i := range 20 {
		r.tell(fmt.Sprint("News ", i, "!"))
	}
	sound.Await("News 19!")
	equal(t, "the messages of the sound channel", len(sound.Messages()), 21)
	equal(t, "those of the other", len(hung.Messages()), 0)
}

func TestNodesShareAChannelInOrderAndAtItsPace(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	paced, quick := r.add(notice.Slack), r.add(notice.Discord)
	paced.Script(servicetest.Reply{Status: 429, Header: []string{"Retry-After", "2"}, Pause: 2 * time.Second})
	other := New(pgtest.OpenAt(t, r.url), r.options)
	defer other.abort()
	for i := range 3 {
		r.tell(fmt.Sprint("News ", i))
		other.Wake()
	}
	for name, server := range map[string]*servicetest.Server{"slack": paced, "discord": quick} {
		r.await(name, "News 2", settled)
		equal(t, "the messages to "+name, len(server.Messages()), 3)
		for i, m := range server.Messages() {
			equal(t, "whether a message is in its place", m.Says(fmt.Sprint("News ", i)), true)
		}
	}
	equal(t, "the jobs left", r.sql(`SELECT count(*)::text FROM river_job`), "0")
}

func TestARetryKeepsItsIDAndAMovedChatIsFollowed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	hook, chat := r.add(notice.Webhook), r.add(notice.Telegram)
	hook.Script(servicetest.Reply{Status: 500})
	chat.Script(servicetest.Reply{Status: 400, Body: `{"ok":false,"parameters":{"migrate_to_chat_id":-1009007199254740993}}`})
	r.tell("News")
	d := r.await("webhook", "News", settled)
	equal(t, "the delivery", fmt.Sprintf("%s %d%s", d.Status, d.Attempts, d.Detail), "accepted 2")
	equal(t, "the second id", hook.Requests()[1].Get("Webhook-Id"), hook.Requests()[0].Get("Webhook-Id"))
	equal(t, "whether the new chat is named", strings.Contains(string(chat.Await("News").Body), `"-1009007199254740993"`), true)
}

func TestAChannelThatTheServiceEndedStopsUntilATestSucceeds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	server := r.add(notice.Discord)
	server.Script(servicetest.Reply{Status: 404, Body: `{"message":"Unknown Webhook"}`})
	r.commit(state.Summary{ID: "run"}, news("First"), news("Second"))
	r.Wake()
	equal(t, "the second", r.await("discord", "Second", settled).Status, notice.Skipped)
	r.tell("Third")
	channels, err := r.Channels(t.Context())
	ok(t, err)
	equal(t, "whether the problem is named", strings.Contains(channels[0].Problem, "404: Unknown Webhook"), true)
	equal(t, "the deliveries", len(channels[0].Deliveries), 2)

	d, err := r.Test(t.Context(), "discord", "lead")
	ok(t, err)
	equal(t, "the test", d.Status, notice.Accepted)
	r.tell("Fourth")
	server.Await("Fourth")
	equal(t, "the requests", len(server.Requests()), 3)
}

func TestWhatIsStaleRepeatedOrNotAskedForIsNotSent(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	usual, eager := r.add(notice.Ntfy), r.add(notice.Teams, NewChannel{Elevations: true})
	about := func(kind notice.Kind, fork, title string) notice.Notice {
		n := notice.Notice{Message: notice.Message{Kind: kind, At: time.Now(), Title: title, Body: "Why", Run: "run", Fork: fork}, OptIn: kind == notice.Elevation}
		if kind == notice.SignIn {
			n.Once = "sign_in:claude"
		}
		return n
	}
	old, later := news("Old"), about(notice.Reminder, "open", "Later")
	old.Message.At, later.Due = time.Now().Add(-25*time.Hour), time.Now().Add(time.Hour)
	r.commit(state.Summary{
		ID: "run", Elevations: []state.Asked{{ID: "elevated"}}, Active: []state.Active{{Hold: &domain.Failure{Kind: domain.SignedOut}}},
		Escalations: []state.Asked{{ID: "open"}, {ID: "expired", ExpiresAt: time.Now()}},
	}, old, later, about(notice.Reminder, "answered", "Answered"), about(notice.Reminder, "expired", "Expired"), about(notice.Reminder, "open", "Open"),
		about(notice.Elevation, "elevated", "Elevated"), about(notice.SignIn, "", "Sign-in"), about(notice.SignIn, "", "Again"), news("Last"))
	r.Wake()
	for server, want := range map[*servicetest.Server]string{usual: "Open Sign-in Last", eager: "Open Elevated Sign-in Last"} {
		server.Await("Last")
		var titles []string
		for _, m := range server.Messages() {
			titles = append(titles, strings.Fields(m.Text)[0])
		}
		equal(t, "what arrived", strings.Join(titles, " "), want)
	}
	equal(t, "why", r.await("ntfy", "Answered", settled).Detail, "The question was no longer open.")
}

func TestADigestCoversEachClosedRunOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// Half a day away, so that only this test makes it due.
	at := time.Now().UTC().Add(12*time.Hour).Format("15:04") + " UTC"
	server := r.add(notice.Ntfy, NewChannel{Digest: at})
	const pending = `SELECT count(*)::text FROM deliveries WHERE status = 'pending'`
	morning := func() {
		equal(t, "the digests that were waiting", r.sql(`WITH d AS (UPDATE deliveries SET due_at = now() WHERE status = 'pending' RETURNING 1) SELECT count(*)::text FROM d`), "1")
		r.Wake()
	}
	r.commit(state.Summary{ID: "good", Terminal: new("mended"), Success: new(true)})
	r.commit(state.Summary{ID: "bad", Terminal: new("gave_up"), Success: new(false), Scripted: true})
	morning()
	const title = "Digest: 0 waiting for you, 1 done, 1 not done, 0 under way"
	equal(t, "whether the failure is named", server.Await(title).Says("bad (scripted worker) · Not done"), true)
	r.await("ntfy", title, settled)
	morning()
	equal(t, "the next", r.await("ntfy", "Digest", settled).Detail, "There was nothing to report.")

	_, err := r.Set(t.Context(), "ntfy", Change{Elevations: new(true)})
	ok(t, err)
	equal(t, "the digests after another change", r.sql(pending), "1")
	_, err = r.Set(t.Context(), "ntfy", Change{Digest: new("")})
	ok(t, err)
	equal(t, "the digests once they are off", r.sql(pending), "0")
}

func TestPushesReachEachDeviceUntilItOrItsUserIsGone(t *testing.T) {
	t.Parallel()
	kept, expired, removed := servicetest.Start(t, notice.Push), servicetest.Start(t, notice.Push), servicetest.Start(t, notice.Push)
	r := newRig(t, func(o *Options) { o.PushTransport = kept.Transport() })
	r.subscribe("lead", kept)
	r.subscribe("lead", kept)
	r.subscribe("lead", expired)
	r.subscribe("guest", removed)
	expired.Script(servicetest.Reply{Status: 410})
	r.commit(state.Summary{ID: "run"}, news("News"))
	ok(t, r.db.RemoveUser(t.Context(), "guest"))
	r.Wake()
	equal(t, "the payload", string(kept.Await("News").Body),
		`{"body":"It ended\nLog head at entry 0: ","tag":"run:run","title":"News","url":"/runs/run"}`)
	eventually(t, "one subscription is left", func() bool {
		all, err := r.db.Subscriptions(t.Context(), "lead")
		ok(t, err)
		return len(all) == 1 && all[0].ID == storage.SubscriptionID(kept.URL)
	})
	r.Close()
	equal(t, "the pushes to the first, and to the removed user", fmt.Sprint(len(kept.Requests()), len(removed.Requests())), "1 0")
}

func TestSecretsAreUnreadableWithoutTheKey(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	server := r.add(notice.Webhook)
	r.subscribe("lead", servicetest.Start(t, notice.Push))
	stored := r.sql(`SELECT string_agg(c::text, '') FROM channels c`)
	for _, secret := range []string{servicetest.Token, "whsec_", "p256dh"} {
		equal(t, "whether the database holds "+secret, strings.Contains(stored, secret) || strings.Contains(stored, hex.EncodeToString([]byte(secret))), false)
	}
	info, err := os.Stat(filepath.Join(r.options.Home, keyFile))
	ok(t, err)
	equal(t, "the key's mode", info.Mode(), 0o600)

	r.commit(state.Summary{ID: "run"}, news("News"))
	stranger := New(r.db, Options{Home: t.TempDir()})
	stranger.Wake()
	stranger.Close()
	_, err = stranger.Test(t.Context(), "webhook", "lead")
	equal(t, "whether another key is refused", domain.IsRefusal(err, domain.Conflict), true)
	equal(t, "the requests under another key", len(server.Requests()), 0)

	text, err := os.ReadFile(filepath.Join(r.options.Home, keyFile))
	ok(t, err)
	node := New(r.db, Options{Home: t.TempDir(), SecretKey: string(text)})
	defer node.abort()
	node.Wake()
	server.Await("News")
}

func TestABadChannelIsRefusedWithoutQuotingItsURL(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	taken := r.add(notice.Slack).URL
	for _, tc := range []struct {
		NewChannel
		want string
	}{
		{NewChannel{Kind: taken, URL: "slack"}, "not a kind"},
		{NewChannel{Kind: "push", URL: taken}, "not a kind"},
		{NewChannel{Kind: "slack", URL: servicetest.Token}, "not the URL"},
		{NewChannel{Kind: "slack", URL: taken + "\x00"}, "not the URL"},
		{NewChannel{Kind: "slack", URL: "http://chat.test/" + servicetest.Token}, "in the clear"},
		{NewChannel{Kind: "telegram", URL: taken}, "chat_id=ID"},
		{NewChannel{Kind: "ntfy", URL: "https://ntfy.test/"}, "TOPIC"},
		{NewChannel{Kind: "slack", URL: taken}, "that URL exists"},
		{NewChannel{Kind: "slack", URL: taken + "2", Name: "slack"}, "named slack exists"},
		{NewChannel{Kind: "slack", URL: taken + "2", Name: taken}, "cannot name"},
		{NewChannel{Kind: "slack", URL: taken + "2", Digest: "07:30 Nowhere/Else"}, "digest's time"},
	} {
		_, err := r.Add(t.Context(), tc.NewChannel)
		if _, refused := errors.AsType[*domain.Refusal](err); !refused || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), servicetest.Token) {
			t.Errorf("%+v gave %v, want %q and no secret", tc.NewChannel, err, tc.want)
		}
	}
	equal(t, "the channels", r.sql(`SELECT count(*)::text FROM channels`), "1")
}

func TestMessagesOutwaitNtfysSpentAllowance(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	server := r.add(notice.Ntfy)
	r.commit(state.Summary{ID: "run"}, news("First"), news("Second"))
	server.Spend()
	r.Wake()
	server.Await("Second")
	equal(t, "whether they kept their order", server.Messages()[0].Says("First"), true)
}

func TestAProcessWithAnotherKeySaysOnceThatItCannotSend(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.add(notice.Ntfy)
	r.commit(state.Summary{ID: "run"}, news("News"))
	var said strings.Builder
	other := New(r.db, Options{Home: t.TempDir(), Log: slog.New(slog.NewTextHandler(&said, nil))})
	other.launch()
	other.launch()
	equal(t, "the warnings", strings.Count(said.String(), "another secret key"), 1)
}
