package browsertest

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/serviceworker"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
)

// AddAuthenticator gives the device a virtual authenticator that holds passkeys, and whose user always consents.
func (b *Browser) AddAuthenticator() {
	b.t.Helper()
	b.must("add an authenticator", func(ctx context.Context) error {
		if _, err := chromedp.Call(ctx, webauthn.Enable, webauthn.EnableParams{}); err != nil {
			return err
		}
		_, err := chromedp.Call(ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{
			Options: &webauthn.VirtualAuthenticatorOptions{
				Protocol: webauthn.AuthenticatorProtocolCtap2, Transport: webauthn.AuthenticatorTransportInternal,
				HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
				DefaultBackupEligibility: true, DefaultBackupState: true,
			},
		})
		return err
	})
}

// AllowNotifications answers yes, in advance, when a page of the origin asks.
func (b *Browser) AllowNotifications(origin string) {
	b.t.Helper()
	b.must("allow notifications", func(ctx context.Context) error {
		_, err := chromedp.CallBrowser(ctx, browser.SetPermission, browser.SetPermissionParams{
			Permission: &browser.PermissionDescriptor{Name: "notifications"}, Setting: browser.PermissionSettingGranted, Origin: origin,
		})
		return err
	})
}

// BeforeEachPage runs a script in every page that is opened from now on, ahead of the page's own.
func (b *Browser) BeforeEachPage(script string) {
	b.t.Helper()
	b.must("add a script", func(ctx context.Context) error {
		_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
		return err
	})
}

// InstallObstacles lists why Chromium would not install the page as an app.
func (b *Browser) InstallObstacles() (obstacles []string) {
	b.t.Helper()
	b.must("ask whether the app can be installed", func(ctx context.Context) error {
		result, err := chromedp.Call(ctx, page.GetInstallabilityErrors, cdp.Empty{})
		for _, obstacle := range result.InstallabilityErrors {
			obstacles = append(obstacles, obstacle.ErrorID)
		}
		return err
	})
	return obstacles
}

// WaitServiceWorker waits until the page's service worker is installed and active.
func (b *Browser) WaitServiceWorker() {
	b.t.Helper()
	Eval[bool](b, `navigator.serviceWorker.ready.then(({ active }) => new Promise((resolve) => {
		(active.onstatechange = () => active.state == "activated" && resolve(true))();
	}))`)
}

// Push hands a payload to the origin's service worker, as a push service would once it is decrypted.
func (b *Browser) Push(origin, payload string) {
	b.t.Helper()
	b.must("deliver a push", func(ctx context.Context) error {
		// Enabling the domain afresh has the browser list its registrations.
		if _, err := chromedp.Call(ctx, serviceworker.Disable, cdp.Empty{}); err != nil {
			return err
		}
		updates := chromedp.Events(ctx, serviceworker.WorkerRegistrationUpdated)
		if _, err := chromedp.Call(ctx, serviceworker.Enable, cdp.Empty{}); err != nil {
			return err
		}
		for update, err := range updates {
			if err != nil {
				return err
			}
			for _, r := range update.Registrations {
				if r.ScopeURL == origin+"/" {
					_, err := chromedp.Call(ctx, serviceworker.DeliverPushMessage,
						serviceworker.DeliverPushMessageParams{Origin: origin, RegistrationID: r.RegistrationID, Data: payload})
					return err
				}
			}
		}
		return errors.New("the origin has no service worker")
	})
}

// InServiceWorker returns the value of an expression in the origin's service worker, once that is running.
func InServiceWorker[T any](b *Browser, origin, expression string) (value T) {
	b.t.Helper()
	b.must("evaluate in the service worker "+expression, func(ctx context.Context) error {
		for b.worker == nil {
			targets, err := chromedp.Targets(ctx)
			if err != nil {
				return err
			}
			for _, target := range targets {
				if target.Type == "service_worker" && strings.HasPrefix(target.URL, origin+"/") {
					// The attachment lasts as long as the context that first uses it, and ends with the browser.
					b.worker, _ = chromedp.NewContext(b.ctx, chromedp.WithTargetID(target.TargetID))
					if err := chromedp.Do(b.worker); err != nil {
						return err
					}
				}
			}
			time.Sleep(25 * time.Millisecond)
		}
		worker, cancel := context.WithTimeout(b.worker, patience)
		defer cancel()
		var err error
		value, err = chromedp.Run(worker, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
		return err
	})
	return value
}
