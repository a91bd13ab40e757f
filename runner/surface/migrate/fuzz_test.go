package migrate

import (
	"errors"
	"io/fs"
	"path"
	"reflect"
	"strings"
	"testing"

	"chassis/domain"
)

// A folder of two files is read as every format, and as the one that it is taken for.
func FuzzLayouts(f *testing.F) {
	f.Add("2_a.sql", "-- +goose Up\n-- +goose StatementBegin\na\n-- +goose StatementEnd\nb;\n-- +goose Down\nx;", "10_b.sql", "-- +goose NO TRANSACTION\n-- +goose ENVSUB ON\n-- +goose up\n${c};")
	f.Add("1_a.sql", "-- migrate:up transaction:false\na;\n-- migrate:down\nx;", "2.sql", "-- +migrate Up\nb;\n---- create above / drop below ----\nx")
	f.Add("2_b.up.sql", "-- no-transaction\nb", "2_b.down.sql", "x")
	f.Add("V17.1__d.sql", "${flyway:defaultSchema};", "V17.1__d.sql.conf", "executeInTransaction=false")
	f.Add("B2__all.sql", "a", "sub/R__b.sql", "\\restrict k\nb;")
	f.Add("0_init/migration.sql", "a", "migration_lock.toml", `provider = "postgresql"`)
	f.Add(journal, `{"entries": [{"tag": "1_z"}]}`, "1_z.sql", "a--> statement-breakpoint\nb;")
	f.Fuzz(func(t *testing.T, firstName, first, secondName, second string) {
		if !fs.ValidPath(firstName) || !fs.ValidPath(secondName) || strings.HasPrefix(firstName+"/", secondName+"/") || strings.HasPrefix(secondName, firstName+"/") || firstName == "." || secondName == "." {
			return // no file system holds these
		}
		given := files{firstName: first, secondName: second}
		for _, format := range append(Formats(), "") {
			set, err := given.read("m", format)
			if again, _ := given.read("m", format); !reflect.DeepEqual(set, again) {
				t.Fatalf("as %q, a second reading differs", format)
			}
			if at, ok := errors.AsType[*Error](err); ok && (at.File == "" || at.Line < 1 || at.Message == "") {
				t.Fatalf("as %q, there is no position in %v", format, err)
			} else if _, refused := errors.AsType[*domain.Refusal](err); err != nil && !ok && !refused {
				t.Fatalf("as %q: %v", format, err)
			}
			for _, m := range set.Migrations {
				text, found := map[string]string{path.Join("db", firstName): first, path.Join("db", secondName): second}[m.File]
				previous, lines := 1, strings.Count(text, "\n")+strings.Count(text, "\r")+1
				for _, s := range m.Statements {
					if !found || s.SQL == "" || s.Line < previous || s.Line > lines {
						t.Fatalf("as %q, %+v is out of place in %s", format, s, m.File)
					}
					previous = s.Line
				}
			}
		}
	})
}
