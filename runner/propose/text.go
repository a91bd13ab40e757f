package propose

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	plainYAML = regexp.MustCompile(`^[A-Za-z.][\w ./=&-]*$`)
	plainWord = regexp.MustCompile(`^\w[\w.-]*$`)
)

const closing = `
# What a run may change, unless its profile says. The default is everything but protected paths.
# write: ["src/**"]

# A provider spends money, so Chassis never picks one: claude, codex, gemini or opencode.
# provider: NAME

# Caps, in dollars or as {usd: 5, tokens: 2000000}. There are none by default.
# spend: {dispatch: 2, run: 20, day: 50}
`

// Text returns the configuration file.
func (p Proposal) Text() string {
	var text strings.Builder
	text.WriteString("# How Chassis works in this repository. After an edit, run: chassis doctor\nversion: 1\n")
	key := func(name, example string, of func(Stack) string) {
		switch command := p.command(of); {
		case command == "":
			fmt.Fprintf(&text, "# %s: %s\n", name, example)
		case plainYAML.MatchString(command):
			fmt.Fprintf(&text, "%s: %s\n", name, command)
		default:
			fmt.Fprintf(&text, "%s: %s\n", name, strconv.Quote(command))
		}
	}
	text.WriteString("\n# Prepares each fresh checkout, in the sandbox.\n")
	key("setup", "make deps", func(s Stack) string { return s.Setup })
	text.WriteString("\n# The checks that profiles run. Exit 0 passes.\n")
	key("test", "make test", func(s Stack) string { return s.Test })
	key("lint", "make lint", func(s Stack) string { return s.Lint })
	key("build", "make", func(s Stack) string { return s.Build })
	text.WriteString("\n# What work may keep outside its checkout: go, npm, pnpm, pip, cargo, or a folder.\n")
	if caches := p.caches(); caches != nil {
		fmt.Fprintf(&text, "caches: [%s]\n", strings.Join(caches, ", "))
	} else {
		text.WriteString("# caches: [~/.cache/TOOL]\n")
	}
	return text.String() + closing
}

// HasTest reports whether the configuration names a test command.
func (p Proposal) HasTest() bool { return p.command(func(s Stack) string { return s.Test }) != "" }

// command joins one command of every stack, each run in its own folder.
func (p Proposal) command(of func(Stack) string) string {
	var parts []string
	for _, s := range p.Stacks {
		switch command := of(s); {
		case command == "":
		case s.Dir == ".":
			parts = append(parts, command)
		case plainWord.MatchString(s.Dir):
			parts = append(parts, fmt.Sprintf("(cd %s && %s)", s.Dir, command))
		default:
			parts = append(parts, fmt.Sprintf("(cd './%s' && %s)", strings.ReplaceAll(s.Dir, "'", `'\''`), command))
		}
	}
	return strings.Join(parts, " && ")
}

func (p Proposal) caches() []string {
	var all []string
	for _, s := range p.Stacks {
		for _, cache := range s.Caches {
			if !slices.Contains(all, cache) {
				all = append(all, cache)
			}
		}
	}
	return all
}
