package provider

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/transcript"
	"chassis/runner/process"
)

func TestMain(m *testing.M) {
	process.Main()
	Main()
	os.Exit(m.Run())
}

// newRequest returns a request with new folders, whose names need quoting.
func newRequest(t testing.TB) Request {
	root := filepath.Join(t.TempDir(), "a (b)")
	r := Request{Prompt: "Do the task.", Launch: process.Run, Timeout: 100 * time.Second, Transcript: &bytes.Buffer{}}
	for name, folder := range map[string]*string{"checkout": &r.Checkout, "out": &r.Out, "temp": &r.Temp, "state": &r.State} {
		*folder = filepath.Join(root, name)
		must(t, os.MkdirAll(*folder, 0o700))
	}
	r.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir(), "CHASSIS_OUT=" + r.Out}
	return r
}

func newProvider(t testing.TB, c config.Provider) Provider {
	p, err := New(c)
	must(t, err)
	return p
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o700))
}

// content returns a file's text, or nothing if it is missing.
func content(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return string(data)
}

func written(r Request) string { return r.Transcript.(*bytes.Buffer).String() }

func lines(r Request) []transcript.Line { return transcript.Read([]byte(written(r))) }

// wantFailure ends the test unless the response has that kind of failure, or none for "".
func wantFailure(t testing.TB, got Response, want domain.FailureKind) {
	t.Helper()
	var kind domain.FailureKind
	if got.Failure != nil {
		kind = got.Failure.Kind
	}
	if kind != want {
		t.Fatalf("failure %+v, want %q", got.Failure, want)
	}
}
