package perform

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/task"
	"chassis/runner/process"
	"chassis/runner/provider"
	"chassis/runner/sandbox"
)

// dispatch hands a task to a worker, and stores what it left.
func (j *job) dispatch(ctx context.Context) (err error) {
	if j.work.Provider == HandoffProvider {
		return j.handOff(ctx)
	}
	chosen, err := j.awaitProvider(ctx)
	if err != nil {
		return err
	}
	worker, err := provider.New(chosen.Provider)
	if err != nil {
		return err
	}
	access := worker.Access(j.Environ)
	j.secrets = append(j.secrets, access.Secrets...)
	recording := j.record(ctx)
	defer func() { err = errors.Join(err, j.keepTranscript(ctx, recording)) }()

	s, err := j.prepareSite(ctx, slices.Contains(j.work.Tools, profile.ToolWrite), recording.output)
	if err != nil {
		return err
	}
	stopServices := func() error { return nil }
	if slices.Contains(j.work.Tools, profile.ToolShell) {
		services, err := j.startServices(ctx, s, recording.output)
		if err != nil {
			return err
		}
		stopServices = services.Stop
	}
	if c := j.Def.Config; c.Setup != "" || len(c.Services) > 0 {
		if err := j.stillAvailable(ctx, chosen); err != nil {
			return err
		}
	}
	talk, err := j.openConversation(ctx, chosen)
	if err != nil {
		return err
	}
	request, err := j.launch(ctx, s, chosen, access, talk)
	if err != nil {
		return err
	}
	request.Transcript = recording
	if chosen.Command != "" {
		worker = metered{worker}
	}
	response := worker.Dispatch(ctx, request)
	// The provider is held before the turn at a shared service passes to the next dispatch.
	ending := j.noteEnding(ctx, chosen, response)
	// Nothing may write in the checkout while it is captured. The checks that follow start their own services.
	if err := stopServices(); err != nil {
		j.Log.Warn("a service died during a dispatch", "run", j.State.Run, "error", err)
	}
	if chosen.Command != "" {
		talk.continueFolder(&response)
	}
	return errors.Join(ending, j.conclude(ctx, s, talk, response))
}

// noteEnding takes in what a dispatch used, and what its end says about the provider.
func (j *job) noteEnding(ctx context.Context, chosen choice, response provider.Response) error {
	j.report.Usage = response.Usage
	if response.Failure != nil {
		return j.providerFailed(ctx, chosen, *response.Failure)
	}
	return j.providerWorked(ctx, chosen)
}

// launch writes the task, commits the start, and returns the request for the provider.
func (j *job) launch(ctx context.Context, s *site, chosen choice, access provider.Access, talk *conversation) (provider.Request, error) {
	t, content, err := j.describe(ctx)
	if err != nil {
		return provider.Request{}, err
	}
	prompt := t.Prompt(task.Places{Checkout: s.lease.Dir, Out: s.out, Task: s.task})
	launch := runlog.Launch{Sandbox: s.sandbox.Name(), Provider: chosen.name, Model: chosen.Model}
	if err := errors.Join(os.WriteFile(s.task, content, 0o400), j.keepTask(ctx, &launch, content, prompt)); err != nil {
		return provider.Request{}, err
	}
	if err := j.start(launch); err != nil {
		return provider.Request{}, err
	}
	// The provider's own variables come first, so that the site's caches and folders win.
	env := append(process.Environment(j.Environ, access.Env...), s.environment(t)...)
	request := provider.Request{
		Prompt: prompt, Model: chosen.Model, Tools: j.work.Tools,
		Checkout: s.lease.Dir, Out: s.out, Temp: s.temp, State: talk.dir, Caches: s.caches, Env: env,
		Resume: talk.Conversation, Cap: chosen.cap, Timeout: j.timeout(), Idle: j.Def.Config.IdleTimeout,
		Launch: s.launcher(sandbox.Policy{Write: []string{talk.dir}, Read: access.Read, Hide: access.Hide}),
	}
	if s.sandbox.Confined() {
		request.Sandbox = s.sandbox.Name()
	}
	return request, nil
}

// operatorTimeout applies to an operator whose visit is to a stage that has no timeout.
const operatorTimeout = 30 * time.Minute

func (j *job) timeout() time.Duration { return cmp.Or(j.stage().Timeout, operatorTimeout) }

func (j *job) keepTask(ctx context.Context, launch *runlog.Launch, content []byte, prompt string) error {
	redactor := j.redactor()
	var errs [2]error
	launch.Task, errs[0] = j.keep(ctx, kindTask, redactor.Redact(content))
	launch.Prompt, errs[1] = j.keep(ctx, kindPrompt, redactor.Redact([]byte(prompt)))
	return errors.Join(errs[:]...)
}

// conclude stores what a worker left. Its changes are kept as evidence even when it has no result.
func (j *job) conclude(ctx context.Context, s *site, talk *conversation, response provider.Response) error {
	j.report.Resumed = response.Resumed
	if err := j.keepConversation(ctx, talk, response.Conversation); err != nil {
		return err
	}
	if response.Failure != nil {
		if ctx.Err() == nil {
			if err := j.capture(ctx, s.lease); err != nil {
				j.Log.Warn("the changes of a failed dispatch were not kept", "run", j.State.Run, "error", err)
			}
		}
		return nil
	}
	if err := errors.Join(j.collect(ctx, s.out, response.Answer), j.capture(ctx, s.lease)); err != nil {
		return err
	}
	if !j.hasResult() {
		return failed(domain.Crashed, "The worker wrote no %s in the folder that CHASSIS_OUT names.", resultFile)
	}
	return nil
}
