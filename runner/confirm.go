package runner

import (
	"context"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// Confirm checks a passkey or a password of the user who is answering, and says which it was.
// It returns no proof, and no error, when they offered neither.
type Confirm func(context.Context) (runlog.Proof, error)

// confirmed returns the proof that an answer comes with, where the installation demands one.
func (r *Runner) confirmed(ctx context.Context, user domain.User, fork *state.Fork, a Answer) (runlog.Proof, error) {
	// The reducer has a better refusal for an answer that could not count anyway.
	if choice, _ := fork.Question.Choice(a.Choice); !choice.Irreversible || fork.Status != state.Open || !user.Role.Includes(domain.Approver) {
		return "", nil
	}
	setting, err := r.db.Confirmation(ctx)
	if err != nil || !setting.Required {
		return "", err
	}
	if a.Confirm != nil {
		if proof, err := a.Confirm(ctx); proof != "" || err != nil {
			return proof, err
		}
	}
	return "", domain.Refuse(domain.Unconfirmed, "The choice %q cannot be undone, so it needs a fresh passkey or password.", a.Choice).
		Then(`Answer on the question's page, or give your password: to chassis answer with --password-stdin, or to the API as "password".`)
}
