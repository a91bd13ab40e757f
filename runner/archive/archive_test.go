package archive_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner"
	"chassis/runner/archive"
	"chassis/runner/process"
	"chassis/runner/workspace/gittest"
	"chassis/storage/pgtest"
)

func TestMain(m *testing.M) {
	process.Main()
	os.Exit(pgtest.Main(m))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// exported is the archive of a run whose repair did not help.
func exported(t testing.TB) []byte {
	db := pgtest.Open(t)
	r, err := runner.New(db, runner.Options{Home: t.TempDir(), Environ: []string{"PATH=/usr/bin:/bin"}})
	must(t, err)
	defer r.Close()
	repo := gittest.New(t, gittest.Files{".chassis/profiles/sample.yaml": `
version: 1
name: sample
terminals: {good: success, bad: failure}
stages:
  - {id: work, agent: {prompt: Work., tools: [write]}, next: {done: check}}
  - {id: check, run: exit 7, next: {passed: good, failed: bad}}
`})
	plan, err := runner.Prepare(t.Context(), runner.Request{
		Profile: "sample", Repository: repo.Dir, ID: "run", By: "test",
		Worker: `echo text >file; echo '{"outcome": "done"}' >"$CHASSIS_OUT/result.json"`,
	})
	must(t, err)
	_, _, err = r.Start(t.Context(), plan)
	must(t, err)
	_, err = r.Carry(t.Context(), "run", runner.Closed)
	must(t, err)
	var file bytes.Buffer
	must(t, archive.Export(t.Context(), db, "run", &file))
	return file.Bytes()
}

type member struct{ name, content string }

func unpack(t testing.TB, file []byte) (members []member) {
	zipped, err := gzip.NewReader(bytes.NewReader(file))
	must(t, err)
	for r := tar.NewReader(zipped); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return members
		}
		must(t, err)
		content, err := io.ReadAll(r)
		must(t, err)
		members = append(members, member{header.Name, string(content)})
	}
}

func pack(t testing.TB, members []member) []byte {
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	w := tar.NewWriter(zipped)
	for _, m := range members {
		must(t, w.WriteHeader(&tar.Header{Name: m.name, Size: int64(len(m.content))}))
		_, err := io.WriteString(w, m.content)
		must(t, err)
	}
	must(t, errors.Join(w.Close(), zipped.Close()))
	return file.Bytes()
}

// rechained edits a log, and then makes every hash and link fit again.
func rechained(t testing.TB, log, old, edited string) string {
	var out strings.Builder
	var was, now domain.Digest
	for line := range strings.Lines(log) {
		e, err := runlog.OpenLine([]byte(strings.TrimSpace(line)))
		must(t, err)
		body := []byte(strings.Replace(strings.Replace(string(e.Body), string(was), string(now), 1), old, edited, 1))
		was, now = e.Hash, domain.DigestOf(body)
		out.Write(append(runlog.Line(body, now), '\n'))
	}
	return out.String()
}

func TestVerifyFile(t *testing.T) {
	file := exported(t)
	sound := unpack(t, file)
	problem := func(t *testing.T, file []byte) string {
		verdict, err := archive.VerifyFile(bytes.NewReader(file))
		must(t, err)
		if verdict.OK != (verdict.Problem == "") {
			t.Fatalf("%+v", verdict)
		}
		return verdict.Problem
	}
	if found := problem(t, pack(t, sound)); found != "" {
		t.Fatal(found)
	}

	t.Run("damage", func(t *testing.T) {
		const gzipHeader = 10
		// The step is short at the end, where only the checksum tells.
		for back := 1; back < len(file)-gzipHeader; back += min(back, 101) {
			at := len(file) - back
			flipped := slices.Clone(file)
			flipped[at] ^= 0x01
			if problem(t, flipped) == "" && !slices.Equal(unpack(t, flipped), sound) {
				t.Errorf("a flip in byte %d went unnoticed", at)
			}
			if problem(t, file[:at]) == "" {
				t.Errorf("a cut at byte %d went unnoticed", at)
			}
		}
	})

	replace := func(old, edited string) func(string) string {
		return func(content string) string { return strings.Replace(content, old, edited, 1) }
	}
	forge := func(old, edited string) func(string) string {
		return func(log string) string { return rechained(t, log, old, edited) }
	}
	for _, tc := range []struct {
		name, member string
		edit         func(string) string
		want         string
	}{
		{"an edited entry", "log.jsonl", replace(`"exit":7`, `"exit":1`), "hash"},
		{"a rehashed outcome", "log.jsonl", forge(`"outcome":"failed"`, `"outcome":"passed"`), "not what the reducer decides"},
		{"a rehashed event", "log.jsonl", forge(`"exit":7,`, ``), "does not support the logged verdict"},
		{"a rehashed name", "log.jsonl", forge(`"by":"test"`, `"by":"other"`), "stored state"},
		{"a shortened log", "log.jsonl", func(log string) string { return log[:strings.LastIndex(log, `{"seq"`)] }, "log ends at entry"},
		{"evidence", "evidence/", func(content string) string { return content + " " }, "does not match its hash"},
		{"the state", "state.json", replace(`"bad"`, `"good"`), "stored state"},
		{"the summary", "manifest.json", replace(`"success": false`, `"success": true`), "summary"},
		{"the bundles", "manifest.json", replace(`"bundles": [`, `"bundles": [{"commit": "1", "digest": "2"},`), "bundle"},
		{"a path for a digest", "manifest.json", replace(`"digest": "`, `"digest": "../`), "no digest"},
		{"the metrics", "metrics.jsonl", replace("\n", "\n\n"), "metrics"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			members := slices.Clone(sound)
			i := slices.IndexFunc(members, func(m member) bool { return strings.HasPrefix(m.name, tc.member) })
			members[i].content = tc.edit(members[i].content)
			if found := problem(t, pack(t, members)); !strings.Contains(found, tc.want) {
				t.Errorf("found %q, want %q", found, tc.want)
			}
		})
	}

	t.Run("a newer format whose manifest has another shape", func(t *testing.T) {
		manifest := `{"run": "a name", "format": "chassis-run", "version": 99}`
		_, err := archive.VerifyFile(bytes.NewReader(pack(t, []member{{"manifest.json", manifest}})))
		if err == nil || !strings.Contains(err.Error(), "format version 99") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("a second log", func(t *testing.T) {
		if found := problem(t, pack(t, append(sound, member{"log.jsonl", "{}"}))); !strings.Contains(found, "more than its manifest") {
			t.Errorf("found %q", found)
		}
	})
}
