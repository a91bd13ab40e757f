package drift

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"chassis/domain/surface"
)

// The comparison of real databases is tested in runner/surface/capture, with this package's testdata.

func base() *surface.Snapshot {
	s := &surface.Snapshot{
		Format: surface.Format, ServerVersion: 150008, Bootstrap: "root", Database: surface.Database{Name: "app", Owner: "root"},
		Roles:   []surface.Role{{Name: "root", Superuser: true}, {Name: "guest"}},
		Schemas: []surface.Schema{{Name: "public", Owner: "root", ACL: surface.ACL{{Grantee: surface.Public, Privilege: surface.Usage}}}},
		Relations: []surface.Relation{
			{Kind: surface.KindTable, Schema: "public", Name: "people", Owner: "root", Columns: []surface.Column{{Name: "email", Type: "text"}}},
		},
	}
	s.Sort()
	return s
}

func edited(edit func(*surface.Snapshot)) *surface.Snapshot {
	s := base()
	edit(s)
	s.Sort()
	return s
}

func guestWith(privileges ...surface.Privilege) *surface.Snapshot {
	return edited(func(s *surface.Snapshot) {
		for _, privilege := range privileges {
			s.Relations[0].ACL = append(s.Relations[0].ACL, surface.Grant{Grantee: "guest", Privilege: privilege})
		}
	})
}

func TestAcceptingOneDriftDoesNotAcceptALaterOne(t *testing.T) {
	first := Compare(base(), guestWith(surface.Select), Options{}).Differences
	if len(first) != 1 || first[0].Sentence != "In production, `guest` can read `public.people`; the migrations do not allow this." {
		t.Fatalf("got %+v", first)
	}
	options := Options{Accept: []Accepted{{ID: first[0].ID, Reason: "Known."}}}
	if report := Compare(base(), guestWith(surface.Select), options); len(report.Differences) != 0 || len(report.Accepted[0].Differences) != 1 {
		t.Errorf("the accepted drift is not shown as that: %+v", report)
	}
	if report := Compare(base(), guestWith(surface.Select, surface.Delete), options); len(report.Differences) != 1 || len(report.Accepted[0].Differences) != 0 {
		t.Errorf("a wider grant passed as accepted: %+v", report)
	}
}

func TestIgnoreRules(t *testing.T) {
	production := edited(func(s *surface.Snapshot) {
		s.Relations[0].Columns[0].NotNull = true
		s.Schemas = append(s.Schemas, surface.Schema{Name: "audit", Owner: "root"})
		s.Relations = append(s.Relations, surface.Relation{Kind: surface.KindTable, Schema: "audit", Name: "log", Owner: "root"})
	})
	for _, tc := range []struct {
		rule Rule
		want []string
	}{
		{Rule{Pattern: "audit.*"}, []string{"audit", "audit.log"}},
		{Rule{Pattern: "audit"}, []string{"audit"}},
		{Rule{Pattern: "public.people"}, []string{"public.people.email"}},
		{Rule{Pattern: "*", Kind: surface.KindTable}, []string{"audit.log"}},
		{Rule{Pattern: "audit.l.g"}, nil},
		{Rule{Pattern: "([\xff"}, nil},
		{Rule{}, nil},
	} {
		report := Compare(base(), production, Options{Ignore: []Rule{tc.rule}})
		var got []string
		for _, d := range report.Ignored[0].Differences {
			got = append(got, d.Object)
		}
		if !slices.Equal(got, tc.want) || len(report.Differences) != 3-len(got) {
			t.Errorf("%+v ignored %q and left %d, want %q", tc.rule, got, len(report.Differences), tc.want)
		}
	}
}

func TestReportsHaveNoNullAndLeaveTheSnapshotsAlone(t *testing.T) {
	for _, production := range []*surface.Snapshot{base(), guestWith(surface.Select), edited(func(s *surface.Snapshot) { s.Relations = nil })} {
		clone := edited(func(s *surface.Snapshot) { s.Migrator = "root" })
		before := clone.Digest() + production.Digest()
		text, err := json.Marshal(Compare(clone, production, Options{Ignore: []Rule{{Pattern: "x"}}, Accept: []Accepted{{ID: "y"}}}))
		if err != nil || strings.Contains(string(text), "null") || clone.Digest()+production.Digest() != before {
			t.Errorf("got %s, %v", text, err)
		}
	}
}

func TestAnUnreadableKindIsAGapAndNotDrift(t *testing.T) {
	clone := edited(func(s *surface.Snapshot) { s.Objects = []surface.Object{{Kind: surface.KindPublication, Name: "feed"}} })
	production := edited(func(s *surface.Snapshot) {
		s.NotCompared = []surface.Gap{{Kind: surface.KindPublication, Unreadable: true}}
	})
	if report := Compare(clone, production, Options{}); len(report.Differences) != 0 || !report.Incomplete() {
		t.Errorf("got %+v", report)
	}
}

func TestOnlyAPowerlessReaderIsExcused(t *testing.T) {
	for _, bypass := range []bool{false, true} {
		production := edited(func(s *surface.Snapshot) {
			s.CapturedBy, s.Roles = "reader", append(s.Roles, surface.Role{Name: "reader", Login: true, BypassRLS: bypass})
		})
		if report := Compare(base(), production, Options{}); (len(report.Differences) == 1) != bypass || (len(report.Ignored) == 1) == bypass {
			t.Errorf("with BYPASSRLS %v, got %+v", bypass, report)
		}
	}
}

func TestTheReaderMayBeLetIn(t *testing.T) {
	for privilege, want := range map[surface.Privilege]int{surface.Connect: 0, surface.Create: 1} {
		production := edited(func(s *surface.Snapshot) {
			s.CapturedBy, s.Roles = "reader", append(s.Roles, surface.Role{Name: "reader", Login: true})
			s.Database.ACL = surface.ACL{{Grantee: "reader", Privilege: privilege}}
		})
		if found := Compare(base(), production, Options{}).Differences; len(found) != want {
			t.Errorf("with %s, got %+v", privilege, found)
		}
	}
}

func TestTakingOverEverythingIsNotMigrating(t *testing.T) {
	ownedBy := func(owner string, creator string) *surface.Snapshot {
		return edited(func(s *surface.Snapshot) {
			s.Roles[0].CloneOnly = true
			if s.Role(owner) == nil {
				s.Roles = append(s.Roles, surface.Role{Name: owner})
			}
			if creator != "" {
				s.Database.ACL = surface.ACL{{Grantee: creator, Privilege: surface.Create}}
			}
			s.Relations[0].Owner, s.Relations[0].ACL = owner, surface.ACL{{Grantee: "guest", Privilege: surface.Select}}
			s.Relations = append(s.Relations, surface.Relation{Kind: surface.KindTable, Schema: "public", Name: "pay", Owner: owner})
		})
	}
	for _, tc := range []struct{ owner, creator, want string }{
		{"heir", "", "public.pay owner, public.people owner, heir existence"},
		{"heir", "heir", ""},
		{"heir", surface.Public, "database granted to PUBLIC"},
		{"guest", "guest", "guest ownership"},
	} {
		var got []string
		for _, d := range Compare(ownedBy("root", ""), ownedBy(tc.owner, tc.creator), Options{}).Differences {
			got = append(got, d.Object+" "+d.Attribute)
		}
		if strings.Join(got, ", ") != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}

func TestWhatAMigrationGivesASuppliedRole(t *testing.T) {
	guest := func(role surface.Role) *surface.Snapshot {
		role.Name = "guest"
		return edited(func(s *surface.Snapshot) { *s.Role("guest"), s.Setup.Roles = role, []string{"guest"} })
	}
	timeout := []surface.Setting{{Name: "statement_timeout", Value: "3s"}}
	for _, tc := range []struct {
		clone, production surface.Role
		want              string
	}{
		{surface.Role{BypassRLS: true}, surface.Role{BypassRLS: true, Login: true, Settings: timeout}, ""},
		{surface.Role{BypassRLS: true}, surface.Role{Login: true}, "bypassrls"},
		{surface.Role{CloneOnly: true, Settings: timeout}, surface.Role{Login: true}, "setting statement_timeout"},
	} {
		var got []string
		for _, d := range Compare(guest(tc.clone), guest(tc.production), Options{}).Differences {
			got = append(got, d.Attribute)
		}
		if strings.Join(got, ", ") != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}

func TestTheOlderPublicSchemaIsNoDriftAcrossVersionsOnly(t *testing.T) {
	for version, want := range map[int]int{140010: 0, 150008: 1} {
		production := edited(func(s *surface.Snapshot) {
			s.ServerVersion = version
			s.Schemas[0].ACL = append(s.Schemas[0].ACL, surface.Grant{Grantee: surface.Public, Privilege: surface.Create})
		})
		clone := edited(func(s *surface.Snapshot) { s.Schemas[0].Owner = "pg_database_owner" })
		if found := Compare(clone, production, Options{}).Differences; len(found) != want {
			t.Errorf("against %d, got %+v", version, found)
		}
	}
}

func TestSpellingsThatMeanSomethingElseStayDifferent(t *testing.T) {
	c := &comparison{clone: base(), production: &surface.Snapshot{ServerVersion: 180000}}
	for _, tc := range [][2]string{
		{`x = 'A'`, `x = 'a'`},
		{`x = 'a  b'`, `x = 'a b'`},
		{`"X" = 1`, `x = 1`},
		{`((a OR b) AND c)`, `(a OR (b AND c))`},
		{`SELECT app.f(t.x) FROM app.t`, `SELECT f(x) FROM app.t`},
		{`SELECT a.x, b.x FROM a, b`, `SELECT x, x FROM a, b`},
		{`SELECT 'a'::text AS one`, `SELECT 'a'::text AS two`},
		{`(ARRAY['a'::varchar])::text[]`, `ARRAY[('b'::varchar)::text]`},
		{`x = '--' AND y`, `x = '--' AND z`},
	} {
		if c.sameSQL(tc[0], tc[1]) {
			t.Errorf("%s passes for %s", tc[0], tc[1])
		}
	}
}

func TestLooserConditions(t *testing.T) {
	c := &comparison{clone: base(), production: base()}
	for _, tc := range []struct {
		clone, production string
		want              Effect
	}{
		{`(a AND b AND c)`, `(c AND a)`, Widens},
		{`(a OR b)`, `b`, Narrows},
		{`a`, `false`, Narrows},
		{`(a AND b)`, `(b AND a)`, None},
		{`(NOT a)`, `(NOT (a OR b))`, Changes},
		{`( SELECT a FROM t WHERE x)`, `( SELECT a FROM t WHERE x OR y)`, Changes},
	} {
		if got := c.looser(tc.clone, tc.production); got != tc.want {
			t.Errorf("%s to %s: got %s, want %s", tc.clone, tc.production, got, tc.want)
		}
	}
}

func TestADamagedExpressionIsNotCarried(t *testing.T) {
	for _, using := range []string{`true); SELECT (1`, `true) WITH CHECK (true`, `x = 'open`, `true -- rest`, `$a$ open`} {
		production := edited(func(s *surface.Snapshot) {
			s.Relations[0].Policies = []surface.Policy{{Name: "p", Command: "ALL", Roles: []string{"guest"}, Using: using}}
		})
		if statements, notCarried := CarryAuthority(base(), production); statements != nil || len(notCarried) != 1 {
			t.Errorf("%s gave %q and %q", using, statements, notCarried)
		}
	}
}
