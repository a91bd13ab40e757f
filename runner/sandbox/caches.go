package sandbox

import (
	"bytes"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/runner/process"
)

// cacheVariables maps each well-known cache to its variables, with a value relative to the cache's folder.
var cacheVariables = map[string][]string{
	// The checksum database keeps its state under GOPATH.
	"go":  {"GOCACHE=build", "GOMODCACHE=mod", "GOPATH=path", "GOLANGCI_LINT_CACHE=lint"},
	"npm": {"npm_config_cache=.", "NPM_CONFIG_CACHE=.", "YARN_CACHE_FOLDER=yarn", "YARN_GLOBAL_FOLDER=berry", "COREPACK_HOME=corepack"},
	"pnpm": {
		"npm_config_store_dir=store", "npm_config_cache_dir=cache", "npm_config_state_dir=state",
		"pnpm_config_store_dir=store", "pnpm_config_cache_dir=cache", "pnpm_config_state_dir=state",
	},
	"pip":   {"PIP_CACHE_DIR=pip", "UV_CACHE_DIR=uv", "POETRY_CACHE_DIR=poetry"},
	"cargo": {"CARGO_HOME=."},
}

// Caches makes the folders that a configuration's caches name, and returns them
// with the variables that go after a command's others. A well-known cache is a
// folder of Chassis's own under root, so that no worker writes what the user's
// own builds trust. Any other name is the path of a folder.
func Caches(names []string, root string, environ []string) (write []string, env []string, err error) {
	home, _ := process.Lookup(environ, "HOME")
	for _, name := range names {
		folder := filepath.Join(root, name)
		variables, wellKnown := cacheVariables[name]
		if !wellKnown {
			if folder, err = cacheFolder(name, home, root, environ); err != nil {
				return nil, nil, err
			}
		}
		if slices.Contains(write, folder) {
			continue
		}
		if err := makeFolders([]string{folder}); err != nil {
			return nil, nil, err
		}
		write = append(write, folder)
		for _, variable := range variables {
			key, below, _ := strings.Cut(variable, "=")
			env = append(env, key+"="+filepath.Join(folder, below))
		}
		switch name {
		case "go":
			env = append(env, goProxy(environ)...)
		case "cargo":
			linkCargoConfig(folder, home, environ)
		}
	}
	return write, env, nil
}

func cacheFolder(name, home, root string, environ []string) (string, error) {
	folder := filepath.Clean(name)
	if name == "~" || strings.HasPrefix(name, "~/") {
		folder = filepath.Join(home, name[1:])
	}
	if !filepath.IsAbs(folder) || strings.HasPrefix(name, "~") && home == "" {
		return "", domain.Refuse(domain.Invalid, "The cache %q is neither a well-known name nor a full path.", name).
			Then("Use go, npm, pnpm, pip or cargo, or a path that begins with / or ~/.")
	}
	place := physical(folder)
	for _, kept := range []string{home, root} {
		if kept != "" && (place == physical(kept) || inside(physical(kept), place)) {
			return "", domain.Refuse(domain.Invalid, "The cache %q would let workers write all of %q.", name, kept).Then("Name the tool's own folder.")
		}
	}
	for _, credential := range Credentials(home, environ) {
		// The runtime folder holds sockets, but may also be where temporary folders go.
		if runtimeDir, _ := process.Lookup(environ, "XDG_RUNTIME_DIR"); credential == runtimeDir {
			continue
		}
		if credential = physical(credential); place == credential || inside(place, credential) {
			return "", domain.Refuse(domain.Invalid, "The cache %q is among the user's credentials.", name).Then("Name another folder.")
		}
	}
	return folder, nil
}

// physical follows the links in as much of path as exists.
func physical(path string) string {
	if found, err := filepath.EvalSymlinks(path); err == nil {
		return found
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(physical(parent), filepath.Base(path))
	}
	return path
}

// goProxy puts the modules that the user has downloaded ahead of their proxy, if they have Go.
func goProxy(environ []string) []string {
	var out bytes.Buffer
	exit := process.Run(context.Background(), process.Spec{
		Args: []string{"go", "env", "GOMODCACHE", "GOPROXY"}, Dir: "/", Stdout: &out, Timeout: probeTimeout,
		Env: append(process.Environment(environ, "XDG_CONFIG_HOME"), "GOTOOLCHAIN=local"),
	})
	modules, proxy, _ := strings.Cut(strings.TrimSpace(out.String()), "\n")
	downloads := url.URL{Scheme: "file", Path: filepath.Join(modules, "cache", "download")}
	if !exit.OK() || !isFolder(downloads.Path) {
		return nil
	}
	// A comma would end the entry, and a bar goes on to the next after any error.
	return []string{"GOPROXY=" + strings.ReplaceAll(downloads.String(), ",", "%2C") + "|" + proxy}
}

// linkCargoConfig keeps the user's mirrors and build settings, which moving CARGO_HOME would lose.
func linkCargoConfig(folder, home string, environ []string) {
	own, set := process.Lookup(environ, "CARGO_HOME")
	if !set {
		own = filepath.Join(home, ".cargo")
	}
	config := filepath.Join(own, "config.toml")
	if _, err := os.Stat(config); err == nil {
		_ = os.Symlink(config, filepath.Join(folder, "config.toml")) // it is there from the second time on
	}
}
