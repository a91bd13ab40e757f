package views

import (
	"slices"

	"github.com/a-h/templ"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/audit/standing"
	"chassis/domain/state"
)

const repairsPerPage = 10

// RepairChange is what a fixer's dispatch changed.
type RepairChange struct {
	Work int
	Diff Excerpt
}

// RepairsPage lists an audit's clusters, round by round.
type RepairsPage struct {
	AuditRun
	From int
	// Changes holds those of Commits.
	Changes map[domain.Commit]RepairChange
}

// Page puts the page together.
func (p RepairsPage) Page(Viewer) Page { return p.page(repairsTab, templ.NopComponent, repairList(p)) }

// repairs lists the ledger's, and then the clusters of the round under way, which have no outcome.
func (r AuditRun) repairs() []audit.Repair {
	all := slices.Clone(r.Audit.Repairs)
	for _, c := range r.Audit.Clusters {
		repair := audit.Repair{Round: r.Audit.Round, Cluster: c.ID, Title: c.Title, Paths: c.Paths}
		for _, f := range c.Findings {
			repair.Findings = append(repair.Findings, f.ID)
		}
		if track := standing.Track(r.Profile, r.State, c.ID); track != nil && track.Head != track.Base {
			repair.Commit = track.Head
		}
		all = append(all, repair)
	}
	return all
}

func (p RepairsPage) shown() ([]audit.Repair, window) {
	all := p.repairs()
	w := windowOf(p.From, repairsPerPage, len(all))
	return all[w.from:w.to], w
}

// Commits lists those whose diffs the page shows.
func (p RepairsPage) Commits() (commits []domain.Commit) {
	shown, _ := p.shown()
	for _, repair := range shown {
		if repair.Commit != "" {
			commits = append(commits, repair.Commit)
		}
	}
	return commits
}

func repairAnchor(round int, cluster string) string { return "repair-" + number(round) + "-" + cluster }

func (r AuditRun) repairPath(round int, cluster string) string {
	i := slices.IndexFunc(r.repairs(), func(each audit.Repair) bool { return each.Round == round && each.Cluster == cluster })
	return auditPath(r.Summary.ID, repairsTab, "from", fromQuery(i/repairsPerPage*repairsPerPage)) + "#" + repairAnchor(round, cluster)
}

// clusterOf finds a finding's cluster in the round under way, or returns nil.
func (r AuditRun) clusterOf(f audit.Finding) *audit.Cluster {
	for i, c := range r.Audit.Clusters {
		if slices.ContainsFunc(c.Findings, func(given audit.Finding) bool { return given.ID == f.ID }) {
			return &r.Audit.Clusters[i]
		}
	}
	return nil
}

// clusterSign is for the round under way, in which nothing is closed yet.
func (r AuditRun) clusterSign(id string) sign {
	switch track := standing.Track(r.Profile, r.State, id); {
	case r.State.Closed():
		return sign{warn, iconSkipped, "Not completed"}
	case track == nil || track.Item.Status == state.ItemWaiting:
		return sign{plain, iconClock, "Repair planned"}
	case track.Item.Status == state.ItemFailed:
		return sign{bad, iconFailed, "Repair failed"}
	case track.Item.Status == state.ItemDone:
		return sign{accent, iconWorking, "Being verified"}
	}
	return sign{accent, iconWorking, "Being repaired"}
}

func (r AuditRun) repairSign(repair audit.Repair) sign {
	if repair.Outcome == "" {
		return r.clusterSign(repair.Cluster)
	}
	return attemptSigns[repair.Outcome]
}

func (r AuditRun) findingsOf(repair audit.Repair) (all []audit.Finding) {
	for _, f := range r.Audit.Findings {
		if slices.Contains(repair.Findings, f.ID) {
			all = append(all, f)
		}
	}
	return all
}
