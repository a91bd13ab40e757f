package drift

import (
	"slices"
	"strings"
	"testing"
)

func FuzzDefinition(f *testing.F) {
	for _, seed := range []string{
		`((owner = CURRENT_USER) OR ((status)::text = ANY ((ARRAY['a'::varchar, 'b'::varchar])::text[])))`,
		`((a >= 1) AND (a <= 2)) AND "B ""c""" <> E'\''`, `SELECT t.a, 'x'::text AS text FROM t /* a /* b */ */ -- c`, `$f$ ) $f$ || $1`, `a) OR (true`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if !contained(sql) {
			_, _ = canonical(sql), identifiers(sql)
			return
		}
		// Text that is put between brackets for a server must not get out of them.
		want := slices.Concat([]string{"("}, scan(sql), []string{")"})
		if got := scan("(" + sql + ")"); !slices.Equal(got, want) {
			t.Fatalf("in brackets it reads as %q", got)
		}
		nodes := canonical(sql)
		if !implies(nodes, nodes) {
			t.Fatal("it does not imply itself")
		}
		if implies(canonical("true"), nodes) && !strings.Contains(lower(sql), "true") {
			t.Fatal("it is taken to hold for every row")
		}
	})
}
