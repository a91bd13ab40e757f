package notify

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/notice"
	"chassis/runner/notify/servicetest"
	"chassis/storage"
)

// sendOnce sends a message to a fresh server, which has the replies in store. It needs no database.
func sendOnce(t *testing.T, kind notice.Service, m notice.Message, replies ...servicetest.Reply) (*servicetest.Server, reply) {
	server := servicetest.Start(t, kind)
	server.Script(replies...)
	l := letter{Message: m, id: "msg_1", base: base, link: base + m.Path, key: key("any"), to: target{URL: server.URL, Secret: newWebhookSecret()}}
	server.Trust(l.to.Secret)
	if kind == notice.Push {
		var s PushSubscription
		ok(t, json.Unmarshal([]byte(server.Subscription()), &s))
		public, _, err := l.key.vapid()
		ok(t, err)
		server.Trust(public)
		l.to.Keys = s.Keys
	}
	return server, New(nil, Options{PushTransport: server.Transport()}).send(t.Context(), kind, l)
}

func TestWorkersTextStaysTextWithinEachServicesLimits(t *testing.T) {
	t.Parallel()
	const hostile = "<!channel> @everyone <@U1> #general /start [a](https://evil.test) <https://evil.test|b> www.evil.test 10.0.0.1 *b* _i_ `c` ||s|| a&amp;b\n# big\n- item\n1. item\n> quote \\"
	texts := map[string]string{"hostile": hostile}
	for _, filler := range []string{"&", "@", "*", `"`, "\\", "😀", "a.b", "x\n"} {
		texts[filler] = strings.Repeat(filler, 1200/len(filler))
	}
	head := domain.DigestOf([]byte("head"))
	for kind := range services {
		for name, text := range texts {
			t.Run(fmt.Sprint(kind, " ", name), func(t *testing.T) {
				run := strings.Repeat("r", 64)
				server, r := sendOnce(t, kind, notice.Message{
					Kind: notice.Closed, At: time.Now(), Title: domain.Clip(domain.OneLine(text), 160), Body: text, Path: "/runs/" + run, Run: run, Seq: 9, Head: head,
				})
				equal(t, "the verdict", r.verdict, accepted)
				m := server.Await(string(head))
				equal(t, "the link's path", strings.TrimPrefix(m.Link, base), "/runs/"+run)
				if name == "hostile" && !m.Says(hostile) {
					t.Errorf("the text reads %q", m.Text)
				}
			})
		}
	}
}

func TestEachServicesRepliesAreReadByItsRules(t *testing.T) {
	t.Parallel()
	type said = servicetest.Reply
	const second = time.Second
	after := func(text string) []string { return []string{"Retry-After", text} }
	for _, tc := range []struct {
		kind    notice.Service
		said    said
		verdict verdict
		pause   time.Duration
		detail  string
	}{
		{notice.Slack, said{Status: 400, Body: "invalid_payload"}, rejected, second, "400: invalid_payload"},
		{notice.Slack, said{Status: 403, Body: "action_prohibited"}, dead, second, "action_prohibited"},
		{notice.Slack, said{Status: 404, Body: "channel_not_found"}, dead, second, "channel_not_found"},
		{notice.Slack, said{Status: 410, Body: "channel_is_archived"}, dead, second, "channel_is_archived"},
		{notice.Slack, said{Status: 429, Header: after("30")}, slowDown, 30 * second, "429"},
		{notice.Slack, said{Status: 429, Header: after("1e99")}, slowDown, longestPause, "429"},
		{notice.Slack, said{Status: 429, Header: after("NaN")}, slowDown, 0, "429"},
		{notice.Slack, said{Status: 500, Body: "rollup_error"}, passing, second, "rollup_error"},
		{notice.Discord, said{Status: 404, Body: `{"message":"Unknown Webhook","code":10015}`}, dead, 0, "Unknown Webhook"},
		{notice.Discord, said{Status: 401, Body: `{"message":"Invalid token ` + servicetest.Token + `"}`}, dead, 0, "Invalid token"},
		{notice.Discord, said{Status: 429, Body: `{"retry_after":2.5}`, Header: after("2")}, slowDown, 2500 * time.Millisecond, "429"},
		{notice.Discord, said{Status: 200, Header: []string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset-After", "1.5"}}, accepted, 1500 * time.Millisecond, ""},
		{notice.Discord, said{Status: 502, Body: "<html>"}, passing, 0, "502."},
		{notice.Teams, said{Status: 401, Body: `{"error":{"message":"Bad sig=` + servicetest.Token + `"}}`}, dead, 0, "Bad sig="},
		{notice.Teams, said{Status: 413}, rejected, 0, "413"},
		{notice.Teams, said{Status: 429, Header: after("7")}, slowDown, 7 * second, "429"},
		{notice.Telegram, said{Status: 429, Body: `{"parameters":{"retry_after":9}}`}, slowDown, 9 * second, "429"},
		{notice.Telegram, said{Status: 403, Body: `{"description":"Forbidden: bot was blocked by the user"}`}, dead, second, "blocked"},
		{notice.Telegram, said{Status: 400, Body: `{"description":"Bad Request: chat not found"}`}, rejected, second, "chat not found"},
		{notice.Ntfy, said{Status: 403, Body: `{"code":40301,"error":"forbidden"}`}, dead, 0, "forbidden"},
		{notice.Ntfy, said{Status: 429, Body: `{"error":"limit reached\u0000"}`}, slowDown, 5 * second, `limit reached\x00`},
		{notice.Webhook, said{Status: 410}, dead, 0, "410"},
		{notice.Webhook, said{Status: 404, Body: `{"error":"private"}`}, passing, 0, "404."},
		{notice.Webhook, said{Status: 307, Header: []string{"Location", "/elsewhere"}}, passing, 0, "307"},
		{notice.Webhook, said{Status: 502}, slowDown, 0, "502"},
		{notice.Webhook, said{Status: 504}, slowDown, 0, "504"},
		{notice.Push, said{Status: 404}, dead, 0, "404"},
		{notice.Push, said{Status: 410}, dead, 0, "410"},
		{notice.Push, said{Status: 413}, rejected, 0, "413"},
		{notice.Push, said{Status: 429, Header: after("4")}, slowDown, 4 * second, "429"},
	} {
		t.Run(fmt.Sprint(tc.kind, " ", tc.said.Status), func(t *testing.T) {
			server, r := sendOnce(t, tc.kind, news("News").Message, tc.said)
			equal(t, "the verdict", r.verdict, tc.verdict)
			equal(t, "the pause", r.pause, tc.pause)
			equal(t, "the number of requests", len(server.Requests()), 1)
			if !strings.Contains(r.detail, tc.detail) || strings.Contains(r.detail, servicetest.Token) {
				t.Errorf("the detail is %q, want %q and no secret", r.detail, tc.detail)
			}
		})
	}
}

func TestRetriesEnd(t *testing.T) {
	t.Parallel()
	for _, r := range []reply{{verdict: passing}, {verdict: slowDown}, {verdict: slowDown, pause: time.Second}} {
		turn := storage.Turn{Message: news("News").Message}
		for result := resultOf(turn, r); result.Status == notice.Pending; result = resultOf(turn, r) {
			equal(t, "the wait", result.Retry+result.Pause, backoff[turn.Attempts])
			turn.Attempts++
		}
		equal(t, "the number of retries", turn.Attempts, 9)
	}
}

func TestOnlyPublicAddressesArePushedTo(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]bool{
		"203.0.113.7": true, "2001:db8::1": true, "127.0.0.1": false, "::1": false, "::ffff:10.0.0.1": false,
		"192.168.1.2": false, "169.254.0.1": false, "100.100.1.1": false, "fd00::1": false, "0.0.0.0": false,
	} {
		equal(t, "whether "+address+" is public", isPublic(netip.MustParseAddr(address)), want)
	}
	r, server := newRig(t), servicetest.Start(t, notice.Push)
	r.subscribe("lead", server)
	r.tell("News")
	eventually(t, "the push is refused", func() bool {
		all, err := r.db.Subscriptions(t.Context(), "lead")
		ok(t, err)
		return all[0].Last != nil && all[0].Last.Status == notice.Failed && strings.Contains(all[0].Last.Detail, "not at a public address")
	})
	equal(t, "the requests on loopback", len(server.Requests()), 0)
}

func TestNextDigest(t *testing.T) {
	t.Parallel()
	for _, tc := range [][3]string{
		{"07:30 UTC", "2027-01-01T07:29:59Z", "2027-01-01T07:30:00Z"},
		{"07:30 UTC", "2027-01-01T07:30:00Z", "2027-01-02T07:30:00Z"},
		{"07:30 Europe/Berlin", "2027-03-27T06:30:00Z", "2027-03-28T05:30:00Z"},
		{"07:30 Pacific/Auckland", "2027-01-01T12:00:00Z", "2027-01-01T18:30:00Z"},
	} {
		now, err := time.Parse(time.RFC3339, tc[1])
		ok(t, err)
		next, err := nextDigest(tc[0], now)
		ok(t, err)
		equal(t, tc[0]+" after "+tc[1], next.UTC().Format(time.RFC3339), tc[2])
	}
}
