package main

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"chassis/domain/state"
	"chassis/runner/latchtest"
	"chassis/runner/workspace/gittest"
	"chassis/web/browsertest"
)

// TestStory tells the story with the shop's scripted worker.
func TestStory(t *testing.T) {
	t.Parallel()
	s := story(t, func(term terminal, latch latchtest.Latch) (terminal, []string) {
		return term, []string{"--scripted", "--worker", latch.Wait() + "; sh .chassis/scripted-worker.sh"}
	})
	equal(t, "labelled as scripted", s.Scripted, true)
}

// storyWorker returns the terminal and the flags for a worker that waits at the latch whenever it is
// dispatched. It makes a false report, asks for billing/**, and mends the shop once that is approved.
type storyWorker func(terminal, latchtest.Latch) (terminal, []string)

func newShop(t *testing.T) *gittest.Repo {
	shop := gittest.New(t, gittest.Files{"README.md": "A shop whose total is a cent short.\n"})
	must(t, os.CopyFS(shop.Dir, os.DirFS("testdata/shop")))
	shop.Commit(nil)
	return shop
}

// story takes one run through a refusal, an approval from a phone and the death of its owner, while a laptop watches.
func story(t *testing.T, worker storyWorker) state.Summary {
	shop := newShop(t)
	term := newTerminal(t, shop.Dir)
	latch := term.latch()
	term, flags := worker(term, latch)
	term.addUser("lead", "approver")
	server, address := term.serve()
	laptop := browsertest.Launch(t, 1440, 900)
	laptop.Open(address)
	laptop.SignIn("lead", testPassword)
	laptop.WaitLive()

	// The run appears on the overview, and its page is then never loaded again.
	owner := term.start(slices.Concat([]string{"run", "mend", "--id", "story"}, flags)...)
	dispatch := latch.Await()
	laptop.Follow(`a[href="/runs/story"]`)
	laptop.WaitLive()
	loaded := browsertest.Eval[float64](laptop, "performance.timeOrigin")
	dispatch.Release()
	owner.await("The result for “repair” was refused")
	laptop.WaitText("git shows that nothing was changed")
	latch.Await().Release()

	link := owner.await(`Open (\S+/e/\S+)\n`)
	laptop.WaitText("Waiting for you")
	screenshot(t, laptop, "laptop-waiting")
	approveByPhone(t, link)

	dispatch = latch.Await()
	owner.signal(syscall.SIGKILL)
	owner.wait(killed)
	dispatch.AwaitEnd()
	latch.Await().Release()

	laptop.WaitText("Done: mended.")
	s := term.summary("story")
	laptop.WaitFor(fmt.Sprintf(`[data-seq="%d"]`, s.Seq))
	var every []int64
	for seq := range s.Seq {
		every = append(every, seq+1)
	}
	equal(t, "the entries on the laptop", laptop.LogSeqs(), every)
	equal(t, "when its page was loaded", browsertest.Eval[float64](laptop, "performance.timeOrigin"), loaded)
	equal(t, "its errors", laptop.Errors(), "[]")
	laptop.WaitText("The run's owner was lost")
	screenshot(t, laptop, "laptop-done")

	equal(t, "dispatches, answers and manual resumes", []int{s.Dispatches, s.Decisions.Human, s.ManualResumes}, []int{4, 1, 0})
	equal(t, "unconfined", s.Unconfined, false)
	wantMended(t, shop, "chassis/story")
	term.run(0, "verify", "story", "--head", string(s.Head))
	server.signal(syscall.SIGTERM)
	server.wait(0)
	equal(t, "the server's complaints", server.stderr.String(), "")
	return s
}

func approveByPhone(t *testing.T, link string) {
	phone := browsertest.Launch(t, 390, 844)
	phone.Open(link)
	phone.SignIn("lead", testPassword)
	phone.WaitText("billing/**")
	equal(t, "the phone scrolls sideways", phone.ScrollsSideways(), false)
	screenshot(t, phone, "phone-question")
	phone.Follow(`[name="choice"][value="approve"]`)
	phone.WaitText("lead approved this")
	equal(t, "choices left", browsertest.Eval[int](phone, `document.querySelectorAll('[name="choice"]').length`), 0)
	screenshot(t, phone, "phone-approved")
}

func screenshot(t *testing.T, b *browsertest.Browser, name string) {
	b.Screenshot(t.Name() + "-" + name)
}

// wantMended runs the shop's test on a clean clone of a branch, and on the user's own checkout, where it must still fail.
func wantMended(t *testing.T, shop *gittest.Repo, branch string) {
	t.Helper()
	clone := gittest.At(t, t.TempDir())
	clone.Git("clone", "--quiet", "--branch", branch, shop.Dir, ".")
	clone.Sh("sh tests/total_test.sh")
	equal(t, "what changed", shop.Git("diff", "--name-only", "main", branch), "billing/tax.sh")
	equal(t, "the user's checkout", shop.Sh("if sh tests/total_test.sh >/dev/null; then echo mended; fi; git status --porcelain"), "")
}
