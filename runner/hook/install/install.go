// Package install adds Chassis to an agent CLI's settings, and takes it out again.
// It knows its own entries by their shape, and leaves every other byte alone.
package install

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"chassis/domain"
	"chassis/domain/document"
)

// Setup says how a CLI reaches Chassis.
type Setup struct {
	// Program and Home are absolute.
	Program, Home string
	// Server, when set, is reached by HTTP, in place of the database.
	Server string
	// Getenv reads the variables that say where the CLI keeps its settings.
	Getenv func(string) string
}

// Report is what was done.
type Report struct {
	// Changed lists the files that were written or removed.
	Changed []string `json:"changed"`
	// Notes says what is left for the user.
	Notes []string `json:"notes"`
}

// edit turns a file's text into what it should be. A file that is not there has no text.
type edit struct {
	path string
	// own says that the file is Chassis's alone. No other is ever removed, since an empty one may be the user's.
	own   bool
	apply func(text []byte, add bool) (_ []byte, note string, _ error)
}

// Add installs the hooks, the MCP server and the rules. Doing it again changes nothing.
func Add(cli string, s Setup) (Report, error) { return s.change(cli, true) }

// Remove undoes Add.
func Remove(cli string, s Setup) (Report, error) { return s.change(cli, false) }

// change works every file out before it writes any, so that one broken file leaves all as they were.
func (s Setup) change(cli string, add bool) (Report, error) {
	report := Report{Changed: []string{}, Notes: []string{}}
	plan, known := map[string]func() ([]edit, []string){"claude": s.claude, "codex": s.codex, "gemini": s.gemini}[cli]
	if !known {
		return report, domain.Refuse(domain.Invalid, "Chassis has no hooks for %q.", cli).Then("%s", document.Suggest(cli, []string{"claude", "codex", "gemini"}))
	}
	if !filepath.IsAbs(s.Getenv("HOME")) {
		return report, domain.Refuse(domain.Invalid, "There is no home folder to find the settings in.").Then("Set HOME.")
	}
	edits, notes := plan()
	var changed []*file
	for _, e := range edits {
		f, err := open(e.path)
		var note string
		if err == nil {
			f.wanted, note, err = e.apply(f.text, add)
		}
		if err != nil {
			return report, domain.Refuse(domain.Invalid, "%s cannot be changed: %v.", e.path, err).Then("Put that right, and try again. No file was touched.")
		}
		if note != "" {
			notes = append(notes, e.path+" "+note)
		}
		if !bytes.Equal(f.text, f.wanted) {
			f.own = e.own
			changed = append(changed, f)
		}
	}
	for _, f := range changed {
		if f.mode&0o200 == 0 {
			return report, domain.Refuse(domain.Forbidden, "%s is read-only.", f.target).Then("Make it writable, and try again. No file was touched.")
		}
	}
	for _, f := range changed {
		if err := f.write(); err != nil {
			return report, domain.Refuse(domain.Unavailable, "%s cannot be written: %v.", f.path, err).Then("Put that right, and give the same command again.")
		}
		report.Changed = append(report.Changed, f.path)
	}
	if add {
		report.Notes = append(report.Notes, notes...)
	}
	return report, nil
}

const byteOrderMark = "\uFEFF"

// file is one settings file. target is where its links lead.
type file struct {
	path, target string
	mode         fs.FileMode
	marked, own  bool
	text, wanted []byte
}

func open(path string) (*file, error) {
	f := &file{path: path, target: path, mode: 0o600}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	var err error
	if f.target, err = filepath.EvalSymlinks(path); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it is a link to a file that is not there")
	} else if err != nil {
		return nil, err
	}
	info, err := os.Stat(f.target)
	if err != nil {
		return nil, err
	}
	if f.mode = info.Mode().Perm(); !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	if f.text, err = os.ReadFile(f.target); err != nil {
		return nil, err
	}
	if !utf8.Valid(f.text) || bytes.IndexByte(f.text, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text, which the CLI needs too")
	}
	f.text, f.marked = bytes.CutPrefix(f.text, []byte(byteOrderMark))
	return f, nil
}

// write replaces the file in one step, through its links and with its mode.
func (f *file) write() error {
	if info, err := os.Lstat(f.path); err == nil && info.Mode().IsRegular() && f.own && len(f.wanted) == 0 {
		return os.Remove(f.path)
	}
	content := f.wanted
	if f.marked {
		content = append([]byte(byteOrderMark), content...)
	}
	if err := os.MkdirAll(filepath.Dir(f.target), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(f.target), ".chassis-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(content)
	if err := errors.Join(err, temp.Chmod(f.mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), f.target)
}

func newlineOf(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

const ownHeader = "# Written by chassis hook install, and removed by chassis hook uninstall."

// ownFile is a file that holds nothing but Chassis's rules.
func ownFile(path string, lines ...string) edit {
	return edit{path: path, own: true, apply: func(text []byte, add bool) ([]byte, string, error) {
		theirs := len(text) > 0 && !bytes.HasPrefix(text, []byte(ownHeader))
		switch {
		case theirs && add:
			return nil, "", errors.New("it exists, and Chassis did not write it")
		case theirs:
			return text, "", nil
		case add:
			return []byte(ownHeader + "\n" + strings.Join(lines, "\n") + "\n"), "", nil
		}
		return nil, "", nil
	}}
}
