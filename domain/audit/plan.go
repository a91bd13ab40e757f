package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"chassis/domain"
)

// Plan is the investigations that a budget allows.
type Plan struct {
	domain.Verdict
	Investigations domain.List[Investigation] `json:"investigations"`
	Coverage       Coverage                   `json:"coverage"`
}

// Investigation is one part of an area, seen through one lens.
type Investigation struct {
	Key   string   `json:"key"`
	Area  string   `json:"area"`
	Lens  string   `json:"lens"`
	Files []string `json:"files"`
}

// Coverage says what an audit looks at, and what it does not.
type Coverage struct {
	// Files counts the source files in scope, and Read those that some investigator is given.
	Files    int                    `json:"files"`
	Read     int                    `json:"read"`
	SetAside map[string]int         `json:"set_aside"`
	Excluded domain.List[Exclusion] `json:"excluded"`
	// Missing counts the files in no area, and TooLarge those that fit no pack. The lists name the first.
	Missing       int                 `json:"missing"`
	MissingFiles  domain.List[string] `json:"missing_files"`
	TooLarge      int                 `json:"too_large"`
	TooLargeFiles domain.List[string] `json:"too_large_files"`
	Pairs         domain.List[Pair]   `json:"pairs"`
}

// Pair is an area and a lens. Of the area's files, Planned are read through it.
type Pair struct {
	Area    string   `json:"area"`
	Title   string   `json:"title"`
	Paths   []string `json:"paths"`
	Lens    string   `json:"lens"`
	Files   int      `json:"files"`
	Planned int      `json:"planned"`
}

// OverBudget lists the pairs that the budget cut short.
func (c Coverage) OverBudget() []Pair {
	return slices.DeleteFunc(slices.Clone(c.Pairs), func(p Pair) bool { return p.Planned == p.Files })
}

const (
	maxPackFiles = 150
	// nameBytes is what listing a file takes besides its name.
	nameBytes = 4
)

// candidate is an investigation that may not fit the budget.
type candidate struct {
	Investigation
	lensRank, part, risk, pair int
}

// Plan splits the areas into parts that fit a pack, and spends the budget so that
// every part gets its first lens before any gets a second.
func (d Division) Plan(files []File, budget int, packBytes int64) Plan {
	gap := d.CheckCoverage(files)
	c := Coverage{Files: gap.Files, SetAside: setAside(files, d.Paths), Excluded: gap.Excluded, Missing: gap.Missing, MissingFiles: gap.MissingFiles}
	var candidates []candidate
	var tooLarge []string
	source := sources(files, d.Paths)
	for _, area := range d.Areas {
		// A quarter of a pack is kept for the lens and the leads.
		parts, large := split(sources(source, area.Paths), packBytes*3/4)
		tooLarge = append(tooLarge, large...)
		for rank, lens := range area.Lenses {
			c.Pairs = append(c.Pairs, Pair{Area: area.ID, Title: area.Title, Paths: area.Paths, Lens: lens})
			for n, part := range parts {
				key := area.ID + "." + lens
				if len(parts) > 1 {
					key = fmt.Sprintf("%s.%d", key, n+1)
				}
				c.Pairs[len(c.Pairs)-1].Files += len(part)
				candidates = append(candidates, candidate{Investigation{key, area.Title, lens, pathsOf(part)}, rank, n, area.Risk, len(c.Pairs) - 1})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(a.lensRank-b.lensRank, b.risk-a.risk, a.part-b.part)
	})
	var plan Plan
	read := map[string]bool{}
	for _, chosen := range first(candidates, max(budget, 0)) {
		plan.Investigations = append(plan.Investigations, chosen.Investigation)
		c.Pairs[chosen.pair].Planned += len(chosen.Files)
		for _, file := range chosen.Files {
			read[file] = true
		}
	}
	slices.Sort(tooLarge)
	tooLarge = slices.Compact(tooLarge)
	c.Read, c.TooLarge, c.TooLargeFiles = len(read), len(tooLarge), first(tooLarge, maxNamed)
	var problems domain.Problems
	if len(plan.Investigations) == 0 {
		problems.Add("No investigation fits: the budget is %d, and a pack holds %d bytes.", budget, packBytes)
	}
	plan.Verdict, plan.Coverage = problems.Verdict(), c
	return plan
}

func (f File) weight() int64 { return f.Bytes + int64(len(f.Path)) + nameBytes }

// split keeps the files' order, so that neighbours stay together.
func split(files []File, limit int64) (parts [][]File, tooLarge []string) {
	var used int64
	for _, f := range files {
		if f.weight() > limit {
			tooLarge = append(tooLarge, f.Path)
			continue
		}
		if len(parts) == 0 || used+f.weight() > limit || len(parts[len(parts)-1]) == maxPackFiles {
			parts, used = append(parts, nil), 0
		}
		parts[len(parts)-1], used = append(parts[len(parts)-1], f), used+f.weight()
	}
	return parts, tooLarge
}

// Packing is what the investigators' packs are made from.
type Packing struct {
	Investigations []Investigation   `json:"investigations"`
	Lenses         map[string]string `json:"lenses"`
	Leads          []Lead            `json:"leads"`
	Database       []string          `json:"database"`
	PackBytes      int64             `json:"pack_bytes"`
}

// Lead is what a linter said.
type Lead struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// Pack is all that one investigator is given. Bytes counts its files too.
type Pack struct {
	Investigation
	Guidance string   `json:"guidance"`
	Leads    []Lead   `json:"leads,omitempty"`
	Database []string `json:"database,omitempty"`
	Bytes    int64    `json:"bytes"`
}

// Packs holds one pack for each investigation.
type Packs struct {
	domain.Verdict
	Packs domain.List[Pack] `json:"packs"`
}

const maxLeads = 30

// Pack drops leads until each pack fits, and fails when one does not even then.
func (p Packing) Pack(files []File) Packs {
	sizes := make(map[string]int64, len(files))
	for _, f := range files {
		sizes[f.Path] = f.Bytes
	}
	var packs Packs
	var problems domain.Problems
	for _, investigation := range p.Investigations {
		pack := Pack{Investigation: investigation, Guidance: p.Lenses[investigation.Lens], Database: first(p.Database, maxLeads)}
		pack.Leads = first(slices.DeleteFunc(slices.Clone(p.Leads), func(l Lead) bool { return !slices.Contains(pack.Files, l.File) }), maxLeads)
		for pack.measure(sizes); pack.Bytes > p.PackBytes && len(pack.Leads)+len(pack.Database) > 0; pack.measure(sizes) {
			pack.Leads, pack.Database = pack.Leads[:len(pack.Leads)/2], pack.Database[:len(pack.Database)/2]
		}
		if pack.Bytes > p.PackBytes {
			problems.Add("%s: its files and its lens take %d bytes, and the limit is %d.", pack.Key, pack.Bytes, p.PackBytes)
		}
		packs.Packs = append(packs.Packs, pack)
	}
	packs.Verdict = problems.Verdict()
	return packs
}

func (p *Pack) measure(sizes map[string]int64) {
	p.Bytes = 0
	text, _ := json.Marshal(p) // it holds only text and numbers
	p.Bytes = int64(len(text))
	for _, file := range p.Files {
		p.Bytes += sizes[file]
	}
}
