package workspace

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"chassis/domain"
)

// Superseded lists, newest first, the versions of the wanted regular files that the commits
// after from, up to to, replaced or deleted. A merge counts as one change to its first parent.
func (r *Repo) Superseded(ctx context.Context, from, to domain.Commit, wanted func(path string) bool) ([]File, error) {
	if err := r.checkNames(from, to); err != nil {
		return nil, err
	}
	records, err := r.git().records(ctx, "log", "--first-parent", "--diff-merges=first-parent", "--diff-filter=MDT",
		"--raw", "-z", "--no-renames", "--no-abbrev", "--format=", string(to), "^"+string(from), "--")
	if err != nil {
		return nil, r.explain(ctx, err, from, to)
	}
	var files []File
	var objects []string
	for pair := range slices.Chunk(records, 2) {
		fields := strings.Fields(strings.TrimLeft(pair[0], "\n:")) // old mode, mode, old object, object, status
		if len(fields) != 5 || len(pair) != 2 {
			return nil, domain.Refuse(domain.Broken, "git log printed %q.", pair[0])
		}
		if file := (File{Path: pair[1], Mode: fields[0], Object: fields[2]}); file.Regular() && wanted(file.Path) {
			files, objects = append(files, file), append(objects, file.Object)
		}
	}
	sizes, err := r.git().withRecords(objects, "\n").output(ctx, "cat-file", "--batch-check=%(objectsize)")
	lines := strings.Split(sizes, "\n")
	for i := 0; i < len(files) && err == nil; i++ {
		files[i].Size, err = strconv.ParseInt(lines[i], 10, 64)
	}
	return files, err
}
