package perform

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"chassis/domain/config"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/process"
	"chassis/runner/provider"
	"chassis/runner/sandbox"
	"chassis/runner/service"
	"chassis/runner/workspace"
)

// rehearsalName stands where a run's id would. No run can have it.
const rehearsalName = "_rehearsal"

// Rehearsal takes a repository through what a run stage does, with no run and no database.
type Rehearsal struct {
	job      *job
	site     *site
	services *service.Running
}

// Standalone returns a performer that has no database, and can only rehearse and check providers.
func Standalone(home string, environ, hide []string) *Performer {
	return New(nil, nil, Options{Node: "rehearsal-" + rand.Text(), Home: home, Environ: environ, Hide: hide, Log: slog.New(slog.DiscardHandler)})
}

// Rehearse makes a clean checkout of the source's commit and sets it up. What set-up prints goes to output.
func (p *Performer) Rehearse(ctx context.Context, source workspace.Source, c *config.Config, output io.Writer) (*Rehearsal, error) {
	start := runlog.Start{Run: rehearsalName, Repository: source.Root, Baseline: source.Commit}
	j := &job{
		Job:       Job{Def: &reducer.Definition{Config: c}, State: &state.State{Start: start}},
		Performer: p, session: p.Session(start), work: &state.Work{Commit: source.Commit},
	}
	r := &Rehearsal{job: j}
	repo, err := j.session.Repo(ctx)
	if err == nil {
		err = repo.Import(ctx, rehearsalName, source.Commit)
	}
	if err == nil {
		r.site, err = j.prepareSite(ctx, true, output)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// StartServices starts the repository's services. They print to output until StopServices.
func (r *Rehearsal) StartServices(ctx context.Context, output io.Writer) (err error) {
	r.services, err = r.job.startServices(ctx, r.site, output)
	return err
}

// StopServices returns an error if one of them had died.
func (r *Rehearsal) StopServices() error { return r.services.Stop() }

// Run runs a command in the checkout, and returns its exit status. The error says why it has neither passed nor failed.
func (r *Rehearsal) Run(ctx context.Context, command string, timeout time.Duration, output io.Writer) (int, error) {
	exit := r.site.plainLauncher()(ctx, shell(command, r.site.lease.Dir, r.site.env, timeout, output))
	return exit.Code, exitFailure(exit)
}

// Close removes the checkout.
func (r *Rehearsal) Close() {
	r.job.cleanUp()
	r.job.session.Close()
}

// CheckProvider asks, in the sandbox and without spending anything, whether a provider could take a dispatch.
func (p *Performer) CheckProvider(ctx context.Context, c config.Provider) (provider.Status, error) {
	worker, err := provider.New(c)
	if err != nil {
		return provider.Status{}, err
	}
	var launch process.Launcher = process.Run // with no sandbox to be had, the rest is still worth knowing
	if box, err := p.Sandbox(); err == nil {
		access := worker.Access(p.Environ)
		launch = func(ctx context.Context, spec process.Spec) process.Exit {
			policy := sandbox.Policy{Read: access.Read, Hide: append(access.Hide, p.Home)}
			if spec.Dir != "/" {
				policy.Write = []string{spec.Dir}
			}
			return box.Launcher(policy)(ctx, spec)
		}
	}
	return worker.Check(ctx, p.Environ, launch)
}

// TrySandbox has a confined command try what no work may do, on files made for the purpose.
func (p *Performer) TrySandbox(ctx context.Context) error {
	box, err := p.Sandbox()
	if err != nil {
		return err
	}
	s, err := p.scratch()
	if err != nil {
		return err
	}
	dir := s.dir + "/trial"
	defer p.remove(dir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make a folder to try the sandbox in: %w", err)
	}
	return box.Try(ctx, dir)
}
