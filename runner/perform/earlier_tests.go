package perform

import (
	"context"

	"chassis/domain"
	"chassis/domain/checks"
	"chassis/runner/workspace"
)

// maxEarlier bounds the earlier versions of test files that are read. The newest are kept.
const maxEarlier = 32 << 20

// earlierTests leads from each version that a test file has had since a commit to the file as it is now.
func (j *job) earlierTests(ctx context.Context, base domain.Commit) ([]checks.Edit, error) {
	now, err := j.filesAt(ctx, j.work.Commit)
	if err != nil {
		return nil, err
	}
	all, err := now.repo.Superseded(ctx, base, j.work.Commit, checks.HoldsTests)
	if err != nil {
		return nil, err
	}
	var versions []workspace.File
	var paths []string
	room, listed := int64(maxEarlier), map[string]bool{}
	for _, file := range all {
		if file.Size > min(room, maxSource) {
			continue
		}
		if versions, room = append(versions, file), room-file.Size; !listed[file.Path] {
			paths, listed[file.Path] = append(paths, file.Path), true
		}
	}
	contents, err := now.read(ctx, paths)
	if err != nil {
		return nil, err
	}
	var edits []checks.Edit
	err = now.repo.ReadFiles(ctx, versions, maxSource, func(file workspace.File, content []byte) error {
		after, read := contents[file.Path]
		e := checks.Edit{Path: file.Path, Kind: domain.Deleted, Before: string(content), After: after}
		if _, kept := now.byPath[file.Path]; kept {
			e.Kind, e.Unread = domain.Modified, !read
		}
		edits = append(edits, e)
		return nil
	})
	return edits, err
}
