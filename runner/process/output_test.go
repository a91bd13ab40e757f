package process_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"chassis/runner/process"
)

func TestCaptureKeepsHeadAndTail(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(0, 30).Draw(t, "limit")
		chunks := rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "chunks")
		capture := process.NewCapture(limit)
		for _, chunk := range chunks {
			if n, err := capture.Write(chunk); n != len(chunk) || err != nil {
				t.Fatal(n, err)
			}
		}
		want := slices.Concat(chunks...)
		dropped := len(want) - limit
		if dropped > 0 {
			want = fmt.Appendf(nil, "%s\n[... %d bytes cut ...]\n%s", want[:limit/2], dropped, want[limit/2+dropped:])
		}
		if !bytes.Equal(capture.Bytes(), want) || capture.Cut() != (dropped > 0) {
			t.Fatalf("got %q, want %q", capture.Bytes(), want)
		}
	})
}

func TestCaptureCountsConcurrentWrites(t *testing.T) {
	capture := process.NewCapture(4)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for range 1000 {
				fmt.Fprint(capture, "x")
			}
		})
	}
	writers.Wait()
	if got := string(capture.Bytes()); got != "xx\n[... 7996 bytes cut ...]\nxx" {
		t.Fatal(got)
	}
}

func TestHugeOutputTakesLittleMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	capture := process.NewCapture(1 << 20)
	out := process.NewRedactor("made-up-secret").Writer(capture)
	spec := shell("head -c 200000000 /dev/zero; printf made-up-secret")
	spec.Stdout = out
	if exit := process.Run(t.Context(), spec); !exit.OK() || out.Close() != nil {
		t.Fatal(exit)
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 16<<20 || !bytes.HasSuffix(capture.Bytes(), []byte("\x00[redacted]")) {
		t.Fatalf("allocated %d bytes, or lost the tail", used)
	}
}

func TestRedact(t *testing.T) {
	redactor := process.NewRedactor("short", "", "abcdefgh", "efghijklm", "p\"a/ss<é>\nword")
	for text, want := range map[string]string{
		"a short abcdefg":                   "a short abcdefg",
		"1 abcdefgh 2 abcdefgh":             "1 [redacted] 2 [redacted]",
		"(abcdefghijklm)":                   "([redacted])",
		"p\"a/ss<é>\nword":                  "[redacted]",
		`"p\"a/ss<é>\nword"`:                `"[redacted]"`,
		`"p\"a/ss\u003cé\u003e\nword"`:      `"[redacted]"`,
		`"p\"a\/ss<\u00e9>\nword" and more`: `"[redacted]" and more`,
	} {
		if got := string(redactor.Redact([]byte(text))); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestRedactionDoesNotDependOnChunks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab"]{8,11}`), 1, 3).Draw(t, "secrets")
		piece := rapid.OneOf(rapid.SampledFrom(secrets), rapid.StringMatching(`[ab"\\]{0,6}`))
		text := []byte(strings.Join(rapid.SliceOf(piece).Draw(t, "text"), ""))
		redactor := process.NewRedactor(secrets...)
		var got bytes.Buffer
		writer := redactor.Writer(&got)
		for chunk := range slices.Chunk(text, rapid.IntRange(1, 15).Draw(t, "size")) {
			if _, err := writer.Write(chunk); err != nil {
				t.Fatal(err)
			}
		}
		if want := redactor.Redact(text); writer.Close() != nil || !bytes.Equal(got.Bytes(), want) {
			t.Fatalf("got %q, want %q", &got, want)
		}
		for _, secret := range secrets {
			if strings.Contains(got.String(), secret) {
				t.Fatalf("%q is in %q", secret, &got)
			}
		}
	})
}

func TestSecrets(t *testing.T) {
	got := process.Secrets([]string{
		"SOME_API_KEY=a", "gh_token=b", "PGPASSWORD=c", "AWS_SECRET_ACCESS_KEY=d", "MYSQL_PWD=e",
		"DATABASE_URL=postgres://me:f%40g@db/x", "DSN=host=db password=h", "CACHE=redis://:i@cache",
		"PWD=/work", "OLDPWD=/", "KEYBOARD=us", "TOKEN_FILE=/run/x", "GIT_AUTHOR_NAME=n", "SSH_AUTH_SOCK=/s", "URL=https://host:8080/a@b", "EMPTY_KEY=",
	})
	if want := []string{"a", "b", "c", "d", "e", "f%40g", "f@g", "h", "i"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestEnvironmentIsAnAllowList(t *testing.T) {
	never := []string{"CHASSIS_TOKEN", "CHASSIS_HOME", "SSH_AUTH_SOCK", "GIT_ASKPASS", "GIT_SSH_COMMAND", "GIT_CONFIG_VALUE_0", "GIT_TOKEN"}
	environ := []string{"PATH=/old", "PATH=/bin", "LC_ALL=C", "GOFLAGS=-x", "NAMED=1", "GIT_AUTHOR_NAME=n", "OTHER=1", "NPM_TOKEN=t", "LD_PRELOAD=x", "GOOGLE_API_KEY=k", "PATH"}
	for _, name := range never {
		environ = append(environ, name+"=x")
	}
	got := process.Environment(environ, append(never, "NAMED", "GIT_AUTHOR_NAME", "UNSET")...)
	if want := environ[1:6]; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func BenchmarkStart(b *testing.B) {
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			if err := exec.Command("/bin/sh", "-c", "true").Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("supervised", func(b *testing.B) {
		for b.Loop() {
			if exit := process.Run(b.Context(), shell("true")); !exit.OK() {
				b.Fatal(exit)
			}
		}
	})
}
