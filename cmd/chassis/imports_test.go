package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

// mayImport holds, for each top folder, the others that it may import. domain has a stricter test of its own.
var mayImport = map[string]string{
	"cmd":     "web views static runner storage migrations profiles programs domain",
	"web":     "views static runner storage domain",
	"views":   "static domain",
	"runner":  "storage migrations profiles programs domain",
	"storage": "migrations programs domain",
	"static":  "domain",
	"domain":  "", "migrations": "", "profiles": "", "programs": "", "scripts": "",
}

// wrongImports reads every file but tests, whatever system it is built for, and leaves other modules out.
func wrongImports(t *testing.T, tree fs.FS) (wrong []string) {
	must(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			if _, err := fs.Stat(tree, name+"/go.mod"); err == nil || entry.Name()[0] == '.' || entry.Name() == "testdata" || entry.Name() == "node_modules" {
				return fs.SkipDir
			}
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		must(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		must(t, err)
		own, _, _ := strings.Cut(name, "/")
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			within, ours := strings.CutPrefix(imported, "chassis/")
			other, _, _ := strings.Cut(within, "/")
			against := ours && other != own && !slices.Contains(strings.Fields(mayImport[own]), other)
			// Packages whose names end in test are for tests alone.
			forTests := (imported == "testing" || ours && strings.HasSuffix(imported, "test")) && !strings.HasSuffix(path.Dir(name), "test")
			if against || forTests {
				wrong = append(wrong, name+" imports "+imported)
			}
		}
		return nil
	}))
	return wrong
}

func TestImportsPointOneWay(t *testing.T) {
	for _, wrong := range wrongImports(t, os.DirFS("../..")) {
		t.Errorf("%s. docs/architecture.md has the direction of imports.", wrong)
	}
}

func TestAWrongImportIsNoticed(t *testing.T) {
	importing := func(names string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte("package p; import (" + names + ")")}
	}
	got := wrongImports(t, fstest.MapFS{
		"new/a.go":            importing(`"chassis/domain"`),
		"runner/a.go":         importing(`"chassis/storage"; "chassis/storage/pgtest"`),
		"storage/a_darwin.go": importing(`"chassis/domain"; "chassis/runner/process"`),
		"storage/a_test.go":   importing(`"chassis/runner"`),
		"views/a.go":          importing(`"chassis/storage"`),
	})
	want := []string{
		"new/a.go imports chassis/domain", "runner/a.go imports chassis/storage/pgtest",
		"storage/a_darwin.go imports chassis/runner/process", "views/a.go imports chassis/storage",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
