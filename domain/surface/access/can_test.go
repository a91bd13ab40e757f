package access_test

import (
	"slices"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/domain/surface/access"
	"chassis/runner/surface/surfacetest"
)

const oddities = `
CREATE ROLE "Night Shift";
SET ROLE keeper;
CREATE TABLE shop."User" (id int); CREATE TABLE vault.staff_notes (id int); CREATE TABLE shop.staff_notes (id int);
CREATE TYPE shop.size AS ENUM ('small');
CREATE FUNCTION shop.fit(shop.size, timestamptz) RETURNS int RETURN 1; CREATE FUNCTION shop.fit(int[]) RETURNS int RETURN 1;
CREATE VIEW shop.roster AS SELECT name AS who FROM shop.staff WHERE pin IS NOT NULL;
CREATE VIEW shop.totals AS SELECT branch, sum(total) FROM shop.orders GROUP BY branch;
CREATE RULE swallow AS ON DELETE TO shop.totals DO INSTEAD NOTHING;
CREATE VIEW shop.loop AS SELECT 1 AS n; CREATE VIEW shop.pool AS SELECT n FROM shop.loop; CREATE OR REPLACE VIEW shop.loop AS SELECT n FROM shop.pool;
CREATE TABLE shop.slips (n serial); GRANT INSERT ON shop.slips TO visitor;
GRANT ALL ON shop.roster, shop.totals, shop.loop TO visitor;
CREATE FUNCTION shop.dump() RETURNS jsonb LANGUAGE sql SECURITY DEFINER SET search_path = vault AS 'SELECT to_jsonb(k) FROM keys k';
CREATE FUNCTION shop.run(q text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS 'BEGIN EXECUTE q; END';
CREATE PROCEDURE shop.tidy() LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
  -- DELETE FROM shop.staff;
  DELETE FROM shop.orders WHERE total = 0; INSERT INTO shop.sales (day) VALUES (now());
END $$;
REVOKE ALL ON ROUTINE shop.dump, shop.run, shop.tidy FROM PUBLIC;
GRANT EXECUTE ON ROUTINE shop.dump, shop.run, shop.tidy TO visitor;`

func TestQuestions(t *testing.T) {
	t.Parallel()
	shop := openShop(t, surfacetest.Default)
	s := shop.with(t, oddities)
	t.Run("answers", func(t *testing.T) { answers(t, s) })
	t.Run("names", func(t *testing.T) { names(t, s) })
	t.Run("refusals", func(t *testing.T) { refusals(t, s) })
	t.Run("both surfaces", func(t *testing.T) { bothSurfaces(t, s) })
}

func answers(t *testing.T, s *surface.Snapshot) {
	for _, tc := range []struct {
		role, privilege, object string
		allowed                 bool
		reach                   access.Reach
		said                    string
	}{
		{"clerk", "select", "shop.staff", true, access.Partly, "but only the columns id and name, and only the rows"},
		{"clerk", "select", "shop.staff.pin", false, access.No, "clerk has SELECT only on the columns id and name."},
		{"clerk", "select", "vault.keys", false, access.No, "clerk has no USAGE on the schema vault"},
		{"gateway", "read", `"Price List"`, true, access.Yes, "gateway is a member of visitor, so it may SET ROLE visitor."},
		{"visitor", "select", "orders.id", true, access.NoRows, "no permissive policy for SELECT applies to visitor"},
		{"visitor", "insert", "slips", true, access.Yes, "leaves n to its default fails, because visitor has no USAGE on the sequence shop.slips_n_seq."},
		{"visitor", "insert", "orders", false, access.No, "Row security rejects every row"},
		{"visitor", "select", "staff", false, access.Indirectly, "but can reach the column name through the view shop.roster."},
		{"visitor", "select", "staff.pin", false, access.No, "whose statements cannot be read from their text: shop.run(text)."},
		{"visitor", "update", "staff.name", false, access.Indirectly, "with the rights of its owner, keeper."},
		{"visitor", "update", "totals", false, access.No, "is not updatable"},
		{"visitor", "delete", "totals", true, access.Yes, "A trigger or a rule"},
		{"visitor", "select", "loop", false, access.No, "in terms of itself"},
		{"visitor", "select", "keys.secret", false, access.Indirectly, "may reach it through the function shop.dump()"},
		{"visitor", "delete", "orders", false, access.Indirectly, "through the procedure shop.tidy()"},
		{"visitor", "insert", "sales.day", false, access.Indirectly, "shop.tidy() is SECURITY DEFINER"},
		{"visitor", "insert", "sales.branch", false, access.No, "is not granted"},
		{"manager", "write", "staff.pin", false, access.Indirectly, "shop.reset_pin(bigint, character varying)"},
		{"manager", "update", "staff.branch", false, access.No, "is not granted"},
		{"manager", "select", "sales_old", false, access.Indirectly, "through its parent shop.sales"},
		{"clerk", "write", "orders", true, access.Partly, "clerk can insert into shop.orders"},
		{"keeper", "maintain", "orders", true, access.Yes, "keeper owns shop.orders"},
		{"clerk", "usage", "size", true, access.Yes, "granted to PUBLIC"},
		{"PUBLIC", "usage", "size", false, access.No, "PUBLIC has no USAGE on the schema shop"},
		{"gateway", "connect", "database", true, access.Yes, "CONNECT on the database"},
		{"clerk", "connect", s.Database.Name, false, access.No, "clerk may not log in."},
		{"nobody", "select", "orders", false, access.No, "The role nobody does not exist."},
		{"clerk", "select", "shop.nothing", false, access.No, "The object shop.nothing does not exist."},
	} {
		a, err := access.NewAsker(s).Can(tc.role, tc.privilege, tc.object)
		all := a.Sentence + "\n" + strings.Join(a.Because, "\n")
		if err != nil || a.Allowed != tc.allowed || a.Reach != tc.reach || !strings.Contains(all, tc.said) || a.CloneOnly {
			t.Errorf("%+v: got %t, %s, %v:\n%s", tc, a.Allowed, a.Reach, err, all)
		}
	}
}

func names(t *testing.T, s *surface.Snapshot) {
	for _, tc := range [][3]string{
		{"Select", " SHOP.Orders ", "shop.orders"},
		{"select", "orders.TOTAL", "shop.orders.total"},
		{"select", `shop."Price List"."Net.Price"`, `shop."Price List"."Net.Price"`},
		{"select", "User", `shop."User"`},
		{"select", "TABLE shop.orders", "shop.orders"},
		{"read", "vault", "vault"},
		{"usage", "schema shop", "shop"},
		{"execute", "reset_pin", "shop.reset_pin(bigint, character varying)"},
		{"execute", "shop.reset_pin (who INT8,why varchar(20))", "shop.reset_pin(bigint, character varying)"},
		{"execute", "fit(size, timestamptz)", "shop.fit(shop.size, timestamp with time zone)"},
		{"execute", "fit(shop.size, timestamp with time zone)", "shop.fit(shop.size, timestamp with time zone)"},
		{"execute", "function fit(int[])", "shop.fit(integer[])"},
		{"execute", "branch()", "shop.branch()"},
		{"usage", "plpgsql", "plpgsql"},
	} {
		for _, role := range []string{"Night Shift", `"Night Shift"`} {
			if a, err := access.NewAsker(s).Can(role, tc[0], tc[1]); err != nil || a.Missing != "" || a.Object != tc[2] || a.Role != "Night Shift" {
				t.Errorf("%s %q: got %+v, %v", role, tc, a, err)
			}
		}
	}
	for _, object := range []string{"fit(text)", "fit()", `"ORDERS"`, "orders.nothing"} {
		if a, err := access.NewAsker(s).Can("CLERK", "execute", object); err != nil || a.Missing != "object" {
			t.Errorf("%s: got %+v, %v", object, a, err)
		}
	}
}

func refusals(t *testing.T, s *surface.Snapshot) {
	for _, tc := range [][4]string{
		{"clerk", "select", "staff_notes", "may mean table shop.staff_notes or table vault.staff_notes"},
		{"clerk", "execute", "fit", "may mean function shop.fit("},
		{"clerk", "execute", "orders", "EXECUTE does not apply to the table shop.orders. Ask about SELECT,"},
		{"clerk", "delete", "orders.id", "does not apply to the column"},
		{"clerk", "peek", "orders", "is not a privilege"},
		{"", "select", "orders", "names no role"},
		{"clerk", "select", "", "is not an object's name"},
		{"clerk", "select", "a.b.c.d", "is not an object's name"},
		{"clerk", "select", `"open`, "is not an object's name"},
		{"clerk", "select", "orders; drop table x", "is not an object's name"},
		{"clerk", "select", "pg_catalog.pg_authid", "belongs to the server"},
		{"clerk", "select", strings.Repeat("x", 3000), "longer than"},
	} {
		_, err := access.NewAsker(s).Can(tc[0], tc[1], tc[2])
		if !domain.IsRefusal(err, domain.Invalid) && !domain.IsRefusal(err, domain.TooLarge) || !strings.Contains(err.Error(), tc[3]) {
			t.Errorf("%.80q: got %v", tc, err)
		}
	}
}

func bothSurfaces(t *testing.T, production *surface.Snapshot) {
	clone := production.Copy()
	clone.Database.Name = "scratch"
	if c, p, err := access.CanOnBoth(clone, production, "gateway", "connect", production.Database.Name); err != nil || !c.Allowed || !p.Allowed {
		t.Errorf("production's name does not stand for the clone: %+v, %+v, %v", c, p, err)
	}
	clone.Relation("vault", "keys").Schema = "shop"
	clone.Sort()
	if _, _, err := access.CanOnBoth(clone, production, "clerk", "select", "keys"); !domain.IsRefusal(err, domain.Invalid) {
		t.Errorf("one name for two tables: got %v", err)
	}
}

func TestARoleThatCanGrantItselfMoreReachesItIndirectly(t *testing.T) {
	t.Parallel()
	surfacetest.EachVersion(t, func(t *testing.T, version surfacetest.Version) {
		shop := openShop(t, version)
		s := shop.with(t, "CREATE ROLE recruiter CREATEROLE;")
		if s.Major() >= 16 {
			if a, _ := access.NewAsker(s).Can("recruiter", "select", "orders"); a.Reach != access.No {
				t.Errorf("CREATEROLE alone: %+v", a)
			}
			s = shop.with(t, "CREATE ROLE recruiter; GRANT keeper TO recruiter WITH ADMIN true, INHERIT false, SET false;")
		}
		a, err := access.NewAsker(s).Can("recruiter", "select", "vault.keys")
		if err != nil || a.Allowed || a.Reach != access.Indirectly || !slices.ContainsFunc(a.Ways, func(w access.Way) bool { return w.How == access.AfterSelfGrant && w.As == "keeper" }) {
			t.Errorf("got %+v, %v", a, err)
		}
		shop.Exec(t, "SET SESSION AUTHORIZATION recruiter; GRANT keeper TO recruiter; SET ROLE keeper; SELECT FROM vault.keys")
	})
}

func FuzzQuestionsAndDefinitions(f *testing.F) {
	for _, seed := range []string{"", "(", `"`, "'", "e'", "SELECT FROM", "SELECT a, FROM s.t x WHERE (", "(a AND) OR NOT", "UPDATE s.t SET", "INSERT INTO s.t (", "s.f(a(", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var all surface.ACL
		for _, p := range []surface.Privilege{surface.Select, surface.Update, surface.Execute} {
			all = append(all, surface.Grant{Grantee: surface.Public, Privilege: p})
		}
		s := &surface.Snapshot{
			ServerVersion: 150000, Roles: []surface.Role{{Name: "r"}},
			Relations: []surface.Relation{
				{Kind: surface.KindTable, Schema: "s", Name: "t", ACL: all, Columns: []surface.Column{{Name: "a"}}, RowSecurity: true,
					Policies: []surface.Policy{{Command: "ALL", Roles: []string{surface.Public}, Using: text}}},
				{Kind: surface.KindView, Schema: "s", Name: "v", Owner: "r", ACL: all, Definition: text, Reads: []surface.Reference{{Schema: "s", Name: "t"}}},
			},
			Routines: []surface.Routine{{Kind: surface.KindFunction, Schema: "s", Name: "f", Owner: "r", ACL: all, Definer: true, Body: text}},
		}
		if a, err := access.NewAsker(s).Can("r", "select", "s.t"); err != nil || !a.Allowed {
			t.Errorf("got %+v, %v", a, err)
		}
		if _, err := access.NewAsker(s).Can("r", "execute", text); err != nil && !domain.IsRefusal(err, domain.Invalid) && !domain.IsRefusal(err, domain.TooLarge) {
			t.Error(err)
		}
		if len(slices.Collect(access.Changes(s, s.Copy()))) > 0 && strings.ToValidUTF8(text, "") == text {
			t.Error("a snapshot differs from its copy")
		}
	})
}
