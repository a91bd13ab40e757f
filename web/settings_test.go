package web

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/notice"
	"chassis/domain/state"
	"chassis/runner/notify"
	"chassis/runner/notify/servicetest"
	"chassis/storage"
)

func init() {
	maps.Copy(leastRole, map[string]domain.Role{
		"GET /settings/channels": domain.Admin, "POST /settings/channels": domain.Admin, "POST /settings/channels/:name": domain.Admin,
		"POST /settings/channels/:name/test": domain.Admin, "POST /settings/channels/:name/remove": domain.Admin,
		"GET /api/v1/channels": domain.Admin, "POST /api/v1/channels": domain.Admin, "POST /api/v1/channels/:name": domain.Admin,
		"POST /api/v1/channels/:name/test": domain.Admin, "POST /api/v1/channels/:name/remove": domain.Admin,
		"GET /settings/people": domain.Admin, "POST /settings/people": domain.Admin,
		"POST /settings/people/:name/role": domain.Admin, "POST /settings/people/:name/remove": domain.Admin,
		"GET /settings/tokens": domain.Viewer, "POST /settings/tokens": domain.Viewer, "POST /settings/tokens/:id/revoke": domain.Viewer,
		"GET /settings/switches": domain.Viewer, "GET /api/v1/switches": domain.Viewer,
		"POST /settings/switches/off": domain.Member, "POST /api/v1/switches/:name/off": domain.Member,
		"POST /settings/switches/stop": domain.Member, "POST /api/v1/stop": domain.Member,
		"POST /settings/switches/on": domain.Approver, "POST /api/v1/switches/:name/on": domain.Approver,
	})
}

var _ = addPages(
	pageCase{name: "channels-empty", route: "/settings/channels", when: beforeRuns},
	pageCase{name: "channels", route: "/settings/channels", path: func(s *site) string {
		s.channel(notify.NewChannel{Kind: "slack", Name: "night-shift", Digest: "07:30 Europe/Berlin"})
		s.channel(notify.NewChannel{Kind: "discord"}).Script(servicetest.Reply{Status: 404, Body: `{"message": "Unknown Webhook"}`})
		for _, name := range []string{"night-shift", "discord"} {
			_, err := s.runner.Notifier().Test(s.t.Context(), name, "lead")
			ok(s.t, err)
		}
		return "/settings/channels"
	}},
	pageCase{name: "people", route: "/settings/people"},
	pageCase{name: "tokens", route: "/settings/tokens"},
	pageCase{name: "switches", route: "/settings/switches", path: func(s *site) string {
		ok(s.t, s.runner.Switch(s.t.Context(), "provider:gemini", true, "lead"))
		return "/settings/switches"
	}},
	pageCase{name: "switches-stopped", route: "/settings/switches", path: func(s *site) string {
		ok(s.t, s.runner.StopEverything(s.t.Context(), "lead", false))
		s.t.Cleanup(func() { ok(s.t, s.runner.Switch(context.Background(), state.SwitchWork, false, "lead")) })
		return "/settings/switches"
	}},
)

// channel adds one on a scripted service, until the test ends.
func (s *site) channel(c notify.NewChannel) *servicetest.Server {
	s.t.Helper()
	server := servicetest.Start(s.t, notice.Service(c.Kind))
	c.URL = server.URL
	added, err := s.runner.Notifier().Add(s.t.Context(), c)
	ok(s.t, err)
	server.Trust(added.Secret)
	s.t.Cleanup(func() { ok(s.t, s.db.RemoveChannel(context.Background(), added.Name)) })
	return server
}

func TestRunsTellOfElevationsSignInsAndFailure(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	usual, eager := s.channel(notify.NewChannel{Kind: "webhook"}), s.channel(notify.NewChannel{Kind: "ntfy", Elevations: true})

	s.start("elevation", elevated, `echo '{"outcome": "drop", "reason": "Too wide."}' > "$CHASSIS_OUT/result.json"`)
	eager.Await("The operator answered for elevation")
	var closing struct {
		Type string
		Data struct {
			Head, Terminal string
			Success        *bool
		}
	}
	ok(t, json.Unmarshal(usual.Await("Not done: elevation").Body, &closing))
	equal(t, "the closing message", fmt.Sprint(closing.Type, closing.Data.Terminal, closing.Data.Head, *closing.Data.Success),
		fmt.Sprint("closed", "dropped", string(s.closed("elevation").Head), false))
	equal(t, "the messages to a channel that wants no elevations", len(usual.Messages()), 1)

	s.start("deciding", elevated, keepsGoing)
	equal(t, "an elevation's link", eager.Await("The operator is deciding for deciding").Link, "/e/deciding-f1")

	s.start("signed-out", oneAgent(""), `echo '{"kind": "signed_out"}' > "$CHASSIS_OUT/unavailable.json"`)
	usual.Await("The provider command needs you to sign in")
}

func TestChannelsFromThePageAndTheAPI(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	page, api := s.person("lead", domain.Admin), s.program("lead", domain.Admin)
	server := servicetest.Start(t, notice.Webhook)
	page.submit("/settings/channels", "kind", "webhook", "url", server.URL, "name", "hook", "digest", "soon").
		is(http.StatusBadRequest).says("digest's time", `value="hook"`).lacks(servicetest.Token)
	secret := page.submit("/settings/channels", "kind", "webhook", "url", server.URL, "name", "hook").is(http.StatusOK).matches(`(whsec_[^<]+)`)[0]
	server.Trust(secret)
	server.Script(servicetest.Reply{Status: 503})
	page.submit("/settings/channels/hook/test").says("The test failed. The service answered 503.")
	equal(t, "the next test", decode[notice.Delivery](api.post("/api/v1/channels/hook/test", "")).Status, notice.Accepted)
	server.Await("lead sent this test")
	page.submit("/settings/channels/hook", "elevations", "on").leadsTo("/settings/channels#channel-hook")
	api.post("/api/v1/channels/hook", `{"digest_time": "07:30"}`).says(`"elevations":true`, `"digest_time":"07:30"`)
	page.get("/settings/channels").says("Accepted", "Failed", "A test from Chassis").lacks(servicetest.Token, "whsec_")
	api.get("/api/v1/channels").says(`"status":"accepted"`).lacks(servicetest.Token, "whsec_")

	api.post("/api/v1/channels", fmt.Sprintf(`{"kind": "slack", "url": %q}`, server.URL+"2")).is(http.StatusCreated).lacks(servicetest.Token)
	api.post("/api/v1/channels/slack/remove", "").is(http.StatusNoContent)
	api.post("/api/v1/channels/slack/test", "").refused(http.StatusNotFound, domain.NotFound)
	page.submit("/settings/channels/hook/remove").leadsTo("/settings/channels")
	equal(t, "what is left", strings.TrimSpace(api.get("/api/v1/channels").body), "[]")
}

func TestADeviceSubscribesForItsOwnUserOnly(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	lead, other, device := s.program("lead", domain.Viewer), s.program("other", domain.Admin), servicetest.Start(t, notice.Push)
	const path = "/api/v1/push/subscriptions"
	subscriptions := func() int {
		all, err := s.db.Subscriptions(t.Context(), "lead")
		ok(t, err)
		return len(all)
	}
	equal(t, "the key's length", len(decode[struct{ Key string }](lead.get("/api/v1/push/key")).Key), 87)
	for _, slip := range [][2]string{{"https:", "http:"}, {`"p256dh": "`, `"p256dh": "A`}, {`"auth": "`, `"auth": "AAAA`}} {
		lead.post(path, strings.Replace(device.Subscription(), slip[0], slip[1], 1)).refused(http.StatusBadRequest, domain.Invalid)
	}
	lead.post(path, device.Subscription()).is(http.StatusCreated)
	other.get("/api/v1/channels").lacks("push")
	other.post("/api/v1/channels/"+storage.SubscriptionID(device.URL)+"/remove", "").is(http.StatusNotFound)
	endpoint := fmt.Sprintf(`{"endpoint": %q}`, device.URL)
	other.post(path+"/remove", endpoint).is(http.StatusNoContent)
	equal(t, "the subscriptions after another's removal", subscriptions(), 1)
	lead.post(path+"/remove", endpoint).is(http.StatusNoContent)
	equal(t, "the subscriptions", subscriptions(), 0)
}

func TestADevicesPushesFollowItsBrowserFromSessionToSession(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	phone, device := s.person("lead", domain.Viewer), servicetest.Start(t, notice.Push)
	subscribe := func() {
		phone.with("X-CSRF-Token", phone.csrf).post("/api/v1/push/subscriptions", device.Subscription()).is(http.StatusCreated)
	}
	signIn := func(name string) {
		phone.submit(s.link(name, domain.Viewer, "/")).leadsTo("/")
		phone.get("/settings/devices").is(http.StatusOK)
	}
	left := func(when string, want int) {
		all, err := s.db.Subscriptions(t.Context(), "lead")
		ok(t, err)
		equal(t, "the subscriptions "+when, len(all), want)
	}
	subscribe()
	signIn("dana")
	left("once another user has the browser", 0)

	signIn("lead")
	subscribe()
	ok(t, s.db.SetPassword(t.Context(), "lead", password))
	phone.signIn("lead", password).leadsTo("/")
	left("after signing in again", 1)
	phone.get("/settings/devices").is(http.StatusOK)
	phone.submit("/signout").leadsTo("/signin")
	left("after signing out", 0)
}

func TestPeopleAndTokens(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	lead := s.person("lead", domain.Admin)
	lead.submit("/settings/people", "name", "new@team", "role", "member", "password", "short").is(http.StatusBadRequest).says(`value="new@team"`)
	lead.submit("/settings/people", "name", "new@team", "role", "member", "password", password).leadsTo("/settings/people")
	lead.submit("/settings/people/lead/role", "role", "viewer").is(http.StatusConflict).says("last admin")
	lead.submit("/settings/people/lead/remove").is(http.StatusConflict)

	newcomer := s.stranger()
	newcomer.signIn("new@team", password).is(http.StatusSeeOther)
	newcomer.get("/settings").lacks("/settings/people", "/settings/channels")
	newcomer.get("/settings/tokens").is(http.StatusOK)
	token := newcomer.submit("/settings/tokens").is(http.StatusOK).matches(`>(chassis_\w+)<`)[0]
	script := s.stranger().with("Authorization", "Bearer "+token)
	script.post("/api/v1/switches/rules/on", "").is(http.StatusForbidden)
	lead.submit("/settings/people/new@team/role", "role", "approver").leadsTo("/settings/people")
	script.post("/api/v1/switches/rules/on", "").is(http.StatusOK)
	script.submit("/settings/tokens").is(http.StatusBadRequest)

	lead.submit("/settings/tokens").is(http.StatusOK)
	const revoking = `action="(/settings/tokens/\w+/revoke)"`
	equal(t, "the tokens that the newcomer sees", len(newcomer.get("/settings/tokens").lacks(token).matches(revoking)), 1)
	all := lead.get("/settings/tokens").matches(revoking)
	newcomer.submit(all[1]).is(http.StatusNotFound)
	lead.submit(all[0]).leadsTo("/settings/tokens")
	script.get("/api/v1/switches").is(http.StatusUnauthorized)
	lead.submit("/settings/people/new@team/remove").leadsTo("/settings/people")
	newcomer.get("/settings").is(http.StatusSeeOther)
}

func TestStopEverythingHoldsEveryRunAndNamesWhoDidIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	member, approver := s.person("member", domain.Member), s.program("approver", domain.Approver)
	const check = "{version: 1, name: check, terminals: {ok: success, no: failure}, stages: [{id: test, run: 'true', next: {passed: ok, failed: no}}]}"
	s.start("busy", oneAgent(""), keepsGoing)
	s.until("busy", "dispatches", func(sum state.Summary) bool { return sum.Dispatches == 1 })

	member.submit("/settings/switches/off", "name", "nothing").is(http.StatusBadRequest).says("not a kill switch")
	member.submit("/settings/switches/stop").leadsTo("/settings/switches")
	member.get("/settings/switches").says("Everything is stopped", "member stopped it").lacks("Let work go on")
	s.start("later", check, "")
	held := s.until("later", "is held", func(sum state.Summary) bool { return sum.Status == state.StatusWaiting })
	equal(t, "what it waits on", *held.WaitingOn, state.OnPause)
	equal(t, "how it stands", held.Standing(), "Held at test, because the kill switch work is off.")

	equal(t, "the switches that are off", strings.TrimSpace(approver.post("/api/v1/switches/work/on", "").body), "[]")
	equal(t, "its end", *s.closed("later").Terminal, "ok")
	approver.post("/api/v1/stop", `{"cancel": true}`).says(`"name":"work","by":"approver"`)
	equal(t, "the other's end", *s.closed("busy").Terminal, "cancelled")
	member.get("/runs/busy").says("member flipped a kill switch. Now off: work.", "approver turned every kill switch on again.", "approver cancelled the run.")
}
