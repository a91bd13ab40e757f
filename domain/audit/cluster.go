package audit

import (
	"path"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/bounds"
	"chassis/domain/surface/finding"
)

// Agenda is the findings that one round repairs.
type Agenda struct {
	Revised
	Findings domain.List[Finding] `json:"findings"`
	// ClosedClaims is the access that earlier rounds closed, and that must stay so.
	ClosedClaims domain.List[finding.Claim] `json:"closed_claims"`
	// ProofTests holds the ids of the tests that proved earlier rounds' repairs, and ProofFiles their files.
	ProofTests domain.List[string] `json:"proof_tests"`
	ProofFiles domain.List[string] `json:"proof_files"`
}

// Agenda begins a round with the gravest findings that it can do something for.
func (l Ledger) Agenda(limit int) Agenda {
	l.Round++
	due := slices.DeleteFunc(l.With(Open), func(f Finding) bool { return f.class() != Again })
	byAccess := slices.DeleteFunc(l.With(Closed), func(f Finding) bool { return len(f.Attempts) > 0 && f.Attempts[len(f.Attempts)-1].Tests != nil })
	agenda := Agenda{Revised: Revised{Ledger: l}, Findings: first(due, max(limit, 0)), ClosedClaims: claimsOf(byAccess)}
	for _, r := range l.Repairs {
		agenda.ProofTests, agenda.ProofFiles = append(agenda.ProofTests, r.Tests...), append(agenda.ProofFiles, r.ProofFiles...)
	}
	var problems domain.Problems
	if len(agenda.Findings) == 0 {
		problems.Add("No open finding can be taken further.")
	}
	agenda.Verdict = problems.Verdict()
	return agenda
}

// Group is a cluster as the aggregator proposes it.
type Group struct {
	ID       string   `json:"id"`
	Title    string   `json:"title"`
	Plan     string   `json:"plan"`
	Findings []string `json:"findings"`
	Paths    []string `json:"paths"`
}

// Cluster is all that one fixer is given.
type Cluster struct {
	ID       string    `json:"id"`
	Title    string    `json:"title"`
	Plan     string    `json:"plan"`
	Paths    []string  `json:"paths"`
	Migrates bool      `json:"migrates"`
	Findings []Finding `json:"findings"`
}

// Grouping is the aggregator's clusters, with the findings that it was given.
type Grouping struct {
	Findings []Finding `json:"findings"`
	Clusters []Group   `json:"clusters"`
	// ProofFiles are those of earlier rounds, which no cluster may change.
	ProofFiles []string `json:"proof_files"`
}

// Clustered is the work of one round.
type Clustered struct {
	domain.Verdict
	Migrates bool `json:"migrates"`
	// Change holds the paths that the baseline has, and Create the others.
	Change   domain.List[string]  `json:"change"`
	Create   domain.List[string]  `json:"create"`
	Clusters domain.List[Cluster] `json:"clusters"`
}

// Check holds the clusters against their findings, the baseline's files and the folder of migrations, which may be "".
func (g Grouping) Check(baseline []File, migrations string) Clustered {
	var out Clustered
	var problems domain.Problems
	var named []string
	existing, owner := pathsOf(baseline), map[string]string{}
	for i, group := range g.Clusters {
		if slices.ContainsFunc(g.Clusters[:i], func(other Group) bool { return other.ID == group.ID }) {
			problems.Add("Two clusters have the id %q.", group.ID)
		}
		if len(group.Findings) == 0 || len(group.Paths) == 0 {
			problems.Add("%s: it needs at least one finding and one path.", group.ID)
		}
		named = append(named, group.Findings...)
		cluster := Cluster{ID: group.ID, Title: domain.OneLine(group.Title), Plan: group.Plan, Paths: group.Paths}
		cluster.Findings = slices.DeleteFunc(slices.Clone(g.Findings), func(f Finding) bool { return !slices.Contains(group.Findings, f.ID) })
		for _, file := range group.Paths {
			migration, exists := migrations != "" && strings.HasPrefix(file, path.Clean(migrations)+"/"), slices.Contains(existing, file)
			switch other, taken := owner[strings.ToLower(file)]; {
			case !isFileName(file, existing):
				problems.Add("%s: %q is not the plain name of one file.", group.ID, file)
			case taken:
				problems.Add("%s: %s is already among the paths of %s.", group.ID, file, other)
			case slices.Contains(g.ProofFiles, file):
				problems.Add("%s: %s proves the repair of an earlier round. Name a new test file.", group.ID, file)
			case migration && exists && path.Ext(file) == ".sql":
				problems.Add("%s: %s is a committed migration. Name a new one.", group.ID, file)
			case exists:
				out.Change = append(out.Change, file)
			default:
				out.Create = append(out.Create, file)
			}
			owner[strings.ToLower(file)], cluster.Migrates = group.ID, cluster.Migrates || migration
		}
		out.Clusters, out.Migrates = append(out.Clusters, cluster), out.Migrates || cluster.Migrates
	}
	eachOnce(g.Findings, named, problems.Add)
	if out.Verdict = problems.Verdict(); len(out.Problems) > 0 {
		return Clustered{Verdict: out.Verdict}
	}
	return out
}

// isFileName refuses folders and wildcards, since approving a path would open all that it matches.
func isFileName(name string, existing []string) bool {
	return bounds.CheckPattern(name) == nil && path.Clean(name) == name && !strings.ContainsAny(name, "*?{") &&
		!slices.ContainsFunc(existing, func(file string) bool { return strings.HasPrefix(file, name+"/") })
}
