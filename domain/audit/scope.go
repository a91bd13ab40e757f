package audit

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/bounds"
	"chassis/domain/document"
)

// Lenses are the ways of looking that a run may use.
type Lenses struct {
	domain.Verdict
	Names domain.List[string] `json:"names"`
	// Lenses holds each one's guidance, and Summaries its first line.
	Lenses    map[string]string `json:"lenses"`
	Summaries map[string]string `json:"summaries"`
}

var lensName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,39}$`)

// ChooseLenses keeps those that are named, or all when none is.
func ChooseLenses(all map[string]string, only []string) Lenses {
	chosen := Lenses{Lenses: map[string]string{}, Summaries: map[string]string{}}
	var problems domain.Problems
	names := slices.Sorted(maps.Keys(all))
	for _, name := range only {
		if !slices.Contains(names, name) {
			problems.Add("There is no lens %q. %s", name, document.Suggest(name, names))
		}
	}
	for _, name := range names {
		text := strings.TrimSpace(all[name])
		switch {
		case len(only) > 0 && !slices.Contains(only, name):
		case !lensName.MatchString(name):
			problems.Add("%q cannot be a lens's name. Use up to 40 lower-case letters, digits, - and _.", name)
		case text == "":
			problems.Add("The lens %s is empty.", name)
		default:
			summary, _, _ := strings.Cut(text, "\n")
			chosen.Names, chosen.Lenses[name], chosen.Summaries[name] = append(chosen.Names, name), text, domain.Clip(strings.TrimSpace(summary), 300)
		}
	}
	if len(all) == 0 {
		problems.Add("There are no lenses.")
	}
	chosen.Verdict = problems.Verdict()
	return chosen
}

// Division is the scoper's answer, with the scope and the lenses that it was given.
type Division struct {
	Paths    []string    `json:"paths"`
	Lenses   []string    `json:"lenses"`
	Areas    []Area      `json:"areas"`
	Excluded []Exclusion `json:"excluded"`
}

// Area is a part of the application, with its lenses in order of importance.
type Area struct {
	ID     string   `json:"id"`
	Title  string   `json:"title"`
	Paths  []string `json:"paths"`
	Lenses []string `json:"lenses"`
	Risk   int      `json:"risk"`
}

// Exclusion is source that the scoper left out. Files is Chassis's count.
type Exclusion struct {
	Paths  []string `json:"paths"`
	Reason string   `json:"reason"`
	Files  int      `json:"files"`
}

// CheckAreas holds each area against the commit's files.
func (d Division) CheckAreas(files []File) domain.Verdict {
	var problems domain.Problems
	if len(d.Areas) == 0 {
		problems.Add("There are no areas.")
	}
	for i, area := range d.Areas {
		if slices.ContainsFunc(d.Areas[:i], func(other Area) bool { return other.ID == area.ID }) {
			problems.Add("Two areas have the id %q.", area.ID)
		}
		for _, pattern := range area.Paths {
			if err := bounds.CheckPattern(pattern); err != nil {
				problems.Add("%s: the pattern %q %v.", area.ID, pattern, err)
			} else if !slices.ContainsFunc(files, func(f File) bool { return matches([]string{pattern}, f.Path) }) {
				problems.Add("%s: %q matches no file.", area.ID, pattern)
			}
		}
		source := sources(files, area.Paths)
		if at := slices.IndexFunc(source, func(f File) bool { return !matches(d.Paths, f.Path) }); at >= 0 {
			problems.Add("%s: %s lies outside the paths of this audit.", area.ID, source[at].Path)
		} else if len(source) == 0 {
			problems.Add("%s: it holds no source file.", area.ID)
		}
		for at, lens := range area.Lenses {
			if !slices.Contains(d.Lenses, lens) || slices.Contains(area.Lenses[:at], lens) {
				problems.Add("%s: the lens %q is not on offer, or is named twice.", area.ID, lens)
			}
		}
		if len(area.Lenses) == 0 {
			problems.Add("%s: it has no lens.", area.ID)
		}
	}
	return problems.Verdict()
}

// Gap is the source that lies in no area.
type Gap struct {
	domain.Verdict
	Files    int                    `json:"files"`
	Excluded domain.List[Exclusion] `json:"excluded"`
	// Missing counts the files that are not even excluded, and MissingFiles names the first.
	Missing      int                 `json:"missing"`
	MissingFiles domain.List[string] `json:"missing_files"`
}

const maxNamed = 100

// CheckCoverage fails when a source file is unaccounted for, or most are excluded.
func (d Division) CheckCoverage(files []File) Gap {
	source := sources(files, d.Paths)
	gap := Gap{Files: len(source), Excluded: slices.Clone(d.Excluded)}
	for i := range gap.Excluded {
		gap.Excluded[i].Files = 0
	}
	excluded := 0
	for _, f := range source {
		if slices.ContainsFunc(d.Areas, func(area Area) bool { return matches(area.Paths, f.Path) }) {
			continue
		}
		if i := slices.IndexFunc(d.Excluded, func(e Exclusion) bool { return matches(e.Paths, f.Path) && strings.TrimSpace(e.Reason) != "" }); i >= 0 {
			gap.Excluded[i].Files++
			excluded++
		} else if gap.Missing++; gap.Missing <= maxNamed {
			gap.MissingFiles = append(gap.MissingFiles, f.Path)
		}
	}
	var problems domain.Problems
	if gap.Missing > 0 {
		problems.Add("No area holds %s, such as %s, and no exclusion does.", domain.Plural(gap.Missing, "source file"), gap.MissingFiles[0])
	}
	if excluded*2 > len(source) {
		problems.Add("%d of the %d source files are excluded.", excluded, len(source))
	}
	gap.Verdict = problems.Verdict()
	return gap
}
