package provider

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"chassis/domain/profile"
)

const geminiLogin = "oauth_creds.json"

var geminiKeys = []string{"GEMINI_API_KEY"}

func gemini() *cli {
	return &cli{
		name: "gemini", title: "Gemini CLI", pkg: "@google/gemini-cli",
		signIn: "Run gemini and sign in, or set GEMINI_API_KEY.",
		keys:   geminiKeys,
		env:    []string{"GOOGLE_GEMINI_BASE_URL", "GOOGLE_CLOUD_PROJECT", "GEMINI_CLI_HOME"},
		userLogin: func(environ []string) string {
			return userFile(environ, "GEMINI_CLI_HOME", "", ".gemini/"+geminiLogin)
		},
		subscription: func(c credential, _ string) bool { return c.login != nil },
		folder:       ".gemini", keep: []string{"tmp"}, login: geminiLogin,
		journal: func(id string) string { return "tmp/chassis/chats/session-*" + id[:min(len(id), 8)] + ".jsonl" },
		invoke:  invokeGemini,
		parser:  func(r *report) parser { return &geminiParser{report: r} },
	}
}

func invokeGemini(j job) invocation {
	const policyFile = "policy.toml"
	auth := "gemini-api-key"
	if j.credential.login != nil {
		auth = "oauth-personal"
	}
	// Its file tools reach only the checkout and these.
	folders := []string{j.Out, j.Temp}
	if task := getenv(j.Env, "CHASSIS_TASK"); filepath.IsAbs(task) {
		folders = append(folders, filepath.Dir(task))
	}
	settings := document{
		"general":   document{"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 2},
		"privacy":   document{"usageStatisticsEnabled": false},
		"telemetry": document{"enabled": false},
		"advanced":  document{"ignoreLocalEnv": true, "autoConfigureMemory": false},
		"security": document{
			"auth":                         document{"selectedType": auth},
			"environmentVariableRedaction": document{"enabled": true, "allowed": namesBut(j.Env, geminiKeys)},
		},
		"hooksConfig": document{"enabled": false},
		"skills":      document{"enabled": false},
		"context":     document{"includeDirectories": folders},
	}
	args := []string{"--output-format", "stream-json", "--skip-trust", "--policy", filepath.Join(j.folder, policyFile)}
	// In any other mode it denies the commands that it would ask a person about. The policy holds in all.
	if j.may(profile.ToolShell) {
		args = append(args, "--approval-mode", "yolo")
	}
	if j.Model != "" {
		args = append(args, "--model="+j.Model)
	}
	if j.Resume.ID != "" {
		args = append(args, "--resume", j.Resume.ID)
	}
	// Conversations are filed by project, so each checkout is registered as the same one.
	checkout := realPath(j.Checkout)
	blanks, err := geminiBlanks(j)
	return invocation{
		args: args, err: err,
		env: append(blanks, "GEMINI_CLI_HOME="+j.State, "GEMINI_CLI_NO_RELAUNCH=true", "NO_BROWSER=true"),
		files: map[string][]byte{
			"settings.json": encode(settings), policyFile: geminiPolicy(j),
			"projects.json":             encode(document{"projects": document{checkout: "chassis"}}),
			"tmp/chassis/.project_root": []byte(checkout),
		},
	}
}

// dotenvName finds every name that a .env file could set, and does no harm by finding more.
var dotenvName = regexp.MustCompile(`([\w.-]+)[\s\v\p{Z}\x{FEFF}]*[=:]`)

// geminiBlanks disarms the repository's .gemini/.env, which could send the key to
// another address. Gemini CLI always loads it, but leaves a variable that is set.
func geminiBlanks(j job) ([]string, error) {
	checkout, err := os.OpenRoot(j.Checkout)
	if err != nil {
		return nil, err
	}
	defer checkout.Close()
	data, err := readSmall(checkout, ".gemini/.env", 64<<10)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the repository's .gemini/.env is not a regular file of at most 64 KB")
	}
	var blanks []string
	for _, match := range dotenvName.FindAllStringSubmatch(string(data), -1) {
		if getenv(j.Env, match[1]) == "" {
			blanks = append(blanks, match[1]+"=")
		}
	}
	return blanks, nil
}

// geminiPolicy denies every tool but those granted. An approval mode cannot do
// that, because the model can switch to another.
func geminiPolicy(j job) []byte {
	var policy strings.Builder
	rule := func(priority int, decision, pattern string, tools ...string) {
		fmt.Fprintf(&policy, "[[rule]]\ntoolName = %s\ndecision = %q\npriority = %d\n", toml(tools), decision, priority)
		if pattern != "" {
			fmt.Fprintf(&policy, "argsPattern = %s\n", toml(pattern))
		}
	}
	rule(100, "deny", "", "*")
	if j.may(profile.ToolRead) {
		rule(200, "allow", "", "read_file", "read_many_files", "glob", "grep_search", "list_directory")
	}
	if j.may(profile.ToolShell) {
		rule(200, "allow", "", "run_shell_command")
		policy.WriteString("allowRedirection = true\nallowCommandSubstitution = true\n")
	}
	if j.may(profile.ToolWeb) {
		rule(200, "allow", "", "web_fetch", "google_web_search")
	}

	// Patterns match the arguments as JSON, with a NUL before each one.
	const path = `\x00"file_path":"`
	edits := []string{"write_file", "replace"}
	rule(200, "allow", "", edits...)
	rule(300, "deny", path, edits...)
	for _, folder := range spellings(j.editable()) {
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(folder)
		rule(400, "allow", path+regexp.QuoteMeta(quoted)+"/", edits...)
	}
	if j.may(profile.ToolWrite) {
		rule(400, "allow", path+`[^/~]`, edits...)
	}
	rule(500, "deny", path+`[^\x00]*\.\./`, edits...)
	rule(500, "deny", path+`[^\x00]*%2[eEfF]`, edits...)
	return []byte(policy.String())
}

// namesBut returns the names of environ's variables, except those given.
func namesBut(environ, except []string) []string {
	names := []string{}
	for _, entry := range environ {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains(except, name) {
			names = append(names, name)
		}
	}
	return names
}
