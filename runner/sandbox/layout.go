package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"chassis/domain"
)

// access is ordered from the least to the most.
type access int

const (
	hidden access = iota
	readable
	writable
)

const mostLinks = 40

// layout is a policy as it applies to the file system right now.
type layout struct {
	// rules holds paths that exist and have no symbolic link in them.
	rules map[string]access
	// links holds the links, with their targets, on the way to what is granted.
	links   map[string]string
	network bool
}

// resolved is a path of a policy with its links followed.
type resolved struct {
	given, path string
	links       map[string]string
	access      access
}

func newLayout(policy Policy) (layout, error) {
	var all []resolved
	for level, paths := range [][]string{hidden: policy.Hide, readable: policy.Read, writable: policy.Write} {
		for _, path := range paths {
			if path == "" {
				continue
			}
			if !filepath.IsAbs(path) {
				return layout{}, domain.Refuse(domain.Invalid, "The sandbox was given the relative path %q.", path).Then("Give the full path.")
			}
			// What we cannot reach, a command with our user and no more rights cannot reach either.
			if r, err := resolve(path); err == nil {
				r.access = access(level)
				all = append(all, r)
			}
		}
	}
	named, l := layout{rules: map[string]access{}}, layout{rules: map[string]access{}, links: map[string]string{}, network: policy.Network}
	for _, r := range all {
		named.add(r.path, r.access)
	}
	// A worker may have planted a link in a folder that it writes, so such a link must open nothing up.
	var suspect []resolved
	for _, r := range all {
		planted := slices.ContainsFunc(slices.Collect(maps.Keys(r.links)), func(link string) bool { return named.at(link) == writable })
		if planted && r.access != hidden {
			suspect = append(suspect, r)
			continue
		}
		l.add(r.path, r.access)
		if r.access != hidden {
			maps.Copy(l.links, r.links)
		}
	}
	for _, r := range suspect {
		switch {
		case l.at(r.path) >= r.access:
			l.add(r.path, r.access)
		case r.access == writable:
			return layout{}, domain.Refuse(domain.Forbidden, "%q leads to %q through a link that workers can change.", r.given, r.path).
				Then("Remove the link, or name the folder that it leads to.")
		}
	}
	return l, nil
}

func (l layout) add(path string, level access) {
	if before, found := l.rules[path]; !found || level < before {
		l.rules[path] = level
	}
}

// at returns the access that the deepest rule at or above path gives.
func (l layout) at(path string) access {
	for {
		if level, found := l.rules[path]; found {
			return level
		}
		if path == "/" {
			return readable
		}
		path = filepath.Dir(path)
	}
}

// paths lists the rules, each folder before what is in it.
func (l layout) paths() []string { return slices.Sorted(maps.Keys(l.rules)) }

// inside reports whether path is below folder.
func inside(path, folder string) bool {
	return path != folder && strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

// resolve is filepath.EvalSymlinks that also says which links it followed.
func resolve(given string) (resolved, error) {
	r := resolved{given: given, path: "/", links: map[string]string{}}
	rest := strings.Split(given, "/")
	for followed := 0; len(rest) > 0; {
		next := filepath.Join(r.path, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return r, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			r.path = next
			continue
		}
		if followed++; followed > mostLinks {
			return r, syscall.ELOOP
		}
		target, err := os.Readlink(next)
		if err != nil {
			return r, err
		}
		r.links[next] = target
		if filepath.IsAbs(target) {
			r.path = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return r, nil
}
