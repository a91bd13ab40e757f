package web

import (
	"fmt"
	"net/http"
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner"
	"chassis/views"
	"chassis/web/browsertest"
)

func confirmingSite(t *testing.T) *site {
	s := newSite(t)
	ok(t, s.db.AddUser(t.Context(), "dana", domain.Approver, password))
	ok(t, s.db.RequireConfirmation(t.Context(), true, "lead"))
	return s
}

func TestAnIrreversibleChoiceNeedsConfirmingOnEveryWayIn(t *testing.T) {
	t.Parallel()
	s := confirmingSite(t)
	person, program := s.person("dana", domain.Approver), s.program("dana", domain.Approver)
	byAPI := func(asked state.Asked, choice, password string) reply {
		return program.post("/api/v1/escalations/"+asked.ID+"/answer", fmt.Sprintf(`{"choice": %q, "digest": %q, "password": %q}`, choice, asked.Digest, password))
	}
	asked := s.question("run")
	page, form := "/e/"+asked.ID, []string{"choice", "ship", "digest", string(asked.Digest), "note", "My note"}

	_, err := s.runner.Answer(t.Context(), domain.User{Name: "dana", Role: domain.Admin}, runner.Answer{Fork: asked.ID, Choice: "ship", Digest: asked.Digest})
	equal(t, "whether a caller that cannot confirm is refused", domain.IsRefusal(err, domain.Unconfirmed), true)
	byAPI(asked, "ship", "").refused(http.StatusForbidden, domain.Unconfirmed)
	byAPI(asked, "ship", "wrong").refused(http.StatusForbidden, domain.Unconfirmed)
	program.submit(page, form...).refused(http.StatusForbidden, domain.Unconfirmed)
	person.submit(page, form...).is(http.StatusOK).says("Confirm that it is you", "Ship it now", "My note")
	person.submit(page, append(form, "password", "wrong")...).is(http.StatusForbidden).says("The password is wrong", "My note")
	person.submit(page, append(form, "passkey", "{}")...).is(http.StatusBadRequest)
	equal(t, "the number of answers", len(s.answers("run")), 0)

	byAPI(asked, "ship", password).is(http.StatusOK).lacks(password)
	equal(t, "the proof in the log", s.answers("run")[0].Event.Answer.Confirmed, runlog.Password)
	byAPI(asked, "ship", "").refused(http.StatusConflict, domain.AlreadyAnswered)

	// One confirmation is for one answer, and a choice that can be undone needs none.
	next := s.question("next")
	byAPI(next, "ship", "").refused(http.StatusForbidden, domain.Unconfirmed)
	for range accountBurst {
		byAPI(next, "ship", "wrong")
	}
	byAPI(next, "ship", password).refused(http.StatusTooManyRequests, domain.RateLimited)
	byAPI(next, "hold", "").is(http.StatusOK)
	equal(t, "the proof of a reversible choice", s.answers("next")[0].Event.Answer.Confirmed, "")
}

func TestAPhoneWithoutScriptsConfirmsByPassword(t *testing.T) {
	s := confirmingSite(t)
	phone := browsertest.Launch(t, 390, 844)
	phone.DisableScripts()
	phone.Open(onLAN(s.url) + "/e/" + s.question("run").ID)
	phone.SignIn("dana", password)
	phone.Type(`[name="note"]`, "One\nTwo")
	phone.Follow(`[value="ship"]`)
	phone.Type(`[name="password"]`, password)
	phone.Follow(`button[type="submit"]`)
	phone.WaitText("dana chose “Ship it now”")
	equal(t, "the terminal", *s.closed("run").Terminal, "shipped")
	answer := s.answers("run")[0].Event
	equal(t, "the note and the proof", [2]string{answer.Note, string(answer.Answer.Confirmed)}, [2]string{"One\nTwo", "password"})
}

func TestAnOldSessionOrATokenAddsNoWayInAndLoosensNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(set *settings) { set.adjust = func(s *Server) { s.confirmedTime = 0 } })
	ok(t, s.db.AddUser(t.Context(), "lead", domain.Admin, password))
	old, program := s.person("lead", domain.Admin), s.program("lead", domain.Admin)
	old.get(views.DevicesPath).says("Confirm that it is you")
	old.submit(views.DevicesPath+"/confirmation", "confirmation", "on").is(http.StatusSeeOther)
	for _, path := range []string{views.DevicesPath + "/pair", views.DevicesPath + "/passkeys", views.DevicesPath + "/confirmation", "/api/v1/passkeys/options"} {
		old.with("X-CSRF-Token", old.csrf).submit(path, "confirmation", "off").is(http.StatusForbidden).says("You signed in a while ago")
		program.submit(path, "confirmation", "off").refused(http.StatusBadRequest, domain.Invalid)
	}
	old.get(views.DevicesPath).says("Each needs a fresh passkey or password", "Changed by lead")
	old.submit(views.DevicesPath+"/confirm", "password", "wrong").is(http.StatusForbidden).says("The password is wrong")
	old.submit(views.DevicesPath + "/confirm").is(http.StatusBadRequest)
	old.submit(views.DevicesPath+"/confirm", "password", password).leadsTo(views.DevicesPath)

	phone := browsertest.Launch(t, 390, 844)
	phone.Open(s.url + s.link("lead", domain.Admin, views.DevicesPath))
	phone.WaitText("Confirm that it is you")
	s.checkLook(phone, "devices-unconfirmed")
}
