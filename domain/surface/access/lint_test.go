package access_test

import (
	"fmt"
	"strings"
	"testing"

	"chassis/domain/surface/access"
	"chassis/runner/surface/surfacetest"
)

func describe(lints []access.Lint) string {
	var all []string
	for _, l := range lints {
		all = append(all, fmt.Sprint(l.Severity, " ", l.Rule, " ", l.Object, " ", l.Roles))
		if l.CloneOnly {
			all[len(all)-1] += " clone-only"
		}
	}
	return strings.Join(all, "|")
}

func TestLints(t *testing.T) {
	t.Parallel()
	shop := openShop(t, surfacetest.Default)
	const (
		anon     = "CREATE ROLE anon; GRANT USAGE ON SCHEMA shop TO anon;"
		prices   = `shop."Price List"`
		resetPin = "shop.reset_pin(bigint, character varying)"
		ownView  = "SET ROLE keeper; CREATE VIEW shop.names AS SELECT name FROM shop.staff;"
	)
	for _, tc := range []struct{ sql, exposed, want string }{
		{"", "", ""},

		{"", "visitor", "high row_security_off " + prices + " [visitor]"},
		{anon + "GRANT SELECT ON " + prices + " TO anon", "", "high row_security_off " + prices + " [anon]"},
		{"GRANT SELECT ON " + prices + " TO clerk", "", "medium row_security_off " + prices + " [clerk manager]"},
		{"ALTER TABLE shop.staff DISABLE ROW LEVEL SECURITY", "", "high row_security_off shop.staff [clerk manager]"},
		{"GRANT SELECT ON shop.sales_old TO visitor", "", "high row_security_off shop.sales_old [visitor]"},
		{anon + "GRANT SELECT ON vault.keys, shop.orders TO anon", "", ""},

		{"ALTER POLICY own_branch ON shop.orders WITH CHECK (1 = 1)", "", "medium always_true_policy shop.orders [clerk]"},
		{"CREATE POLICY p ON shop.orders USING (id > 0 OR NOT false)", "", "high always_true_policy shop.orders [public]"},
		{"CREATE POLICY p ON shop.orders FOR SELECT USING (true)", "", "low always_true_policy shop.orders [public]"},
		{`CREATE POLICY p ON shop.orders AS RESTRICTIVE USING (true); CREATE POLICY q ON shop.orders TO keeper USING (true);
			CREATE POLICY r ON shop.orders USING (id = id AND true); CREATE POLICY s ON shop.orders USING (state = 'x OR true')`, "", ""},

		{"ALTER FUNCTION shop.reset_pin RESET search_path", "", "high definer_search_path " + resetPin + " []"},
		{"ALTER FUNCTION shop.reset_pin SET search_path = shop, pg_temp; GRANT CREATE ON SCHEMA shop TO visitor", "", "high definer_search_path " + resetPin + " [visitor]"},
		{"ALTER FUNCTION shop.reset_pin SET search_path = shop", "", "low definer_search_path " + resetPin + " []"},
		{"ALTER FUNCTION shop.reset_pin SET search_path = shop, pg_temp", "", ""},
		{"ALTER FUNCTION shop.reset_pin SET search_path = ''", "", ""},

		{"GRANT EXECUTE ON FUNCTION shop.reset_pin TO PUBLIC", "", "high definer_public_execute " + resetPin + " [public]"},
		{anon + "GRANT EXECUTE ON FUNCTION shop.reset_pin TO anon", "", "high definer_public_execute " + resetPin + " [anon]"},
		{"CREATE FUNCTION shop.t() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = '' AS 'BEGIN END'", "", ""},

		{ownView + "GRANT SELECT ON shop.names TO visitor", "", "medium view_bypasses_row_security shop.names [visitor]"},
		{ownView + "GRANT SELECT ON shop.names TO PUBLIC; ALTER VIEW shop.names SET (security_barrier)", "", "low view_bypasses_row_security shop.names [clerk manager visitor]"},
		{ownView + "GRANT SELECT ON shop.names TO clerk; ALTER VIEW shop.names SET (security_invoker)", "", ""},
		{ownView + "GRANT SELECT ON shop.names TO clerk; ALTER TABLE shop.staff FORCE ROW LEVEL SECURITY; ALTER POLICY own_branch ON shop.staff TO clerk, keeper", "", ""},
	} {
		lints := access.Lints(shop.with(t, tc.sql), access.Options{ExposedRoles: strings.Fields(tc.exposed)})
		if got := describe(lints); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", tc.sql, got, tc.want)
		}
		for _, l := range lints {
			if !strings.Contains(l.Sentence, l.Object) || l.Remedy == "" {
				t.Errorf("badly worded: %+v", l)
			}
		}
	}

	clone := shop.clone(t, "CREATE ROLE anon; ALTER DEFAULT PRIVILEGES FOR ROLE keeper GRANT DELETE ON TABLES TO anon;",
		"GRANT USAGE ON SCHEMA shop TO anon; GRANT SELECT ON shop.sales_old TO anon")
	want := "high row_security_off " + prices + " [anon] clone-only|high row_security_off shop.sales_old [anon]"
	if got := describe(access.Lints(clone, access.Options{})); got != want {
		t.Errorf("on a clone:\n got %s\nwant %s", got, want)
	}
}
