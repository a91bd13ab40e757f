package install

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"chassis/domain"
)

// approved lists the tools that need no prompt. start_run is not among them, because a run's inputs can name a command.
var approved = []string{
	"next_task", "submit_result", "resolve_fork", "request_escalation", "wait_for_change",
	"show_run", "read_log", "read_evidence", "read_checkout", "search_checkout",
}

// forwarded lists the variables that the server needs and a CLI may withhold. Their values are never written down.
var forwarded = []string{
	"CHASSIS_DATABASE_URL", "CHASSIS_TOKEN", "CHASSIS_PUBLIC_URL", "CHASSIS_LISTEN", "CHASSIS_SANDBOX", "CHASSIS_POSTGRES_BIN",
	"CHASSIS_SECRET_KEY", "CHASSIS_TLS_CERT", "CHASSIS_TLS_KEY", "CHASSIS_DATABASE_URL_DIRECT",
}

// hookSeconds is longer than a hook waits by itself.
const hookSeconds = 30

func (s Setup) folder(variable, within string) string {
	return cmp.Or(s.Getenv(variable), filepath.Join(s.Getenv("HOME"), within))
}

func (s Setup) claude() ([]edit, []string) {
	server := object{"type": "stdio", "command": s.Program, "args": []string{"mcp"}, "env": object{"CHASSIS_HOME": s.Home}}
	if s.Server != "" {
		server = object{"type": "http", "url": s.Server + "/mcp", "headers": object{"Authorization": "Bearer ${CHASSIS_TOKEN}"}}
	}
	var deny, allow []string
	for _, command := range denied {
		deny = append(deny, "Bash(chassis "+command+" *)", "Bash(*/chassis "+command+" *)", "Bash(chassis --json "+command+" *)")
	}
	for _, tool := range approved {
		allow = append(allow, "mcp__chassis__"+tool)
	}
	return []edit{
		jsonFile(filepath.Join(s.folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"), false,
			hooksAt("Stop", s.group("", "stop", hookSeconds)),
			hooksAt("PreToolUse", s.group("AskUserQuestion", "ask", hookSeconds), s.group("mcp__chassis__.*", "call", hookSeconds)),
			textsAt(deny, "permissions", "deny"), textsAt(allow, "permissions", "allow"), s.handoffsAt("permissions", "additionalDirectories")),
		jsonFile(filepath.Join(s.folder("CLAUDE_CONFIG_DIR", ""), ".claude.json"), false, serverAt(server)),
	}, nil
}

func (s Setup) codex() ([]edit, []string) {
	dir := s.folder("CODEX_HOME", ".codex")
	server := []string{
		"command = " + quoted(s.Program), `args = ["mcp"]`, "env = { CHASSIS_HOME = " + quoted(s.Home) + " }", "env_vars = " + quoted(forwarded),
	}
	notes := []string{"Codex skips hooks that you have not reviewed. Start it once, and trust Chassis's when it asks."}
	if s.Server != "" {
		server = []string{"url = " + quoted(s.Server+"/mcp"), `bearer_token_env_var = "CHASSIS_TOKEN"`}
	} else {
		notes = append(notes, "For Codex to edit a task's checkout with its own tools, start it with --add-dir "+domain.ShellWord(s.Handoffs())+".")
	}
	return []edit{
		jsonFile(filepath.Join(dir, "hooks.json"), false,
			hooksAt("Stop", s.group("", "stop", hookSeconds)),
			hooksAt("PreToolUse", s.group("request_user_input.*", "ask", hookSeconds), s.group("mcp__chassis__.*", "call", hookSeconds))),
		serverTables(filepath.Join(dir, "config.toml"), slices.Concat([]string{"[mcp_servers.chassis]"}, server, []string{
			// A first call may start the database, and then wait for work under way.
			"startup_timeout_sec = 60", "tool_timeout_sec = 180",
			`default_tools_approval_mode = "approve"`, "", "[mcp_servers.chassis.tools.start_run]", `approval_mode = "prompt"`,
		})...),
		ownFile(filepath.Join(dir, "rules", "chassis.rules"), s.codexRules()...),
	}, notes
}

func (s Setup) gemini() ([]edit, []string) {
	dir := filepath.Join(s.folder("GEMINI_CLI_HOME", ""), ".gemini")
	env := object{"CHASSIS_HOME": s.Home}
	for _, name := range forwarded {
		env[name] = "${" + name + ":-}"
	}
	server := object{"command": s.Program, "args": []string{"mcp"}, "env": env}
	if s.Server != "" {
		server = object{"httpUrl": s.Server + "/mcp", "headers": object{"Authorization": "Bearer ${CHASSIS_TOKEN}"}}
	}
	var prefixes []string
	for _, command := range denied {
		prefixes = append(prefixes, "chassis "+command, s.Program+" "+command, "chassis --json "+command)
	}
	notes := []string{"Gemini CLI starts MCP servers only in a folder that you trust."}
	if s.Server == "" {
		notes = append(notes, "When it asks, also trust "+s.Handoffs()+", where the checkouts that it works in will lie.")
	}
	const milliseconds = hookSeconds * 1000
	return []edit{
		jsonFile(filepath.Join(dir, "settings.json"), true,
			hooksAt("AfterAgent", s.group("", "stop", milliseconds)),
			hooksAt("BeforeTool", s.group("ask_user", "ask", milliseconds), s.group("mcp_chassis_.*", "call", milliseconds)),
			serverAt(server), s.handoffsAt("context", "includeDirectories")),
		ownFile(filepath.Join(dir, "policies", "chassis.toml"),
			"[[rule]]", `toolName = "run_shell_command"`, "commandPrefix = "+quoted(prefixes), `decision = "deny"`, "priority = 999", "",
			"[[rule]]", `mcpName = "chassis"`, "toolName = "+quoted(approved), `decision = "allow"`, "priority = 200"),
	}, notes
}

// Handoffs is the folder that holds the tasks' checkouts. The CLIs want it to exist.
func (s Setup) Handoffs() string { return filepath.Join(s.Home, "handoffs") }

// quoted writes a text or a list of texts, whose JSON form TOML and Starlark share.
func quoted[T string | []string](value T) string {
	text, _ := json.Marshal(value) // texts always encode
	return string(text)
}

// group is one hook, for the tools that match.
func (s Setup) group(matcher, name string, timeout int) object {
	command := "CHASSIS_HOME=" + domain.ShellWord(s.Home) + " "
	if s.Server != "" {
		command += "CHASSIS_SERVER=" + domain.ShellWord(s.Server) + " "
	}
	group := object{"hooks": []object{{"type": "command", "command": command + domain.ShellWord(s.Program) + " hook " + name, "timeout": timeout}}}
	if matcher != "" {
		group["matcher"] = matcher
	}
	return group
}

var ownCommand = regexp.MustCompile(`^CHASSIS_HOME=.* hook (stop|ask|call)$`)

func hooksAt(event string, groups ...any) entry {
	return entry{path: []string{"hooks", event}, values: groups, ours: func(group *hujson.Value) bool {
		handlers, _ := member(group, "hooks")
		return handlers != nil && dropEach(handlers, func(handler *hujson.Value) bool {
			fields, _ := plain(*handler).(object)
			command, _ := fields["command"].(string)
			return ownCommand.MatchString(command)
		})
	}}
}

func textsAt(texts []string, path ...string) entry {
	e := entry{path: path, ours: func(v *hujson.Value) bool {
		text, _ := plain(*v).(string)
		return slices.Contains(texts, text)
	}}
	for _, text := range texts {
		e.values = append(e.values, text)
	}
	return e
}

// handoffsAt lets the CLI's own tools reach the checkouts, unless those are a server's.
func (s Setup) handoffsAt(path ...string) entry {
	e := textsAt([]string{s.Handoffs()}, path...)
	if s.Server != "" {
		e.values = nil
	}
	return e
}

func serverAt(server object) entry {
	return entry{path: []string{"mcpServers"}, key: "chassis", values: []any{server}, ours: func(v *hujson.Value) bool { return isOurServer(plain(*v)) }}
}

// isOurServer tells Chassis from another server of that name.
func isOurServer(server any) bool {
	fields, _ := server.(object)
	args, _ := fields["args"].([]any)
	url, _ := fields["url"].(string)
	httpURL, _ := fields["httpUrl"].(string)
	return len(args) == 1 && args[0] == "mcp" || strings.HasSuffix(url+httpURL, "/mcp")
}
