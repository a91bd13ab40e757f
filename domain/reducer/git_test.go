package reducer_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"chassis/domain"
)

// repo stands in for git: commits with a tree and their ancestry.
type repo map[domain.Commit]*commit

type commit struct {
	files map[string]string
	// holds is the commit itself and all its ancestors.
	holds map[domain.Commit]bool
}

func (r repo) add(files map[string]string, parents ...domain.Commit) domain.Commit {
	id := domain.Commit(fmt.Sprintf("%08d%s", len(r), strings.Repeat("c", 32)))
	r[id] = &commit{files: files, holds: map[domain.Commit]bool{id: true}}
	for _, parent := range parents {
		maps.Copy(r[id].holds, r[parent].holds)
	}
	return id
}

// write commits files given as PATH=CONTENT, or as PATH for content never seen before.
func (r repo) write(parent domain.Commit, writes []string) (domain.Commit, []domain.Change) {
	files := maps.Clone(r[parent].files)
	var changes []domain.Change
	for _, write := range writes {
		path, content, given := strings.Cut(write, "=")
		if !given {
			content = fmt.Sprint("version ", len(r))
		}
		files[path] = content
		changes = append(changes, domain.Change{Path: path, Kind: domain.Modified, Mode: "100644", InBaseline: true})
		if content == "submodule" {
			changes[len(changes)-1].Mode = domain.ModeSubmodule
		}
	}
	return r.add(files, parent), changes
}

// merge makes a commit only where neither side holds the other.
func (r repo) merge(onto domain.Commit, heads []domain.Commit) domain.Commit {
	for _, head := range heads {
		switch {
		case r.holds(onto, head):
		case r.holds(head, onto):
			onto = head
		default:
			files := maps.Clone(r[onto].files)
			maps.Copy(files, r[head].files)
			onto = r.add(files, onto, head)
		}
	}
	return onto
}

func (r repo) holds(head, ancestor domain.Commit) bool { return r[head].holds[ancestor] }

func (r repo) tree(id domain.Commit) string {
	return string(domain.DigestOf(fmt.Append(nil, r[id].files)))
}

func (r repo) paths(id domain.Commit) []string { return slices.Sorted(maps.Keys(r[id].files)) }
