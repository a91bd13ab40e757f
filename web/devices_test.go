package web

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"chassis/domain"
	"chassis/static"
	"chassis/views"
)

var _ = notPages(static.ManifestPath, static.ServiceWorkerPath)

var _ = addPages(
	pageCase{name: "offline", route: static.OfflinePath},
	pageCase{name: "pair", route: "/pair/:token", when: signedOut, path: func(s *site) string {
		token, err := s.db.CreateSignInLink(s.t.Context(), "lead", time.Hour)
		ok(s.t, err)
		return PairPath(token)
	}},
	pageCase{name: "devices-paired", route: views.DevicesPath, path: fixedPath(views.DevicesPath + "?done=paired")},
)

func TestAPairingCodeWorksOnceAndNotForLong(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	laptop, preview, phone := s.person("lead", domain.Approver), s.stranger(), s.stranger()
	code := func() string {
		return laptop.submit(views.DevicesPath + "/pair").is(http.StatusOK).says("for 5 minutes").matches(`(/pair/\w+)`)[0]
	}
	link := code()
	preview.do(http.MethodHead, link, "", "").is(http.StatusOK)
	preview.get(link).is(http.StatusOK).lacks("data-submit")
	equal(t, "the sessions after a preview", len(s.sessions("lead")), 1)
	phone.get(link).says("Continue as lead")
	phone.submit(link).leadsTo(views.DevicesPath + "?done=paired")
	phone.get("/").is(http.StatusOK)
	preview.submit(link).is(http.StatusUnauthorized).says("expired or has been used")

	expired, err := s.db.CreateSignInLink(t.Context(), "lead", -time.Second)
	ok(t, err)
	preview.submit(PairPath(expired)).is(http.StatusUnauthorized)
	unused := code()
	ok(t, s.db.RevokeSessions(t.Context(), "lead"))
	preview.submit(unused).is(http.StatusUnauthorized)
}

// escalationWeight is the compressed size of all that a first visit to an escalation fetches: the page,
// whatever it refers to, the manifest's icons, the service worker and what that keeps.
func (s *site) escalationWeight(lead *client, page string) (total int) {
	paths := []string{page, static.ServiceWorkerPath, static.OfflinePath}
	paths = append(paths, lead.get(page).matches(`<(?:link|script|img) [^>]*(?:href|src)="([^"]+)"`)...)
	paths = append(paths, lead.get(static.ManifestPath).matches(`"src": "([^"]+)"`)...)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		total += len(lead.with("Accept-Encoding", "gzip").get(path).is(http.StatusOK).body)
	}
	if total >= 60_000 {
		s.t.Errorf("the escalation page is %d bytes, compressed, with its assets; want under 60 KB", total)
	}
	return total
}

func TestTheEscalationPageIsLight(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	t.Log(s.escalationWeight(s.person("lead", domain.Admin), "/e/"+s.story("run").ID), "bytes")
}

func BenchmarkEscalationPageWeight(b *testing.B) {
	s := newSite(b)
	lead, page := s.person("lead", domain.Admin), "/e/"+s.story("run").ID
	var total int
	for b.Loop() {
		total = s.escalationWeight(lead, page)
	}
	b.ReportMetric(float64(total)/1000, "KB-compressed")
}
