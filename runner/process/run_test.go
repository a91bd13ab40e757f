package process_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/runner/process"
)

func shell(script string, args ...string) process.Spec {
	return process.Spec{Args: append([]string{"sh", "-c", script, "sh"}, args...), Env: []string{"PATH=/usr/bin:/bin"}}
}

func TestEndingsAreToldApart(t *testing.T) {
	t.Parallel()
	limited := func(script string, timeout, idle time.Duration) process.Spec {
		spec := shell(script)
		spec.Timeout, spec.Idle = timeout, idle
		return spec
	}
	for _, tc := range []struct {
		name string
		spec process.Spec
		want process.Exit
	}{
		{"success", shell("true"), process.Exit{Ending: process.Exited}},
		{"a code that looks like a signal", shell("exit 137"), process.Exit{Ending: process.Exited, Code: 137}},
		{"signal", shell("kill -KILL $$"), process.Exit{Ending: process.Signalled, Code: -1, Signal: "SIGKILL"}},
		{"signal to its own group", shell("kill 0"), process.Exit{Ending: process.Signalled, Code: -1, Signal: "SIGTERM"}},
		{"timeout", limited("sleep 600", 50*time.Millisecond, 0), process.Exit{Ending: process.TimedOut, Code: -1}},
		{"silence", limited("echo; sleep 600", time.Hour, 50*time.Millisecond), process.Exit{Ending: process.Silent, Code: -1}},
		{"output is no silence", limited("while echo >&2; do sleep 0.02; done", 2*time.Second, time.Second), process.Exit{Ending: process.TimedOut, Code: -1}},
		{"stopped", limited("kill -STOP $$", 50*time.Millisecond, 0), process.Exit{Ending: process.TimedOut, Code: -1}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			got := process.Run(t.Context(), tc.spec)
			if got.Duration = 0; got != tc.want {
				t.Fatalf("got %#v, want %#v", got, tc.want)
			}
		})
	}
}

func TestWhatCannotStartIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "local"), []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	for want, spec := range map[string]process.Spec{
		"is empty":           {},
		`no program "sh"`:    {Args: []string{"sh"}, Env: []string{"PATH=" + dir}},
		`no program "local"`: {Args: []string{"local"}, Dir: dir, Env: []string{"PATH=."}},
		"permission denied":  {Args: []string{dir}},
		"missing":            {Args: []string{"true"}, Dir: filepath.Join(dir, "missing")},
		"NUL":                {Args: []string{"echo", "a\x00b"}},
		"too long":           {Args: []string{"echo", strings.Repeat("x", 8<<20)}},
	} {
		exit := process.Run(t.Context(), spec)
		var refusal *domain.Refusal
		if exit.Ending != process.NotStarted || !errors.As(exit.Err, &refusal) || !strings.Contains(refusal.Reason, want) {
			t.Errorf("want a refusal with %q, but it %v", want, exit)
		}
		if strings.HasSuffix(exit.String(), ".") {
			t.Errorf("%q ends the sentence that its caller will end", exit)
		}
	}
}

func TestFailedWrapperIsNoExitCode(t *testing.T) {
	enclosure := process.Enclosure{Wrapper: []string{"/bin/sh", "-c", "echo no namespaces >&2; exit 1"}}
	exit := enclosure.Run(t.Context(), shell("true"))
	if exit.Ending != process.NotStarted || !strings.Contains(exit.Err.Error(), "no namespaces") {
		t.Fatal(exit)
	}
}

func TestInputsArriveByteForByte(t *testing.T) {
	t.Setenv("OUTSIDE", "leaked")
	var stdout, stderr bytes.Buffer
	spec := shell(`cat; printf '%s|' "$1" "$2" "$A" "$OUTSIDE" >&2; ls >&2`, "$(id) \xff\n", "")
	spec.Dir, spec.Env = t.TempDir(), append(spec.Env, "A=first", "A=a=b")
	spec.Stdin, spec.Stdout, spec.Stderr = bytes.Repeat([]byte("\x00\xff"), 1<<20), &stdout, &stderr
	if err := os.WriteFile(filepath.Join(spec.Dir, "here"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if exit := process.Run(t.Context(), spec); !exit.OK() {
		t.Fatal(exit)
	}
	if !bytes.Equal(stdout.Bytes(), spec.Stdin) || stderr.String() != "$(id) \xff\n||a=b||here\n" {
		t.Fatalf("%d bytes of output, and %q", stdout.Len(), &stderr)
	}
}

func TestOneWriterGetsBothStreamsInOrder(t *testing.T) {
	var out bytes.Buffer
	spec := shell("echo 1; echo 2 >&2; echo 3")
	spec.Stdout, spec.Stderr, spec.Stdin = &out, &out, make([]byte, 1<<20)
	if exit := process.Run(t.Context(), spec); !exit.OK() || out.String() != "1\n2\n3\n" {
		t.Fatal(exit, out.String())
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestFailingWriterHoldsNothingUp(t *testing.T) {
	spec := shell("head -c 5000000 /dev/zero")
	spec.Stdout = writerFunc(func([]byte) (int, error) { return 0, os.ErrClosed })
	spec.Stderr = spec.Stdout
	if exit := process.Run(t.Context(), spec); !exit.OK() {
		t.Fatal(exit)
	}
}

func TestBlockedWriterDoesNotBlockCancel(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	spec := shell("yes")
	spec.Stdout = writerFunc(func([]byte) (int, error) {
		cancel()
		<-t.Context().Done()
		return 0, os.ErrClosed
	})
	if exit := process.Run(ctx, spec); exit.Ending != process.Cancelled || !errors.Is(exit.Err, context.Canceled) {
		t.Fatal(exit)
	}
}

func TestLingerWaitsForTheDaemon(t *testing.T) {
	var out bytes.Buffer
	spec := shell("(sleep 0.3; echo late) &")
	spec.Linger, spec.Stdout = true, &out
	if exit := process.Run(t.Context(), spec); !exit.OK() || out.String() != "late\n" {
		t.Fatal(exit, out.String())
	}
}
