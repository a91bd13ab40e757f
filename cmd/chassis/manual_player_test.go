package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"chassis/runner/process"
)

// excuses holds what a block may need that a test cannot give it. Such a block is only parsed.
var excuses = map[string]*regexp.Regexp{
	"builds or tests the project":  regexp.MustCompile(`(?m)^(\w+=\S+ )*(make|go|scripts/\S+) `),
	"installs or manages services": regexp.MustCompile(`(?m)^(sudo|systemctl|systemd-run|systemd-inhibit|docker) `),
	"needs a proxy on the network": regexp.MustCompile(`(?m)^(tailscale|caddy) `),
	"needs several machines":       regexp.MustCompile(`chassis serve --role `),
	"needs a finished audit":       regexp.MustCompile(`^chassis report `),
	"is a drawing":                 regexp.MustCompile(`^event -> reduce`),
}

// unplayed returns the scripts, JSON and output that are neither played nor excused.
func (m *manual) unplayed(played []string) []excerpt {
	return slices.DeleteFunc(slices.Clone(m.blocks), func(block excerpt) bool {
		for _, excuse := range excuses {
			if excuse.MatchString(block.text) {
				return true
			}
		}
		return slices.Contains(played, block.text) || !slices.Contains([]string{"sh", "json", ""}, block.language)
	})
}

// player types the manual's blocks into a terminal.
type player struct {
	terminal
	t      *testing.T
	manual *manual
	// played holds the texts of the blocks so far, so that one which two pages show is played once.
	played *[]string
}

// newPlayer has curl and psql on its PATH, besides the usual tools.
func newPlayer(t *testing.T, m *manual, psql string) player {
	term, tools := newTerminal(t, t.TempDir()), t.TempDir()
	curl, err := exec.LookPath("curl")
	must(t, err)
	for _, tool := range []string{curl, psql} {
		must(t, os.Symlink(tool, filepath.Join(tools, filepath.Base(tool))))
	}
	return player{term.with("PATH=" + term.getenv("PATH") + ":" + tools), t, m, new([]string)}
}

func (p player) in(dir string) player {
	p.dir = dir
	return p
}

func (p player) with(settings ...string) player {
	p.terminal = p.terminal.with(settings...)
	return p
}

func (p player) typing(input string) player {
	p.stdin = input
	return p
}

// block returns the page's one block that has the words. standIns are pairs of a text in it and what takes its place.
func (p player) block(page, words string, standIns ...string) excerpt {
	p.t.Helper()
	found := slices.DeleteFunc(slices.Clone(p.manual.blocks), func(block excerpt) bool {
		return filepath.Base(block.page) != page+".md" || !strings.Contains(block.text, words)
	})
	if len(found) != 1 {
		p.t.Fatalf("%d blocks of %s.md have %q, want one", len(found), page, words)
	}
	block := found[0]
	*p.played = append(*p.played, block.text)
	for pair := range slices.Chunk(standIns, 2) {
		if !strings.Contains(block.text, pair[0]) {
			p.t.Fatalf("%s no longer has %q, for which the test has a stand-in", block, pair[0])
		}
	}
	block.text = strings.NewReplacer(standIns...).Replace(block.text)
	return block
}

// outside matches what would take a script beyond its test: a host, an address that is not loopback, or a shared folder.
var outside = regexp.MustCompile(`[\w.]*example\.com|\.ts\.net|0\.0\.0\.0|192\.168\.|[ =]/(srv|etc|usr|var)/|(?m)^claude `)

// begin starts a block in a shell that stops at the first command that fails.
func (p player) begin(block excerpt) *child {
	p.t.Helper()
	if reach := outside.FindString(block.text); reach != "" {
		p.t.Fatalf("%s needs a stand-in for %q", block, reach)
	}
	shell, err := process.LookPath("sh", p.env)
	must(p.t, err)
	p.program = shell
	// A server takes the shell's place, so that signals reach it.
	return p.start("-ec", lastServe.ReplaceAllString(block.text, "exec env $0"), block.String())
}

var lastServe = regexp.MustCompile(`(?m)^(\w+=\S+ )*chassis serve.*\n\z`)

// play runs a block, which must succeed and print something that matches each pattern. It returns the standard output.
func (p player) play(block excerpt, patterns ...string) string {
	p.t.Helper()
	shell := p.begin(block)
	printed := shell.wait(0)
	for _, pattern := range patterns {
		shell.await(pattern)
	}
	return printed
}

// exiting has each chassis command of a block succeed only if it exits with the status.
func exiting(status int, block excerpt) excerpt {
	block.text = fmt.Sprintf("chassis() { command chassis \"$@\" && s=0 || s=$?; test $s = %d; }\n", status) + block.text
	return block
}

// write puts a file in the user's home, and returns its path.
func (p player) write(name, content string) string {
	p.t.Helper()
	name = filepath.Join(p.getenv("HOME"), name)
	must(p.t, os.WriteFile(name, []byte(content), 0o600))
	return name
}
