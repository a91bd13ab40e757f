package provider

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/transcript"
	"chassis/runner/process"
)

// The files with which a command may report on the model that it used.
const (
	usageFile       = "usage.json"
	unavailableFile = "unavailable.json"
	maxReport       = 4 << 10
	// maxTokens keeps sums of reported counts far from overflowing.
	maxTokens = 1e12
)

// command is a provider whose worker is a shell command.
type command struct{ config config.Provider }

// Access hides no login, since the command may wrap any CLI. So all their tokens are among its secrets.
func (c command) Access(environ []string) Access {
	access := Access{Env: slices.Clone(c.config.Env), Secrets: secrets(environ, c.config.Env)}
	for _, cli := range clis() {
		access.Secrets = append(access.Secrets, loginTokens(userDocument(cli.userLogin(environ)))...)
	}
	return access
}

// Check has the shell parse the command, and runs none of it.
func (c command) Check(ctx context.Context, environ []string, launch process.Launcher) (Status, error) {
	exit := launch(ctx, process.Spec{
		Args: []string{"sh", "-n", "-c", c.config.Command}, Dir: "/",
		Env: process.Environment(environ), Timeout: checkTimeout,
	})
	if !exit.OK() {
		return Status{}, domain.Refuse(domain.Invalid, "The provider's command does not parse: sh -n %s.", exit).
			Then("Correct the command in %s.", config.Path)
	}
	return Status{}, nil
}

func (c command) Dispatch(ctx context.Context, r Request) Response {
	out, err := os.OpenRoot(r.Out)
	if err != nil {
		return Response{Failure: fail(domain.NotStarted, "The output folder cannot be opened: %v.", err)}
	}
	defer out.Close()

	log := transcript.NewWriter(r.Transcript)
	stdout, stderr := Output(log), Output(log)
	exit := r.Launch(ctx, process.Spec{
		Args:  []string{"sh", "-c", c.config.Command},
		Dir:   r.Checkout,
		Env:   append(slices.Clone(r.Env), "CHASSIS_MODEL="+cmp.Or(r.Model, c.config.Model), "CHASSIS_STATE="+r.State),
		Stdin: []byte(r.Prompt), Stdout: stdout, Stderr: stderr, Timeout: r.Timeout,
	})
	stdout.Close()
	stderr.Close()

	ignored := func(name string, err error) {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			log.Add(transcript.Line{Kind: transcript.Notice, Text: fmt.Sprintf("%s was ignored: %v.", name, err)})
		}
	}
	usage, err := reportedUsage(out)
	ignored(usageFile, err)
	unavailable, err := reportedUnavailable(out)
	ignored(unavailableFile, err)
	if unavailable != nil && exit.Ending == process.Exited {
		return Response{Failure: unavailable, Usage: usage}
	}
	return Response{Failure: exitFailure("The worker", exit), Usage: usage}
}

func readReport(out *os.Root, name string, into any) error {
	data, err := readSmall(out, name, maxReport)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func reportedUsage(out *os.Root) (domain.Usage, error) {
	var usage domain.Usage
	if err := readReport(out, usageFile, &usage); err != nil {
		return domain.Usage{}, err
	}
	if bounded(usage) != usage {
		return domain.Usage{}, errors.New("a number is negative or too large")
	}
	return usage, nil
}

func reportedUnavailable(out *os.Root) (*domain.Failure, error) {
	var report struct {
		Kind    domain.FailureKind `json:"kind"`
		RetryAt time.Time          `json:"retry_at"`
	}
	if err := readReport(out, unavailableFile, &report); err != nil {
		return nil, err
	}
	if !report.Kind.OfProvider() {
		return nil, errors.New("its kind is not quota, signed_out or outage")
	}
	failure := fail(report.Kind, "The worker reported its provider unavailable (%s).", report.Kind)
	failure.RetryAt = plausible(report.RetryAt, time.Now())
	return failure, nil
}
