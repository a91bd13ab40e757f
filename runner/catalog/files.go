package catalog

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"chassis/domain"
	"chassis/runner/workspace"
)

// Dir is the files under a folder. No link is followed out of it.
type Dir string

// Show implements Files.
func (d Dir) Show(name string) string { return filepath.Join(string(d), name) }

// Read implements Files.
func (d Dir) Read(name string) ([]byte, error) {
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	} else if err != nil {
		return nil, domain.Refuse(domain.Invalid, "%s cannot be read: %v.", d.Show(name), errors.Unwrap(err))
	}
	return readLimited(file, d.Show(name))
}

// List implements Files.
func (d Dir) List(folder string) ([]string, error) {
	entries, err := os.ReadDir(d.Show(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, domain.Refuse(domain.Invalid, "The folder %s cannot be read: %v.", d.Show(folder), errors.Unwrap(err)).
			Then("Make it a folder that you can read, or remove it.")
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, nil
}

// committed is the files of one commit.
type committed struct {
	read  func(name string) ([]byte, error)
	paths []string
}

// At returns the files of a commit. They can be read until ctx ends.
func At(ctx context.Context, repo *workspace.Repo, commit domain.Commit) (Files, error) {
	files, err := repo.Files(ctx, commit)
	c := committed{read: func(name string) ([]byte, error) { return repo.ReadFile(ctx, commit, name, maxFile) }}
	for _, file := range files {
		if strings.HasPrefix(file.Path, Folder+"/") {
			c.paths = append(c.paths, file.Path)
		}
	}
	return c, err
}

func (c committed) Show(name string) string { return name }

func (c committed) Read(name string) ([]byte, error) {
	content, err := c.read(name)
	if domain.IsRefusal(err, domain.NotFound) {
		return nil, fs.ErrNotExist
	}
	return content, err
}

func (c committed) List(folder string) ([]string, error) {
	var names []string
	for _, p := range c.paths {
		if rest, inside := strings.CutPrefix(p, folder+"/"); inside {
			name, _, _ := strings.Cut(rest, "/")
			names = append(names, name)
		}
	}
	return slices.Compact(names), nil
}

// embedded is the files of a built-in profile.
type embedded struct {
	files fs.FS
	name  string
}

func (e embedded) Show(name string) string { return path.Join(e.name, name) }

func (e embedded) Read(name string) ([]byte, error) { return fs.ReadFile(e.files, name) }

func (e embedded) List(string) ([]string, error) { return nil, nil }
