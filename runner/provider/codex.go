package provider

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"chassis/domain/profile"
	"chassis/runner/provider/reader"
)

const codexLogin = "auth.json"

var codexKeys = []string{"CODEX_API_KEY", "OPENAI_API_KEY"}

// codexOff lists the features that report home, update, or add tools which no role grants.
var codexOff = []string{
	"hooks", "plugins", "remote_plugin", "apps", "tool_suggest", "skill_mcp_dependency_install",
	"daemon_auto_start", "daemon_updates", "in_app_updates", "api_key_model_discovery",
	"browser_use", "computer_use", "image_generation", "goals", "memories",
	"shell_snapshot", "unbounded_connection_retries",
}

func codex() *cli {
	return &cli{
		name: "codex", title: "Codex", pkg: "@openai/codex",
		signIn:       "Run codex login, or set OPENAI_API_KEY.",
		keys:         codexKeys,
		env:          []string{"OPENAI_BASE_URL", "CODEX_HOME"},
		userLogin:    func(environ []string) string { return userFile(environ, "CODEX_HOME", ".codex", codexLogin) },
		subscription: func(c credential, _ string) bool { return c.login["tokens"] != nil },
		folder:       "codex", keep: []string{"sessions", "state_", "thread_history_"}, login: codexLogin,
		journal: func(id string) string { return "sessions/*/*/*/rollout-*" + id + ".jsonl" },
		invoke:  invokeCodex,
		parser:  func(r *report) parser { return &codexParser{report: r} },
	}
}

func invokeCodex(j job) invocation {
	search := "disabled"
	if j.may(profile.ToolWeb) {
		search = "live"
	}
	settings := []string{
		`approval_policy = "never"`, `project_doc_max_bytes = 0`, `cli_auth_credentials_store = "file"`,
		`check_for_update_on_startup = false`, `analytics.enabled = false`, `feedback.enabled = false`,
		`otel.metrics_exporter = "none"`, `agents.enabled = false`, `allow_login_shell = false`,
		"web_search = " + toml(search),
		"shell_environment_policy.exclude = " + toml(codexKeys),
		fmt.Sprintf("features.shell_tool = %t", j.may(profile.ToolShell)),
	}
	for _, feature := range codexOff {
		settings = append(settings, "features."+feature+" = false")
	}
	// A project that is not trusted has its .codex folder ignored.
	for _, folder := range spellings([]string{j.Checkout}) {
		settings = append(settings, "projects."+toml(folder)+`.trust_level = "untrusted"`)
	}
	// Codex reads files only through its shell, so without one Chassis lends it tools that only read.
	if j.may(profile.ToolRead) && !j.may(profile.ToolShell) {
		places := reader.Args(j.Checkout, j.Out, j.Temp, getenv(j.Env, "CHASSIS_TASK"))
		settings = append(settings,
			"mcp_servers.files.command = "+toml(j.self), "mcp_servers.files.args = "+toml(places),
			`mcp_servers.files.required = true`, `mcp_servers.files.default_tools_approval_mode = "approve"`,
			`mcp_servers.files.omit_tools_from = ["deferred"]`)
	}
	settings = slices.Concat(settings, codexService(j), codexPermissions(j))

	args := []string{"exec", "--json", "--skip-git-repo-check", "--ignore-rules", "--cd", j.Checkout}
	if j.Model != "" {
		args = append(args, "--model="+j.Model)
	}
	if j.Resume.ID != "" {
		args = append(args, "resume", j.Resume.ID)
	}
	return invocation{
		args:  append(args, "-"),
		env:   []string{"CODEX_HOME=" + j.folder},
		files: map[string][]byte{"config.toml": []byte(strings.Join(settings, "\n") + "\n")},
	}
}

// codexService declares the model service, since the built-in one's retries cannot be shortened.
func codexService(j job) []string {
	url := getenv(j.Env, "OPENAI_BASE_URL")
	// Codex uses OpenAI's extensions to the API with a service of that name.
	fields := []string{`name = "OpenAI"`}
	if url != "" {
		fields = []string{`name = "custom"`, "base_url = " + toml(url)}
	}
	fields = append(fields, `wire_api = "responses"`, "request_max_retries = 1", "stream_max_retries = 1")
	if j.credential.login != nil {
		fields = append(fields, "requires_openai_auth = true")
	} else {
		fields = append(fields, "env_key = "+toml(cmp.Or(j.credential.key, "OPENAI_API_KEY")))
	}
	return []string{`model_provider = "chassis"`, "model_providers.chassis = {" + strings.Join(fields, ", ") + "}"}
}

// codexPermissions has Codex confine itself when nothing else does. Its own
// sandbox cannot start inside one of Chassis's, and every edit would fail.
func codexPermissions(j job) []string {
	if j.Sandbox != "" {
		return []string{`sandbox_mode = "danger-full-access"`}
	}
	writable, shell := j.editable(), j.may(profile.ToolShell)
	if shell {
		writable = slices.Concat(writable, []string{j.Temp}, j.Caches)
	}
	slices.Sort(writable)
	rules := []string{`":root" = "read"`}
	for _, folder := range slices.Compact(writable) {
		rules = append(rules, toml(filepath.Clean(folder))+` = "write"`)
	}
	return []string{
		`default_permissions = "chassis"`,
		"permissions.chassis.filesystem = {" + strings.Join(rules, ", ") + "}",
		fmt.Sprintf("permissions.chassis.network.enabled = %t", shell),
	}
}

// toml writes a string or a list of strings, whose JSON forms TOML shares.
func toml[T string | []string](value T) string { return string(encode(value)) }
