package views

import (
	"bytes"
	"encoding/json"
	"strings"

	"chassis/domain"
)

// The most of one piece of evidence that a page shows.
const (
	MaxShownBytes = 48 << 10
	maxShownLines = 1500
)

// Excerpt is as much of some bytes as a page shows. The zero value stands for none.
type Excerpt struct {
	Name string
	// Path is where the whole can be had.
	Path string
	// Problem says why there is nothing to show.
	Problem string

	text string
	size int
	cut  bool
}

// NewExcerpt takes the start of some content whose whole length is size.
func NewExcerpt(name, path string, content []byte, size int) Excerpt {
	e, partial := Excerpt{Name: name, Path: path, size: size}, len(content) < size
	// Indenting multiplies deep JSON, so only a modest document is indented.
	var indented bytes.Buffer
	if len(content) <= MaxShownBytes && bytes.Count(content, []byte("["))+bytes.Count(content, []byte("{")) < 500 &&
		json.Indent(&indented, content, "", "  ") == nil {
		content = indented.Bytes()
	}
	end, lines := 0, 0
	for l := range bytes.Lines(content[:min(len(content), MaxShownBytes)]) {
		if lines++; lines > maxShownLines {
			break
		}
		end += len(l)
	}
	e.text, e.cut = strings.TrimRight(domain.Printable(string(content[:end])), "\n"), partial || end < len(content)
	return e
}

func (e Excerpt) exists() bool { return e.size > 0 || e.Problem != "" }

func (e Excerpt) note() string {
	if e.size == 0 {
		return ""
	}
	return size(e.size)
}

// stretch is some lines of a diff that look alike.
type stretch struct{ class, text string }

func (e Excerpt) stretches() []stretch {
	var all []stretch
	var lines []string
	class, inHunk := "", false
	flush := func() {
		if len(lines) > 0 {
			all, lines = append(all, stretch{class, strings.Join(lines, "\n")}), nil
		}
	}
	for l := range strings.SplitSeq(e.text, "\n") {
		next := ""
		switch {
		case strings.HasPrefix(l, "diff --git "):
			flush()
			next, inHunk, l = "diff-file", false, fileOf(l)
		case strings.HasPrefix(l, "@@"):
			next, inHunk = "diff-hunk", true
		case !inHunk && (strings.HasPrefix(l, "index ") || strings.HasPrefix(l, "--- ") || strings.HasPrefix(l, "+++ ")):
			continue
		case !inHunk:
			next = "diff-hunk"
		case strings.HasPrefix(l, "+"):
			next = "diff-added"
		case strings.HasPrefix(l, "-"):
			next = "diff-removed"
		}
		if next != class {
			flush()
		}
		class, lines = next, append(lines, l)
	}
	flush()
	return all
}

// fileOf shortens git's "diff --git a/x b/x" to the path, when both sides agree.
func fileOf(header string) string {
	both := strings.TrimPrefix(header, "diff --git ")
	if name := strings.TrimPrefix(both[:len(both)/2], "a/"); both == "a/"+name+" b/"+name {
		return name
	}
	return both
}

func (e Excerpt) diffNote() string {
	files := strings.Count("\n"+e.text, "\ndiff --git ")
	switch {
	case e.Problem != "":
		return "unavailable"
	case e.size == 0:
		return "no changes"
	case e.cut:
		return size(e.size)
	}
	return domain.Plural(files, "file")
}
