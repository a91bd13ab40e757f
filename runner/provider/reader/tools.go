package reader

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"chassis/domain"
)

const (
	maxReply = 32 << 10
	// A line is shown up to maxShown bytes. One beyond maxLine ends the reading of its file.
	maxShown = 2000
	maxLine  = 4 << 20
)

// folders are the places that may be read.
type folders []string

type readArgs struct {
	Path string `json:"path" jsonschema:"absolute, or relative to the repository"`
	From int    `json:"from_line,omitempty" jsonschema:"the first line to show"`
}

type listArgs struct {
	Path string `json:"path,omitempty" jsonschema:"the folder; the repository by default"`
	Glob string `json:"glob,omitempty" jsonschema:"only paths that match from that folder, such as **/*.go"`
}

type searchArgs struct {
	listArgs
	Pattern string `json:"pattern" jsonschema:"a regular expression in RE2 syntax"`
}

// open returns the folder that holds path, which no link can lead out of, and path's name in it.
func (f folders) open(path string) (*os.Root, string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(f[0], path)
	}
	for _, folder := range f {
		if name, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(name) {
			root, err := os.OpenRoot(folder)
			return root, name, err
		}
	}
	return nil, "", fmt.Errorf("%s is outside the folders that can be read: %s", path, strings.Join(f, ", "))
}

func (f folders) read(args readArgs) (string, error) {
	// A file that is served by itself may lie in a folder that the sandbox hides.
	files, name := os.DirFS(filepath.Dir(args.Path)), filepath.Base(args.Path)
	if !slices.Contains(f, args.Path) {
		root, inside, err := f.open(args.Path)
		if err != nil {
			return "", err
		}
		defer root.Close()
		files, name = root.FS(), inside
	}
	var out reply
	err := eachLine(files, name, func(number int, line []byte) bool {
		return number < args.From || out.add("%d\t%s", number, domain.Clip(string(line), maxShown))
	})
	return out.text("Go on with from_line."), err
}

func (f folders) list(args listArgs) (string, error) {
	var out reply
	err := f.walk(args, func(_ *os.Root, _, shown string) bool { return out.add("%s", shown) })
	return out.text("Narrow the path or the glob."), err
}

func (f folders) search(args searchArgs) (string, error) {
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return "", err
	}
	var out reply
	err = f.walk(args.listArgs, func(root *os.Root, name, shown string) bool {
		// A search passes over what is not readable text.
		_ = eachLine(root.FS(), name, func(number int, line []byte) bool {
			return !pattern.Match(line) || out.add("%s:%d:%s", shown, number, domain.Clip(string(line), maxShown))
		})
		return !out.full
	})
	return out.text("Narrow the pattern, the path or the glob."), err
}

// walk visits the matching files outside .git, until visit returns false.
func (f folders) walk(args listArgs, visit func(root *os.Root, name, shown string) bool) error {
	root, top, err := f.open(args.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		below, _ := filepath.Rel(top, name)
		matched, err := doublestar.Match(cmp.Or(args.Glob, "**"), below)
		if matched && !visit(root, name, filepath.Join(args.Path, below)) {
			return fs.SkipAll
		}
		return err
	})
}

var errNotText = errors.New("it is not a text file")

func eachLine(files fs.FS, name string, visit func(number int, line []byte) bool) error {
	info, err := fs.Stat(files, name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errNotText
	}
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxLine)
	for number := 1; lines.Scan(); number++ {
		if bytes.IndexByte(lines.Bytes(), 0) >= 0 {
			return errNotText
		}
		if !visit(number, lines.Bytes()) {
			break
		}
	}
	return lines.Err()
}

// reply is a tool's text, up to maxReply.
type reply struct {
	lines strings.Builder
	full  bool
}

func (r *reply) add(format string, args ...any) bool {
	if r.full = r.lines.Len() >= maxReply; !r.full {
		fmt.Fprintf(&r.lines, format+"\n", args...)
	}
	return !r.full
}

func (r *reply) text(advice string) string {
	if r.full {
		return r.lines.String() + "[There is more. " + advice + "]"
	}
	return cmp.Or(r.lines.String(), "[Nothing.]")
}
