package checks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chassis/domain"
	"chassis/domain/config"
)

// The rules of defects that no tool names.
const (
	ruleTest     = "test"
	ruleBuild    = "build"
	ruleUnparsed = "unparsed"
)

// Detection is what one detector found, before its defects have their fingerprints.
type Detection struct {
	detector string
	tree     Tree
	defects  []Defect
	// passed lists the tests that passed, and unparsed the lines of a tolerated failure.
	passed, unparsed []string
	// recognised says that some of the output was in a format with a structure.
	recognised bool
	located    map[string]string
}

// ReadDetector reads a detector's output. What is malformed, or a failure that names no defect, is refused.
func ReadDetector(d config.Detector, o Output, tree Tree, tolerant bool) (*Detection, error) {
	found := &Detection{detector: d.Name, tree: tree, located: map[string]string{}}
	err := found.read(d, o)
	if err == nil && o.Exit != 0 && len(found.defects) == 0 {
		err = fmt.Errorf("it exited with status %d and named no defect", o.Exit)
	}
	text := o.plain(o.Text)
	switch {
	case err == nil:
		return found, nil
	case !tolerant || o.Exit == 0:
		return nil, domain.Refuse(domain.Invalid, "The detector %q cannot be trusted: %v. %s", domain.Clip(d.Name, 80), err, lastWords(text)).
			Then("Make it give SARIF, JUnit XML, go test -json or lines like file:line: message.")
	}
	found.defects = []Defect{{Rule: ruleUnparsed, Severity: medium, Message: fmt.Sprintf("It exited with status %d. %s", o.Exit, lastWords(text))}}
	for line := range strings.Lines(text) {
		found.unparsed = append(found.unparsed, domain.DigestOf([]byte(withoutNumbers(line))).Short())
	}
	return found, nil
}

func (d *Detection) read(detector config.Detector, o Output) error {
	if detector.Report != "" && len(o.Reports) == 0 {
		return fmt.Errorf("it did not write %s", detector.Report)
	}
	texts := []string{o.plain(o.Text)}
	if len(o.Reports) > 0 {
		texts = nil
	}
	for _, file := range o.Reports {
		texts = append(texts, o.plain(file.Content))
	}
	for i, text := range texts {
		format := detector.Format
		if format == "" && len(o.Reports) > 0 {
			format = formatOf[path.Ext(strings.TrimSuffix(o.Reports[i].Name, ".json"))]
		}
		d.recognised = false
		if err := d.readText(format, text); err != nil {
			return err
		}
		if !d.recognised && slices.Contains([]string{"sarif", "junit", "go-test"}, format) {
			return fmt.Errorf("its output is not in the format %s", format)
		}
	}
	return nil
}

var (
	formatOf = map[string]string{".sarif": "sarif", ".xml": "junit"}
	xmlStart = regexp.MustCompile(`(?m)^\s*<(?:\?xml|testsuite)`)
)

func (d *Detection) readText(format, text string) error {
	is := func(formats ...string) bool { return format == "" || slices.Contains(formats, format) }
	if is("go-test") {
		lines := strings.Split(text, "\n")
		if slices.ContainsFunc(lines, func(line string) bool {
			_, whole := goEventOf(line)
			return !whole && (strings.HasPrefix(line, `{"Time":`) || strings.HasPrefix(line, `{"Action":`))
		}) {
			return errors.New("a line of its JSON is cut short or malformed")
		}
		if r := ReadTests(Output{Text: text}); len(r.Notes) > 0 {
			return errors.New(strings.TrimSuffix(r.Notes[0], "."))
		} else if len(r.Tests)+len(r.Broken) > 0 || slices.ContainsFunc(lines, isGoTestLine) {
			d.addTests(r)
			d.addBuildErrors(lines)
			return nil
		}
	}
	if at := xmlStart.FindStringIndex(text); at != nil && is("junit") {
		r, err := readJUnit(strings.TrimSpace(text[at[0]:]))
		r.Tests = merged(r.Tests)
		d.addTests(r)
		return err
	}
	for text != "" {
		line, rest, _ := strings.Cut(text, "\n")
		if is("sarif", "go-vet") && jsonStart.MatchString(line) {
			decoder := json.NewDecoder(strings.NewReader(text))
			if err := d.readJSON(format, decoder); err != nil {
				return err
			}
			rest = text[decoder.InputOffset():]
		} else if is("lines", "go-vet") {
			d.addLine(line)
		}
		text = rest
	}
	return nil
}

var jsonStart = regexp.MustCompile(`^(?:\{|\[\s*(?:[{"]|$))`)

func isGoTestLine(line string) bool {
	_, isEvent := goEventOf(line)
	return isEvent || strings.HasPrefix(line, "ok  \t") || strings.HasPrefix(line, "?   \t")
}

func (d *Detection) readJSON(format string, decoder *json.Decoder) error {
	var raw json.RawMessage
	if err := decoder.Decode(&raw); err != nil {
		return fmt.Errorf("its JSON is malformed (%w)", err)
	}
	var top struct{ Version, Runs json.RawMessage }
	if d.recognised = true; format == "sarif" || format == "" && json.Unmarshal(raw, &top) == nil && (top.Runs != nil || top.Version != nil) {
		return d.addSARIF(raw)
	}
	var packages map[string]map[string][]struct{ Posn, Message string }
	if json.Unmarshal(raw, &packages) != nil {
		return errors.New("its JSON is neither SARIF nor a finished go vet")
	}
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		for _, rule := range slices.Sorted(maps.Keys(packages[name])) {
			for _, found := range packages[name][rule] {
				m := diagnostic.FindStringSubmatch(found.Posn + ": " + found.Message[:min(len(found.Message), 1)])
				if m == nil {
					return errors.New("its JSON holds a diagnostic with no position or message")
				}
				d.add(Defect{Rule: rule, Severity: medium, File: m[1], Line: number(m[2]), Message: found.Message})
			}
		}
	}
	return nil
}

var (
	// The second form of a position is TypeScript's and MSBuild's.
	diagnostic = regexp.MustCompile(`^(?:vet: )?([^\s:][^:]*?)[:(](\d+)(?:[:,]\d+)?\)?:\s*(\S.*)$`)
	level      = regexp.MustCompile(`(?i)^(?:fatal )?(error|warning|note|info|help)\b`)
	ruleName   = regexp.MustCompile(`^(?:(?:error|warning)[ \[])?([A-Z]{1,4}\d{3,5})\b| \(([\w-]+)\)$| \[([\w/@=-]+)\]$`)
	extension  = regexp.MustCompile(`^\S*\.[A-Za-z]\w*$`)
)

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // what is out of range is a line that no file has
	return n
}

func (d *Detection) addLine(line string) {
	m := diagnostic.FindStringSubmatch(line)
	if m == nil || !extension.MatchString(m[1]) && !d.tree.has(d.locate(m[1])) {
		return
	}
	found := Defect{Severity: medium, File: m[1], Line: number(m[2]), Message: m[3]}
	if word := level.FindStringSubmatch(m[3]); word != nil {
		found.Severity = cmp.Or(severities[strings.ToLower(word[1])], low)
	}
	if rule := ruleName.FindStringSubmatch(m[3]); rule != nil {
		found.Rule = cmp.Or(rule[1:]...)
	}
	d.add(found)
}

// addBuildErrors takes what Go's compiler and vet said among the results of tests.
func (d *Detection) addBuildErrors(lines []string) {
	building := false
	for _, line := range lines {
		e, isEvent := goEventOf(line)
		switch {
		case isEvent && e.Action == "build-output":
			d.addLine(strings.TrimSpace(e.Output))
		case strings.HasPrefix(line, "# "):
			building = true
		case strings.HasPrefix(line, "=== ") || goSummary.MatchString(line):
			building = false
		case building && strings.Contains(line, ".go:"):
			d.addLine(line)
		}
	}
}

var mentionedLine = regexp.MustCompile(`([\w./-]+\.[A-Za-z]\w*):(\d+)`)

func (d *Detection) addTests(r TestReport) {
	d.recognised, d.passed = true, append(d.passed, r.having(Pass)...)
	for _, suite := range r.Broken {
		d.add(Defect{Rule: ruleBuild, Severity: high, Message: suite + " does not build, load or finish.", subject: suite})
	}
	// A parent fails with its subtests, which say more.
	parents := map[string]bool{}
	for _, t := range r.Tests {
		if cut := max(strings.LastIndex(t.ID, " > "), strings.LastIndex(t.ID, "/")); cut > 0 && t.Status == Fail {
			parents[t.ID[:cut]] = true
		}
	}
	for _, t := range r.Tests {
		if t.Status != Fail || parents[t.ID] {
			continue
		}
		found := Defect{Rule: ruleTest, Severity: high, File: t.File, Message: t.ID + " fails. " + t.Message, subject: t.ID}
		if m := mentionedLine.FindStringSubmatch(t.Message); m != nil {
			if file := d.locateIn(t, m[1]); d.tree.has(file) && (t.File == "" || d.locate(t.File) == file) {
				found.File, found.Line = file, number(m[2])
			}
		}
		d.add(found)
	}
}

// locateIn finds a file that a test names. Go prints only the last part of its path.
func (d *Detection) locateIn(t Test, file string) string {
	if t.Go && !strings.Contains(file, "/") {
		for _, candidate := range d.tree.Paths {
			if strings.HasSuffix(candidate, file) && path.Base(candidate) == file && d.tree.goPackage(candidate) == t.Suite {
				return candidate
			}
		}
	}
	return d.locate(file)
}

// locate turns a path from a tool that ran in a subfolder into the repository's, where only one file fits.
func (d *Detection) locate(file string) string {
	if file = path.Clean(file); d.tree.has(file) {
		return file
	}
	if _, known := d.located[file]; !known {
		var fits []string
		for _, candidate := range d.tree.Paths {
			if strings.HasSuffix(candidate, file) && strings.HasSuffix(candidate[:len(candidate)-len(file)], "/") {
				fits = append(fits, candidate)
			}
		}
		if d.located[file] = file; len(fits) == 1 {
			d.located[file] = fits[0]
		}
	}
	return d.located[file]
}

func (d *Detection) add(found Defect) {
	if found.File != "" {
		found.File = d.locate(found.File)
	}
	d.defects = append(d.defects, found)
}

// Files lists the repository's files whose content the fingerprints need.
func (d *Detection) Files() (files []string) {
	for _, found := range d.defects {
		if found.subject == "" && d.tree.has(found.File) {
			files = append(files, found.File)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}
