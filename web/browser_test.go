package web

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"chassis/domain"
	"chassis/views"
	"chassis/web/browsertest"
)

// proxy stands before a site, rewrites Host and says nothing of the original. It can cut its line.
type proxy struct {
	*httptest.Server
	mu      sync.Mutex
	target  *url.URL
	down    bool
	sockets []net.Conn
}

func newProxy(t *testing.T) *proxy {
	p := &proxy{}
	forward := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(p.target) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		down := p.down
		p.mu.Unlock()
		if down {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	p.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if state == http.StateHijacked {
			p.sockets = append(p.sockets, conn)
		}
	}
	t.Cleanup(p.Close)
	return p
}

func (p *proxy) cut(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.sockets {
		conn.Close()
	}
	p.down, p.sockets = down, nil
}

func onLAN(address string) string {
	return strings.Replace(address, "127.0.0.1", browsertest.LANHost, 1)
}

func TestAPhoneWithoutScriptsAnswersOnALANWhileALaptopWatches(t *testing.T) {
	s := newSite(t)
	ok(t, s.db.AddUser(t.Context(), "dana", domain.Approver, password))
	asked := s.story("run")
	question := "/e/" + asked.ID

	laptop := browsertest.Launch(t, 1440, 900)
	laptop.Open(s.url + s.link("lead", domain.Admin, question))
	laptop.WaitLive()
	laptop.Click("#recent > summary")
	laptop.Type(`[name="note"]`, "half a thou")
	_, err := s.runner.Pause(t.Context(), "run", "lead")
	ok(t, err)
	_, err = s.runner.Resume(t.Context(), "run", "lead")
	ok(t, err)

	phone := browsertest.Launch(t, 390, 600)
	phone.DisableScripts()
	phone.Open(onLAN(s.url) + question)
	phone.SignIn("dana", password)
	equal(t, "whether the phone trusts the address", browsertest.Eval[bool](phone, "isSecureContext"), false)
	phone.Wait(`scrollY == 0 && document.body.scrollHeight > innerHeight`)
	phone.Wait(`(box => box.bottom <= innerHeight && box.bottom > innerHeight - 30)(document.querySelector('[value="approve"]').getBoundingClientRect())`)
	phone.Follow(`[name="choice"][value="approve"]`)
	phone.WaitText("dana approved this")
	equal(t, "the phone's script", browsertest.Eval[bool](phone, `"live" in document.body.dataset`), false)

	laptop.WaitText("dana approved this")
	laptop.WaitText("Done: mended.")
	laptop.WaitText("half a thou")
	laptop.WaitFor("#recent[open]")
	equal(t, "the laptop's errors", fmt.Sprint(laptop.Errors()), "[]")
}

func TestAPageBehindATLSProxyCatchesUpAndStaysBounded(t *testing.T) {
	front := newProxy(t)
	public := "https://" + onLAN(front.Listener.Addr().String())
	s := newSite(t, func(set *settings) { set.publicURL = public })
	front.target, _ = url.Parse(s.url)
	front.StartTLS()
	ok(t, s.db.AddUser(t.Context(), "lead", domain.Admin, password))
	s.start("run", flood(100), "")
	first := s.asked("run")

	b := browsertest.Launch(t, 1440, 900)
	b.Open(public + "/runs/run")
	b.SignIn("lead", password)
	b.WaitLive()
	b.Click("#route > summary")
	b.Click("#cancel > summary")
	b.Type(`#cancel textarea`, "half a thou")
	caughtUp := func() {
		t.Helper()
		seq := s.summary("run").Seq
		b.WaitFor(fmt.Sprint("#entry-", seq))
		rows := b.LogSeqs()
		equal(t, "the number of rows", int64(len(rows)), min(seq, views.LogLimit))
		consecutive(t, rows, seq)
	}
	_, err := s.runner.Pause(t.Context(), "run", "lead")
	ok(t, err)
	caughtUp()

	front.cut(true)
	b.WaitText("The connection is lost")
	_, err = s.runner.Resume(t.Context(), "run", "lead")
	ok(t, err)
	front.cut(false)
	b.WaitLive()
	caughtUp()

	s.decide(first, "go")
	s.asked("run")
	caughtUp()
	b.WaitFor(`[data-gate="each"][data-light="verified"]`)
	b.Wait(`!document.body.innerText.includes("connection is lost") && !document.querySelector("#route").open && document.querySelector("#cancel").open`)
	b.Wait(`document.activeElement.value == "half a thou"`)

	oldest := b.LogSeqs()[0]
	b.Follow("#log-earlier")
	consecutive(t, b.LogSeqs(), oldest-1)

	b.Open(public + "/runs/run?at=150#entry-150")
	b.Wait(`(row => row.contains(document.elementFromPoint(row.getBoundingClientRect().x + 50, row.getBoundingClientRect().y + 10)))(document.querySelector(":target"))`)

	b.WaitLive()
	front.cut(true)
	ok(t, s.db.RevokeSessions(t.Context(), "lead"))
	front.cut(false)
	b.WaitText("You are signed out")
}

func TestTheOverviewAndATranscriptAreLive(t *testing.T) {
	s := newSite(t)
	b := browsertest.Launch(t, 390, 844)
	b.Open(s.url + s.link("lead", domain.Admin, "/"))
	b.WaitLive()
	signal := t.TempDir() + "/signal"
	s.start("run", oneAgent(""), `echo "First words."; until [ -e '`+signal+`' ]; do sleep 0.05; done; echo "Later words."; exec sleep 600`)
	b.Follow(`#run-run a`)
	b.Follow(`#under-way a`)
	b.WaitText("First words.")
	ok(t, os.WriteFile(signal, nil, 0o600))
	b.WaitText("Later words.")

	b.Open(s.url + "/runs/run")
	b.Click("#cancel > summary")
	b.Follow("#cancel button")
	b.WaitText("Cancelled before it was done")
	for _, unseen := range []bool{true, false} {
		b.Open(s.url + "/")
		b.WaitLive()
		if marked := browsertest.Eval[bool](b, `!document.querySelector("#run-run [data-closed]").hidden`); marked != unseen {
			t.Errorf("the closed run is marked as new: %v, want %v", marked, unseen)
		}
	}
	ok(t, s.db.RevokeSessions(t.Context(), "lead"))
	b.WaitText("You are signed out")
}
