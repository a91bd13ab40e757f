// Package service runs what a repository's tests need running.
package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/runner/process"
	"chassis/runner/turn"
)

const (
	defaultReadyTimeout = time.Minute
	stopTimeout         = 30 * time.Second
	firstPause          = 20 * time.Millisecond
	longestPause        = 500 * time.Millisecond
	// settleTime is how long a service with no Ready command gets to fail at once.
	settleTime = 300 * time.Millisecond
	tailLimit  = 2000
)

// Running is the services of one checkout. A nil one has none.
type Running struct {
	launch    process.Launcher
	dir       string
	env       []string
	ports     []string
	log       io.Writer
	instances []*instance
	held      []*turn.Lock // turns and ports

	stop    sync.Once
	stopErr error
}

// instance is one run of a service's Start command.
type instance struct {
	config.Service
	output *process.Capture
	cancel context.CancelFunc
	done   chan struct{}
	exit   process.Exit // set once done is closed
}

// Start starts the services in order, each once the one before is ready. The
// context bounds only the start: they live until Stop. After an error, nothing
// is left running. What their commands print goes to log, which may be nil.
func Start(ctx context.Context, launch process.Launcher, services []config.Service, dir string, env []string, lockDir string, log io.Writer) (*Running, error) {
	r := &Running{launch: launch, dir: dir, log: &sharedLog{to: log}}
	if err := r.start(ctx, services, env, lockDir); err != nil {
		_ = r.Stop() // it could only repeat err, or report what follows from it
		return nil, err
	}
	return r, nil
}

func (r *Running) start(ctx context.Context, services []config.Service, env []string, lockDir string) error {
	if err := r.takeTurns(ctx, services, lockDir); err != nil {
		return err
	}
	if err := r.reservePorts(services, lockDir); err != nil {
		return err
	}
	r.env = slices.Concat(env, r.ports)
	for _, service := range services {
		life, cancel := context.WithCancel(context.WithoutCancel(ctx))
		s := &instance{Service: service, output: process.NewCapture(2 * tailLimit), cancel: cancel, done: make(chan struct{})}
		r.instances = append(r.instances, s)
		go func() {
			spec := r.spec(s.Start, io.MultiWriter(s.output, r.log))
			spec.Linger = true
			s.exit = r.launch(life, spec)
			close(s.done)
		}()
		if err := r.awaitReady(ctx, s); err != nil {
			return err
		}
	}
	return r.Err()
}

func (r *Running) spec(command string, out io.Writer) process.Spec {
	return process.Spec{Args: []string{"/bin/sh", "-c", command}, Dir: r.dir, Env: r.env, Stdout: out, Stderr: out, Loopback: true}
}

func (r *Running) awaitReady(ctx context.Context, s *instance) error {
	if s.Ready == "" {
		select {
		case <-s.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(settleTime):
		}
		return s.failure(false)
	}
	limit := s.ReadyTimeout
	if limit <= 0 {
		limit = defaultReadyTimeout
	}
	waiting, cancel := process.WithAwakeTimeout(ctx, limit)
	defer cancel()
	go func() {
		<-s.done
		if s.failure(false) != nil {
			cancel()
		}
	}()
	last := "never finished."
	for pause := firstPause; waiting.Err() == nil; pause = min(2*pause, longestPause) {
		said := process.NewCapture(2 * tailLimit)
		switch exit := r.launch(waiting, r.spec(s.Ready, said)); exit.Ending {
		case process.NotStarted:
			return exit.Err
		case process.Cancelled:
		default:
			if exit.OK() {
				return nil
			}
			last = exit.String() + "." + tail("It printed", said)
		}
		select {
		case <-waiting.Done():
		case <-time.After(pause):
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := s.failure(false); err != nil {
		return err
	}
	return domain.Refuse(domain.Unavailable, "The service %q was not ready within %s. Its ready command %s%s",
		s.Name, limit, last, tail("The service printed", s.output)).
		Then("Check its start and ready commands in %s, or give it longer.", config.Path)
}

// failure says how the service died, if it has. Exit 0 with nothing left
// running is death only if strict: Start may have asked a daemon outside to run it.
func (s *instance) failure(strict bool) error {
	select {
	case <-s.done:
	default:
		return nil
	}
	switch {
	case s.exit.OK() && !strict:
		return nil
	case s.exit.Ending == process.NotStarted:
		return s.exit.Err
	}
	how := s.exit.String()
	if s.exit.OK() {
		how = "has no process left"
	}
	return domain.Refuse(domain.Unavailable, "The service %q %s.%s", s.Name, how, tail("It printed", s.output)).
		Then("Check its start command in %s.", config.Path)
}

// Env returns the CHASSIS_PORT_ variables, for the work that uses the services.
func (r *Running) Env() []string {
	if r == nil {
		return nil
	}
	return slices.Clone(r.ports)
}

// Err returns the error of each service that has died. Call it before Stop.
func (r *Running) Err() error {
	if r == nil {
		return nil
	}
	var errs []error
	for _, s := range r.instances {
		err := s.failure(false)
		// Only Ready can tell a daemon that has died from one that runs elsewhere.
		if err == nil && s.Ready != "" && s.failure(true) != nil && !r.run(s.Ready, nil).OK() {
			err = s.failure(true)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (r *Running) run(command string, out io.Writer) process.Exit {
	spec := r.spec(command, out)
	spec.Timeout = stopTimeout
	return r.launch(context.Background(), spec)
}

// Stop runs each Stop command, last service first, ends all that the service
// started, and gives up turns and ports. It may be called again. The error is
// Err's: a service died while it was needed. A Stop command that fails is only logged.
func (r *Running) Stop() error {
	if r == nil {
		return nil
	}
	r.stop.Do(func() {
		r.stopErr = r.Err()
		for _, s := range slices.Backward(r.instances) {
			if s.Stop != "" {
				if exit := r.run(s.Stop, r.log); !exit.OK() {
					fmt.Fprintf(r.log, "The stop command of the service %q %s.\n", s.Name, exit)
				}
			}
			s.cancel()
			<-s.done
		}
		for _, held := range r.held {
			held.Release()
		}
	})
	return r.stopErr
}

func tail(lead string, output *process.Capture) string {
	all := output.Bytes()
	text := strings.TrimSpace(string(all[max(0, len(all)-tailLimit):]))
	if text == "" {
		return ""
	}
	return " " + lead + ":\n" + domain.Printable(text) + "\n"
}

// sharedLog lets several commands write to one writer. It never fails, so a
// broken log does not cost us a service's last words.
type sharedLog struct {
	mu sync.Mutex
	to io.Writer
}

func (l *sharedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.to != nil {
		_, _ = l.to.Write(p)
	}
	return len(p), nil
}
