// Package propose recognises how a repository is built and tested, and drafts its configuration.
package propose

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"chassis/runner/catalog"
)

// Stack is one language's part of a repository.
type Stack struct {
	// Name is for people, such as "Node (pnpm)".
	Name string `json:"name"`
	// Dir is "." for the repository's root.
	Dir   string `json:"dir"`
	Setup string `json:"setup,omitempty"`
	Test  string `json:"test,omitempty"`
	Lint  string `json:"lint,omitempty"`
	Build string `json:"build,omitempty"`

	Caches []string `json:"caches"`
}

// Proposal is what was recognised.
type Proposal struct {
	Stacks []Stack `json:"stacks"`
	// Notes are sentences about what the user still has to see to.
	Notes []string `json:"notes"`
}

// mostFolders bounds the look below the root.
const mostFolders = 200

// notProjects are folders whose manifests belong to something else.
var notProjects = strings.Fields(`node_modules vendor third_party target dist build venv testdata example examples docs doc`)

// For looks at a repository's root, and for a language that is not there, at the folders directly below it.
func For(files catalog.Files) Proposal {
	p := Proposal{Stacks: []Stack{}, Notes: []string{}}
	root := open(files, ".", &p)
	var below []folder
	for _, name := range root.names {
		if len(below) < mostFolders && !strings.HasPrefix(name, ".") && !slices.Contains(notProjects, name) {
			if f := open(files, name, &p); len(f.names) > 0 {
				below = append(below, f)
			}
		}
	}
	for _, recognise := range []func(folder) (Stack, bool){golang, node, python, rust} {
		if p.add(root, recognise) {
			continue
		}
		for _, f := range below {
			p.add(f, recognise)
		}
	}
	return p
}

func (p *Proposal) add(f folder, recognise func(folder) (Stack, bool)) bool {
	stack, found := recognise(f)
	if found {
		stack.Dir = f.dir
		p.Stacks = append(p.Stacks, stack)
	}
	return found
}

// folder is one that may hold a project.
type folder struct {
	files    catalog.Files
	dir      string
	names    []string
	proposal *Proposal
}

func open(files catalog.Files, dir string, p *Proposal) folder {
	names, _ := files.List(dir) // a file lists nothing
	return folder{files: files, dir: dir, names: names, proposal: p}
}

func (f folder) below(name string) folder { return open(f.files, path.Join(f.dir, name), f.proposal) }

// has reports whether any entry matches one of the patterns.
func (f folder) has(patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return len(f.matching(pattern)) > 0 })
}

func (f folder) matching(pattern string) []string {
	return slices.DeleteFunc(slices.Clone(f.names), func(name string) bool {
		matches, _ := path.Match(pattern, name) // the patterns are ours
		return !matches
	})
}

// read returns nothing for a file that is missing.
func (f folder) read(name string) string {
	content, err := f.files.Read(path.Join(f.dir, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.note(err.Error())
	}
	return strings.TrimPrefix(string(content), "\uFEFF")
}

func (f folder) note(sentence string) {
	if !slices.Contains(f.proposal.Notes, sentence) {
		f.proposal.Notes = append(f.proposal.Notes, sentence)
	}
}
