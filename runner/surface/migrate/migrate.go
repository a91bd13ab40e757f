// Package migrate recognises how a repository keeps its migrations, and reads
// them into statements in the order that their own tool would apply them.
package migrate

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/document"
)

// The limits of what is read.
const (
	MaxFile    = 64 << 20
	MaxTotal   = 256 << 20
	maxEntries = 50_000
)

// Transaction says whether a migration is wrapped in one.
type Transaction int

// The ways to wrap a migration.
const (
	// IfPossible wraps it unless Postgres refuses one of its statements there.
	IfPossible Transaction = iota
	Always
	Never
)

// Migration is the part of one file that moves a database forward.
type Migration struct {
	// File is its path, for people.
	File string
	// Digest is of the file's text, whatever its encoding and line ends.
	Digest      domain.Digest
	Statements  []Statement
	Transaction Transaction
	// Repeatable says that its tool applies it again when it changes, and Callback that it does so in every deployment.
	Repeatable, Callback bool
}

// Set is the migrations of one folder, in order.
type Set struct {
	Format     string
	Migrations []Migration
	// Supabase says that they expect that platform's roles and schemas.
	Supabase bool
	// Notes says what was left out and does no harm. Incomplete says why the SQL alone is not the whole schema.
	Notes, Incomplete []string
}

// Error is a migration that cannot be read or applied.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }

// Place is a folder or a file. FS is the tree around it, in which its surroundings are looked at.
type Place struct {
	FS   fs.FS
	Path string
	// Shown is its name for people.
	Shown string
}

// folder is a place being read.
type folder struct {
	Place
	// names lists every file below it, relative to it.
	names []string
	texts map[string]string
	total int64
	set   Set
}

// Read reads a folder of migrations. An empty format is recognised from the
// files. The error is an *Error where a line is at fault, and otherwise a refusal.
func Read(place Place, format string) (Set, error) {
	f := &folder{Place: place, texts: map[string]string{}}
	if err := f.list(); err != nil {
		return Set{}, err
	}
	if format == "" {
		var err error
		if format, err = f.recognise(); err != nil {
			return Set{}, err
		}
	}
	convention, known := conventions[format]
	if !known {
		return Set{}, domain.Refuse(domain.Invalid, "There is no format of migrations called %s.", document.Quote(format)).
			Then("%s", document.Suggest(format, Formats()))
	}
	f.set.Format = format
	f.findPrograms()
	if err := convention(f); err != nil {
		return Set{}, err
	}
	if !slices.ContainsFunc(f.set.Migrations, func(m Migration) bool { return len(m.Statements) > 0 }) {
		reason := fmt.Sprintf("The folder %s holds no SQL to apply, read as %s migrations.", f.Shown, format)
		return Set{}, domain.Refuse(domain.NotFound, "%s", strings.Join(append([]string{reason}, f.set.Incomplete...), " ")).
			Then("Name the folder that holds the migrations, or give the project's own command as clone.migrate in .chassis/config.yaml.")
	}
	f.set.Supabase = format == supabase || f.expectsSupabase()
	return f.set, nil
}

// ReadFile reads one file of plain SQL.
func ReadFile(place Place) (Migration, error) {
	f := &folder{Place: place, texts: map[string]string{}}
	if err := f.add("", whole); err != nil {
		return Migration{}, err
	}
	return f.set.Migrations[0], nil
}

func (f *folder) list() error {
	const remedy = "Name the folder that holds the migrations. In a run, it must be committed."
	info, err := fs.Stat(f.FS, f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return domain.Refuse(domain.NotFound, "There is no folder of migrations at %s.", f.Shown).Then(remedy)
	case err == nil && !info.IsDir():
		return domain.Refuse(domain.Invalid, "%s is not a folder.", f.Shown).Then(remedy)
	}
	seen := 0
	return fs.WalkDir(f.FS, f.Path, func(full string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(full, f.Path+"/")
		switch seen++; {
		case err != nil:
			return f.unreadable("", err)
		case seen > maxEntries:
			return domain.Refuse(domain.TooLarge, "%s holds over %d files.", f.Shown, maxEntries).Then(remedy)
		case full == f.Path:
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), "."), entry.IsDir():
		case !entry.Type().IsRegular() && path.Ext(name) == "":
			f.incomplete("%s is a link or a submodule, and is not followed.", f.show(name))
		default:
			f.names = append(f.names, name)
		}
		return nil
	})
}

func (f *folder) show(name string) string { return path.Join(f.Shown, name) }

func (f *folder) unreadable(name string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return domain.Refuse(domain.Invalid, "%s cannot be read: %v.", f.show(name), err).Then("Check its path and permissions. In a run, it must be committed.")
}

func (f *folder) text(name string) (string, error) {
	if text, read := f.texts[name]; read {
		return text, nil
	}
	full := path.Join(f.Path, name)
	info, err := fs.Lstat(f.FS, full)
	if err != nil {
		return "", f.unreadable(name, err)
	}
	// A link could bring in a file that the clone's sandbox hides.
	if !info.Mode().IsRegular() {
		return "", domain.Refuse(domain.Invalid, "%s is a link or some other special file.", f.show(name)).
			Then("Put the file itself there, or use clone.migrate.")
	}
	if f.total += info.Size(); info.Size() > MaxFile || f.total > MaxTotal {
		return "", TooLarge(f.show(name))
	}
	content, err := fs.ReadFile(f.FS, full)
	if err != nil {
		return "", f.unreadable(name, err)
	}
	text, err := document.Text(content)
	if wrong, ok := errors.AsType[*document.TextError](err); ok {
		return "", &Error{File: f.show(name), Line: wrong.Line, Message: wrong.Cause + "; save the file as UTF-8"}
	}
	f.texts[name] = text
	return text, nil
}

// TooLarge refuses the file at which the migrations pass a limit.
func TooLarge(file string) error {
	return domain.Refuse(domain.TooLarge, "At %s, the migrations pass the limit of %d MiB a file and %d MiB in all.", file, MaxFile>>20, MaxTotal>>20).
		Then("Apply them with clone.migrate.")
}

// add appends a file to the set. cut returns the parts of its text to apply, and may adjust the migration.
func (f *folder) add(name string, cut cutter) error {
	text, err := f.text(name)
	if err != nil {
		return err
	}
	m := Migration{File: f.show(name), Digest: domain.DigestOf([]byte(text))}
	parts, wrong := cut(f, &m, text)
	for i := 0; wrong == nil && i < len(parts); i++ {
		var statements []Statement
		var skipped []string
		statements, skipped, wrong = split(parts[i].text, parts[i].line)
		m.Statements = append(m.Statements, statements...)
		if len(skipped) > 0 {
			f.note("%s: skipped psql's %s.", m.File, strings.Join(skipped, ", "))
		}
	}
	if wrong != nil {
		wrong.File = m.File
		return wrong
	}
	f.set.Migrations = append(f.set.Migrations, m)
	return nil
}

func (f *folder) addAll(names []string, cut cutter) error {
	for _, name := range names {
		if err := f.add(name, cut); err != nil {
			return err
		}
	}
	return nil
}

const maxSentences = 20

func (f *folder) note(format string, args ...any) { bounded(&f.set.Notes, format, args) }

func (f *folder) incomplete(format string, args ...any) { bounded(&f.set.Incomplete, format, args) }

func bounded(sentences *[]string, format string, args []any) {
	switch n := len(*sentences); {
	case n < maxSentences:
		*sentences = append(*sentences, fmt.Sprintf(format, args...))
	case n == maxSentences:
		*sentences = append(*sentences, "There are more of the kind.")
	}
}
