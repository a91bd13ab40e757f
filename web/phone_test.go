package web

import (
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner"
	"chassis/static"
	"chassis/views"
	"chassis/web/browsertest"
)

// named is the site's address by a name, which passkeys need.
func (s *site) named() string { return strings.Replace(s.url, "127.0.0.1", "localhost", 1) }

// answers lists the answers in a run's log.
func (s *site) answers(run string) (answers []runlog.Sealed) {
	s.t.Helper()
	entries, err := s.runner.History(s.t.Context(), run, runner.HistoryFilter{Limit: 100})
	ok(s.t, err)
	return slices.DeleteFunc(entries, func(e runlog.Sealed) bool { return e.Kind != runlog.Answered })
}

type shownNotification struct{ Title, Body, Tag, Data string }

// pushed delivers a payload, and waits for the notification with the title.
func pushed(t *testing.T, b *browsertest.Browser, origin, payload, title string) (shown shownNotification) {
	t.Helper()
	// Listing notifications while one is being shown can make Chromium forget it, so the worker says when that is done.
	browsertest.InServiceWorker[bool](b, origin, `self.shown = new Promise((resolve) => {
		registration.showNotification = (...given) => ServiceWorkerRegistration.prototype.showNotification.apply(registration, given).then(resolve);
	}); true`)
	b.Push(origin, payload)
	all := browsertest.InServiceWorker[[]shownNotification](b, origin,
		`shown.then(() => registration.getNotifications()).then((all) => all.map(({ title, body, tag, data }) => ({ Title: title, Body: body, Tag: tag, Data: data })))`)
	i := slices.IndexFunc(all, func(n shownNotification) bool { return n.Title == title })
	if i < 0 {
		t.Fatalf("the notifications are %+v, and none is titled %q", all, title)
	}
	return all[i]
}

// tapped returns the page that a tap on a notification opens. Only a real tap may open a window, so that one call is caught.
func tapped(b *browsertest.Browser, origin, tag string) string {
	return browsertest.InServiceWorker[string](b, origin, fmt.Sprintf(`registration.getNotifications({ tag: %q }).then(([notification]) => new Promise((resolve) => {
		clients.openWindow = async (url) => resolve(url);
		dispatchEvent(Object.assign(new NotificationEvent("notificationclick", { notification }), { waitUntil() {} }));
	}))`, tag))
}

func TestAPhoneIsPairedNotifiedSignedInByPasskeyAndApproves(t *testing.T) {
	s := newSite(t)
	origin := s.named()
	ok(t, s.db.AddUser(t.Context(), "lead", domain.Admin, password))
	laptop := browsertest.Launch(t, 1440, 900)
	laptop.Open(origin + views.DevicesPath)
	laptop.SignIn("lead", password)
	laptop.Follow(`[name="confirmation"][value="on"]`)
	laptop.Follow("#pair button")
	laptop.WaitText("which is loopback: a phone cannot open them")
	s.checkLook(laptop, "pairing-code")

	phone := browsertest.LaunchWhole(t, 390, 844)
	phone.AddAuthenticator()
	phone.AllowNotifications(origin)
	phone.Open(browsertest.Eval[string](laptop, `document.querySelector("pre").textContent`))
	phone.Follow(`button[type="submit"]`)
	phone.WaitText("This device is signed in")
	phone.WaitServiceWorker()
	equal(t, "what keeps the app from being installed", fmt.Sprint(phone.InstallObstacles()), "[]")
	phone.Follow(`[data-passkey="create"]:not([hidden])`)
	phone.WaitText("The passkey is added")
	phone.Click(`[data-passkey="create"]:not([hidden])`)
	phone.WaitText("already has a passkey")
	phone.Follow(`[action="/signout"] button`)

	question := "/e/" + s.question("run").ID
	got := pushed(t, phone, origin, `{"title": "Ship it?", "body": "<b>ask</b>", "tag": "run", "url": "`+question+`"}`, "Ship it?")
	equal(t, "the notification", got, shownNotification{"Ship it?", "<b>ask</b>", "run", origin + question})
	phone.Open(tapped(phone, origin, "run"))
	phone.Follow(`[data-passkey="use"]:not([hidden])`)
	equal(t, "the page after signing in", browsertest.Eval[string](phone, "location.pathname"), question)
	phone.Type(`[name="note"]`, "Go.")
	phone.Follow(`[value="ship"]`)
	phone.WaitText("Nothing is answered until you do")
	equal(t, "the answers before confirming", len(s.answers("run")), 0)
	s.checkLook(phone, "confirm")
	phone.Follow(`[data-passkey="use"]:not([hidden])`)
	phone.WaitText("lead chose “Ship it now”")
	phone.WaitText("Done: shipped.")
	equal(t, "the log", s.answers("run")[0].Sentence(), "lead answered: ship, and confirmed it with a passkey. Note: “Go.”")
	equal(t, "the phone's errors", fmt.Sprint(phone.Errors()), "[]")

	t.Run("a push opens only this app, and always shows", func(t *testing.T) {
		phone.Within(t)
		for i, link := range []string{"https://elsewhere.test/", "javascript:void(0)", "http://["} {
			title := fmt.Sprint("Link ", i)
			equal(t, "where "+link+" leads", pushed(t, phone, origin, fmt.Sprintf(`{"title": %q, "url": %q}`, title, link), title).Data, origin+"/")
		}
		equal(t, "where an unreadable push leads", pushed(t, phone, origin, "{", "Chassis").Data, origin+"/")
	})
	t.Run("a passkey's reply serves once, for its own form and user", func(t *testing.T) {
		phone.Within(t)
		own := *s
		own.t = t
		own.misusePasskey(phone)
	})
}

// misusePasskey starts on a device that is signed in as lead, and holds lead's passkey.
func (s *site) misusePasskey(phone *browsertest.Browser) {
	first, second := s.question("first"), s.question("second")
	// sign has the authenticator sign the page's form, and keeps the reply from being sent.
	sign := func() {
		browsertest.Eval[bool](phone, `self.reply = null; HTMLFormElement.prototype.submit = function () { self.reply = new FormData(this); }; true`)
		phone.Click(`[data-passkey="use"]:not([hidden])`)
		phone.Wait("self.reply")
	}
	send := func(path, change string) int {
		return browsertest.Eval[int](phone, fmt.Sprintf(`(body => { %s; return fetch(%q, { method: "POST", body }).then((r) => r.status); })(new URLSearchParams(reply))`, change, path))
	}
	phone.Open(s.named() + "/e/" + first.ID)
	phone.Follow(`[value="ship"]`)
	sign()
	equal(s.t, "its use for another question", send("/e/"+second.ID, fmt.Sprintf(`body.set("digest", %q)`, second.Digest)), http.StatusForbidden)
	equal(s.t, "its use to sign in", send("/signin", ""), http.StatusUnauthorized)
	spoil := `const r = JSON.parse(body.get("passkey")); r.response.signature = r.response.authenticatorData; body.set("passkey", JSON.stringify(r))`
	equal(s.t, "its use with a wrong signature", send("/e/"+first.ID, spoil), http.StatusForbidden)
	equal(s.t, "its use after that", send("/e/"+first.ID, ""), http.StatusForbidden)

	// Another approver signs in on the same device, and is made to offer the passkey that is there.
	phone.Open(s.named() + s.link("dana", domain.Approver, "/e/"+first.ID))
	phone.Follow(`button[type="submit"]`)
	phone.Follow(`[value="ship"]`)
	browsertest.Eval[bool](phone, `document.querySelector("#confirm").insertAdjacentHTML("afterbegin",
		'<button type="button" data-passkey="use" data-origin="' + location.origin + '">Use</button>'); import("`+static.DeviceScript.Path+`?again").then(() => true)`)
	phone.Follow(`[data-passkey="use"]`)
	phone.WaitText("That passkey is not one of dana's")
	equal(s.t, "the number of answers", len(s.answers("first"))+len(s.answers("second")), 0)

	lead := s.person("lead", domain.Admin)
	revoke := lead.get(views.DevicesPath).says("works only at localhost").matches(`action="([^"]+/passkeys/[^"]+/revoke)"`)[0]
	s.person("dana", domain.Approver).submit(revoke).is(http.StatusNotFound)
	lead.submit(revoke).leadsTo(views.DevicesPath)
	ok(s.t, s.db.RevokeSessions(s.t.Context(), "dana"))
	phone.Open(s.named() + "/signin")
	phone.Follow(`[data-passkey="use"]:not([hidden])`)
	phone.WaitText("That passkey is unknown here")
}

func TestTheAppSubscribesKeepsNothingPrivateAndIsHonestOffline(t *testing.T) {
	front := newProxy(t)
	public := "http://" + front.Listener.Addr().String()
	s := newSite(t, func(set *settings) { set.publicURL = public })
	front.target, _ = url.Parse(s.url)
	front.Start()
	question := "/e/" + s.question("run").ID

	// A test has no push service, so the browser's subscription is scripted.
	service := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(service.Close)
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	ok(t, err)
	phone := browsertest.LaunchWhole(t, 390, 844)
	phone.AllowNotifications(public)
	phone.BeforeEachPage(fmt.Sprintf(`{
		const json = { endpoint: %q, expirationTime: null, keys: { p256dh: %q, auth: "AAAAAAAAAAAAAAAAAAAAAA" } };
		const subscription = { ...json, toJSON: () => json, unsubscribe: async () => delete localStorage.subscribed };
		PushManager.prototype.getSubscription = async () => (localStorage.subscribed ? subscription : null);
		PushManager.prototype.subscribe = async (o) => ((localStorage.subscribed = o.applicationServerKey.toBase64({ alphabet: "base64url", omitPadding: true })), subscription);
	}`, service.URL+"/phone", base64.RawURLEncoding.EncodeToString(key.PublicKey().Bytes())))
	phone.Open(public + s.link("lead", domain.Admin, views.DevicesPath))
	phone.Follow("#subscribe:not([hidden])")
	phone.WaitFor("[data-push-device]:not([hidden])")
	ours, err := s.runner.Notifier().PushKey()
	ok(t, err)
	equal(t, "the key that the browser subscribed with", browsertest.Eval[string](phone, "localStorage.subscribed"), ours)
	test := browsertest.Eval[string](phone, `document.querySelector("[formaction]").getAttribute("formaction")`)
	s.person("other", domain.Admin).submit(test).is(http.StatusNotFound)
	// The server sends pushes only to public addresses, and the page owns up to that.
	phone.Follow("[formaction]")
	phone.WaitText("The last one did not go out")
	s.checkLook(phone, "devices-push")

	phone.Open(public + question)
	phone.Wait("navigator.serviceWorker.controller")
	kept := browsertest.Eval[map[string]string](phone, `(async () => {
		const kept = {};
		for (const name of await caches.keys())
			for (const reply of await (await caches.open(name)).matchAll()) kept[new URL(reply.url).pathname] = await reply.text();
		return kept;
	})()`)
	equal(t, "the number of things kept", len(kept), 1+len(static.All()))
	for path, content := range kept {
		equal(t, "whether "+path+" is what a stranger gets", content == s.stranger().get(path).is(http.StatusOK).body, true)
	}
	front.cut(true)
	phone.Follow(`a[href="/runs/run"]`)
	phone.WaitText("Chassis cannot be reached")
	front.cut(false)
	phone.Follow("#retry")
	phone.WaitText("Waiting for you: Ship it?")

	phone.Open(public + views.DevicesPath)
	phone.Follow(`[action="/signout"] button`)
	left, err := s.db.Subscriptions(t.Context(), "lead")
	ok(t, err)
	equal(t, "the subscriptions after signing out", len(left), 0)

	front.Close()
	phone.Open(public + question)
	phone.WaitText("Chassis cannot be reached")
	phone.Wait(`getComputedStyle(document.body).display == "flex" && document.images[0].naturalWidth > 0`)
}

func TestTwoDevicesAnswerAtOnceAndARemovedUsersPageStops(t *testing.T) {
	s := newSite(t)
	question := "/e/" + s.question("run").ID
	choices := map[string]string{"ann": "ship", "bob": "hold"}
	devices := map[string]*browsertest.Browser{}
	for name := range choices {
		devices[name] = browsertest.Launch(t, 390, 844)
		devices[name].Open(s.url + s.link(name, domain.Approver, question))
		devices[name].WaitLive()
		// A copy of the form keeps each tap from depending on whether the other's outcome has arrived.
		browsertest.Eval[bool](devices[name], `document.body.append(Object.assign(document.forms.answer.cloneNode(true), { id: "held" })); true`)
	}
	at := browsertest.Eval[int64](devices["ann"], "Date.now() + 300")
	for name, b := range devices {
		browsertest.Eval[int](b, fmt.Sprintf(`self.before = true; setTimeout(() => document.querySelector('#held [value=%q]').click(), %d - Date.now())`, choices[name], at))
	}
	for _, b := range devices {
		b.Wait(`!self.before && document.querySelector("#verdict")`)
	}
	s.closed("run")
	answers := s.answers("run")
	equal(t, "the number of answers", len(answers), 1)
	winner := answers[0].Event.By
	equal(t, "the choice", answers[0].Event.Answer.Choice, choices[winner])
	for name, b := range devices {
		b.WaitText(winner + " chose")
		equal(t, "whether "+name+" is told of a refusal", browsertest.Eval[bool](b, `Boolean(document.querySelector("#refusal"))`), name != winner)
		b.WaitLive()
	}

	ok(t, s.db.RemoveUser(t.Context(), "ann"))
	devices["ann"].WaitText("You are signed out, so this page has stopped")
	eventually(t, "only one socket is open", func() bool { return s.sockets.Open() == 1 })
	devices["bob"].WaitLive()
}
