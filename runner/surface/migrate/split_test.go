package migrate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Each case joins its statements with |, and gives each one's line.
var splitCases = map[string]string{
	"a;b;;\n\n c":                                  "1 a|1 b|3 c",
	"-- a;\n/* b; /* c; */ d; */ e; -- f":          "2 e",
	`a ';' ''';' ";"";";b`:                         `1 a ';' ''';' ";"";"|1 b`,
	`a '\';b`:                                      `1 a '\'|1 b`,
	`a E'\';' e'\\';b`:                             `1 a E'\';' e'\\'|1 b`,
	`a date'\';b`:                                  `1 a date'\'|1 b`,
	"a E'x' -- y\n '\\';';b":                       "1 a E'x' -- y\n '\\';'|2 b",
	"a $$;$$ $é$ $$; $x$; $é$;b":                   "1 a $$;$$ $é$ $$; $x$; $é$|1 b",
	"a b$c$; $1; d$c$":                             "1 a b$c$|1 $1|1 d$c$",
	"CREATE RULE r AS ON x DO (a; b);c":            "1 CREATE RULE r AS ON x DO (a; b)|1 c",
	"BEGIN; a; END":                                "1 BEGIN|1 a|1 END",
	"select begin atomic; b":                       "1 select begin atomic|1 b",
	"create procedure p() begin atomic end;b":      "1 create procedure p() begin atomic end|1 b",
	"set standard_conforming_strings=off;'\\';';b": "1 set standard_conforming_strings=off|1 '\\';'|1 b",
	"a 'open; b":                                   "1 a 'open; b",
	"a;\n/* open; b":                               "1 a|2 /* open; b",
	"\\restrict abc\na;\n\\unrestrict abc":         "2 a",
	"COPY t FROM stdin;\n1\t';\n\\.\nb;":           "1 COPY t FROM stdin <1\t';\n>|4 b",
	"COPY (SELECT * FROM stdin) TO stdout;\nb":     "1 COPY (SELECT * FROM stdin) TO stdout|2 b",
	"CREATE OR REPLACE FUNCTION f() BEGIN /**/ ATOMIC SELECT CASE WHEN a THEN 1 END AS end; b; END;\nc": "1 CREATE OR REPLACE FUNCTION f() BEGIN /**/ ATOMIC SELECT CASE WHEN a THEN 1 END AS end; b; END|2 c",
}

func TestSplit(t *testing.T) {
	for text, want := range splitCases {
		statements, _, err := split(text, 1)
		var got []string
		for _, s := range statements {
			if got = append(got, fmt.Sprint(s.Line, " ", s.SQL)); s.Copies {
				got[len(got)-1] += " <" + s.Rows + ">"
			}
		}
		if err != nil || strings.Join(got, "|") != want {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestSplitRefusesPsql(t *testing.T) {
	for _, text := range []string{"a;\n\\i other.sql", "a;\n\\c other", "select\n1 \\gexec", "\n\\echo a \\i b", "\n\\set role x", "\nCOPY t FROM stdin; b;"} {
		if _, _, err := split(text, 1); err == nil || err.Line != 2 {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestTransactionControl(t *testing.T) {
	for text, want := range map[string]bool{"BEGIN": true, "start transaction": true, "End": true, "ROLLBACK TO a": false, "DO $$ BEGIN END $$": false} {
		if statements, _, _ := split(text, 1); statements[0].Controls != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

func TestLineAtCountsCharacters(t *testing.T) {
	s := Statement{SQL: "ééé\nx\ny", Line: 7}
	if got := []int{s.LineAt(0), s.LineAt(4), s.LineAt(5), s.LineAt(7)}; !slices.Equal(got, []int{7, 7, 8, 9}) {
		t.Errorf("got %v", got)
	}
}

// FuzzSplit checks that statements are stretches of the text, in order and on
// their lines, and that each is still one statement by itself.
func FuzzSplit(f *testing.F) {
	for text := range splitCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		statements, _, _ := split(text, 1)
		lines, rest, previous := strings.Split(text, "\n"), text, 1
		for _, s := range statements {
			first, _, _ := strings.Cut(s.SQL, "\n")
			_, after, found := strings.Cut(rest, s.SQL)
			if !found || s.SQL == "" || s.Line < previous || !strings.Contains(lines[s.Line-1], first) {
				t.Fatalf("%+v is out of place", s)
			}
			rest, previous = after, s.Line
			if strings.Contains(strings.ToLower(text), "standard_conforming_strings") {
				continue
			}
			if again, _, err := split(s.SQL, 1); err != nil || len(again) != 1 || again[0].SQL != s.SQL {
				t.Fatalf("%q alone gives %+v, %v", s.SQL, again, err)
			}
		}
	})
}
