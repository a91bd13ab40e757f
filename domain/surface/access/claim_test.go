package access_test

import (
	"strings"
	"testing"

	"chassis/domain/surface/access"
	"chassis/runner/surface/surfacetest"
)

func TestClaims(t *testing.T) {
	t.Parallel()
	shop := openShop(t, surfacetest.Default)
	production := shop.with(t, `CREATE ROLE courier; CREATE ROLE robot; GRANT SELECT ON shop.sales_old TO visitor;
		ALTER DEFAULT PRIVILEGES FOR ROLE keeper GRANT DELETE ON TABLES TO visitor`)
	clone := shop.clone(t,
		`CREATE ROLE courier; CREATE ROLE robot; CREATE ROLE tester; GRANT manager TO courier;
		 ALTER DEFAULT PRIVILEGES FOR ROLE keeper GRANT TRUNCATE, DELETE ON TABLES TO visitor;`,
		`GRANT SELECT (pin) ON shop.staff TO clerk; GRANT USAGE ON SCHEMA vault TO tester; GRANT UPDATE (pin) ON shop.staff TO manager;
		 ALTER ROLE robot SUPERUSER; CREATE ROLE newcomer IN ROLE clerk; SET ROLE keeper; CREATE TABLE shop.fresh (id int); GRANT SELECT ON shop.fresh TO visitor`)
	for _, tc := range []struct {
		claim string
		want  access.Verdict
		said  string
	}{
		{"clerk select shop.orders", access.Confirmed, "In production, clerk can read shop.orders"},
		{"visitor select shop.sales_old", access.Confirmed, "In production"},
		{"manager select shop.sales_old", access.Confirmed, "through its parent"},
		{"clerk select shop.staff.pin", access.NotYetDeployed, "A committed migration"},
		{"manager update shop.staff.pin", access.NotYetDeployed, "A committed migration"},
		{"visitor select shop.fresh", access.NotYetDeployed, "visitor can read shop.fresh"},
		{"newcomer select shop.orders", access.NotYetDeployed, "newcomer can read"},
		{"robot select vault.keys", access.NotYetDeployed, "A committed migration"},
		{"visitor delete shop.fresh", access.NotYetDeployed, "which production has too"},
		{"visitor truncate shop.fresh", access.Downgraded, "Production has no object shop.fresh."},
		{"visitor delete shop.sales_old", access.Downgraded, "is not granted to visitor"},
		{"visitor truncate shop.orders", access.Downgraded, "TRUNCATE on shop.orders is not granted to visitor"},
		{"courier select shop.sales", access.Downgraded, "courier has no USAGE on the schema shop"},
		{"tester usage vault", access.Downgraded, "Production has no role tester."},
		{"visitor select shop.orders", access.Refuted, "no permissive policy"},
		{"clerk select vault.keys", access.Refuted, "no USAGE"},
		{"clerk select shop.imagined", access.Refuted, "Production has no object shop.imagined."},
		{"clerk peek shop.orders", access.Unknown, "is not a privilege"},
	} {
		words := strings.Fields(tc.claim)
		j := access.CheckClaim(clone, production, access.Claim{Role: words[0], Privilege: words[1], Object: words[2]})
		if j.Verdict != tc.want || !strings.Contains(j.Sentence+j.ProductionFact, tc.said) ||
			(j.ProductionFact != "") != (tc.want == access.Downgraded) || (j.Clone == nil || j.Production == nil) != (tc.want == access.Unknown) {
			t.Errorf("%s: got %+v", tc.claim, j)
		}
	}

	claim := access.Claim{Role: "courier", Privilege: "read", Object: "sales"}
	j := access.CheckClaim(clone, nil, claim)
	if j.Verdict != access.Unknown || j.Production != nil || !j.Clone.CloneOnly || !strings.Contains(strings.Join(j.Clone.Because, " "), "manager (from the clone's set-up)") {
		t.Errorf("without production: %+v, %+v", j, j.Clone)
	}
	if j := access.CheckClaim(nil, production, claim); j.Verdict != access.Unknown {
		t.Errorf("without a clone, a no settles nothing: %+v", j)
	}
	claim.Role = "manager"
	if j := access.CheckClaim(nil, production, claim); j.Verdict != access.Confirmed {
		t.Errorf("without a clone, a yes is enough: %+v", j)
	}
}
