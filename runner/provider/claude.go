package provider

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"chassis/domain/profile"
)

const (
	claudeLogin = ".credentials.json"
	// claudeToken holds a subscription's long-lived token, from claude setup-token.
	claudeToken = "CLAUDE_CODE_OAUTH_TOKEN"
)

var claudeKeys = []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", claudeToken}

func claude() *cli {
	return &cli{
		name: "claude", title: "Claude Code", pkg: "@anthropic-ai/claude-code",
		signIn: "Run claude auth login, or set ANTHROPIC_API_KEY, or set " + claudeToken + " from claude setup-token.",
		keys:   claudeKeys,
		env:    []string{"ANTHROPIC_BASE_URL", "CLAUDE_CONFIG_DIR"},
		userLogin: func(environ []string) string {
			return userFile(environ, "CLAUDE_CONFIG_DIR", ".claude", claudeLogin)
		},
		subscription: func(c credential, _ string) bool { return c.key == claudeToken || c.login != nil },
		folder:       "claude", keep: []string{"projects"}, login: claudeLogin,
		invoke: invokeClaude,
		parser: func(r *report) parser { return &claudeParser{report: r} },
	}
}

func invokeClaude(j job) invocation {
	tools, allow := claudeTools(j)
	// Claude Code sources this file before each shell command.
	const shellFile = "shell.sh"
	args := []string{
		"--print", "--output-format", "stream-json", "--verbose",
		// Partial messages show that a long reply is alive, and carry its true token counts.
		"--include-partial-messages",
		"--permission-mode", "dontAsk", "--tools", strings.Join(tools, ","),
		"--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands",
		"--settings", string(encode(document{"permissions": document{
			"allow": allow,
			"deny":  []string{"Read(/" + escapeGlob(filepath.Join(j.folder, claudeLogin)) + ")", "Read(//proc/**)"},
		}})),
	}
	if j.Model != "" {
		args = append(args, "--model="+j.Model)
	}
	if j.Resume.ID != "" {
		args = append(args, "--resume", j.Resume.ID)
	}
	if j.Cap.USD > 0 {
		args = append(args, "--max-budget-usd", strconv.FormatFloat(j.Cap.USD.USD(), 'f', -1, 64))
	}
	return invocation{
		args: args,
		env: []string{
			"CLAUDE_CONFIG_DIR=" + j.folder, "CLAUDE_CODE_TMPDIR=" + j.Temp,
			"CLAUDE_ENV_FILE=" + filepath.Join(j.folder, shellFile),
			"CLAUDE_CODE_MAX_RETRIES=2",
			"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
		},
		files: map[string][]byte{shellFile: []byte("unset " + strings.Join(claudeKeys, " ") + "\n")},
	}
}

// claudeTools returns the tools that exist, and the rules that let them be used.
func claudeTools(j job) (tools, allow []string) {
	if j.may(profile.ToolRead) {
		allow = append(allow, "Read", "Grep", "Glob")
	}
	if j.may(profile.ToolShell) {
		allow = append(allow, "Bash")
	}
	if j.may(profile.ToolWeb) {
		allow = append(allow, "WebFetch", "WebSearch")
	}
	tools = append([]string{"Write", "Edit"}, allow...)
	for _, folder := range spellings(j.editable()) {
		// An Edit rule covers Write too, and a second slash makes its path absolute.
		allow = append(allow, "Edit(/"+escapeGlob(folder)+"/**)")
	}
	return tools, allow
}

var globSpecial = regexp.MustCompile(`[\\*?\[\]]`)

func escapeGlob(path string) string { return globSpecial.ReplaceAllString(path, `\$0`) }
