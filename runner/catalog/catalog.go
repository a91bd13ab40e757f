// Package catalog finds profiles and a repository's configuration.
package catalog

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/document"
	"chassis/domain/profile"
	"chassis/profiles"
)

// Folder is where a repository keeps its own profiles.
const Folder = ".chassis/profiles"

const mainFile = "profile.yaml"

// Files is a repository's files: those of its working folder, or of one commit.
type Files interface {
	// Read returns fs.ErrNotExist for a file that is not there.
	Read(name string) ([]byte, error)
	// List names what a folder holds. A folder that is not there holds nothing.
	List(folder string) ([]string, error)
	// Show is how a file is named in messages.
	Show(name string) string
}

// Loaded is a valid profile, with the files that freeze it.
type Loaded struct {
	Profile *profile.Profile
	Source  profile.Source
}

// Find loads the profile that a command line names: a path, or a bare name.
func Find(name string, repository Files) (Loaded, error) {
	info, err := os.Stat(name)
	// A name with a dot is first taken for a file, and any other for a profile's name.
	if dotted := strings.Contains(name, "."); !strings.Contains(name, "/") && (!dotted || err != nil) {
		loaded, unnamed := Named(name, repository)
		if !domain.IsRefusal(unnamed, domain.NotFound) || !dotted && err != nil {
			return loaded, unnamed
		}
	}
	if err != nil {
		return Loaded{}, domain.Refuse(domain.NotFound, "The profile %s cannot be read: %v.", name, errors.Unwrap(err)).
			Then("Give a YAML file, a folder with %s, or the name of a profile.", mainFile)
	}
	if info.IsDir() {
		name = filepath.Join(name, mainFile)
	}
	// The main file may be a link; what it names stays within the folder that it is really in.
	dir := Dir(filepath.Dir(name))
	if target, err := filepath.EvalSymlinks(name); err == nil && target != filepath.Clean(name) {
		dir, name = Dir(filepath.Dir(target)), target
	}
	loaded, err := load(dir, filepath.Base(name))
	if errors.Is(err, fs.ErrNotExist) {
		return Loaded{}, domain.Refuse(domain.NotFound, "There is no %s.", name).Then("A profile's folder holds a %s.", mainFile)
	}
	return loaded, err
}

// Named loads a built-in profile, or one of the repository's.
func Named(name string, repository Files) (Loaded, error) {
	own, err := ownProfiles(repository)
	if err != nil {
		return Loaded{}, err
	}
	mains, isOwn := own[name]
	switch builtIn := slices.Contains(profiles.Names(), name); {
	case builtIn && isOwn:
		return Loaded{}, domain.Refuse(domain.Invalid, "%s reuses the name of the built-in profile %s.", repository.Show(mains[0]), name).
			Then("Give it another name.")
	case len(mains) > 1:
		return Loaded{}, domain.Refuse(domain.Invalid, "%s and %s are both the profile %s.", repository.Show(mains[0]), repository.Show(mains[1]), name).
			Then("Remove or rename one of them.")
	case isOwn:
		return load(repository, mains[0])
	case builtIn:
		folder, err := profiles.Folder(name)
		if err != nil {
			return Loaded{}, err
		}
		return load(embedded{folder, name}, mainFile)
	}
	names, _ := Names(repository)
	return Loaded{}, domain.Refuse(domain.NotFound, "There is no profile called %q.", name).
		Then("%s For a file, give its path.", document.Suggest(name, names))
}

// Names lists the built-in profiles and the repository's, sorted.
func Names(repository Files) ([]string, error) {
	own, err := OwnNames(repository)
	names := slices.Concat(own, profiles.Names())
	slices.Sort(names)
	return slices.Compact(names), err
}

// OwnNames lists the repository's profiles, sorted.
func OwnNames(repository Files) ([]string, error) {
	own, err := ownProfiles(repository)
	return slices.Sorted(maps.Keys(own)), err
}

// ownProfiles maps the name of each of a repository's profiles to its main file. More than one is a mistake.
func ownProfiles(repository Files) (map[string][]string, error) {
	entries, err := repository.List(Folder)
	own := map[string][]string{}
	for _, entry := range entries {
		switch ext := path.Ext(entry); ext {
		case ".yaml", ".yml":
			name := strings.TrimSuffix(entry, ext)
			own[name] = append(own[name], path.Join(Folder, entry))
		default:
			if inside, _ := repository.List(path.Join(Folder, entry)); slices.Contains(inside, mainFile) {
				own[entry] = append(own[entry], path.Join(Folder, entry, mainFile))
			}
		}
	}
	return own, err
}

func load(files Files, main string) (Loaded, error) {
	text, err := files.Read(main)
	if err != nil {
		return Loaded{}, err
	}
	p, source, err := profile.Load(files.Show(main), text, func(relative string) ([]byte, error) {
		return files.Read(path.Join(path.Dir(main), relative))
	})
	return Loaded{Profile: p, Source: source}, err
}

// Config reads a repository's configuration, and returns its text too. A repository need not have one.
func Config(repository Files) (*config.Config, []byte, error) {
	text, err := repository.Read(config.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	c, err := config.Parse(repository.Show(config.Path), text)
	return c, text, err
}

// maxFile is well past what the parsers accept, so that it is they who say that a file is too large.
const maxFile = 8 << 20

func readLimited(file fs.File, shown string) ([]byte, error) {
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, domain.Refuse(domain.Invalid, "%s is not a plain file.", shown)
	}
	return io.ReadAll(io.LimitReader(file, maxFile))
}
