// Package migrations holds Chassis's schema as numbered SQL files in goose's
// format. A released file is never edited: a change is a new file.
package migrations

import "embed"

// Files are the migrations, named NNNNN_subject.sql.
//
//go:embed *.sql
var Files embed.FS

// Version is the number of the last migration. They are numbered from 1, without a gap.
func Version() int {
	files, _ := Files.ReadDir(".") // an embedded root is always there
	return len(files)
}
