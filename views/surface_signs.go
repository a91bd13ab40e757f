package views

import (
	"regexp"
	"strings"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/domain/surface/access"
	"chassis/domain/surface/drift"
	"chassis/domain/surface/finding"
)

const (
	iconMore  glyph = ring + "M8 5.5v5M5.5 8h5"
	iconTilde glyph = ring + "M5.2 8.6c.9-1.7 1.9-1.4 2.8-.6s1.9 1.1 2.8-.6"
)

var (
	effectSigns = map[drift.Effect]sign{
		drift.Widens:  {bad, iconMore, "Widens access"},
		drift.Changes: {warn, iconTilde, "May widen access"},
		drift.Narrows: {accent, iconSkipped, "Narrows access"},
		drift.None:    {plain, iconPending, "Privileges unchanged"},
	}
	directionEffects = map[access.Direction]drift.Effect{access.Widens: drift.Widens, access.Alters: drift.Changes, access.Narrows: drift.Narrows}

	reachSigns = map[access.Reach]sign{
		access.Yes:        {accent, iconDone, "Yes"},
		access.Partly:     {accent, iconTilde, "Yes, in part"},
		access.Indirectly: {warn, iconArrow, "Only indirectly"},
		access.NoRows:     {plain, iconSkipped, "It runs, on no rows"},
		access.No:         {plain, iconFailed, "No"},
	}
	verdictSigns = map[access.Verdict]sign{
		access.Confirmed:      {bad, iconAlert, "Confirmed"},
		access.NotYetDeployed: {warn, iconClock, "Not yet deployed"},
		access.Downgraded:     {accent, iconSkipped, "Downgraded"},
		access.Refuted:        {plain, iconFailed, "Refuted"},
		access.Unknown:        {warn, iconAsk, "Not checked"},
	}
	severitySigns = map[access.Severity]sign{
		access.High: {bad, iconAlert, "High"}, access.Medium: {warn, iconAlert, "Medium"}, access.Low: {plain, iconAlert, "Low"},
	}
	rehearsalSigns = map[string]sign{
		finding.Passed: {good, iconDone, "Passed"}, finding.Failed: {bad, iconFailed, "Failed"}, finding.Incomplete: {warn, iconAlert, "Incomplete"},
	}
)

func rehearsedSign(c finding.RehearsedClaim) sign {
	switch {
	case c.After == "":
		return verdictSigns[access.Unknown]
	case c.Proven:
		return sign{good, iconDone, "Closed"}
	case c.Closed:
		return sign{plain, iconDone, "Was not open"}
	}
	return sign{bad, iconAlert, "Still open"}
}

var askedPrivileges = []string{
	"read", "write", "SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN",
	"EXECUTE", "USAGE", "CREATE", "CONNECT", "TEMPORARY",
}

func roleWord(role string) string {
	if role == surface.Public {
		return "PUBLIC"
	}
	return clipped(role)
}

func roleList(roles []string) string {
	var names []string
	for _, role := range leading(roles, maxRowsWithin) {
		names = append(names, roleWord(role))
	}
	if more := len(roles) - len(names); more > 0 {
		return strings.Join(names, ", ") + " and " + number(more) + " more"
	}
	return strings.Join(names, ", ")
}

func claimWords(c access.Claim) string {
	return clipped(c.Role + " · " + c.Privilege + " · " + c.Object)
}

func claimAnchor(position int) string { return "claim-" + number(position+1) }

func (s SurfaceStep) claimID(position int) string {
	if position < len(s.Claims) {
		return claimName(s.Claims[position].ID, position)
	}
	return number(position + 1)
}

var digestID = regexp.MustCompile(`^[0-9a-f]{16,}$`)

// claimName numbers a claim whose id is a digest, which tells a reader nothing.
func claimName(id string, position int) string {
	if digestID.MatchString(id) {
		return "Claim " + number(position+1)
	}
	return line(domain.Clip(id, 80))
}

func lintPlace(l finding.Lint) string {
	switch {
	case len(l.On) > 1:
		return "On both surfaces"
	case len(l.On) == 1 && l.On[0] == "production":
		return "In production only"
	case l.CloneOnly:
		return "On the clone only, from its set-up"
	}
	return "On the clone only"
}

// suggestedRoles are those that the form offers.
func (p SurfacesPage) suggestedRoles() []string {
	roles, seen := []string{surface.Public}, map[string]bool{}
	for _, s := range []*surface.Snapshot{p.Production.Snapshot, p.Clone.Snapshot} {
		for i := 0; s != nil && i < len(s.Roles); i++ {
			if name := s.Roles[i].Name; !surface.IsPredefined(name) && !seen[name] {
				seen[name], roles = true, append(roles, name)
			}
		}
	}
	return leading(roles, maxSurfaceRows)
}
