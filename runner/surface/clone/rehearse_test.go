package clone

import (
	"fmt"
	"slices"
	"testing"

	"chassis/domain"
	"chassis/domain/surface/access"
	"chassis/domain/surface/finding"
	"chassis/runner/surface/surfacetest"
)

func TestOnlyWhatIsNewIsPending(t *testing.T) {
	read := func(files ...string) Source { return sourceOf(append(files, "db/afterMigrate.sql", "z")...) }
	_, baseline, err := read("db/V1__a.sql", "a", "db/V2__b.sql", "b", "db/V3__c.sql", "c", "db/R__d.sql", "d", "db/R__e.sql", "e").read()
	must(t, err)
	_, head, err := read("db/V1__a.sql", "\ufeffa", "db/V2__b.sql", "B", "db/V4__f.sql", "f", "db/R__d.sql", "D", "db/R__e.sql", "e").read()
	must(t, err)
	var r finding.Rehearsal
	run := ""
	for _, m := range pending(baseline, head, &r) {
		run += m.Statements[0].SQL
	}
	if got := fmt.Sprint(run, r.Applied, r.Edited); got != "fDz[db/V4__f.sql db/R__d.sql] [db/V2__b.sql db/V3__c.sql]" {
		t.Errorf("got %s", got)
	}
}

func TestRehearsal(t *testing.T) {
	t.Parallel()
	const start = "CREATE TABLE IF NOT EXISTS t (a int); CREATE TABLE IF NOT EXISTS u (a int);"
	db := surfacetest.Start(t, surfacetest.Default)
	db.Exec(t, start, "CREATE ROLE guest; GRANT SELECT ON t TO guest")
	o := usual(t)
	o.Production = db.Capture(t)
	db.Exec(t, "CREATE TABLE extra (); GRANT SELECT ON extra TO guest")
	withExtra := db.Capture(t)
	claim := func(object string) []finding.Claim {
		return []finding.Claim{{ID: "1", Claim: access.Claim{Role: "guest", Privilege: "select", Object: object}}}
	}
	rehearse := func(t *testing.T, o Options, plan Plan, outcome string) finding.Rehearsal {
		t.Parallel()
		r, _, err := Rehearse(t.Context(), o, plan)
		if must(t, err); r.Outcome != outcome {
			t.Fatalf("got %+v, %v; want %s", r, r.Failure, outcome)
		}
		return r
	}
	adding := func(sql string, claims []finding.Claim) Plan {
		return Plan{Baseline: sourceOf("db/1.sql", start), Head: sourceOf("db/1.sql", start, "db/2.sql", sql), Claims: claims}
	}
	t.Run("a role that production lacks", func(t *testing.T) {
		r := rehearse(t, o, adding("REVOKE ALL ON t FROM gest", nil), finding.Failed)
		contains(t, r.Failure.String(), `db/2.sql:1: role "gest" does not exist`)
	})
	t.Run("drift that cannot be carried", func(t *testing.T) {
		o := o
		o.Production = withExtra
		r := rehearse(t, o, adding("SELECT 1", append(claim("extra"), claim("misspelt")...)), finding.Incomplete)
		if contains(t, fmt.Sprint(r.NotCarried), "public.extra"); r.Claims[0].Closed || r.Claims[1].Closed {
			t.Errorf("got %+v", r.Claims)
		}
	})
	t.Run("the project's own command", func(t *testing.T) {
		plan := adding("", claim("t"))
		plan.Baseline.Migrate = psql(t) + " -c '" + start + "'"
		plan.Head.Migrate = plan.Baseline.Migrate + " -c 'REVOKE ALL ON t FROM guest'"
		plan.Changes = []domain.Change{{Path: "db/2.rb", Kind: domain.Added}}
		if r := rehearse(t, o, plan, finding.Passed); !r.Claims[0].Proven || !slices.Equal(r.Applied, []string{"db/2.rb"}) {
			t.Errorf("got %+v", r)
		}
	})
}
