package sandbox

import (
	"io"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chassis/runner/process"
)

const settingsLimit = 1 << 20

var (
	inHome = strings.Fields(`
		.ssh .1password .gnupg .password-store .local/share/keyrings .Xauthority
		.git-credentials .git-credential-cache .cache/git/credential .gcm .netrc
		.aws .azure .oci .kube .boto .s3cfg .vault-token .terraformrc .terraform.d/credentials.tfrc.json
		.docker .colima .lima .orbstack .rd/docker.sock
		.pgpass .pg_service.conf .postgresql .my.cnf
		.pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .cache/huggingface/token
		.bash_history .zsh_history .mozilla`)
	inConfig = strings.Fields(`
		git/credentials gh hub glab-cli gcloud doctl hcloud rclone op sops
		containers/auth.json helm/registry pypoetry/auth.toml composer/auth.json google-chrome chromium`)
	onMachine = strings.Fields(`
		/run/docker.sock /var/run/docker.sock /run/docker /run/containerd /run/podman /run/crio /run/buildkit
		/run/libvirt /var/lib/incus/unix.socket /var/snap/lxd/common/lxd/unix.socket /run/snapd.socket
		/run/dbus /run/systemd/private /run/screen /tmp/.X11-unix /run/secrets /var/run/secrets`)
	// forRoot is closed to other users by its modes.
	forRoot = strings.Fields(`/etc/shadow /etc/gshadow /etc/ssl/private /etc/ssh/ssh_host_*_key /run/systemd/io.systemd.*`)
	// locators are the variables that move a credential or name a socket.
	locators = strings.Fields(`
		SSH_AUTH_SOCK GNUPGHOME NETRC GH_CONFIG_DIR GLAB_CONFIG_DIR XAUTHORITY XDG_RUNTIME_DIR
		AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE AZURE_CONFIG_DIR CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS
		KUBECONFIG DOCKER_CONFIG DOCKER_HOST CONTAINER_HOST REGISTRY_AUTH_FILE PGPASSFILE PGSERVICEFILE CHASSIS_TLS_KEY`)
	// settings are files that builds need, and that only some users keep a token in.
	settings    = strings.Fields(`.npmrc .yarnrc .yarnrc.yml .m2/settings.xml .gradle/gradle.properties .pip/pip.conf .config/pip/pip.conf`)
	holdsSecret = regexp.MustCompile(`(?i)(token|password|secret|_auth|authident|extraheader)"?\s*[=:>"]|https?://[^/\s]+@`)
)

// Credentials lists the user's keys, tokens and sockets, which every sandbox hides. Not all of them exist.
func Credentials(home string, environ []string) []string {
	uid := strconv.Itoa(os.Getuid())
	paths := append(slices.Clone(onMachine), "/run/user/"+uid, "/tmp/tmux-"+uid)
	if uid == "0" {
		for _, pattern := range forRoot {
			matches, _ := filepath.Glob(pattern)
			paths = append(paths, matches...)
		}
	}
	if account, err := user.Current(); err == nil {
		paths = append(paths, filepath.Join(account.HomeDir, ".ssh")) // ssh pays no heed to HOME
	}
	under := func(folder string, names ...string) []string {
		joined := make([]string, len(names))
		for i, name := range names {
			joined[i] = filepath.Join(folder, name)
		}
		return joined
	}
	variable := func(name string) string {
		value, _ := process.Lookup(environ, name)
		return value
	}
	paths = slices.Concat(paths, under(home, inHome...),
		under(filepath.Join(home, ".config"), inConfig...), under(variable("XDG_CONFIG_HOME"), inConfig...),
		under(variable("XDG_CACHE_HOME"), "git/credential"), under(variable("CARGO_HOME"), "credentials", "credentials.toml"))
	for _, name := range locators {
		for _, path := range filepath.SplitList(strings.TrimPrefix(variable(name), "unix://")) {
			// A variable that points at /tmp or the home folder must not hide all that is there.
			if path = filepath.Clean(path); path != tmp && path != os.DevNull && path != home && !inside(home, path) {
				paths = append(paths, path)
			}
		}
	}
	for _, path := range slices.Concat(under(home, settings...), gitConfigs(home, environ), []string{variable("NPM_CONFIG_USERCONFIG")}) {
		if filepath.IsAbs(path) && holdsCredential(path) {
			paths = append(paths, path)
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
	slices.Sort(paths)
	return slices.Compact(paths)
}

func gitConfigs(home string, environ []string) []string {
	paths := []string{filepath.Join(home, ".gitconfig"), filepath.Join(home, ".config/git/config")}
	if folder, set := process.Lookup(environ, "XDG_CONFIG_HOME"); set {
		paths = append(paths, filepath.Join(folder, "git/config"))
	}
	return paths
}

func holdsCredential(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, settingsLimit))
	return err != nil || holdsSecret.Match(text)
}
