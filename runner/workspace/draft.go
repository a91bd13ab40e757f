package workspace

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"chassis/domain"
)

// Limits bounds one commit. A zero field takes its default.
type Limits struct {
	// Files counts added, changed and deleted paths: 20,000 by default.
	Files int
	// Bytes sums the sizes of the added and changed files: 100 MiB by default.
	Bytes int64
}

var defaultLimits = Limits{Files: 20_000, Bytes: 100 << 20}

// draft is a commit in the making. Changed files are copied to a folder of our
// own first, so git never reads a tree that somebody else may still be writing.
type draft struct {
	repo     *Repo
	from     string
	parent   domain.Commit
	tracked  map[string]File
	settings []setting

	limits, used Limits
	scratch      string
	copies       *os.Root
	added        []string
	entries      []string // removals and submodules, for update-index --index-info
}

// newDraft starts a child of parent from the files in from, with its copies kept in private.
func (r *Repo) newDraft(ctx context.Context, from, private string, parent domain.Commit, limits Limits) (*draft, error) {
	tracked, err := r.filesByPath(ctx, parent)
	if err != nil {
		return nil, err
	}
	scratch, copies, err := newScratch(private)
	if err != nil {
		return nil, err
	}
	limits = Limits{Files: cmp.Or(limits.Files, defaultLimits.Files), Bytes: cmp.Or(limits.Bytes, defaultLimits.Bytes)}
	return &draft{repo: r, from: from, parent: parent, tracked: tracked, limits: limits, scratch: scratch, copies: copies}, nil
}

// newScratch makes a temporary folder with an empty working tree in it. The
// system's temporary folder will not do, since a worker may be able to write there.
func newScratch(private string) (dir string, tree *os.Root, err error) {
	if dir, err = os.MkdirTemp(private, "tmp-"); err != nil {
		return "", nil, err
	}
	if err = os.Mkdir(filepath.Join(dir, "tree"), 0o700); err == nil {
		tree, err = os.OpenRoot(filepath.Join(dir, "tree"))
	}
	if err != nil {
		return "", nil, errors.Join(err, os.RemoveAll(dir))
	}
	return dir, tree, nil
}

func (d *draft) discard() {
	_ = d.copies.Close()
	_ = os.RemoveAll(d.scratch)
}

func (d *draft) spend(name string, bytes int64) error {
	const remedy = "Remove generated files or list them in .gitignore, or split the work."
	if d.used.Files++; d.used.Files > d.limits.Files {
		return domain.Refuse(domain.TooLarge, "More than %s changed, among them %q.", domain.Plural(d.limits.Files, "file"), name).Then(remedy)
	}
	if d.used.Bytes += bytes; d.used.Bytes > d.limits.Bytes {
		return domain.Refuse(domain.TooLarge, "The changed files hold more than %s; %q has %s.", size(d.limits.Bytes), name, size(bytes)).Then(remedy)
	}
	return nil
}

// add takes a file or symlink as it is on disk.
func (d *draft) add(name string, stamp stamp) error {
	if err := d.spend(name, stamp.Size); err != nil {
		return err
	}
	d.added = append(d.added, name)
	return copyEntry(d.from, d.copies, name, stamp)
}

func (d *draft) remove(name string) error {
	file, tracked := d.tracked[name]
	if !tracked {
		return nil
	}
	d.entries = append(d.entries, "0 "+file.Object+"\t"+name)
	return d.spend(name, 0)
}

// link records a submodule at a commit.
func (d *draft) link(name, commit string) error {
	d.entries = append(d.entries, domain.ModeSubmodule+" "+commit+"\t"+name)
	return d.spend(name, 0)
}

// commit returns the new commit and its tree, or the parent when the tree is the parent's.
func (d *draft) commit(ctx context.Context, run, message string) (domain.Commit, string, error) {
	before, err := d.repo.Tree(ctx, d.parent)
	if err != nil || d.used.Files == 0 {
		return d.parent, before, err
	}
	g := d.repo.git().withTree(d.copies.Name(), filepath.Join(d.scratch, "index")).withSettings(d.settings...)
	if err := g.run(ctx, "read-tree", string(d.parent)); err != nil {
		return "", "", err
	}
	if len(d.entries) > 0 {
		if err := g.withRecords(d.entries, "\x00").run(ctx, "update-index", "--replace", "-z", "--index-info"); err != nil {
			return "", "", err
		}
	}
	// With --verbose git names each path that it took; it passes over a reserved name such as git~1.
	taken, err := g.withRecords(d.added, "\x00").output(ctx, "update-index", "--add", "--replace", "--verbose", "-z", "--stdin")
	if said, failed := complaintOf(err); failed {
		return "", "", domain.Refuse(domain.Invalid, "Git cannot commit the changed files: %s.", said).Then("Correct or remove the file that it names.")
	}
	if err != nil {
		return "", "", err
	}
	for _, name := range d.added {
		var ok bool
		if taken, ok = strings.CutPrefix(taken, "add '"+name+"'\n"); !ok {
			return "", "", domain.Refuse(domain.Invalid, "Git does not allow the name %q.", name).Then("Rename or remove it.")
		}
	}
	tree, err := g.line(ctx, "write-tree")
	if err != nil || tree == before {
		return d.parent, before, err
	}
	commit, err := d.repo.commit(ctx, run, tree, message, d.parent)
	return commit, tree, err
}

// version identifies what a file or symlink holds, in git's terms.
type version struct{ Mode, Object string }

func (r *Repo) newHash() hash.Hash {
	if r.source.format == "sha1" {
		return sha1.New()
	}
	return sha256.New()
}

func (r *Repo) versionOf(dir, name string, stamp stamp) (version, error) {
	mode, content := modeFile, io.Reader(nil)
	if stamp.isSymlink() {
		target, err := readLink(dir, name)
		if err != nil {
			return version{}, err
		}
		mode, content = domain.ModeSymlink, strings.NewReader(target)
	} else {
		file, _, err := openRegular(dir, name)
		if err != nil {
			return version{}, err
		}
		defer file.Close()
		if content = file; stamp.Mode&0o100 != 0 {
			mode = modeExecutable
		}
	}
	sum := r.newHash()
	fmt.Fprintf(sum, "blob %d\x00", stamp.Size)
	_, err := io.Copy(sum, io.LimitReader(content, stamp.Size))
	return version{Mode: mode, Object: hex.EncodeToString(sum.Sum(nil))}, err
}

// nestedHead returns the commit of the repository in a folder, or nothing when
// there is none. It reads the refs as text, so that git never runs in there.
func (d *draft) nestedHead(folder string) string {
	read := func(parts ...string) string {
		content, _ := ReadOutput(d.from, path.Join(parts...), 4<<20) // what cannot be read names no commit
		return strings.TrimSpace(string(content))
	}
	gitDir := path.Join(folder, ".git")
	if elsewhere, ok := strings.CutPrefix(read(gitDir), "gitdir: "); ok {
		gitDir = path.Join(folder, elsewhere)
	}
	head := read(gitDir, "HEAD")
	if ref, ok := strings.CutPrefix(head, "ref: "); ok {
		head = read(gitDir, ref)
		for line := range strings.SplitSeq(read(gitDir, "packed-refs"), "\n") {
			if packed, ok := strings.CutSuffix(line, " "+ref); ok {
				head = cmp.Or(head, packed)
			}
		}
	}
	if !d.repo.isObjectName(head) || strings.Trim(head, "0") == "" {
		return ""
	}
	return head
}
