// Package drift compares the clone with production, and says what each
// difference means for access.
package drift

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/surface"
)

// Effect is what a difference does to access in production, beside the clone.
type Effect string

// The effects. Changes may do either or both: the catalogs do not tell which.
const (
	Widens  Effect = "widens"
	Changes Effect = "changes"
	Narrows Effect = "narrows"
	None    Effect = "none"
)

// Difference is one way in which production is not what the migrations intend.
type Difference struct {
	// ID follows from the object and both definitions, so it changes when either does.
	ID   string       `json:"id"`
	Kind surface.Kind `json:"kind"`
	// Object is a full name. A column, a policy or another part follows its relation's.
	Object string `json:"object"`
	// Attribute is Existence when one side lacks the object.
	Attribute string `json:"attribute"`
	// Clone and Production are the definitions, empty where there is none.
	Clone      string `json:"clone"`
	Production string `json:"production"`
	Effect     Effect `json:"effect"`
	// Roles are those affected, their members included. It may hold surface.Public.
	Roles []string `json:"roles"`
	// Authority says that the difference is about who may do what.
	Authority bool `json:"authority"`
	// CloneOnly says that the clone's side came from its set-up, not from a migration.
	CloneOnly bool   `json:"clone_only"`
	Sentence  string `json:"sentence"`
}

// Existence is the attribute of a difference in whether an object is there at all.
const Existence = "existence"

// Rule names objects whose differences are ignored.
type Rule struct {
	// Pattern is a full name in which * stands for any text. It covers an object's
	// parts, and "audit.*" covers the schema audit too.
	Pattern string `json:"pattern"`
	// Kind, if set, limits the rule to differences of that kind.
	Kind   surface.Kind `json:"kind,omitempty"`
	Reason string       `json:"reason"`
}

// Accepted is one difference that is known and wanted.
type Accepted struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Options are a project's exceptions.
type Options struct {
	Ignore []Rule
	Accept []Accepted
}

// Exception is a rule or an acceptance with what it set aside, which may be nothing.
type Exception struct {
	// Rule is the pattern, the accepted id, or the name of one of Chassis's own rules.
	Rule        string       `json:"rule"`
	Reason      string       `json:"reason"`
	BuiltIn     bool         `json:"built_in"`
	Differences []Difference `json:"differences"`
}

// Report is the outcome of a comparison. None of its lists is nil.
type Report struct {
	// Differences are neither ignored nor accepted. Those that widen access come first.
	Differences []Difference  `json:"differences"`
	Accepted    []Exception   `json:"accepted"`
	Ignored     []Exception   `json:"ignored"`
	NotCompared []surface.Gap `json:"not_compared"`
	Notes       []string      `json:"notes"`
}

// Incomplete reports whether a kind that is usually compared could not be read.
// No differences then does not mean no drift.
func (r Report) Incomplete() bool {
	return slices.ContainsFunc(r.NotCompared, func(gap surface.Gap) bool { return gap.Unreadable })
}

// Compare finds how production differs from the clone. It changes neither.
func Compare(clone, production *surface.Snapshot, options Options) Report {
	c := compare(clone, production)
	report := Report{Differences: []Difference{}, Accepted: []Exception{}, Ignored: []Exception{}, NotCompared: c.gaps(), Notes: c.notes}
	var patterns []*regexp.Regexp
	for _, rule := range options.Ignore {
		patterns = append(patterns, regexp.MustCompile(`(?s)^`+strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(rule.Pattern, "?")), `\*`, `.*`)+`$`))
		report.Ignored = append(report.Ignored, Exception{Rule: rule.Pattern, Reason: rule.Reason, Differences: []Difference{}})
	}
	for _, accepted := range options.Accept {
		report.Accepted = append(report.Accepted, Exception{Rule: accepted.ID, Reason: accepted.Reason, Differences: []Difference{}})
	}
	for _, f := range c.ranked() {
		list := &report.Differences
		if i := slices.IndexFunc(options.Accept, func(a Accepted) bool { return a.ID == f.ID }); i >= 0 {
			list = &report.Accepted[i].Differences
		} else if i := f.ignoredBy(options.Ignore, patterns); i >= 0 {
			list = &report.Ignored[i].Differences
		} else if f.excuse != nil {
			list = report.excused(f.excuse)
		}
		*list = append(*list, f.Difference)
	}
	return report
}

// excuse is one of Chassis's own ignore rules.
type excuse struct{ rule, reason string }

var (
	bySetup    = &excuse{"clone set-up", "The clone has only stand-ins for these, which no migration made."}
	byMigrator = &excuse{"migrator", "The role that runs production's migrations needs these, and the clone's does not."}
	byReader   = &excuse{"reader", "This role captured production. It has no memberships and no special attributes."}
)

func (r *Report) excused(e *excuse) *[]Difference {
	i := slices.IndexFunc(r.Ignored, func(x Exception) bool { return x.BuiltIn && x.Rule == e.rule })
	if i < 0 {
		i = len(r.Ignored)
		r.Ignored = append(r.Ignored, Exception{Rule: e.rule, Reason: e.reason, BuiltIn: true})
	}
	return &r.Ignored[i].Differences
}

func (f *finding) ignoredBy(rules []Rule, patterns []*regexp.Regexp) int {
	for i, pattern := range patterns {
		if rules[i].Kind != "" && rules[i].Kind != f.Kind {
			continue
		}
		if pattern.MatchString(f.Object) || f.subject.within != "" && pattern.MatchString(f.subject.within) ||
			f.subject.schema != "" && pattern.MatchString(surface.Qualify(f.subject.schema)+".") {
			return i
		}
	}
	return -1
}

// ranked returns the findings that are shown, in the report's order.
func (c *comparison) ranked() []*finding {
	rank := func(f *finding) int { return slices.Index([]Effect{Widens, Changes, Narrows, None}, f.Effect) }
	shown := slices.DeleteFunc(slices.Clone(c.findings), func(f *finding) bool { return f.silent })
	slices.SortStableFunc(shown, func(a, b *finding) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Object, b.Object), cmp.Compare(a.Attribute, b.Attribute))
	})
	return shown
}

func (d *Difference) identify() {
	parts := []string{string(d.Kind), d.Object, d.Attribute, d.Clone, d.Production}
	d.ID = string(domain.DigestOf([]byte(strings.Join(parts, "\x00"))))[:16]
}

func (c *comparison) gaps() []surface.Gap {
	gaps := []surface.Gap{}
	for _, gap := range slices.Concat(c.production.NotCompared, c.clone.NotCompared) {
		if !slices.Contains(gaps, gap) {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}
