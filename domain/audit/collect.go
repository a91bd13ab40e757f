package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/surface/access"
	"chassis/domain/surface/drift"
	"chassis/domain/surface/finding"
)

// Investigated is what an investigator claimed, and the artifact that it saved.
type Investigated struct {
	Key    string `json:"key"`
	Result struct {
		Outcome string           `json:"outcome"`
		Counts  map[Severity]int `json:"counts"`
	} `json:"result"`
	Saved json.RawMessage `json:"saved"`
}

// The limits on one investigator's findings.
const (
	maxFindings    = 1000
	maxCitations   = 10
	maxTitle       = 200
	maxDescription = 1500
	maxQuote       = 400
)

type saved struct {
	Title       string        `json:"title"`
	Description string        `json:"description"`
	Severity    Severity      `json:"severity"`
	Citations   []Citation    `json:"citations"`
	Access      *access.Claim `json:"access"`
}

func (r Investigated) findings(f *faults) []saved {
	var artifact struct {
		Findings []saved `json:"findings"`
	}
	if err := json.Unmarshal(r.Saved, &artifact); err != nil {
		f.refuse(r.Key, "findings.json is misshapen: %v.", err)
		return nil
	}
	if len(artifact.Findings) > maxFindings {
		f.refuse(r.Key, "findings.json holds more than %d findings.", maxFindings)
	}
	for i, s := range artifact.Findings {
		switch {
		case strings.TrimSpace(s.Title) == "" || strings.TrimSpace(s.Description) == "":
			f.refuse(r.Key, "finding %d lacks its title or its description.", i+1)
		case s.Severity.Rank() < 0 || s.Severity == Info:
			f.refuse(r.Key, "the severity of finding %d must be critical, high, medium or low.", i+1)
		case len(s.Citations) == 0 || len(s.Citations) > maxCitations:
			f.refuse(r.Key, "finding %d must have 1 to %d citations.", i+1, maxCitations)
		case s.Access != nil && (s.Access.Role == "" || s.Access.Privilege == "" || s.Access.Object == ""):
			f.refuse(r.Key, "the access of finding %d needs a role, a privilege and an object.", i+1)
		}
	}
	return artifact.Findings
}

// Counted is the investigators' words, held against their artifacts.
type Counted struct {
	Check
	Agreeing  int                `json:"agreeing"`
	Differing domain.List[Count] `json:"differing"`
}

// Count is what one investigator claimed and saved.
type Count struct {
	Key     string `json:"key"`
	Outcome string `json:"outcome"`
	Claimed Counts `json:"claimed"`
	Saved   Counts `json:"saved"`
}

// Counts holds a number of findings for each severity.
type Counts map[Severity]int

func (c Counts) String() string {
	var parts []string
	for _, severity := range Severities() {
		if c[severity] != 0 {
			parts = append(parts, fmt.Sprintf("%d %s", c[severity], severity))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no findings")
}

// CheckCounts refuses each investigator whose word differs from its artifact.
func CheckCounts(returns []Investigated) Counted {
	var f faults
	var out Counted
	for _, r := range returns {
		found, counts := r.findings(&f), map[Severity]int{}
		for _, s := range found {
			counts[s.Severity]++
		}
		for _, severity := range Severities() {
			if claimed := r.Result.Counts[severity]; claimed != counts[severity] {
				f.refuse(r.Key, "it claims %s, and saved %d.", domain.Plural(claimed, string(severity)+" finding"), counts[severity])
			}
		}
		if (r.Result.Outcome == "clean") != (len(found) == 0) {
			f.refuse(r.Key, "its outcome is %s, and it saved %s.", r.Result.Outcome, domain.Plural(len(found), "finding"))
		}
		if slices.Contains(f.keys, r.Key) {
			out.Differing = append(out.Differing, Count{r.Key, r.Result.Outcome, r.Result.Counts, counts})
		} else {
			out.Agreeing++
		}
	}
	out.Check = f.check()
	return out
}

// Collection is what the raw findings come from.
type Collection struct {
	Returns []Investigated     `json:"returns"`
	Paths   []string           `json:"paths"`
	Drift   finding.Comparison `json:"drift"`
}

// Batched is a ledger, cut up for the next workers.
type Batched struct {
	Check
	Ledger  Ledger             `json:"ledger"`
	Batches domain.List[Batch] `json:"batches"`
}

// Collect makes the first ledger. Resolve says of each citation why the commit does not bear it out, or "".
func (c Collection) Collect(resolve func([]Citation) ([]string, error)) (Batched, error) {
	var f faults
	var all []Finding
	var cited []Citation
	for _, r := range c.Returns {
		for _, s := range r.findings(&f) {
			all, cited = append(all, s.finding(r.Key)), append(cited, s.Citations...)
		}
	}
	wrong, err := resolve(cited)
	if err != nil {
		return Batched{}, err
	}
	for _, raw := range all {
		key := raw.Reports[0].Investigation
		for i, fault := range wrong[:len(raw.Citations)] {
			if fault != "" {
				f.refuse(key, "citation %d (%s) of %q: %s.", i+1, raw.Citations[i].File, raw.Title, fault)
			}
		}
		wrong = wrong[len(raw.Citations):]
		if !slices.ContainsFunc(raw.Citations, func(cite Citation) bool { return matches(c.Paths, cite.File) }) {
			f.refuse(key, "%q cites nothing within the paths of this audit.", raw.Title)
		}
	}
	if f.keys != nil {
		return Batched{Check: f.check()}, nil
	}
	// Duplicates cite the same place, and so fall into the same batch.
	slices.SortStableFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File(), b.File()), a.Citations[0].Lines[0]-b.Citations[0].Lines[0])
	})
	all = append(all, driftFindings(c.Drift)...)
	for i := range all {
		all[i].ID = fmt.Sprintf("R%d", i+1)
		if all[i].Reports != nil {
			all[i].Reports[0].ID = all[i].ID
		}
	}
	return Batched{Check: f.check(), Ledger: Ledger{Findings: all}, Batches: batches(all)}, nil
}

func (s saved) finding(investigation string) Finding {
	f := Finding{
		Source: FromInvestigation, Title: domain.Clip(domain.OneLine(s.Title), maxTitle), Description: domain.Clip(s.Description, maxDescription),
		Severity: s.Severity, Reported: s.Severity, Verdict: Unaudited, Status: Open,
	}
	if parts := strings.Split(investigation, "."); len(parts) > 1 {
		f.Lens = parts[1]
	}
	f.Reports = []Raw{{Investigation: investigation, Title: f.Title}}
	for _, c := range s.Citations {
		if len(c.Lines) == 1 {
			c.Lines = []int{c.Lines[0], c.Lines[0]}
		}
		f.Citations = append(f.Citations, Citation{File: path.Clean(c.File), Lines: c.Lines, Quote: domain.Clip(c.Quote, maxQuote)})
	}
	if s.Access != nil {
		f.Access = &Access{Claim: *s.Access}
	}
	if len(f.Citations) > 0 {
		f.Fingerprint = fingerprint(f.Lens, f.File(), strings.Join(strings.Fields(f.Citations[0].Quote), ""))
	}
	return f
}

func fingerprint(parts ...string) string {
	return string(domain.DigestOf([]byte(strings.Join(parts, "\x00"))))[:16]
}

// driftFindings leaves out what only the clone's set-up causes, unless production allows more for it.
func driftFindings(c finding.Comparison) []Finding {
	var all []Finding
	add := func(id, title, description string, widens bool) {
		severity := Low
		if widens {
			severity = High
		}
		all = append(all, Finding{
			Fingerprint: fingerprint(FromDrift, id), Source: FromDrift, Lens: FromDrift, Title: domain.Clip(title, maxTitle), Description: description,
			Severity: severity, Reported: severity, Widens: widens, Verdict: Unaudited, Status: Open,
		})
	}
	widening := 0
	for _, d := range c.Differences {
		if d.Effect == drift.Widens {
			widening++
		}
		if !d.CloneOnly || d.Effect == drift.Widens {
			add(d.ID, d.Sentence, d.Sentence+" Its id, for database.accept in the configuration, is "+d.ID+".", d.Effect == drift.Widens)
		}
	}
	if more := c.Total - len(c.Differences); more > 0 {
		add("more", fmt.Sprintf("Production differs from the migrations in %d more ways", more), "chassis surface diff lists them all.", c.Widening > widening)
	}
	return all
}
