package sandbox_test

import (
	"archive/zip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/runner/sandbox"
)

func TestCaches(t *testing.T) {
	home, root := t.TempDir(), t.TempDir()
	files(t, home, ".cargo/config.toml", ".ssh/key", "innocent -> .ssh")
	environ := []string{"HOME=" + home, "PATH="}
	write, env, err := sandbox.Caches([]string{"go", "npm", "pnpm", "pip", "cargo", "go", "~/.cache/a tool"}, root, environ)
	must(t, err)
	if want := []string{root + "/go", root + "/npm", root + "/pnpm", root + "/pip", root + "/cargo", home + "/.cache/a tool"}; !slices.Equal(write, want) {
		t.Errorf("got %q, want %q", write, want)
	}
	for _, want := range []string{"GOCACHE=" + root + "/go/build", "npm_config_cache=" + root + "/npm", "CARGO_HOME=" + root + "/cargo"} {
		if !slices.Contains(env, want) {
			t.Errorf("%s is not in %q", want, env)
		}
	}
	for _, path := range append(write, root+"/cargo/config.toml") {
		_, err := os.Stat(path)
		must(t, err)
	}
	for _, name := range []string{"golang", "", "~other/x", "~", "/", "~/..", "~/.ssh", "~/innocent/new", root} {
		if _, _, err := sandbox.Caches([]string{name}, root, environ); !domain.IsRefusal(err, domain.Invalid) {
			t.Errorf("%q gave %v", name, err)
		}
	}
}

func TestGoReadsTheUsersDownloadsAndWritesItsOwnCache(t *testing.T) {
	modules := filepath.Join(t.TempDir(), "the user's, modules")
	version := modules + "/cache/download/example.invalid/m/@v/v1.0.0"
	must(t, os.MkdirAll(filepath.Dir(version), 0o700))
	must(t, os.WriteFile(version+".mod", []byte("module example.invalid/m\n"), 0o600))
	must(t, os.WriteFile(version+".info", []byte(`{"Version":"v1.0.0"}`), 0o600))
	file, err := os.Create(version + ".zip")
	must(t, err)
	archive := zip.NewWriter(file)
	_, err = archive.Create("example.invalid/m@v1.0.0/m.go")
	must(t, err)
	must(t, archive.Close())
	must(t, file.Close())
	environ := []string{"GOMODCACHE=" + modules, "GOPROXY=off", "GOSUMDB=off", "GOFLAGS=-modcacherw", "GOTOOLCHAIN=local"}

	for _, setting := range mechanisms {
		chassis := t.TempDir()
		write, env, err := sandbox.Caches([]string{"go"}, chassis+"/caches", append(os.Environ(), environ...))
		must(t, err)
		launch := detect(t, setting).Launcher(sandbox.Policy{Write: write, Hide: []string{chassis}})
		exit, out := sh(t, launch, "/", "go mod download -json example.invalid/m@v1.0.0", slices.Concat(environ, env)...)
		if !exit.OK() || !strings.Contains(out, chassis+"/caches/go/mod/example.invalid/m@v1.0.0") {
			t.Errorf("under %s, go %v:\n%s", setting, exit, out)
		}
	}
}

func TestCredentialsFollowVariablesButSpareTheHome(t *testing.T) {
	home := t.TempDir()
	paths := sandbox.Credentials(home, []string{"KUBECONFIG=/made/up/a:/made/up/b", "DOCKER_HOST=unix:///made/up/engine", "XDG_RUNTIME_DIR=/tmp", "GNUPGHOME=" + home, "NETRC=/", "CHASSIS_TLS_KEY=/made/up/key.pem"})
	for path, want := range map[string]bool{
		home + "/.git-credentials": true, "/made/up/b": true, "/made/up/engine": true, "/made/up/key.pem": true, "/tmp": false, home: false, "/": false,
	} {
		if slices.Contains(paths, path) != want {
			t.Errorf("%s should be hidden: %v", path, want)
		}
	}
}
