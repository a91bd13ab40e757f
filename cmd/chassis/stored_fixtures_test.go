package main

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chassis/runner/archive"
	"chassis/runner/workspace"
)

var newFixture = flag.String("add-fixture", "", "write a folder of this `name` into testdata/stored")

const (
	fixtures = "testdata/stored"
	// fixtureRoot is written into the fixture's logs, so it says nothing about the machine that made it.
	fixtureRoot = "/tmp/chassis-sample"
)

// TestStoredFixtures opens what earlier formats wrote. When it fails, the code must change, and never a fixture.
func TestStoredFixtures(t *testing.T) {
	t.Parallel()
	if *newFixture != "" {
		addFixture(t, filepath.Join(fixtures, *newFixture))
	}
	folders, err := os.ReadDir(fixtures)
	must(t, err)
	equal(t, "there are fixtures", len(folders) > 0, true)
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			term := newTerminal(t, filepath.Join(fixtures, folder.Name()))
			content, err := os.ReadFile(filepath.Join(term.dir, "recorded.json"))
			must(t, err)
			var want recorded
			must(t, json.Unmarshal(content, &want))

			for _, id := range []string{"closed", "pruned"} {
				var verdict archive.Verdict
				term.decode(&verdict, "verify", id+".tar.gz")
				got := want.Runs[id]
				got.take(verdict)
				equal(t, "the export of "+id, got, want.Runs[id])
			}
			term.run(0, "restore", "backup.zip")
			equal(t, "the installation", record(term), want)
			// The channel's service is long gone.
			term.run(0, "channel", "remove", want.Channels[0].Name)
			// A server leaves alone a run whose repository it lacks, and a command tries.
			server := useRestored(t, term)
			server.signal(os.Interrupt)
			server.wait(0)
			term.run(0, "resume", "waiting")
			term.endsIn("waiting", "shipped")
		})
	}
}

func addFixture(t *testing.T, folder string) {
	if _, err := os.Stat(folder); err == nil {
		t.Fatalf("%s exists, and a fixture is never replaced.", folder)
	}
	must(t, os.Mkdir(fixtureRoot, 0o755))
	defer workspace.Remove(fixtureRoot) //nolint:errcheck // the next Mkdir reports what is left
	term := newTerminal(t, t.TempDir())
	populate(t, term, fixtureRoot)
	term.run(0, "backup", "backup.zip")
	term.run(0, "export", "closed", "closed.tar.gz")
	term.run(0, "export", "pruned", "pruned.tar.gz")
	content, err := json.MarshalIndent(record(term), "", "  ")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(term.dir, "recorded.json"), append(content, '\n'), 0o644))

	host, err := os.Hostname()
	must(t, err)
	here, err := os.Getwd()
	must(t, err)
	text := unpacked(t, term.dir)
	for _, private := range []string{`"` + host + "-", here, term.getenv("PATH"), filepath.Dir(term.getenv("HOME")), "(terminal)"} {
		if strings.Contains(text, private) || strings.Contains(text, hex.EncodeToString([]byte(private))) {
			t.Fatalf("The fixture would hold %s.", private)
		}
	}
	must(t, os.CopyFS(folder, os.DirFS(term.dir)))
}

// unpacked is all the text of a fixture's backup and of one export.
func unpacked(t *testing.T, dir string) string {
	var text strings.Builder
	add := func(from io.Reader, err error) {
		must(t, err)
		_, err = io.Copy(&text, from)
		must(t, err)
	}
	saved, err := zip.OpenReader(filepath.Join(dir, "backup.zip"))
	must(t, err)
	defer saved.Close()
	for _, member := range saved.File {
		add(member.Open())
	}
	exported, err := os.ReadFile(filepath.Join(dir, "closed.tar.gz"))
	must(t, err)
	add(gzip.NewReader(bytes.NewReader(exported)))
	return text.String()
}
