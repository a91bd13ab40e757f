package browsertest

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
)

// LANHost leads to 127.0.0.1, and the browser trusts it no more than any plain-HTTP
// address on a LAN. It resolves no other name but localhost.
const LANHost = "chassis.test"

// unusedFeatures are parts of the browser's own window and services, which no page can see, and
// which take most of its start. Chromium passes over the names that it does not know.
const unusedFeatures = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI," +
	"SpareRendererForSitePerProcess,OptimizationHints,MediaRouter,Translate,SegmentationPlatform"

// shortLivedScripts tunes V8 for pages that are left before optimised code could repay its compiling.
const shortLivedScripts = "--no-maglev --no-turbofan --min-semi-space-size=32 --single-threaded-gc"

var (
	// Debian's command on PATH is a script, which would be killed in the shell's place.
	shells        = []string{"/usr/lib/chromium/chromium-headless-shell", "chrome-headless-shell"}
	wholeBrowsers = []string{"chromium", "chromium-browser", "google-chrome", "/Applications/Chromium.app/Contents/MacOS/Chromium"}
)

// Launch starts a browser with a viewport of the given size, and ends it with the test.
// It accepts any certificate, so that a test can serve TLS.
// It is Chromium's headless shell, where that is installed: the same engine at half the cost.
func Launch(t testing.TB, width, height int) *Browser {
	t.Helper()
	return launch(t, slices.Concat(shells, wholeBrowsers), width, height)
}

// LaunchWhole is Launch for a test of notifications, push or installing the app, which the shell lacks.
func LaunchWhole(t testing.TB, width, height int) *Browser {
	t.Helper()
	return launch(t, wholeBrowsers, width, height)
}

func launch(t testing.TB, programs []string, width, height int) *Browser {
	t.Helper()
	// A killed Chromium leaves its temporary files. t.TempDir's path is too long for its sockets.
	temp, err := os.MkdirTemp("", "chassis-chromium-") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(find(t, programs)), chromedp.Env("TMPDIR=" + temp),
		chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.NoDefaultBrowserCheck,
		chromedp.IgnoreCertErrors, chromedp.WSURLReadTimeout(patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("password-store", "basic"), chromedp.Flag("disable-features", unusedFeatures),
		chromedp.Flag("host-resolver-rules", "MAP "+LANHost+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	}
	for _, flag := range []string{
		"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync",
		"disable-dev-shm-usage", "disable-extensions", "no-proxy-server", "use-mock-keychain",
		"disable-breakpad", "disable-default-apps", "disable-component-extensions-with-background-pages", "disable-field-trial-config",
		// Without a GPU, an endless animation keeps a core busy.
		"force-prefers-reduced-motion",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if _, measuring := t.(*testing.B); !measuring {
		options = append(options, chromedp.Flag("js-flags", shortLivedScripts))
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	b := &Browser{t: t, ctx: ctx}
	var listening sync.WaitGroup
	t.Cleanup(func() { cancel(); release(); listening.Wait() })
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && (message.Type == chromedp.ConsoleException || message.Type == "error") {
				b.mu.Lock()
				b.errors = append(b.errors, message.Text)
				b.mu.Unlock()
			}
		}
	})
	b.Resize(width, height)
	return b
}

func find(t testing.TB, programs []string) string {
	t.Helper()
	for _, name := range programs {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("Chromium is not on PATH. make test installs it.")
	return ""
}
