package provider

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/transcript"
	"chassis/runner/process"
)

// job is a request, with what a CLI's command line needs beside it.
type job struct {
	Request
	// folder is the CLI's private configuration folder.
	folder     string
	credential credential
	// self is this program, which serves the reading tools.
	self string
}

// invocation is how a CLI is started. The prompt goes to its standard input.
type invocation struct {
	args, env []string
	// dir, if set, is where it starts in place of the checkout, and preface goes before the prompt.
	dir, preface string
	// files are written into the private folder first.
	files map[string][]byte
	// err says why the CLI must not start.
	err error
}

func (a agent) Dispatch(ctx context.Context, r Request) Response {
	if _, err := process.LookPath(a.name, r.Env); err != nil {
		return Response{Failure: fail(domain.NotStarted, "%s is not on PATH. %s", a.title, a.install())}
	}
	self, err := os.Executable()
	if err != nil {
		return a.unprepared(err)
	}
	r.Model = cmp.Or(r.Model, a.config.Model)
	r.Prompt = plainPrompt(r.Prompt)
	if r.Resume.CLI != a.name || !idPattern.MatchString(r.Resume.ID) {
		r.Resume = Conversation{}
	}
	j := job{Request: r, folder: filepath.Join(r.State, a.folder), credential: a.credential(r.Env), self: self}
	log := transcript.NewWriter(r.Transcript)

	response, again := a.start(ctx, j, log)
	if again {
		log.Add(transcript.Line{Kind: transcript.Notice, Text: "The conversation could not be resumed, so a fresh one begins."})
		j.Resume = Conversation{}
		response, _ = a.start(ctx, j, log)
	}
	response.Usage.Equivalent = response.Usage.Cost != nil && a.subscription(j.credential, r.Model)
	return response
}

// plainPrompt keeps a CLI from taking the start of a prompt for one of its commands.
func plainPrompt(prompt string) string {
	if text := strings.TrimSpace(strings.TrimPrefix(prompt, "\uFEFF")); text == "" || strings.ContainsAny(text[:1], "/!-@$") {
		return "Task:\n\n" + prompt
	}
	return prompt
}

func (a agent) unprepared(err error) Response {
	return Response{Failure: fail(domain.NotStarted, "%s could not be prepared: %s.", a.title, strings.TrimSuffix(domain.OneLine(err.Error()), "."))}
}

// start runs the CLI once. It asks to be called again, for a fresh conversation,
// when the old one cannot go on or broke down before the model had answered.
func (a agent) start(ctx context.Context, j job, log *transcript.Writer) (response Response, again bool) {
	call := a.invoke(j)
	if call.err != nil {
		return a.unprepared(call.err), false
	}
	dir := cmp.Or(call.dir, j.Checkout)
	if j.Resume.ID != "" && a.rooted && j.Resume.Dir != dir {
		return Response{}, true
	}
	folder, err := a.prepare(j.State, call.files, j.Resume.ID != "")
	if err != nil {
		return a.unprepared(err), false
	}
	defer folder.Close()

	w := newWatch(a.cli, j, folder, log)
	if j.credential.login != nil {
		w.loan = &loan{original: j.credential.path, folder: folder, name: a.login}
		defer func() { _ = folder.Remove(a.login) }()
		if err := w.loan.sync(); err != nil {
			return a.unprepared(err), false
		}
	}
	failure := w.run(ctx, process.Spec{
		Args: append([]string{a.name}, call.args...), Dir: dir,
		Env:   slices.Concat(j.Env, call.env, []string{"TMPDIR=" + j.Temp, "PWD=" + dir}),
		Stdin: []byte(call.preface + j.Prompt), Timeout: j.Timeout, Idle: j.Idle,
	})

	seen := w.report
	response = Response{Failure: failure, Usage: bounded(seen.usage), Conversation: j.Resume}
	if failure == nil {
		response.Answer = answerIn(seen.last)
	}
	if seen.begun && seen.id != "" {
		response.Conversation = Conversation{CLI: a.name, ID: seen.id, Dir: dir, Total: seen.total}
		response.Resumed = j.Resume.ID != ""
	}
	return response, j.Resume.ID != "" && !seen.begun && failure != nil && failure.Kind == domain.Crashed
}

// prepare makes the private folder anew but for a resumed conversation's own
// records, so that no setting which a worker left there reaches the next one.
func (c *cli) prepare(statePath string, files map[string][]byte, resuming bool) (*os.Root, error) {
	state, err := os.OpenRoot(statePath)
	if err != nil {
		return nil, err
	}
	defer state.Close()
	if info, err := state.Lstat(c.folder); !resuming || err != nil || !info.IsDir() {
		if err := errors.Join(state.RemoveAll(c.folder), state.Mkdir(c.folder, 0o700)); err != nil {
			return nil, err
		}
	}
	folder, err := state.OpenRoot(c.folder)
	if err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(folder.FS(), ".")
	for _, entry := range entries {
		if !slices.ContainsFunc(c.keep, func(prefix string) bool { return strings.HasPrefix(entry.Name(), prefix) }) {
			err = errors.Join(err, folder.RemoveAll(entry.Name()))
		}
	}
	for name, data := range files {
		err = errors.Join(err, folder.MkdirAll(filepath.Dir(name), 0o700), replace(folder, name, data))
	}
	if err != nil {
		folder.Close()
		return nil, err
	}
	return folder, nil
}
