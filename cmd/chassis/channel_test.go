package main

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"chassis/domain/notice"
	"chassis/runner/notify/servicetest"
	"chassis/runner/workspace/gittest"
	"chassis/web/browsertest"
)

const releaseProfile = `
version: 1
name: release
expires: 8h
inputs: {check: {type: string, default: "true"}}
terminals: {shipped: success, held: failure}
stages:
  - {id: ask, fork: {question: Ship it, options: [ship, hold], otherwise: human}, next: {ship: check, hold: held}}
  - {id: check, run: {expr: inputs.check}, next: {passed: shipped, failed: held}}
`

// withChannel returns a terminal in a repository with the profile "release", and the scripted service that it notifies.
func withChannel(t *testing.T, kind notice.Service) (terminal, *servicetest.Server) {
	term := newTerminal(t, gittest.New(t, gittest.Files{".chassis/profiles/release.yaml": releaseProfile}).Dir)
	service, piped := servicetest.Start(t, kind), term
	piped.stdin = service.URL + "\r\n"
	equal(t, "warned of loopback", strings.Contains(piped.run(0, "channel", "add", string(kind), "-"), "only this machine can open"), true)
	return term, service
}

// bringRemindersForward makes them due now, and returns how many hours away they were.
func bringRemindersForward(t *testing.T, term terminal) (hours int) {
	conn, err := pgx.Connect(t.Context(), term.getenv("CHASSIS_DATABASE_URL"))
	must(t, err)
	defer conn.Close(t.Context())
	must(t, conn.QueryRow(t.Context(), `
		UPDATE deliveries d SET due_at = now() FROM deliveries was
		WHERE was.id = d.id AND d.message ->> 'kind' = 'reminder' RETURNING round(extract(epoch FROM was.due_at - now()) / 3600)::int`).Scan(&hours))
	return hours
}

// No server is up: the one command sends every message, serves the link, and sends the last as it exits.
func TestFromANotificationToTheClosingMessageOnAPhone(t *testing.T) {
	t.Parallel()
	term, chat := withChannel(t, notice.Slack)
	term.addUser("lead", "approver")
	latch := term.latch()
	owner := term.start("run", "release", "--id", "night", "--input", "check="+latch.Wait())

	phone := browsertest.Launch(t, 390, 844)
	phone.Open(chat.Await("night is waiting for you").Link)
	equal(t, "where a stranger lands", browsertest.Eval[string](phone, "location.pathname"), "/signin")
	phone.SignIn("lead", testPassword)
	phone.WaitText("Ship it")
	phone.WaitLive()
	phone.Follow(`[name="choice"][value="ship"]`)
	check := latch.Await()
	phone.WaitText("Working on check")
	chat.Await("lead answered for night")
	equal(t, "the phone scrolls sideways", phone.ScrollsSideways(), false)
	screenshot(t, phone, "moving-on")
	check.Release()
	owner.wait(0)

	messages := chat.Messages()
	if len(messages) != 3 {
		t.Fatalf("%d messages had arrived when the command ended, want 3", len(messages))
	}
	equal(t, "who answered", messages[1].Says("lead answered for night") && messages[1].Says("Answer: ship"), true)
	equal(t, "the result", messages[2].Says("Done: night") && messages[2].Says("2 of 2 gates verified"), true)
	words := strings.Fields(messages[2].Text)
	term.run(0, "verify", "night", "--head", words[len(words)-1])
	equal(t, "a secret in the output", strings.Contains(owner.output(), servicetest.Token), false)

	// The answered question's reminder falls due before a test, and only the test arrives.
	bringRemindersForward(t, term)
	term.run(0, "channel", "test", "slack")
	equal(t, "the next message", chat.Messages()[3].Says("A test from Chassis"), true)
}

func TestCommandsThatEndAtOnceStillNotify(t *testing.T) {
	t.Parallel()
	term, service := withChannel(t, notice.Ntfy)
	term = term.with("CHASSIS_PUBLIC_URL=https://chassis.test")
	term.run(exitWaiting, "run", "release", "--id", "night", "--no-wait")
	equal(t, "the messages so far", len(service.Messages()), 1)
	equal(t, "the link", service.Await("Silence grants nothing").Link, "https://chassis.test/e/night-f1")

	equal(t, "the hours until the reminder", bringRemindersForward(t, term), 7)
	term.run(exitWaiting, "resume", "night", "--no-wait")
	service.Await("night is still waiting for you")
	term.run(0, "stop", "--cancel")
	equal(t, "the honest result", service.Await("Not done: night").Says("Cancelled before it was done"), true)

	service.Script(servicetest.Reply{Status: 403, Body: `{"error": "forbidden"}`})
	equal(t, "a failed test", term.run(exitNo, "channel", "test", "ntfy"), "The test failed. The service answered 403: forbidden.\n")
	term.run(0, "channel", "set", "ntfy", "--digest-time", "07:30")
	listed := term.run(0, "channel", "list")
	equal(t, "the list "+listed, strings.Contains(listed, "digest at 07:30  stopped.") && !strings.Contains(listed, servicetest.Token), true)
	term.run(0, "channel", "remove", "ntfy")
	equal(t, "the channels left", term.run(0, "channel", "list", "--json"), "[]\n")
}
