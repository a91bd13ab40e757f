// Package passkey runs the WebAuthn ceremonies: creating a passkey, and signing with one.
package passkey

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"chassis/domain"
	"chassis/runner/reach"
	"chassis/storage"
)

const challengeLife = 5 * time.Minute

// Ceremony is one browser's use of passkeys for one purpose. A challenge
// works once, and only in a ceremony with the same address and purpose.
type Ceremony struct {
	db      *storage.DB
	party   *webauthn.WebAuthn
	address reach.Address
	purpose string
}

// For returns a ceremony, or a refusal if the address cannot have passkeys.
func For(db *storage.DB, address reach.Address, purpose string) (*Ceremony, error) {
	party, err := webauthn.New(&webauthn.Config{
		RPID: address.Host(), RPDisplayName: "Chassis", RPOrigins: []string{string(address)},
		AuthenticatorSelection: protocol.AuthenticatorSelection{
			RequireResidentKey: protocol.ResidentKeyRequired(), ResidentKey: protocol.ResidentKeyRequirementRequired,
			UserVerification: protocol.VerificationRequired,
		},
	})
	if err != nil || !address.TakesPasskeys() {
		return nil, domain.Refuse(domain.Invalid, "Passkeys do not work at %s.", domain.Clip(string(address), 200)).
			Then("Open Chassis over HTTPS at a full name, or at localhost.")
	}
	return &Ceremony{db: db, party: party, address: address, purpose: purpose}, nil
}

// holder is a user with their passkeys for one host.
type holder struct {
	name        string
	handle      []byte
	credentials webauthn.Credentials
}

func (h holder) WebAuthnID() []byte                         { return h.handle }
func (h holder) WebAuthnName() string                       { return h.name }
func (h holder) WebAuthnDisplayName() string                { return h.name }
func (h holder) WebAuthnCredentials() []webauthn.Credential { return h.credentials }

func (c *Ceremony) holder(ctx context.Context, user string) (h holder, err error) {
	h.name = user
	if h.handle, err = c.db.UserHandle(ctx, user); err != nil {
		return h, err
	}
	stored, err := c.db.Passkeys(ctx, user)
	for _, p := range stored {
		var credential webauthn.Credential
		if err := json.Unmarshal(p.Credential, &credential); err != nil {
			return h, fmt.Errorf("read a stored passkey: %w", err)
		}
		if p.Host == c.address.Host() {
			h.credentials = append(h.credentials, credential)
		}
	}
	return h, err
}

// BeginCreation returns the options for navigator.credentials.create.
func (c *Ceremony) BeginCreation(ctx context.Context, user string) (*protocol.CredentialCreation, error) {
	h, err := c.holder(ctx, user)
	if err != nil {
		return nil, err
	}
	options, session, err := c.party.BeginRegistration(h, webauthn.WithExclusions(h.credentials.CredentialDescriptors()))
	if err != nil {
		return nil, fmt.Errorf("begin to create a passkey: %w", err)
	}
	return options, c.keep(ctx, protocol.CreateCeremony, session)
}

// FinishCreation checks the browser's reply, and stores the passkey.
func (c *Ceremony) FinishCreation(ctx context.Context, user, device, reply string) error {
	parsed, err := protocol.ParseCredentialCreationResponseBytes([]byte(reply))
	if err != nil {
		return rejected(err)
	}
	session, err := c.spend(ctx, protocol.CreateCeremony, parsed.Response.CollectedClientData.Challenge)
	if err != nil {
		return err
	}
	h, err := c.holder(ctx, user)
	if err != nil {
		return err
	}
	credential, err := c.party.CreateCredential(h, session, parsed)
	if err != nil {
		return rejected(err)
	}
	encoded, err := json.Marshal(credential)
	if err != nil {
		return fmt.Errorf("encode a passkey: %w", err)
	}
	return c.db.AddPasskey(ctx, user, storage.Passkey{ID: storage.PasskeyID(credential.ID), Host: c.address.Host(), Device: device, Credential: encoded})
}

// BeginUse returns the options for navigator.credentials.get. With no user, the browser offers anyone's passkeys.
func (c *Ceremony) BeginUse(ctx context.Context, user string) (*protocol.CredentialAssertion, error) {
	var h holder
	if user != "" {
		var err error
		if h, err = c.holder(ctx, user); err != nil {
			return nil, err
		}
	}
	options, session, err := c.party.BeginDiscoverableLogin(webauthn.WithUserVerification(protocol.VerificationRequired),
		webauthn.WithAllowedCredentials(h.credentials.CredentialDescriptors()))
	if err != nil {
		return nil, fmt.Errorf("begin to use a passkey: %w", err)
	}
	return options, c.keep(ctx, protocol.AssertCeremony, session)
}

// FinishUse returns the user whose passkey signed the reply, or an Unauthenticated refusal.
func (c *Ceremony) FinishUse(ctx context.Context, reply string) (domain.User, error) {
	parsed, err := protocol.ParseCredentialRequestResponseBytes([]byte(reply))
	if err != nil {
		return domain.User{}, rejected(err)
	}
	session, err := c.spend(ctx, protocol.AssertCeremony, parsed.Response.CollectedClientData.Challenge)
	if err != nil {
		return domain.User{}, err
	}
	id := storage.PasskeyID(parsed.RawID)
	user, err := c.db.PasskeyUser(ctx, id)
	if err != nil {
		return domain.User{}, err
	}
	h, err := c.holder(ctx, user.Name)
	if err != nil {
		return domain.User{}, err
	}
	// The credential has named its user, and the library holds the reply's own handle against theirs.
	session.UserID = h.handle
	credential, err := c.party.ValidateLogin(h, session, parsed)
	if err != nil {
		return domain.User{}, rejected(err)
	}
	if credential.Authenticator.CloneWarning {
		return domain.User{}, domain.Refuse(domain.Unauthenticated, "The passkey's counter has gone backwards, so it may have been copied.").
			Then("Sign in with your password, remove the passkey and add a new one.")
	}
	encoded, err := json.Marshal(credential)
	if err != nil {
		return domain.User{}, fmt.Errorf("encode a passkey: %w", err)
	}
	if err := c.db.UsePasskey(ctx, id, encoded); err != nil {
		return domain.User{}, err
	}
	return user, nil
}

func (c *Ceremony) key(kind protocol.CeremonyType, challenge string) string {
	return fmt.Sprintf("%q", []string{string(kind), string(c.address), c.purpose, challenge})
}

func (c *Ceremony) keep(ctx context.Context, kind protocol.CeremonyType, session *webauthn.SessionData) error {
	encoded, err := json.Marshal(session)
	if err != nil {
		return fmt.Errorf("encode a challenge: %w", err)
	}
	return c.db.KeepChallenge(ctx, c.key(kind, session.Challenge), encoded, challengeLife)
}

func (c *Ceremony) spend(ctx context.Context, kind protocol.CeremonyType, challenge string) (session webauthn.SessionData, err error) {
	encoded, err := c.db.SpendChallenge(ctx, c.key(kind, challenge))
	if err != nil {
		return session, err
	}
	if err := json.Unmarshal(encoded, &session); err != nil {
		return session, fmt.Errorf("read a stored challenge: %w", err)
	}
	return session, nil
}

func rejected(cause error) error {
	return domain.Refuse(domain.Unauthenticated, "The passkey was not accepted (%s).", domain.Clip(cause.Error(), 200)).Then("Try again, or use your password.")
}
