package audit

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/bounds"
)

// File is one entry of a commit.
type File struct {
	Path  string
	Bytes int64
	// Regular is false for a symbolic link or a submodule.
	Regular bool
}

// What is set aside by its name alone.
var (
	vendoredFolders = []string{"vendor", "node_modules", "third_party", "bower_components", ".yarn"}
	generatedEnds   = []string{
		".lock", ".lockb", "go.sum", "package-lock.json", "pnpm-lock.yaml", ".min.js", ".min.css", ".map", ".pb.go", "_pb2.py", ".snap",
	}
	proseEnds  = strings.Fields(".md .markdown .rst .adoc license licence notice copying authors .gitignore .gitattributes .gitkeep .editorconfig")
	binaryExts = strings.Fields(`.png .jpg .jpeg .gif .webp .avif .ico .svg .bmp .tif .tiff .pdf .woff .woff2 .ttf .otf .eot
		.mp3 .mp4 .wav .ogg .webm .mov .zip .gz .tgz .bz2 .xz .zst .tar .7z .jar .class .so .dylib .dll .exe .a .o .wasm .pyc
		.bin .db .sqlite .parquet .doc .docx .xls .xlsx .ppt .pptx`)
)

// aside says why a file is not source, or returns "".
func (f File) aside() string {
	name := strings.ToLower(path.Base(f.Path))
	endsWith := func(end string) bool { return strings.HasSuffix(name, end) }
	switch {
	case !f.Regular:
		return "links and submodules"
	case strings.HasPrefix(f.Path, ".chassis/"):
		return "Chassis's own settings"
	case slices.ContainsFunc(strings.Split(path.Dir(f.Path), "/"), func(folder string) bool { return slices.Contains(vendoredFolders, folder) }):
		return "vendored"
	case slices.ContainsFunc(generatedEnds, endsWith):
		return "generated"
	case slices.ContainsFunc(proseEnds, endsWith):
		return "documents"
	case slices.Contains(binaryExts, path.Ext(name)):
		return "binary and media"
	case f.Bytes == 0:
		return "empty"
	}
	return ""
}

// matches also takes a folder's plain name for all that is in it.
func matches(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return strings.HasPrefix(file, pattern+"/") || bounds.Match(pattern, file)
	})
}

func sources(files []File, patterns []string) []File {
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool { return f.aside() != "" || !matches(patterns, f.Path) })
}

// Inventory counts the source files within an audit's scope.
type Inventory struct {
	domain.Verdict
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// SetAside counts the other files, by the reason.
	SetAside map[string]int      `json:"set_aside"`
	Folders  domain.List[Folder] `json:"folders"`
}

// Folder counts the source files in a folder, with those of the folders below it that are not listed.
type Folder struct {
	Path  string `json:"path"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
}

const maxFolders = 300

// TakeInventory fails when a pattern of the scope holds no source file.
func TakeInventory(files []File, paths []string) Inventory {
	inventory := Inventory{SetAside: setAside(files, paths)}
	source := sources(files, paths)
	var problems domain.Problems
	for _, pattern := range paths {
		if !slices.ContainsFunc(source, func(f File) bool { return matches([]string{pattern}, f.Path) }) {
			problems.Add("No source file matches %q.", pattern)
		}
	}
	if len(paths) == 0 {
		problems.Add("No paths were given.")
	}
	for _, f := range source {
		inventory.Files, inventory.Bytes = inventory.Files+1, inventory.Bytes+f.Bytes
	}
	for depth := 6; depth > 0 && (depth == 6 || len(inventory.Folders) > maxFolders); depth-- {
		inventory.Folders = folders(source, depth)
	}
	inventory.Folders, inventory.Verdict = first(inventory.Folders, maxFolders), problems.Verdict()
	return inventory
}

func setAside(files []File, paths []string) map[string]int {
	counts := map[string]int{}
	for _, f := range files {
		if why := f.aside(); why != "" && matches(paths, f.Path) {
			counts[why]++
		}
	}
	return counts
}

func folders(files []File, depth int) []Folder {
	byPath := map[string]Folder{}
	for _, f := range files {
		name := path.Join(first(strings.Split(path.Dir(f.Path), "/"), depth)...)
		byPath[name] = Folder{Path: name, Files: byPath[name].Files + 1, Bytes: byPath[name].Bytes + f.Bytes}
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b Folder) int { return cmp.Compare(a.Path, b.Path) })
}

func first[S ~[]T, T any](all S, n int) S { return all[:min(len(all), n)] }

func pathsOf(files []File) []string {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	return paths
}
