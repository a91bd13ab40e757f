package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/bounds"
	"chassis/domain/checks"
	"chassis/domain/delivery"
	"chassis/domain/profile"
	"chassis/domain/state"
)

type candidateResult struct {
	Outcome  string        `json:"outcome"`
	Base     domain.Commit `json:"base"`
	Changed  []string      `json:"changed"`
	Problems []string      `json:"problems"`
}

// candidate holds all that the run has changed against the scope as it stands now, which may have shrunk since the work.
func (j *job) candidate(ctx context.Context, with struct{ Scope []string }) (candidateResult, error) {
	result := candidateResult{Outcome: profile.Passed, Base: j.base(), Changed: []string{}, Problems: []string{}}
	for _, f := range j.State.Forks {
		if f.Choice == state.Approve {
			with.Scope = append(with.Scope, f.Paths()...)
		}
	}
	terms, _ := delivery.TermsOf(j.Def.Profile, j.State)
	changes, err := j.changesSince(ctx, result.Base)
	for _, change := range changes {
		result.Changed = append(result.Changed, change.Path)
		if change.Path == terms.Ref && terms.Ref != planRef {
			result.Problems = append(result.Problems, change.Path+" is the contract itself. Restore it.")
		} else if !slices.ContainsFunc(with.Scope, func(pattern string) bool { return bounds.Match(pattern, change.Path) }) {
			result.Problems = append(result.Problems, fmt.Sprintf("%s is outside the scope. Restore it to how it is in commit %s.", change.Path, result.Base))
		}
	}
	if len(result.Problems) > 0 {
		result.Outcome = profile.Failed
	}
	return result, err
}

type verifyArguments struct {
	Commands []string
	Commit   domain.Commit
}

type verifyResult struct {
	Outcome string        `json:"outcome"`
	Commit  domain.Commit `json:"commit"`
	// Passed lists the commands that ran and passed.
	Passed   []string `json:"passed"`
	Problems []string `json:"problems"`
}

func (t *trials) verify(ctx context.Context, with verifyArguments) (verifyResult, error) {
	result := verifyResult{Outcome: profile.Passed, Commit: cmp.Or(with.Commit, t.work.Commit), Problems: []string{}}
	if len(with.Commands) == 0 || slices.ContainsFunc(with.Commands, func(c string) bool { return strings.TrimSpace(c) == "" }) {
		return result, errors.New("with.commands must list at least one command, and no empty one")
	}
	passed, last, err := t.inTurn(ctx, result.Commit, with.Commands)
	if result.Passed = with.Commands[:passed]; err == nil && passed < len(with.Commands) {
		result.Outcome = profile.Failed
		result.Problems = []string{fmt.Sprintf("%s exited with status %d at commit %s.", with.Commands[passed], last.Exit, result.Commit.Short())}
	}
	return result, err
}

// inTurn runs commands in one clean checkout until one fails. It returns how many passed, and the last output.
func (t *trials) inTurn(ctx context.Context, commit domain.Commit, commands []string) (passed int, last checks.Output, err error) {
	described, content, err := t.describe(ctx)
	if err != nil {
		return 0, last, err
	}
	s, err := t.prepareSiteAt(ctx, commit, true, t.output)
	if err == nil {
		err = os.WriteFile(s.task, content, 0o400)
	}
	if err != nil {
		return 0, last, err
	}
	services, err := t.startServices(ctx, s, t.output)
	if err != nil {
		return 0, last, err
	}
	described.Commit = commit
	for ; passed < len(commands); passed++ {
		if last, err = t.say(ctx, s, commands[passed], s.environment(described)); err != nil || last.Exit != 0 {
			break
		}
	}
	return passed, last, cmp.Or(err, services.Stop())
}

type installedResult struct {
	Outcome string        `json:"outcome"`
	Running domain.Commit `json:"running"`
}

var commitLine = regexp.MustCompile(`(?:^|\n)([0-9a-f]{7,64})$`)

// installed asks the configured command which commit is running, and whether that holds the delivered one.
func (t *trials) installed(ctx context.Context, with struct{ Commit, Tip domain.Commit }) (installedResult, error) {
	result := installedResult{Outcome: "unconfirmed"}
	if t.Def.Config.Installed == "" {
		return result, errors.New("no installed command is configured")
	}
	passed, out, err := t.inTurn(ctx, cmp.Or(with.Tip, with.Commit), []string{t.Def.Config.Installed})
	printed := commitLine.FindStringSubmatch(strings.TrimSpace(out.Text))
	if err != nil || passed == 0 || printed == nil {
		return result, err
	}
	result.Running = domain.Commit(printed[1])
	for _, known := range []domain.Commit{with.Commit, with.Tip} {
		if strings.HasPrefix(string(known), printed[1]) {
			result.Running = known
		}
	}
	repo, err := t.session.Repo(ctx)
	if err != nil {
		return result, err
	}
	holds, err := repo.Has(ctx, result.Running)
	if holds {
		holds, err = repo.Contains(ctx, result.Running, with.Commit)
	}
	if holds {
		result.Outcome = "confirmed"
	}
	return result, err
}
