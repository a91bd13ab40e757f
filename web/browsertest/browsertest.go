// Package browsertest drives a real, headless Chromium from a test. Each step
// waits for what it needs, and fails the test with the page's text if that never comes.
package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// patience bounds a step that ends at once unless something is broken.
const patience = 45 * time.Second

// Browser is one device: a Chromium with its own cookies and one tab.
type Browser struct {
	t   testing.TB
	ctx context.Context
	// worker is the service worker, once InServiceWorker has attached to it.
	worker context.Context

	mu     sync.Mutex
	errors []string
}

// Within has the browser's failures fail a subtest, until that ends.
func (b *Browser) Within(t testing.TB) {
	parent := b.t
	b.t = t
	t.Cleanup(func() { b.t = parent })
}

// Do runs chromedp's own actions.
func (b *Browser) Do(doing string, actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.must(doing, func(ctx context.Context) error { return chromedp.Do(ctx, actions...) })
}

func (b *Browser) must(doing string, step func(context.Context) error) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := step(ctx); err != nil {
		ctx, cancel := context.WithTimeout(b.ctx, 5*time.Second)
		defer cancel()
		page, _ := chromedp.Run(ctx, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText.slice(0, 4000)`))
		b.t.Fatalf("%s: %v\nconsole: %q\npage: %s", doing, err, b.Errors(), page)
	}
}

// Resize sets the viewport, in CSS pixels.
func (b *Browser) Resize(width, height int) {
	b.t.Helper()
	b.Do("resize", chromedp.EmulateViewport(int64(width), int64(height)))
}

// Scheme sets the colour scheme that the device prefers: "light" or "dark".
func (b *Browser) Scheme(name string) {
	b.t.Helper()
	b.must("set the colour scheme", func(ctx context.Context) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
		})
		return err
	})
}

// DisableScripts keeps pages from running their own JavaScript. The test's still runs.
func (b *Browser) DisableScripts() {
	b.t.Helper()
	b.must("disable scripts", func(ctx context.Context) error {
		_, err := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
		return err
	})
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	b.Do("open "+url, chromedp.Navigate(url))
}

// Click clicks the first element that a CSS selector matches, with the mouse.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.WaitFor(selector)
	b.Do("click "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Follow clicks a link or a form's button, and waits until the next page has loaded.
func (b *Browser) Follow(selector string) {
	b.t.Helper()
	b.WaitFor(selector)
	left := Eval[float64](b, "performance.timeOrigin")
	b.Click(selector)
	b.Wait(fmt.Sprintf(`performance.timeOrigin != %v && document.readyState == "complete"`, left))
}

// Type types into a field.
func (b *Browser) Type(selector, text string) {
	b.t.Helper()
	b.WaitFor(selector)
	b.Do("type into "+selector, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// SignIn fills in and sends the sign-in form that the browser is on.
func (b *Browser) SignIn(name, password string) {
	b.t.Helper()
	b.Type(`[name="name"]`, name)
	b.Type(`[name="password"]`, password)
	b.Follow(`button[type="submit"]`)
}

// Wait waits until a JavaScript expression is truthy, across page loads.
func (b *Browser) Wait(expression string) {
	b.t.Helper()
	b.must("wait for "+expression, func(ctx context.Context) error {
		// Each look may lay the page out again, so a long wait looks seldom.
		for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
			// An error here is usually a page that is being replaced.
			if holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); err == nil && holds {
				return nil
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(pause):
			}
		}
	})
}

// WaitFor waits until a CSS selector matches.
func (b *Browser) WaitFor(selector string) {
	b.t.Helper()
	b.Wait("document.querySelector(" + quote(selector) + ")")
}

// WaitText waits until the page shows some text.
func (b *Browser) WaitText(text string) {
	b.t.Helper()
	b.Wait("document.body.innerText.includes(" + quote(text) + ")")
}

// WaitLive waits until the page's socket is connected.
func (b *Browser) WaitLive() {
	b.t.Helper()
	b.WaitFor(`body[data-live="on"]`)
}

// Eval returns the value of a JavaScript expression, or what its promise resolves to.
func Eval[T any](b *Browser, expression string) (value T) {
	b.t.Helper()
	b.must("evaluate "+expression, func(ctx context.Context) (err error) {
		value, err = chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
		return err
	})
	return value
}

// LogSeqs lists the numbers of the log entries in the page, in their order there.
func (b *Browser) LogSeqs() []int64 {
	b.t.Helper()
	return Eval[[]int64](b, `[...document.querySelectorAll("[data-seq]")].map(row => Number(row.dataset.seq))`)
}

// ScrollsSideways reports whether the page is wider than the viewport.
func (b *Browser) ScrollsSideways() bool {
	b.t.Helper()
	return Eval[bool](b, "document.documentElement.scrollWidth > document.documentElement.clientWidth")
}

// Errors lists the console's errors so far: exceptions, CSP violations and failed requests.
func (b *Browser) Errors() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.errors)
}

// Screenshot writes the whole page as NAME.png into the folder in CHASSIS_TEST_SCREENSHOTS, if that is set.
func (b *Browser) Screenshot(name string) {
	b.t.Helper()
	folder := os.Getenv("CHASSIS_TEST_SCREENSHOTS")
	if folder == "" {
		return
	}
	b.must("take a screenshot", func(ctx context.Context) error {
		png, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
		if err != nil {
			return err
		}
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(folder, name+".png"), png, 0o644)
	})
}

func quote[T string | []string](text T) string {
	quoted, _ := json.Marshal(text) // Strings always encode.
	return string(quoted)
}
