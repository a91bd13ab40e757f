package catalog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chassis/profiles"
	"chassis/runner/workspace/gittest"
)

func named(name, agent string) string {
	return "version: 1\nname: " + name + "\nterminals: {finished: success}\nstages: [{id: work, agent: {" + agent + "}, next: {done: finished}}]\n"
}

func TestFind(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	gittest.At(t, dir).Write(gittest.Files{
		Folder + "/plain.yaml":           named("plain", "prompt: Work."),
		Folder + "/v1.2/profile.yaml":    named("v1.2", "prompt_file: task.md"),
		Folder + "/v1.2/task.md":         "Work.",
		Folder + "/leaking/profile.yaml": named("leaking", "prompt_file: task.md"),
		Folder + "/diagnose.yml":         named("diagnose", "prompt: Work."),
		"mend/profile.yaml":              named("by-path", "prompt: Work."),
		"beside/profile.yaml":            named("beside", "prompt: Work."),
		"file.yaml":                      named("file", "prompt: Work."),
		"empty/notes":                    "Not for a prompt.",
	})
	if err := os.Symlink(filepath.Join(dir, "empty/notes"), Folder+"/leaking/task.md"); err != nil {
		t.Fatal(err)
	}
	for given, want := range map[string]string{
		"mend": "found mend", "./mend": "found by-path", "plain": "found plain", "v1.2": "found v1.2",
		"beside": "found beside", "file.yaml": "found file",
		"diagnose": "reuses the name", "leaking": "task.md", "plian": `no profile called "plian"`,
		"missing.yaml": "cannot be read", "empty": "There is no empty/profile.yaml",
	} {
		var got string
		if loaded, err := Find(given, Dir(dir)); err != nil {
			got = err.Error()
		} else {
			got = "found " + loaded.Profile.Name
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", given, got, want)
		}
	}
}

func TestEveryBuiltInProfileIsValid(t *testing.T) {
	for _, name := range profiles.Names() {
		if loaded, err := Named(name, Dir(t.TempDir())); err != nil || loaded.Profile.Name != name {
			t.Errorf("%s: %v", name, err)
		}
	}
}
