package action

import (
	"cmp"
	"context"
	"slices"

	"chassis/domain"
	"chassis/runner/workspace"
)

type capacityResult struct {
	domain.Verdict
	Files        int    `json:"files"`
	Bytes        int64  `json:"bytes"`
	LargestFile  string `json:"largest_file"`
	LargestBytes int64  `json:"largest_bytes"`
}

func checkCapacity(ctx context.Context, request Request) (any, error) {
	const limitKind = "a whole number, zero or more"
	paths, pathsErr := argument[texts](request, "paths", textsKind)
	maxFiles, filesErr := argument[uint64](request, "max_files", limitKind)
	maxBytes, bytesErr := argument[uint64](request, "max_bytes", limitKind)
	maxFileBytes, fileBytesErr := argument[uint64](request, "max_file_bytes", limitKind)
	if err := cmp.Or(pathsErr, filesErr, bytesErr, fileBytesErr); err != nil {
		return nil, err
	}
	if maxFiles == nil && maxBytes == nil && maxFileBytes == nil {
		return nil, domain.Refuse(domain.Invalid, "The action capacity has no limit to check.").
			Then("Give it max_files, max_bytes or max_file_bytes.")
	}
	files, err := request.Repo.Files(ctx, request.Commit)
	if err == nil && paths != nil && len(*paths) > 0 {
		files, err = workspace.Select(files, *paths...)
	}
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(file workspace.File) bool { return file.Mode == domain.ModeSubmodule })

	result := capacityResult{Files: len(files)}
	for _, file := range files {
		result.Bytes += file.Size
		if file.Size > result.LargestBytes {
			result.LargestFile, result.LargestBytes = domain.OneLine(file.Path), file.Size
		}
	}
	var found domain.Problems
	if maxFiles != nil && uint64(result.Files) > *maxFiles {
		found.Add("The paths hold %s, and the limit is %d.", domain.Plural(result.Files, "file"), *maxFiles)
	}
	if maxBytes != nil && uint64(result.Bytes) > *maxBytes {
		found.Add("The paths hold %s, and the limit is %d.", domain.Plural(result.Bytes, "byte"), *maxBytes)
	}
	for _, file := range files {
		if maxFileBytes != nil && uint64(file.Size) > *maxFileBytes {
			found.Add("%q holds %s, and the limit for one file is %d.", file.Path, domain.Plural(file.Size, "byte"), *maxFileBytes)
		}
	}
	result.Verdict = found.Verdict()
	return result, nil
}
