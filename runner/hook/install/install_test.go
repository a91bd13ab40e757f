package install_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailscale/hujson"

	"chassis/runner/hook/install"
)

const (
	claudeSettings = ".claude/settings.json"
	geminiSettings = ".gemini/settings.json"
	codexConfig    = ".codex/config.toml"
)

type files = map[string]string

// home is a throwaway home folder.
type home struct {
	t   *testing.T
	dir string
	install.Setup
}

func newHome(t *testing.T, content files) home {
	h := home{t: t, dir: t.TempDir()}
	h.Setup = install.Setup{Program: "/opt/my tools/chassis", Home: "/data/chassis", Getenv: func(name string) string {
		return map[string]string{"HOME": h.dir}[name]
	}}
	for name, text := range content {
		h.write(name, text)
	}
	return h
}

func (h home) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h home) write(name, text string) {
	path := filepath.Join(h.dir, name)
	h.must(os.MkdirAll(filepath.Dir(path), 0o700))
	h.must(os.WriteFile(path, []byte(text), 0o640))
}

func (h home) files() files {
	all := files{}
	h.must(fs.WalkDir(os.DirFS(h.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			text, _ := os.ReadFile(filepath.Join(h.dir, name)) // a dangling link reads as empty
			all[name] = string(text)
		}
		return err
	}))
	return all
}

func (h home) do(change func(string, install.Setup) (install.Report, error), cli string) install.Report {
	h.t.Helper()
	report, err := change(cli, h.Setup)
	h.must(err)
	return report
}

func (h home) want(want files) {
	h.t.Helper()
	if got := h.files(); !maps.Equal(got, want) {
		h.t.Fatalf("got %q\nwant %q", got, want)
	}
}

// emptied is what an undo leaves: the user's files, and nothing in those of the CLI's that were not there.
func emptied(cli string, theirs files) files {
	left := map[string]files{
		"claude": {claudeSettings: "{}\n", ".claude.json": "{}\n"},
		"codex":  {codexConfig: "", ".codex/hooks.json": "{}\n"},
		"gemini": {geminiSettings: "{}\n"},
	}[cli]
	maps.Copy(left, theirs)
	return left
}

func cliOf(name string) string { return strings.Trim(strings.Split(name, "/")[0], ".") }

func TestInstallingCanBeRepeatedAndUndoneToTheByte(t *testing.T) {
	for name, tc := range map[string]struct{ file, text string }{
		"the user's hooks and rules": {claudeSettings, `{
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]
    },
    "permissions": {"deny": ["Read(.env)"], "defaultMode": "plan"},
    "big": 12345678901234567890, "text": "<\u00e9>"
}`},
		"an empty object":      {claudeSettings, "{}\n"},
		"an empty file":        {codexConfig, ""},
		"one line":             {claudeSettings, `{"model":"opus" , "permissions":{"deny":["a" ]} }`},
		"Windows":              {claudeSettings, "\uFEFF{\r\n\t\"model\": \"opus\"\r\n}\r\n"},
		"a repeated key":       {claudeSettings, `{"hooks": 1, "hooks": {"Stop": [{"hooks": []}]}}`},
		"comments":             {geminiSettings, "// Mine.\n{\n  \"a\": 1, /* b */\n  \"mcpServers\": {\n    // None yet.\n  },\n  \"c\": 2 // The last.\n}\n// The end.\n"},
		"trailing commas":      {geminiSettings, "{\n  \"context\": {\n    \"includeDirectories\": [\n      \"a\", // One.\n    ],\n  },\n}\n"},
		"tables":               {codexConfig, "# Mine.\nmodel = 'x'\n\n[mcp_servers.other]\ncommand = \"other\" # Theirs.\n\n# The end.\n"},
		"no last line break":   {codexConfig, `model = "x"`},
		"a table in a comment": {codexConfig, "# [mcp_servers.chassis]\r\nmcp_servers.other.command = \"x\"\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			h, cli := newHome(t, files{tc.file: tc.text}), cliOf(tc.file)
			h.do(install.Add, cli)
			installed := h.files()
			text := strings.TrimPrefix(installed[tc.file], "\uFEFF")
			if !strings.Contains(text, "/opt/my tools/chassis") {
				t.Fatalf("nothing was added:\n%s", text)
			}
			if parsed, err := hujson.Parse([]byte(text)); cli != "codex" && (err != nil || cli == "claude" && !parsed.IsStandard()) {
				t.Fatalf("the CLI could not read this (%v):\n%s", err, text)
			}
			if again := h.do(install.Add, cli); len(again.Changed) > 0 {
				t.Errorf("the second time changed %v", again.Changed)
			}
			h.want(installed)
			h.do(install.Remove, cli)
			h.want(emptied(cli, files{tc.file: tc.text}))
		})
	}
}

func TestInstallingFromElsewhereReplacesTheOldEntries(t *testing.T) {
	for _, cli := range []string{"claude", "codex", "gemini"} {
		h := newHome(t, nil)
		h.do(install.Add, cli)
		h.Program, h.Server = "/usr/bin/chassis", "https://chassis.example.com"
		h.do(install.Add, cli)
		var all string
		for _, text := range h.files() {
			all += text
		}
		if strings.Contains(all, "my tools") || strings.Count(all, " hook stop") != 1 || strings.Count(all, h.Server+"/mcp") != 1 {
			t.Errorf("%s has:\n%s", cli, all)
		}
		h.Server = ""
		h.do(install.Add, cli)
		h.do(install.Remove, cli)
		h.want(emptied(cli, nil))
	}
}

func TestTheUserIsToldToOpenTheHandoffsUnlessTheyAreAServers(t *testing.T) {
	for _, cli := range []string{"codex", "gemini"} {
		for server, want := range map[string]bool{"": true, "https://chassis.example.com": false} {
			h := newHome(t, nil)
			h.Server = server
			if notes := strings.Join(h.do(install.Add, cli).Notes, "\n"); strings.Contains(notes, h.Handoffs()) != want {
				t.Errorf("%s, with the server %q, is told:\n%s", cli, server, notes)
			}
		}
	}
}

func TestUndoingKeepsWhatWasAddedSince(t *testing.T) {
	h := newHome(t, files{codexConfig: "model = \"x\"\n"})
	h.do(install.Add, "codex")
	const later = "\n# Reviewed.\n[hooks.state.\"hooks.json:stop:0:0\"]\ntrusted_hash = \"1\"\n"
	h.write(codexConfig, h.files()[codexConfig]+later)
	h.write(".codex/hooks.json", strings.Replace(h.files()[".codex/hooks.json"], `"hooks": [`, `"hooks": [{"command": "mine"},`, 1))
	h.do(install.Remove, "codex")
	hooks := h.files()[".codex/hooks.json"]
	h.want(files{codexConfig: "model = \"x\"\n" + later, ".codex/hooks.json": hooks})
	if got := strings.Join(strings.Fields(hooks), ""); got != `{"hooks":{"Stop":[{"hooks":[{"command":"mine"}]}]}}` {
		t.Errorf("the hooks are %s", got)
	}
}

func TestALinkAndAModeAreKept(t *testing.T) {
	h := newHome(t, files{"dotfiles/settings.json": "{}\n", ".claude/other": ""})
	link := filepath.Join(h.dir, claudeSettings)
	h.must(os.Symlink("../dotfiles/settings.json", link))
	before := h.files()
	h.do(install.Add, "claude")
	info, err := os.Stat(link)
	h.must(err)
	if !strings.Contains(h.files()["dotfiles/settings.json"], "hook stop") || info.Mode().Perm() != 0o640 {
		t.Errorf("the link's target has the mode %v, and holds %q", info.Mode(), h.files()["dotfiles/settings.json"])
	}
	h.do(install.Remove, "claude")
	h.want(emptied("claude", before))
}

func TestAFileThatCannotBeChangedLeavesEveryFileAlone(t *testing.T) {
	for _, tc := range []struct{ cli, file, text, says string }{
		{"claude", ".claude.json", "{\n\"a\": }", "line 2"},
		{"claude", claudeSettings, "[]", "not an object"},
		{"claude", claudeSettings, `{"hooks": {"Stop": {}}}`, "hooks.Stop is not a list"},
		{"claude", claudeSettings, "\xff\xfe{\x00}\x00", "not UTF-8"},
		{"gemini", geminiSettings, `{"mcpServers": {"chassis": {"command": "other"}}}`, "another mcpServers.chassis"},
		{"gemini", ".gemini/policies/chassis.toml", "# Mine.", "did not write it"},
		{"codex", codexConfig, "a = 1\nb = \n", "line 2"},
		{"codex", codexConfig, "mcp_servers = {other = {command = \"x\"}}\n", "not written as tables"},
		{"codex", codexConfig, "a = '''\n[mcp_servers.chassis]\n'''\n", "not written as tables"},
		{"codex", codexConfig, "[mcp_servers.chassis]\ncommand = \"other\"\n", "another mcp_servers.chassis"},
		{"cursor", "a", "", "claude"},
	} {
		h := newHome(t, files{tc.file: tc.text})
		if _, err := install.Add(tc.cli, h.Setup); err == nil || !strings.Contains(err.Error(), tc.says) {
			t.Errorf("%q: got %v, want %q", tc.text, err, tc.says)
		}
		h.want(files{tc.file: tc.text})
	}
}

func TestEveryCLIIsDeniedWhatActsForAPerson(t *testing.T) {
	h := newHome(t, nil)
	for _, cli := range []string{"claude", "codex", "gemini"} {
		h.do(install.Add, cli)
	}
	installed := h.files()
	for _, command := range []string{"answer", "user", "token", "pair", "switch", "set", "note", "resume", "schedule", "defect ignore"} {
		for file, rule := range map[string]string{
			claudeSettings:                  `"Bash(chassis ` + command + ` *)"`,
			".codex/rules/chassis.rules":    `chassis"], "` + strings.ReplaceAll(command, " ", `", "`) + `"], decision = "forbidden")`,
			".gemini/policies/chassis.toml": `"chassis ` + command + `"`,
		} {
			if !strings.Contains(installed[file], rule) {
				t.Errorf("%s lacks %s", file, rule)
			}
		}
	}
}
