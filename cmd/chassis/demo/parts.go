package demo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/rogpeppe/go-internal/txtar"

	"chassis/domain"
)

// forgotten is how many findings the one careless investigator has. The first time, it saves none of them.
const forgotten = 3

func investigate(t task, checkout fs.FS) (Part, error) {
	found, counts := []object{}, map[string]int{}
	for _, d := range defects {
		for _, s := range d.sightings {
			if s.lens != t.Item.Lens || !slices.Contains(t.Item.Files, s.quotes[0].file) {
				continue
			}
			citations, err := cite(checkout, s.quotes)
			if err != nil {
				return Part{}, err
			}
			f := object{"title": s.title, "description": s.description, "severity": d.severity, "citations": citations}
			if d.access != nil {
				f["access"] = d.access
			}
			found = append(found, f)
			counts[d.severity]++
		}
	}
	outcome, says := "clean", "Nothing found."
	if len(found) > 0 {
		outcome, says = "found", "Reporting "+domain.Plural(len(found), "finding")+"."
	}
	if len(found) == forgotten && t.Attempt == 1 {
		found, says = found[:0], says+" Saving none of them."
	}
	part, err := answer(says, object{"outcome": outcome, "counts": counts})
	if err == nil {
		part.Out["findings.json"], err = json.Marshal(object{"findings": found})
	}
	return part, err
}

func cite(checkout fs.FS, quotes []quote) ([]object, error) {
	var citations []object
	for _, q := range quotes {
		content, err := fs.ReadFile(checkout, q.file)
		if err != nil {
			return nil, err
		}
		before, _, found := bytes.Cut(content, []byte(q.text))
		if !found {
			return nil, fmt.Errorf("%s does not hold %q", q.file, q.text)
		}
		line := bytes.Count(before, []byte("\n")) + 1
		citations = append(citations, object{"file": q.file, "lines": []int{line, line}, "quote": q.text})
	}
	return citations, nil
}

// known finds the defect that a finding reports.
func known(f finding) (*defect, error) {
	if f.Source == "drift" {
		return &drifted, nil
	}
	for i, d := range defects {
		if slices.ContainsFunc(d.sightings, func(s sighting) bool { return s.title == f.Title }) {
			return &defects[i], nil
		}
	}
	return nil, fmt.Errorf("the script does not know the finding %q", f.Title)
}

func merge(t task) (Part, error) {
	var groups [][]string
	position := map[*defect]int{}
	for _, f := range t.Context.Findings {
		d, err := known(f)
		if err != nil {
			return Part{}, err
		}
		i, seen := position[d]
		switch {
		case !seen:
			position[d], groups = len(groups), append(groups, []string{f.ID})
		case len(d.sightings) > 0 && d.sightings[0].title == f.Title:
			groups[i] = slices.Insert(groups[i], 0, f.ID)
		default:
			groups[i] = append(groups[i], f.ID)
		}
	}
	return answer("Merging the findings that one change would mend.", object{"outcome": "merged", "groups": groups})
}

func judge(t task) (Part, error) {
	var verdicts []object
	for _, f := range t.Context.Findings {
		d, err := known(f)
		if err != nil {
			return Part{}, err
		}
		verdict := object{"id": f.ID, "verdict": "confirmed", "reason": d.verdict}
		if d == &drifted {
			verdict["access"] = d.access
		}
		verdicts = append(verdicts, verdict)
	}
	return answer("Confirming every finding.", object{"outcome": "audited", "verdicts": verdicts})
}

func group(t task) (Part, error) {
	all := slices.Clone(clusters)
	for _, f := range t.Context.Findings {
		d, err := known(f)
		if err != nil {
			return Part{}, err
		}
		i := slices.IndexFunc(all, func(c cluster) bool { return c.ID == d.cluster })
		if i < 0 {
			return Part{}, fmt.Errorf("the script has no repair for %q", f.Title)
		}
		all[i].Findings = append(all[i].Findings, f.ID)
	}
	all = slices.DeleteFunc(all, func(c cluster) bool { return len(c.Findings) == 0 })
	return answer("Grouping the findings by the files that their repairs need.", object{"outcome": "grouped", "clusters": all})
}

func fix(t task, checkout fs.FS) (Part, error) {
	changes, proofs := map[string][]byte{}, []string{}
	for _, file := range txtar.Parse(repairs).Files {
		if slices.Contains(t.Item.Paths, file.Name) {
			changes[file.Name] = file.Data
			if bytes.HasPrefix(file.Data, []byte("package ")) {
				proofs = append(proofs, file.Name)
			}
		}
	}
	var entries []object
	for _, f := range t.Item.Findings {
		d, err := known(f)
		if err != nil {
			return Part{}, err
		}
		entry := object{"id": f.ID, "status": "fixed", "summary": d.summary, "proof": "access"}
		if d.test != "" {
			entry["proof"], entry["tests"] = "tests", []string{d.test}
			if err := d.mend(checkout, changes); err != nil {
				return Part{}, err
			}
		}
		entries = append(entries, entry)
	}
	part, err := answer("Repairing "+domain.Plural(len(entries), "finding")+".",
		object{"outcome": "done", "files": slices.Sorted(maps.Keys(changes)), "proof_files": proofs, "findings": entries})
	part.Changes = changes
	return part, err
}

// mend adds the defect's repair to the changes so far.
func (d *defect) mend(checkout fs.FS, changes map[string][]byte) (err error) {
	q := d.sightings[0].quotes[0]
	content, changed := changes[q.file]
	if !changed {
		content, err = fs.ReadFile(checkout, q.file)
	}
	changes[q.file] = bytes.Replace(content, []byte(q.text), []byte(d.mended), 1)
	return err
}
