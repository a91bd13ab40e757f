package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"chassis/domain"
)

func (a *app) printJSON(value any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return a.writeJSON(line.Bytes())
}

// writeJSON writes a line of JSON: as it is for a program, since a log entry's hash is over its bytes, and inert for a terminal.
func (a *app) writeJSON(line []byte) error {
	if a.printed = true; isTerminal(a.stdout) {
		line = inertJSON(line)
	}
	_, err := a.stdout.Write(line)
	return err
}

// inertJSON escapes the control characters that JSON lets stand. The value stays the same.
func inertJSON(line []byte) []byte {
	return []byte(domain.Printable(strings.ReplaceAll(string(line), "\x7f", `\u007f`)))
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// people is where text for people goes. With --json, that is never standard output.
func (a *app) people() io.Writer {
	if a.json {
		return a.stderr
	}
	return a.stdout
}

// say prints a line for people. No argument can move the cursor or start a line of its own.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.people(), domain.OneLine(fmt.Sprintf(format, args...)))
}

// result prints a command's result: as JSON, or as one line.
func (a *app) result(value any, format string, args ...any) error {
	if a.json {
		return a.printJSON(value)
	}
	a.say(format, args...)
	return nil
}

type done struct {
	OK bool `json:"ok"`
}

// did reports a change that has no other result.
func (a *app) did(err error, format string, args ...any) error {
	if err != nil {
		return err
	}
	return a.result(done{OK: true}, format, args...)
}

// table prints rows in aligned columns.
func (a *app) table(rows [][]string) error {
	w := tabwriter.NewWriter(a.people(), 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.ReplaceAll(domain.OneLine(cell), "\t", " ")
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	return w.Flush()
}

// listing prints items as a JSON array or a table. With none, it says what to do next.
func listing[T any](a *app, items []T, empty string, header []string, row func(T) []string) error {
	if a.json {
		return a.printJSON(append([]T{}, items...))
	}
	if len(items) == 0 {
		a.say("%s", empty)
		return nil
	}
	rows := [][]string{header}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return a.table(rows)
}

// The colours of a terminal. They repeat what a mark or a word already says.
const (
	plain  = ""
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

// paint colours text that is already safe, when people are reading a terminal.
func (a *app) paint(colour, text string) string {
	if colour == plain || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" || !isTerminal(a.people()) {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}
