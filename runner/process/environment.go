package process

import (
	"slices"
	"strings"
)

// allowed names the variables that every command gets, besides LC_*.
var allowed = strings.Fields(`
	PATH HOME USER LOGNAME SHELL LANG LANGUAGE TZ TERM

	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO

	GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOENV GOFLAGS GOTOOLCHAIN GOEXPERIMENT GOOS GOARCH
	GOPROXY GONOPROXY GOPRIVATE GOSUMDB GONOSUMDB GOINSECURE
	CGO_ENABLED CGO_CFLAGS CGO_CPPFLAGS CGO_CXXFLAGS CGO_LDFLAGS CC CXX PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR

	NODE_PATH NODE_OPTIONS NVM_DIR VOLTA_HOME PNPM_HOME COREPACK_HOME
	NPM_CONFIG_REGISTRY npm_config_registry NPM_CONFIG_CACHE npm_config_cache NPM_CONFIG_CAFILE npm_config_cafile

	VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION PYTHONPATH PYTHONHOME
	PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST PIP_CERT PIP_CACHE_DIR UV_INDEX_URL UV_DEFAULT_INDEX UV_CACHE_DIR

	CARGO_HOME CARGO_HTTP_CAINFO RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS

	JAVA_HOME MAVEN_HOME M2_HOME GRADLE_HOME GRADLE_USER_HOME

	ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR
`)

// Environment returns the variables of environ that a command may have: the
// allow-list and the extra names. No name in extra lets through a variable of
// Chassis's own, the SSH agent, one that gives git a credential, or one that holds production's URL.
func Environment(environ []string, extra ...string) []string {
	kept, production := []string{}, productionURLs(environ)
	for _, entry := range lastValues(environ) {
		name, value, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc(production, func(url string) bool { return strings.Contains(value, url) }) {
			continue
		}
		wanted := slices.Contains(allowed, name) || strings.HasPrefix(name, "LC_") || slices.Contains(extra, name)
		if wanted && !withheld(name) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// productionURLs returns the addresses of production databases. A snapshot's path is not one.
func productionURLs(environ []string) []string {
	var urls []string
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "CHASSIS_PRODUCTION_URL") && (strings.Contains(value, "://") || strings.Contains(value, "=")) {
			urls = append(urls, strings.TrimSpace(value))
		}
	}
	return urls
}

func withheld(name string) bool {
	switch name {
	case "SSH_AUTH_SOCK", "SSH_ASKPASS", "GIT_ASKPASS", "GIT_PROXY_COMMAND", "GIT_SSL_CERT":
		return true
	}
	return strings.HasPrefix(name, "CHASSIS_") || strings.HasPrefix(name, "GIT_SSH") || strings.HasPrefix(name, "GIT_CONFIG") ||
		strings.HasPrefix(name, "GIT_") && looksSecret(name)
}

// Lookup is os.LookupEnv for environ, in which the last value of a name counts.
func Lookup(environ []string, name string) (string, bool) {
	for _, entry := range slices.Backward(environ) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value, true
		}
	}
	return "", false
}

func lastValues(environ []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, entry := range slices.Backward(environ) {
		if name, _, valid := strings.Cut(entry, "="); valid && !seen[name] {
			seen[name] = true
			kept = append(kept, entry)
		}
	}
	slices.Reverse(kept)
	return kept
}
