package views

import (
	"fmt"
	"strings"
	"testing"

	"chassis/domain/state"
	"chassis/domain/surface"
	"chassis/domain/surface/drift"
	"chassis/domain/surface/finding"
)

func bracketed(pieces []piece) string {
	var out strings.Builder
	for _, p := range pieces {
		if p.marked {
			p.text = "[" + p.text + "]"
		}
		out.WriteString(p.text)
	}
	return out.String()
}

func TestChangesAreMarkedWordByWord(t *testing.T) {
	for _, tc := range [][4]string{
		{"GRANT SELECT TO a", "GRANT SELECT, DELETE TO b", "GRANT SELECT TO [a]", "GRANT SELECT[, DELETE ]TO [b]"},
		{"", "on", "", "[on]"},
		{"x one two y", "x three four y", "x [one two] y", "x [three four] y"},
		{"a\x1b", "a", `a[\x1b]`, "a"},
	} {
		if first, second := markChanges(tc[0], tc[1]); bracketed(first) != tc[2] || bracketed(second) != tc[3] {
			t.Errorf("%q: got %q and %q", tc, bracketed(first), bracketed(second))
		}
	}
	long := strings.Repeat("word ", 20_000)
	if _, second := markChanges(long+"old "+long, long+"new "+long); !strings.Contains(bracketed(second), "[new]") || len(bracketed(second)) > maxDefinitionBytes {
		t.Errorf("a change deep in a long body is shown as %.200q", bracketed(second))
	}
}

// tables makes a surface whose tables belong to one role and can be read by some others.
func tables(count int, owner string, readers ...string) *surface.Snapshot {
	s := &surface.Snapshot{ServerVersion: 150000, Bootstrap: "postgres", Database: surface.Database{Name: "db", Owner: owner}}
	s.Roles = []surface.Role{{Name: "postgres", Superuser: true}, {Name: "guest"}}
	if owner != "postgres" {
		s.Roles = append(s.Roles, surface.Role{Name: owner})
	}
	for i := range count {
		r := surface.Relation{Kind: surface.KindTable, Schema: "app", Name: fmt.Sprint("t", i), Owner: owner}
		for _, role := range append(readers, owner) {
			r.ACL = append(r.ACL, surface.Grant{Grantee: role, Privilege: surface.Select})
		}
		s.Relations = append(s.Relations, r)
	}
	s.Sort()
	return s
}

func TestThousandsOfDifferencesMakeABoundedPage(t *testing.T) {
	clone, production := tables(3000, "postgres"), tables(3000, "deployer", "guest")
	report := drift.Compare(clone, production, drift.Options{})
	p := SurfacesPage{
		Run: Run{Summary: state.Summary{ID: "run"}}, Steps: []SurfaceStep{{Stage: "clone", Work: 1}},
		Clone: Surface{Snapshot: clone}, Production: Surface{Snapshot: production},
		Drift: SurfacePart{Report: finding.Report{Drift: &report}}, Matrix: SurfaceMatrix(clone, production, report),
	}
	if fmt.Sprint(p.Matrix.Roles) != "[guest]" {
		t.Errorf("the matrix has the roles %v: the one that ran the migrations owns what it should", p.Matrix.Roles)
	}
	for from, want := range map[int]string{0: "1 to 50 of 3,000", 50: "51 to 100 of 3,000", 1 << 40: "2,951 to 3,000 of 3,000"} {
		var html strings.Builder
		p.From = from
		if err := p.Page(Viewer{}).Body.Render(t.Context(), &html); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(html.String(), want) || !strings.Contains(html.String(), "2,800 more places") || html.Len() > 600<<10 {
			t.Errorf("from %d: a page of %d bytes that should say %q", from, html.Len(), want)
		}
	}
}

func TestAFailedAttemptHidesAnOlderSurface(t *testing.T) {
	step := func(work int, action string, s finding.Surfaces, reason string) SurfaceStep {
		return SurfaceStep{Work: work, Action: action, SurfaceResult: SurfaceResult{Head: finding.Head{Surfaces: s}, Reason: reason}}
	}
	steps := []SurfaceStep{
		step(4, captureAction, finding.Surfaces{}, "It did not answer."),
		step(3, ClaimsAction, finding.Surfaces{Clone: "c", Production: "p", Report: "claims"}, ""),
		step(2, compareAction, finding.Surfaces{Clone: "c", Production: "p", Report: "drift"}, ""),
	}
	latest, earlier := SurfacesPage{Steps: steps}, SurfacesPage{Steps: steps}
	if err := latest.Choose("", 0); err != nil || latest.Production.Problem != "It did not answer." || latest.Drift.Step != nil || !latest.outdated(latest.Claims.Step) {
		t.Errorf("the latest: %+v, %v", latest, err)
	}
	if err := earlier.Choose("", 2); err != nil || earlier.Production.Digest != "p" || earlier.Drift.Step.Work != 2 || earlier.outdated(earlier.Claims.Step) {
		t.Errorf("the earlier: %+v, %v", earlier, err)
	}
}
