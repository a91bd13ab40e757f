package workspace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"chassis/domain"
)

const (
	modeFile       = "100644"
	modeExecutable = "100755"
)

// File is one entry of a commit: a regular file, a symlink or a submodule.
type File struct {
	// Path holds the name's own bytes, which need not be UTF-8.
	Path string
	Size int64
	// Mode is git's octal mode.
	Mode string
	// Object is git's name for the content.
	Object string
}

// Regular reports whether the entry is a file with content of its own.
func (f File) Regular() bool { return strings.HasPrefix(f.Mode, "100") }

// Tree names the content of a commit. Commits with the same files have the same tree.
func (r *Repo) Tree(ctx context.Context, commit domain.Commit) (string, error) {
	if err := r.checkNames(commit); err != nil {
		return "", err
	}
	tree, err := ask(ctx, &r.answers, r.git(), verbatim, treeQuestion(commit)...)
	return strings.TrimSpace(tree), r.explain(ctx, err, commit)
}

// Files lists everything in a commit but its folders, in git's order.
func (r *Repo) Files(ctx context.Context, commit domain.Commit) ([]File, error) {
	return r.list(ctx, commit, "-r", string(commit))
}

func (r *Repo) submodules(ctx context.Context, commit domain.Commit) ([]File, error) {
	folders, err := r.list(ctx, commit, "-r", "-d", string(commit))
	return slices.DeleteFunc(folders, func(f File) bool { return f.Mode != domain.ModeSubmodule }), err
}

func (r *Repo) filesByPath(ctx context.Context, commit domain.Commit) (map[string]File, error) {
	files, err := r.Files(ctx, commit)
	byPath := make(map[string]File, len(files))
	for _, file := range files {
		byPath[file.Path] = file
	}
	return byPath, err
}

func (r *Repo) list(ctx context.Context, commit domain.Commit, args ...string) ([]File, error) {
	if err := r.checkNames(commit); err != nil {
		return nil, err
	}
	files, err := ask(ctx, &r.answers, r.git().withEnv("GIT_LITERAL_PATHSPECS=1"), func(listing string) ([]File, error) {
		return filesIn(listing, commit)
	}, append([]string{"ls-tree", "-z", "--long"}, args...)...)
	return files, r.explain(ctx, err, commit)
}

// filesIn reads a long listing. It fails if a file's object is missing, which ls-tree lists without a size.
func filesIn(listing string, commit domain.Commit) ([]File, error) {
	records := recordsIn(listing)
	files := make([]File, 0, len(records))
	for _, record := range records {
		about, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about) // mode, type, object, size
		if len(fields) != 4 {
			return nil, fmt.Errorf("git ls-tree printed %q", record)
		}
		file := File{Path: path, Mode: fields[0], Object: fields[2]}
		if fields[1] == "blob" {
			var err error
			if file.Size, err = strconv.ParseInt(fields[3], 10, 64); err != nil {
				return nil, fmt.Errorf("size of %q at %s: %w", path, commit.Short(), err)
			}
		}
		files = append(files, file)
	}
	return files, nil
}

// ReadFile returns a regular file of a commit. It refuses with NotFound when
// the path is absent, Invalid when it is anything else, and TooLarge over limit.
func (r *Repo) ReadFile(ctx context.Context, commit domain.Commit, path string, limit int64) ([]byte, error) {
	path, err := localPath(path)
	if err != nil {
		return nil, err
	}
	files, err := r.list(ctx, commit, string(commit), "--", path)
	switch {
	case err != nil:
		return nil, err
	case len(files) != 1 || files[0].Path != path:
		return nil, domain.Refuse(domain.NotFound, "There is no file %q at the commit %s.", path, commit.Short()).
			Then("Check the path, and that the file is committed.")
	case !files[0].Regular():
		return nil, domain.Refuse(domain.Invalid, "%q is a folder, symlink or submodule at the commit %s.", path, commit.Short()).
			Then("Name a regular file.")
	}
	var content []byte
	err = r.ReadFiles(ctx, files, limit, func(_ File, read []byte) error {
		content = read
		return nil
	})
	return content, err
}

// ReadFiles hands each file's content to visit, in order, through one git
// process. If any is over limit it refuses with TooLarge and reads none.
func (r *Repo) ReadFiles(ctx context.Context, files []File, limit int64, visit func(File, []byte) error) error {
	if len(files) == 0 {
		return nil
	}
	objects := make([]string, len(files))
	for i, file := range files {
		if file.Size > limit {
			return tooLarge(file.Path, limit)
		}
		objects[i] = file.Object
	}
	batch := r.git().withRecords(objects, "\n")
	return pipe(
		func(w io.Writer) error { return batch.stream(ctx, w, "cat-file", "--buffer", "--batch=%(objectsize)") },
		func(in io.Reader) error {
			buffered := bufio.NewReader(in)
			for _, file := range files {
				content, err := readObject(buffered, file, limit)
				if err != nil {
					return err
				}
				if err := visit(file, content); err != nil {
					return err
				}
			}
			return nil
		})
}

func readObject(in *bufio.Reader, file File, limit int64) ([]byte, error) {
	header, err := in.ReadString('\n')
	if err != nil {
		return nil, err
	}
	length, err := strconv.ParseInt(strings.TrimSpace(header), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("read %q: git cat-file printed %q", file.Path, header)
	}
	if length > limit {
		return nil, tooLarge(file.Path, limit)
	}
	content := make([]byte, length+1) // git adds a newline
	_, err = io.ReadFull(in, content)
	return content[:length], err
}

// pipe connects a producer to a consumer, and returns when both have ended.
func pipe(produce func(io.Writer) error, consume func(io.Reader) error) error {
	reader, writer := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		err := produce(writer)
		writer.CloseWithError(err)
		produced <- err
	}()
	err := consume(reader)
	reader.CloseWithError(errors.New("the reader has ended"))
	if produceErr := <-produced; err == nil {
		return produceErr
	}
	return err
}
