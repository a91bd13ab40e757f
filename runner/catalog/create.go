package catalog

import (
	"embed"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/document"
	"chassis/domain/profile"
	"chassis/profiles"
)

// StarterScript is the name of the rehearsal script in a new profile's folder.
const StarterScript = "rehearsal.yaml"

//go:embed starter/*
var starter embed.FS

// New writes a small profile and its rehearsal script into a repository, and returns their folder.
func New(repository Dir, name string) (string, error) {
	files := map[string]string{}
	for _, file := range []string{mainFile, StarterScript} {
		text, err := starter.ReadFile("starter/" + file)
		if err != nil {
			return "", err
		}
		files[file] = strings.ReplaceAll(string(text), "NAME", name)
	}
	return create(repository, name, files)
}

// Copy writes a profile, with every file that it names, into a repository under another name, and returns its folder.
func Copy(repository Dir, from Loaded, name string) (string, error) {
	files := map[string]string{mainFile: renamed(from.Source.Main, name)}
	if _, clash := from.Source.Files[mainFile]; clash {
		return "", domain.Refuse(domain.Invalid, "The profile reads a file called %s, which its copy needs for itself.", mainFile).Then("Rename that file.")
	}
	maps.Copy(files, from.Source.Files)
	return create(repository, name, files)
}

// renamed changes the value of name, and leaves the comments and the layout as they are.
func renamed(text, name string) string {
	var r document.Reader
	old := r.YAML(mainFile, []byte(text)).Get("name")
	lines := strings.SplitAfter(text, "\n")
	if old == nil || old.Line < 1 || old.Line > len(lines) {
		return text
	}
	line := []rune(lines[old.Line-1])
	at := min(max(old.Column-1, 0), len(line))
	return strings.Join(lines[:old.Line-1], "") + string(line[:at]) +
		strings.Replace(string(line[at:])+strings.Join(lines[old.Line:], ""), old.Text, name, 1)
}

// create makes a folder that was not there, and leaves it only if it then holds a valid profile of that name.
func create(repository Dir, name string, files map[string]string) (_ string, err error) {
	if err := checkFree(repository, name); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(string(repository))
	if err != nil {
		return "", unwritable(repository, err)
	}
	defer root.Close()
	folder := path.Join(Folder, name)
	if err = root.MkdirAll(Folder, 0o755); err == nil {
		err = root.Mkdir(folder, 0o755)
	}
	if errors.Is(err, fs.ErrExist) {
		return "", taken(repository.Show(folder))
	} else if err != nil {
		return "", unwritable(repository, err)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, root.RemoveAll(folder))
		}
	}()
	for _, file := range slices.Sorted(maps.Keys(files)) {
		target := path.Join(folder, file)
		if err := errors.Join(root.MkdirAll(path.Dir(target), 0o755), root.WriteFile(target, []byte(files[file]), 0o644)); err != nil {
			return "", unwritable(repository, err)
		}
	}
	if made, err := Named(name, repository); err != nil || made.Profile.Name != name {
		return "", domain.Refuse(domain.Invalid, "The profile does not read back under the name %s.", name).
			Then("Choose another name. In a profile to copy, write name: and its value on one line.")
	}
	return repository.Show(folder), nil
}

func checkFree(repository Dir, name string) error {
	if err := profile.CheckName(name); err != nil {
		return err
	}
	if slices.Contains(profiles.Names(), name) {
		return domain.Refuse(domain.Conflict, "%s is the name of a built-in profile.", name).Then("Choose another, such as my-%s.", name)
	}
	own, err := ownProfiles(repository)
	if mains, exists := own[name]; exists {
		return taken(repository.Show(mains[0]))
	}
	return err
}

func taken(shown string) error {
	return domain.Refuse(domain.Conflict, "%s exists already.", shown).Then("Choose another name, or remove it first.")
}

func unwritable(repository Dir, err error) error {
	return domain.Refuse(domain.Invalid, "Nothing can be written in %s: %v.", repository.Show(Folder), err).
		Then("Make it a folder within the repository that you can write to.")
}
