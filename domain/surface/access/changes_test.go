package access_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"chassis/domain/surface"
	"chassis/domain/surface/access"
	"chassis/runner/surface/surfacetest"
)

// sentencesFor keeps the changes of one role, or of all.
func sentencesFor(first, second *surface.Snapshot, role string) []string {
	var sentences []string
	for c := range access.Changes(first, second) {
		if role == "" || c.Role == role {
			sentences = append(sentences, c.Sentence())
		}
	}
	return sentences
}

func TestChanges(t *testing.T) {
	t.Parallel()
	shop := openShop(t, surfacetest.Default)
	base := shop.with(t, "")
	for _, tc := range []struct{ sql, role, want string }{
		{"GRANT SELECT (pin) ON shop.staff TO clerk", "", "clerk can now read shop.staff.pin.|gateway can now read shop.staff.pin after SET ROLE clerk.|manager can now read shop.staff.pin."},
		{"GRANT SELECT (pin) ON shop.staff TO clerk; ALTER TABLE shop.staff DISABLE ROW LEVEL SECURITY", "clerk",
			"clerk can now read shop.staff.pin.|clerk can now read every row of the columns id and name of shop.staff."},
		{"GRANT SELECT ON vault.keys TO visitor", "", ""},
		{"GRANT SELECT ON shop.staff TO visitor", "", ""},
		{"GRANT SELECT ON shop.orders TO manager; ALTER TABLE shop.orders ADD note text", "", ""},
		{"CREATE TABLE shop.sales_new PARTITION OF shop.sales FOR VALUES FROM ('2030-01-01') TO ('2031-01-01'); CREATE ROLE idle", "idle", ""},
		{"SET ROLE keeper; CREATE TABLE shop.sales_new PARTITION OF shop.sales FOR VALUES FROM ('2030-01-01') TO ('2031-01-01')", "", ""},
		{"GRANT USAGE ON SCHEMA vault TO clerk", "clerk", "clerk can now use the schema vault.|clerk can now read vault.keys."},
		{"GRANT SELECT ON shop.sales_old TO manager", "", "manager can now read shop.sales_old."},
		{"REVOKE SELECT ON shop.sales FROM manager", "", "manager can no longer read shop.sales."},
		{"GRANT SELECT ON shop.sales TO manager WITH GRANT OPTION", "", "manager can now let others read shop.sales."},
		{"ALTER TABLE shop.sales DISABLE ROW LEVEL SECURITY", "", "manager can now read every row of shop.sales."},
		{"ALTER POLICY own_branch ON shop.sales USING (branch = shop.branch() OR branch IS NULL)", "", "manager can now read more rows of shop.sales."},
		{"CREATE POLICY recent ON shop.sales AS RESTRICTIVE USING (day > '2020-01-01')", "", "manager can no longer read some rows of shop.sales."},
		{"ALTER POLICY own_branch ON shop.sales USING (branch > 0)", "", "manager may now read other rows of shop.sales."},
		{"ALTER POLICY own_branch ON shop.orders WITH CHECK (true)", "clerk", "clerk can now insert every row into shop.orders."},
		{"ALTER VIEW shop.open_orders RESET (security_invoker)", "clerk",
			"clerk can now read every row of shop.open_orders.|clerk can now read more rows of the columns id and total of shop.orders through the view shop.open_orders."},
		{"GRANT EXECUTE ON FUNCTION shop.reset_pin TO visitor", "visitor",
			"visitor can now update shop.staff.pin through the function shop.reset_pin(bigint, character varying).|visitor can now execute shop.reset_pin(bigint, character varying)."},
		{`CREATE OR REPLACE FUNCTION shop.reset_pin(who bigint, why varchar) RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
			AS 'UPDATE shop.staff SET pin = NULL'`, "", "manager may now update other rows of shop.staff.pin through the function shop.reset_pin(bigint, character varying)."},
		{"ALTER ROLE visitor BYPASSRLS", "visitor", "visitor can now read shop.orders.|visitor can now insert into shop.orders."},
		{"ALTER ROLE visitor SUPERUSER", "", "gateway can now do anything, as a superuser, after SET ROLE visitor.|visitor can now do anything, as a superuser."},
		{"CREATE ROLE stranger LOGIN", "", "stranger can now connect to the database " + base.Database.Name + "."},
		{"GRANT SELECT ON pg_authid TO clerk", "clerk", "clerk can now read the built-in relation pg_catalog.pg_authid."},
	} {
		changed := shop.with(t, tc.sql)
		got := sentencesFor(base, changed, tc.role)
		if strings.Join(got, "|") != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", tc.sql, strings.Join(got, "|"), tc.want)
		}
		if back := sentencesFor(changed, base, tc.role); len(back) != len(got) {
			t.Errorf("%s, undone: %q", tc.sql, back)
		}
	}

	t.Run("a function that a policy calls", func(t *testing.T) {
		changed := shop.with(t, "CREATE OR REPLACE FUNCTION shop.branch() RETURNS int LANGUAGE sql STABLE AS 'SELECT 1'")
		if got := sentencesFor(base, changed, "manager"); !slices.Contains(got, "manager may now read other rows of shop.sales.") {
			t.Errorf("got %q", got)
		}
	})
	t.Run("matrix", func(t *testing.T) {
		changed := shop.with(t, `REVOKE SELECT ON shop."Price List" FROM visitor; GRANT SELECT (pin), UPDATE (pin) ON shop.staff TO clerk`)
		whole, cut := access.Tabulate(access.Changes(base, changed), 100), access.Tabulate(access.Changes(base, changed), 2)
		if len(whole.Rows) != 2 || whole.Rows[0].Object != "shop.staff" || len(whole.Rows[0].Cells[0].Changes) != 2 || whole.Omitted != 0 ||
			!slices.Equal(whole.Roles, []string{"clerk", "gateway", "manager", "visitor"}) {
			t.Errorf("got %+v", whole)
		}
		if len(cut.Rows) != 1 || cut.Rows[0].Object != "shop.staff" || cut.Omitted != 3 {
			t.Errorf("the limit did not keep what widens: %+v", cut)
		}
	})
	t.Run("another major version", func(t *testing.T) {
		const printedOtherwise = "CREATE VIEW shop.names AS SELECT name FROM shop.staff WHERE id > 0; GRANT SELECT ON shop.names TO visitor;"
		restored := `ALTER POLICY own_branch ON shop.orders USING (branch = shop.branch() AND state::text = ANY (ARRAY['new'::varchar::text, 'paid'::varchar::text]))`
		if got := sentencesFor(shop.with(t, printedOtherwise), openShop(t, surfacetest.Newer).with(t, printedOtherwise+restored), ""); len(got) > 0 {
			t.Errorf("got %q", got)
		}
	})
}

// large has 30 roles, a view for every tenth table and a definer routine for every twentieth.
func large(tables int) *surface.Snapshot {
	s := &surface.Snapshot{ServerVersion: 150000, Roles: []surface.Role{{Name: "owner"}}}
	grants := func(p surface.Privilege, grantees ...string) (acl surface.ACL) {
		for _, grantee := range grantees {
			acl = append(acl, surface.Grant{Grantee: grantee, Privilege: p})
		}
		return acl
	}
	s.Schemas = []surface.Schema{{Name: "app", Owner: "owner", ACL: grants(surface.Usage, surface.Public)}}
	for i := range 30 {
		s.Roles = append(s.Roles, surface.Role{Name: fmt.Sprint("r", i), Inherit: true})
		if i > 0 {
			s.Memberships = append(s.Memberships, surface.Membership{Role: fmt.Sprint("r", i/3), Member: fmt.Sprint("r", i), Inherit: true, Set: true})
		}
	}
	columns := []surface.Column{{Name: "id"}, {Name: "tenant"}}
	for i := range tables {
		name, role := fmt.Sprint("t", i), fmt.Sprint("r", i%30)
		s.Relations = append(s.Relations, surface.Relation{
			Kind: surface.KindTable, Schema: "app", Name: name, Owner: "owner", Columns: columns, ACL: grants(surface.Select, "owner", role), RowSecurity: true,
			Policies: []surface.Policy{{Name: "p", Command: "ALL", Roles: []string{role}, Using: "(tenant = CURRENT_USER)"}},
		})
		if i%10 == 0 {
			s.Relations = append(s.Relations, surface.Relation{
				Kind: surface.KindView, Schema: "app", Name: "v" + name, Owner: "owner", Columns: columns[:1], ACL: grants(surface.Select, role),
				Definition: "SELECT id FROM app." + name, Reads: []surface.Reference{{Schema: "app", Name: name, Columns: []string{"id"}}},
			})
		}
		if i%20 == 0 {
			s.Routines = append(s.Routines, surface.Routine{
				Kind: surface.KindFunction, Schema: "app", Name: "f" + name, Owner: "owner", Definer: true, Language: "sql",
				ACL: grants(surface.Execute, role), Body: "SELECT id FROM app." + name,
			})
		}
	}
	s.Sort()
	return s
}

func BenchmarkLargeDatabase(b *testing.B) {
	for _, tables := range []int{500, 5000} {
		s := large(tables)
		open := s.Copy()
		for i := range open.Relations {
			open.Relations[i].RowSecurity = false
		}
		for _, job := range []struct {
			name string
			run  func()
		}{
			{"can", func() { _, _ = access.NewAsker(s).Can("r29", "select", "t20") }},
			{"lints", func() { access.Lints(s, access.Options{}) }},
			{"matrix-same", func() { access.Tabulate(access.Changes(s, s), 300) }},
			{"matrix-every-table-differs", func() { access.Tabulate(access.Changes(s, open), 300) }},
		} {
			b.Run(fmt.Sprint(job.name, "/", tables), func(b *testing.B) {
				for b.Loop() {
					job.run()
				}
			})
		}
	}
}
