package provider

import (
	"path/filepath"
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
		manyServices: true,
		folder:       "opencode", keep: []string{"opencode.db"}, login: opencodeLogin,
		invoke: invokeOpencode,
		parser: func(r *report) parser { return &opencodeParser{report: r} },
	}
}

func invokeOpencode(j job) invocation {
	settings := document{
		"autoupdate": false, "share": "disabled", "snapshot": false, "formatter": false, "lsp": false,
		"permission":   opencodePermissions(j),
		"experimental": document{"continue_loop_on_deny": true},
	}
	// Anthropic's variable leaves out the API's version, which opencode expects.
	if url := getenv(j.Env, "ANTHROPIC_BASE_URL"); url != "" {
		url = strings.TrimSuffix(strings.TrimSuffix(url, "/"), "/v1") + "/v1"
		settings["provider"] = document{"anthropic": document{"options": document{"baseURL": url}}}
	}
	// Without a title, opencode spends a request on making one up.
	args := []string{"run", "--format", "json", "--pure", "--title", "Chassis"}
	if j.Model != "" {
		args = append(args, "--model="+j.Model)
	}
	if j.Resume.ID != "" {
		args = append(args, "--session", j.Resume.ID)
	}
	env := []string{
		"OPENCODE_CONFIG_CONTENT=" + string(encode(settings)),
		"XDG_DATA_HOME=" + j.State, "OPENCODE_TEST_HOME=" + filepath.Join(j.folder, "home"),
	}
	for _, kind := range []string{"CONFIG", "STATE", "CACHE"} {
		env = append(env, "XDG_"+kind+"_HOME="+filepath.Join(j.folder, strings.ToLower(kind)))
	}
	for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS"} {
		env = append(env, "OPENCODE_DISABLE_"+feature+"=1")
	}
	return invocation{args: args, env: env}
}

// opencodePermissions relies on two things: the last rule that matches counts,
// and JSON sorts "*" before every name and path.
func opencodePermissions(j job) document {
	edit := document{"*": "deny"}
	if j.may(profile.ToolWrite) {
		edit = document{"*": "allow", "../*": "deny"}
	}
	// Edits are matched by their path from the checkout.
	for _, checkout := range spellings([]string{j.Checkout}) {
		for _, out := range spellings([]string{j.Out}) {
			if path, err := filepath.Rel(checkout, out); err == nil {
				edit[path+"/*"] = "allow"
			}
		}
	}
	rules := document{"*": "deny", "edit": edit, "external_directory": "allow"}
	for tool, names := range map[profile.Tool][]string{
		profile.ToolRead:  {"read", "glob", "grep", "list"},
		profile.ToolShell: {"bash"},
		profile.ToolWeb:   {"webfetch", "websearch"},
	} {
		for _, name := range names {
			if j.may(tool) {
				rules[name] = "allow"
			}
		}
	}
	return rules
}
