package reader

// Folder offers the same reading of one folder to a server of another package's.
type Folder string

// Read returns a text file with line numbers, from a line on.
func (f Folder) Read(path string, from int) (string, error) {
	return folders{string(f)}.read(readArgs{Path: path, From: from})
}

// Find lists the files under a path that match a glob or, with a pattern, the lines in them that match it.
func (f Folder) Find(path, glob, pattern string) (string, error) {
	within := listArgs{Path: path, Glob: glob}
	if pattern == "" {
		return folders{string(f)}.list(within)
	}
	return folders{string(f)}.search(searchArgs{listArgs: within, Pattern: pattern})
}
