package migrate

import (
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"chassis/domain/config"
)

type files map[string]string

func (given files) read(dir, format string) (Set, error) {
	tree := fstest.MapFS{}
	for name, text := range given {
		tree[path.Join(dir, name)] = &fstest.MapFile{Data: []byte(text)}
		if target, link := strings.CutPrefix(text, "-> "); link {
			tree[path.Join(dir, name)] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return Read(Place{FS: tree, Path: dir, Shown: "db"}, format)
}

// outline lists the statements, with ! after each migration that has no transaction.
func outline(set Set) string {
	var words []string
	for _, m := range set.Migrations {
		for _, s := range m.Statements {
			words = append(words, s.SQL)
		}
		if m.Transaction == Never {
			words = append(words, "!")
		}
	}
	return strings.Join(words, " ")
}

func TestConventions(t *testing.T) {
	for _, tc := range []struct {
		name, dir, format string
		files             files
		want, says        string
	}{
		{"numbers by value", "m", "sql", files{"10_c.sql": "d", "2_b.sql": "b", "2.1_b.sql": "c", "001.SQL": "a", "z.sql": "e", "._1.sql": "\x00"}, "a b c d e", ""},
		{"what undoes is left out", "m", "sql", files{"1_up.sql": "a", "1_down.sql": "x", "2_scale_down.sql": "b", "down/3.sql": "x", "old/4.sql": "x"}, "a b", "old/4.sql was not applied"},
		{"a folder each", "m", "sql", files{"10_b/up.sql": "b", "9_a/up.sql": "a", "9_a/down.sql": "x"}, "a b", ""},
		{"other tools' marks", "m", "sql", files{"1.sql": "-- +migrate Up\na;\n-- +migrate Down\nx;", "2.sql": "b;\n---- create above / drop below ----\nx"}, "a b", ""},
		{"a dump", ".", "sql", files{"1.sql": "\\restrict k\na;\n\\unrestrict k\n"}, "a", `skipped psql's \restrict, \unrestrict`},
		{"goose", "m", "goose", files{
			"10_b.sql":  "-- +goose NO TRANSACTION\n-- +goose up\nc;\n-- +goose Down\nx 'open",
			"2_a.sql":   "-- +goose Up\n-- +goose StatementBegin\na\n-- +goose StatementEnd\nb;\n-- +goose Down\nx;",
			"3_seed.go": "", "embed.go": "", "3_seed_test.go": "",
		}, "a b c !", "incomplete: db/3_seed.go is a migration"},
		{"goose with variables", "m", "goose", files{"1_a.sql": "-- +goose ENVSUB ON\n-- +goose Up\n${ROLE};"}, "${ROLE}", "incomplete: db/1_a.sql:3 uses ${ROLE}"},
		{"golang-migrate", "m", "golang-migrate", files{"10_b.up.sql": "b", "2_a.up.sql": "a", "2_a.down.sql": "x", "seed.sql": "x"}, "a b", "seed.sql was not applied"},
		{"sqlx by its marker", "m", "sqlx", files{"2_b.up.sql": "-- no-transaction\nb", "2_b.down.sql": "x", "1_a.sql": "a"}, "a b !", ""},
		{"sqlx by its crate", "m", "sqlx", files{"1_a.sql": "a", "../Cargo.toml": ""}, "a", ""},
		{"dbmate", "m", "dbmate", files{
			"1_a.sql": "-- migrate:up\na\n-- migrate:down\nx\n-- migrate:up\nb\n-- migrate:down\n",
			"2_b.sql": "-- migrate:up transaction:false\nc;\n-- migrate:down\nx;",
		}, "a b c !", ""},
		{"flyway", "m", "flyway", files{
			"V10__c.sql": "c", "sub/V2__a.sql": "a", "V2_1__b.sql": "b", "V17.1__d.sql": "d", "V17.1__d.sql.conf": "executeInTransaction=false",
			"V17.10__e.sql": "${flyway:defaultSchema}", "U10__c.sql": "x", "R__b.sql": "g", "R__a.sql": "f", "afterMigrate__grants.sql": "h", "notes.sql": "x",
		}, "a b c d ! public f g h", "notes.sql was not applied"},
		{"flyway from a baseline", "m", "flyway", files{"V1__a.sql": "x", "V2__a.sql": "x", "B2__all.sql": "a", "V3__b.sql": "b"}, "a b", ""},
		{"flyway with classes", "app/src/main/resources/db/migration", "flyway",
			files{"V1__a.sql": "a", "../../../java/db/migration/V2__B.java": ""}, "a", "incomplete: src/main/java/db/migration/V2__B.java"},
		{"flyway with placeholders", "m", "flyway", files{"V1__a.sql": "-- ${not}\n${user}"}, "${user}", "incomplete: db/V1__a.sql:2 uses ${user}"},
		{"prisma", "m", "prisma", files{"20240102_a_b/migration.sql": "c", "20240102_a/migration.sql": "b", "0_init/migration.sql": "a", "0_init/down.sql": "x"}, "a b c", ""},
		{"drizzle", "m", "drizzle", files{
			journal: `{"entries": [{"tag": "1_z"}, {"tag": "0_y"}]}`, "1_z.sql": "a--> statement-breakpoint\nb;", "0_y.sql": "c", "2_x.sql": "x",
		}, "a b c", "2_x.sql was not applied"},
		{"drizzle without a journal", "m", "drizzle", files{"1_a/migration.sql": "a", "1_a/snapshot.json": "{}"}, "a", ""},
		{"supabase", "supabase/migrations", "supabase", files{"20240101_a.sql": "a", "draft.sql": "x"}, "a", "draft.sql was not applied"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			set, err := tc.files.read(tc.dir, "")
			if err != nil || set.Format != tc.format || outline(set) != tc.want {
				t.Fatalf("got %s: %q, %v", set.Format, outline(set), err)
			}
			said := slices.Clone(set.Notes)
			for _, reason := range set.Incomplete {
				said = append(said, "incomplete: "+reason)
			}
			if len(said) != min(len(tc.says), 1) || !strings.Contains(strings.Join(said, ""), tc.says) {
				t.Errorf("it says %q, want %q", said, tc.says)
			}
		})
	}
}

func TestGivenFormatDecides(t *testing.T) {
	for format, want := range map[string]string{"sql": "a b", "supabase": "b a"} {
		if set, err := (files{"2_a.sql": "a", "10_b.sql": "b"}).read("m", format); err != nil || outline(set) != want {
			t.Errorf("%s: got %q, %v", format, outline(set), err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, given := range map[string]files{
		"no folder of migrations at db":      {},
		"holds no SQL":                       {"README.md": "", "1.sql": "-- nothing\n"},
		"db/1_a.go is a migration":           {"1_a.go": ""},
		"Name db/migrations":                 {"seed.sql": "a", "migrations/1_a.sql": "a"},
		"the same version":                   {"V1__a.sql": "a", "V1.0__b.sql": "b"},
		"golang-migrate does not allow":      {"1_a.up.sql": "a", "01_b.up.sql": "b"},
		"db/2_b.sql:1: goose needs":          {"1_a.sql": "-- +goose Up\na;", "2_b.sql": "b"},
		"db/2_b.sql:1: dbmate needs":         {"1_a.sql": "-- migrate:up\na;", "2_b.sql": "b"},
		`db/1_a.sql:4: \i is a command`:      {"1_a.sql": "-- +goose Down\nx;\n-- +goose Up\n\\i b"},
		"db/1.sql:2: the text is not UTF-8":  {"1.sql": "a\n\xe9"},
		"is a link":                          {"1.sql": "-> ../key", "../key": "secret"},
		`lists "gone.sql"`:                   {journal: `{"entries": [{"tag": "gone"}]}`},
		"_journal.json is not drizzle's jou": {journal: "<<<<<<<"},
	} {
		if _, err := given.read("m", ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEncodingsReadAlike(t *testing.T) {
	const clean = "-- +goose Up\nCREATE FUNCTION é() AS $$\nbody\n$$;\n-- +goose Down\nx;\n"
	want, err := files{"1_a.sql": clean}.read("m", "")
	if err != nil {
		t.Fatal(err)
	}
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, text := range []string{"\ufeff" + clean, windows, wide} {
		if got, err := (files{"1_a.sql": text}).read("m", ""); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestSupabaseBehindAnotherTool(t *testing.T) {
	for text, want := range map[string]bool{`REFERENCES "auth"."users"`: true, "auth.uid()": true, "CREATE SCHEMA auth; auth.users": false, "oauth.users": false} {
		if set, err := (files{"1_a/migration.sql": text}).read("m", ""); err != nil || set.Supabase != want {
			t.Errorf("%s: got %v, %v", text, set.Supabase, err)
		}
	}
}

func TestConfigurationKnowsEveryFormat(t *testing.T) {
	if !slices.Equal(Formats(), config.MigrationFormats) {
		t.Errorf("%v differs from %v", Formats(), config.MigrationFormats)
	}
}
