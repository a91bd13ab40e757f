package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/skip2/go-qrcode"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner"
	"chassis/runner/reach"
	"chassis/web"
)

type pairingJSON struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

func (a *app) pairCommand() *cobra.Command {
	return command("pair NAME", "Show a QR code that signs a phone in, once, as the user NAME", a.opened(func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if _, err := publicURL(); err != nil {
			return err
		}
		token, err := a.db.CreateSignInLink(ctx, args[0], web.PairingLife)
		if err != nil {
			return err
		}
		base := a.baseURL(ctx)
		pairing := pairingJSON{URL: base + web.PairPath(token), ExpiresAt: time.Now().Add(web.PairingLife).UTC().Truncate(time.Second)}
		if !a.json {
			if err := a.drawCode(pairing.URL); err != nil {
				return err
			}
		}
		a.say("This works once, for %d minutes, and signs in whoever opens it as %s:", int(web.PairingLife.Minutes()), args[0])
		if err := a.result(pairing, "  %s", pairing.URL); err != nil {
			return err
		}
		a.warnOfAddress(base)
		if _, up := a.serverURL(ctx); !up {
			a.say("No server is up, so the link opens only once chassis serve is running.")
		}
		return nil
	}))
}

// drawCode draws the light squares. Its colours are explicit, since scanners need dark on light whatever the terminal's theme.
func (a *app) drawCode(link string) error {
	const whiteOnBlack = "97;40"
	code, err := qrcode.New(link, qrcode.Low)
	if err != nil {
		return fmt.Errorf("draw the pairing code: %w", err)
	}
	for line := range strings.Lines(code.ToSmallString(false)) {
		fmt.Fprintln(a.stdout, a.paint(whiteOnBlack, strings.TrimSuffix(line, "\n")))
	}
	return nil
}

func (a *app) warnOfAddress(base string) {
	if shortfall := reach.Address(base).Shortfall(); shortfall != nil {
		a.say("%v", shortfall)
	}
}

// confirmWithPassword asks for the user's password only if the answer turns out to need it.
func (a *app) confirmWithPassword(user domain.User, ask func() (string, error)) runner.Confirm {
	return func(ctx context.Context) (runlog.Proof, error) {
		password, err := ask()
		if err != nil || password == "" {
			return "", err
		}
		_, err = a.db.CheckPassword(ctx, user.Name, password)
		if domain.IsRefusal(err, domain.Unauthenticated) {
			err = domain.Refuse(domain.Unconfirmed, "That is not the password of %s.", user.Name).Then("Try again. Nothing was answered.")
		}
		return runlog.Password, err
	}
}

// passwordToConfirm gives "" when there is nobody to ask.
func (a *app) passwordToConfirm(ctx context.Context, fromStdin bool) (string, error) {
	if !fromStdin {
		if !term.IsTerminal(int(os.Stdin.Fd())) {
			return "", nil
		}
		fmt.Fprintln(a.stderr, "This choice cannot be undone. Confirm it with your password.")
	}
	return a.readPassword(ctx, fromStdin)
}

func (a *app) confirmationCommand() *cobra.Command {
	show := func(cmd *cobra.Command, _ []string) error {
		setting, err := a.db.Confirmation(cmd.Context())
		if err != nil {
			return err
		}
		if setting.Required {
			return a.result(setting, "Each irreversible choice needs a fresh passkey or password, as set by %s.", setting.By)
		}
		return a.result(setting, "A session or a token is enough for an irreversible choice.")
	}
	set := func(required bool) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			by, err := a.openAs(cmd.Context(), domain.Admin)
			if err == nil {
				err = a.db.RequireConfirmation(cmd.Context(), required, by)
			}
			if err != nil {
				return err
			}
			return show(cmd, args)
		}
	}
	return family("confirmation", "Demand a fresh passkey or password for irreversible choices",
		command("on", "Demand it of everybody, at once", set(true)),
		command("off", "Let a session or a token be enough", set(false)),
		command("show", "Say which holds", a.opened(show)),
	)
}

func (a *app) removePasskeysCommand() *cobra.Command {
	return command("remove-passkeys NAME", "Remove all of a user's passkeys", a.opened(func(cmd *cobra.Command, args []string) error {
		return a.did(a.db.RemovePasskeys(cmd.Context(), args[0]), "Removed the passkeys of %s.", args[0])
	}))
}
