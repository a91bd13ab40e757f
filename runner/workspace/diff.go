package workspace

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"chassis/domain"
)

// maxTarget is far longer than any link that a file system accepts.
const maxTarget = 64 << 10

// Changes lists the paths that differ between two commits. An empty baseline means from.
func (r *Repo) Changes(ctx context.Context, from, to, baseline domain.Commit) ([]domain.Change, error) {
	if err := r.checkNames(from, to); err != nil {
		return nil, err
	}
	records, err := r.differences(ctx, from, to)
	if err != nil || len(records) == 0 {
		return nil, r.explain(ctx, err, from, to)
	}
	var atBaseline map[string]File
	if baseline != "" && baseline != from {
		if atBaseline, err = r.filesByPath(ctx, baseline); err != nil {
			return nil, err
		}
	}
	var changes []domain.Change
	var symlinks []File
	position := map[string]int{}
	for i := 0; i+1 < len(records); i += 2 {
		fields, path := strings.Fields(strings.TrimPrefix(records[i], ":")), records[i+1]
		if len(fields) != 5 { // old mode, mode, old object, object, status
			return nil, fmt.Errorf("git diff-tree printed %q", records[i])
		}
		change := domain.Change{Kind: domain.Modified, OldMode: fields[0], Mode: fields[1]}
		change.Path, change.Unreadable = readable(path)
		switch fields[4] {
		case "A":
			change.Kind, change.OldMode = domain.Added, ""
		case "D":
			change.Kind, change.Mode = domain.Deleted, ""
		}
		change.InBaseline = change.Kind != domain.Added
		if atBaseline != nil {
			_, change.InBaseline = atBaseline[path]
		}
		if change.Mode == domain.ModeSymlink {
			position[path] = len(changes)
			symlinks = append(symlinks, File{Path: path, Object: fields[3]})
		}
		changes = append(changes, change)
	}
	err = r.ReadFiles(ctx, symlinks, maxTarget, func(link File, target []byte) error {
		changes[position[link.Path]].Target = strings.ToValidUTF8(string(target), "\uFFFD")
		return nil
	})
	return changes, err
}

// differences returns two records for each path that differs: its modes, objects and status, then its name.
func (r *Repo) differences(ctx context.Context, from, to domain.Commit) ([]string, error) {
	out, err := ask(ctx, &r.answers, r.git(), verbatim, "diff-tree", "-r", "--raw", "-z", "--no-renames", "--ignore-submodules=none", string(from), string(to))
	return recordsIn(out), err
}

// readable returns a path as text, and whether it had to be quoted for that.
func readable(path string) (string, bool) {
	if utf8.ValidString(path) {
		return path, false
	}
	return strconv.Quote(path), true
}

// Diff returns the patch between two commits. After limit bytes it is cut, and
// a last line says so.
func (r *Repo) Diff(ctx context.Context, from, to domain.Commit, limit int) ([]byte, error) {
	if err := r.checkNames(from, to); err != nil {
		return nil, err
	}
	patch := &cappedBuffer{limit: max(limit, 0)}
	err := r.git().withSettings(setting{"core.quotePath", "false"}, setting{"core.bigFileThreshold", "16m"}).stream(ctx, patch,
		"diff-tree", "-r", "--patch", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", string(from), string(to))
	if patch.cut {
		return fmt.Appendf(patch.kept.Bytes(), "\n[The diff is cut here, after %s.]\n", size(int64(patch.limit))), nil
	}
	return patch.kept.Bytes(), r.explain(ctx, err, from, to)
}
