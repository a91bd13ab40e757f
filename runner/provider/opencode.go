package provider

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chassis/domain/profile"
)

const opencodeLogin = "auth.json"

var opencodeKeys = []string{
	"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY",
	"OPENROUTER_API_KEY", "OPENCODE_API_KEY",
}

func opencode() *cli {
	return &cli{
		name: "opencode", title: "opencode", pkg: "opencode-ai",
		signIn: "Run opencode auth login, or set the key of the model's service, such as ANTHROPIC_API_KEY.",
		keys:   opencodeKeys,
		env:    []string{"ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "XDG_DATA_HOME"},
		userLogin: func(environ []string) string {
			return userFile(environ, "XDG_DATA_HOME", ".local/share", "opencode/"+opencodeLogin)
		},
		subscription: func(c credential, model string) bool {
			service, _, _ := strings.Cut(model, "/")
			login, _ := c.login[service].(document)
			return login["type"] == "oauth"
		},
		manyServices: true, rooted: true,
		folder: "opencode", keep: []string{"opencode.db"}, login: opencodeLogin,
		invoke: invokeOpencode,
		parser: func(r *report) parser { return &opencodeParser{report: r} },
	}
}

func invokeOpencode(j job) invocation {
	// Without a title, opencode spends a request on making one up.
	call := invocation{args: []string{"run", "--format", "json", "--pure", "--title", "Chassis"}}
	if j.Model != "" {
		call.args = append(call.args, "--model="+j.Model)
	}
	if j.Resume.ID != "" {
		call.args = append(call.args, "--session", j.Resume.ID)
	}

	// Bash sources this file before each shell command.
	const shellFile = "shell.sh"
	shell := "unset BASH_ENV " + strings.Join(opencodeKeys, " ") + "\n"
	// opencode runs the plugins of the project that it starts in, whatever its flags
	// say. Its own configuration folder is the one place where it looks for no project.
	if slices.ContainsFunc([]string{".opencode", "opencode.json", "opencode.jsonc"}, func(name string) bool {
		return exists(filepath.Join(j.Checkout, name))
	}) {
		call.dir = filepath.Join(j.folder, "config", "opencode")
		call.preface = fmt.Sprintf("The repository is at %s, and shell commands start there. "+
			"Give every other tool absolute paths.\n\n", j.Checkout)
		shell += fmt.Sprintf("if [ . -ef %s ]; then cd %s; fi\n", shellQuote(call.dir), shellQuote(j.Checkout))
	}

	call.files = map[string][]byte{
		shellFile:                       []byte(shell),
		"config/opencode/opencode.json": opencodeSettings(j, cmp.Or(call.dir, j.Checkout)),
	}
	call.env = []string{
		"BASH_ENV=" + filepath.Join(j.folder, shellFile),
		// The second variable keeps ~/.opencode out, and leaves HOME as it is for the shell.
		"XDG_DATA_HOME=" + j.State, "OPENCODE_TEST_HOME=" + filepath.Join(j.folder, "home"),
	}
	for _, kind := range []string{"CONFIG", "STATE", "CACHE"} {
		call.env = append(call.env, "XDG_"+kind+"_HOME="+filepath.Join(j.folder, strings.ToLower(kind)))
	}
	for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS"} {
		call.env = append(call.env, "OPENCODE_DISABLE_"+feature+"=1")
	}
	return call
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// opencodeSettings relies on two things: the last permission that matches counts,
// and JSON sorts "*" before every name and path.
func opencodeSettings(j job, dir string) []byte {
	outside := document{"*": "allow", "/proc/*": "deny", j.folder + "/*": "deny", j.folder + "/tool-output/*": "allow"}
	permission := document{"*": "deny", "edit": opencodeEdits(j, dir), "external_directory": outside}
	for tool, names := range map[profile.Tool][]string{
		profile.ToolRead:  {"read", "glob", "grep", "list"},
		profile.ToolShell: {"bash"},
		profile.ToolWeb:   {"webfetch", "websearch"},
	} {
		for _, name := range names {
			if j.may(tool) {
				permission[name] = "allow"
			}
		}
	}
	settings := document{
		"autoupdate": false, "share": "disabled", "snapshot": false, "formatter": false, "lsp": false,
		"shell": "bash", "permission": permission, "experimental": document{"continue_loop_on_deny": true},
	}
	// Left to choose, opencode may send the code to its own free service, which nobody named.
	if j.Model == "" && getenv(j.Env, "OPENCODE_API_KEY") == "" && j.credential.login["opencode"] == nil {
		settings["disabled_providers"] = []string{"opencode"}
	}
	// Anthropic's variable leaves out the API's version, which opencode expects.
	if url := getenv(j.Env, "ANTHROPIC_BASE_URL"); url != "" {
		url = strings.TrimSuffix(strings.TrimSuffix(url, "/"), "/v1") + "/v1"
		settings["provider"] = document{"anthropic": document{"options": document{"baseURL": url}}}
	}
	return encode(settings)
}

// opencodeEdits writes paths as opencode matches them: from the top of the
// repository that holds dir, or from the root if none does.
func opencodeEdits(j job, dir string) document {
	top := dir
	for top != filepath.Dir(top) && !exists(filepath.Join(top, ".git")) {
		top = filepath.Dir(top)
	}
	rules := document{"*": "deny"}
	for _, folder := range spellings(j.editable()) {
		switch path, _ := filepath.Rel(realPath(top), folder); path {
		case ".":
			rules["*"], rules["../*"] = "allow", "deny"
		default:
			rules[path+"/*"] = "allow"
		}
	}
	return rules
}
