package migrate

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// The formats that the package refers to by name.
const (
	plainSQL      = "sql"
	goose         = "goose"
	golangMigrate = "golang-migrate"
	flyway        = "flyway"
	prisma        = "prisma"
	drizzle       = "drizzle"
	dbmate        = "dbmate"
	sqlx          = "sqlx"
	supabase      = "supabase"
)

var conventions = map[string]func(*folder) error{
	plainSQL: (*folder).plain, goose: (*folder).goose, golangMigrate: (*folder).golangMigrate,
	flyway: (*folder).flyway, prisma: (*folder).folders, drizzle: (*folder).drizzle,
	dbmate: (*folder).dbmate, sqlx: (*folder).sqlx, supabase: (*folder).supabase,
}

// Formats lists the names of the formats, sorted.
func Formats() []string { return slices.Sorted(maps.Keys(conventions)) }

var (
	gooseUp      = regexp.MustCompile(`(?im)^--\s*\+goose\s+up\s*$`)
	dbmateUp     = regexp.MustCompile(`(?m)^--\s*migrate:up\b`)
	drizzleState = regexp.MustCompile(`^[^/]+/snapshot\.json$`)
)

// recognise goes from the marks that only one tool leaves to those that several share.
func (f *folder) recognise() (string, error) {
	switch {
	case slices.Contains(f.names, journal), f.has(drizzleState):
		return drizzle, nil
	case f.has(inOwnFolder):
		return prisma, nil
	case slices.ContainsFunc(f.names, func(name string) bool { return isSQL(name) && flywayVersioned.MatchString(path.Base(name)) }):
		return flyway, nil
	}
	rust := f.exists("../Cargo.toml")
	for _, name := range f.names {
		if !numbered.MatchString(name) {
			continue
		}
		text, err := f.text(name)
		switch {
		case err != nil:
			return "", err
		case gooseUp.MatchString(text):
			return goose, nil
		case dbmateUp.MatchString(text):
			return dbmate, nil
		}
		rust = rust || strings.HasPrefix(text, sqlxNoTransaction)
	}
	switch {
	case path.Base(path.Dir(f.Path)) == supabase && f.has(numbered):
		return supabase, nil
	case rust && f.has(numbered):
		return sqlx, nil
	case f.has(numberedUp):
		return golangMigrate, nil
	}
	return plainSQL, nil
}

func (f *folder) has(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(f.names, pattern.MatchString)
}

func (f *folder) exists(name string) bool {
	_, err := fs.Stat(f.FS, path.Join(f.Path, name))
	return err == nil
}

func isSQL(name string) bool { return strings.EqualFold(path.Ext(name), ".sql") }

// MayRead reports whether Read may want a file's content, and not only its name.
func MayRead(name string) bool {
	return isSQL(name) || strings.HasSuffix(name, ".sql.conf") || strings.HasSuffix(name, journal)
}

// Resembles reports whether a file is named like a migration in any language.
func Resembles(name string) bool { return isSQL(name) || program.MatchString(path.Base(name)) }

// program matches the name of a migration that is written in something other than SQL.
var program = regexp.MustCompile(`^(?:\d|[Vv]\d.*__|R__|m\d{8}).*\.(?:go|java|kt|scala|groovy|[cm]?[jt]s|py|rb|php|cs|exs|rs|sh|ps1|psql|pgsql)$`)

func (f *folder) findPrograms() {
	const sentence = "%s is a migration that Chassis cannot apply as SQL."
	for _, name := range f.names {
		if program.MatchString(path.Base(name)) && !strings.HasSuffix(name, "_test.go") {
			f.incomplete(sentence, f.show(name))
		}
	}
	// Maven and Gradle keep Flyway's classes in a tree that mirrors the resources.
	before, after, found := strings.Cut("/"+f.Path, "/src/main/resources/")
	if !found {
		return
	}
	for _, language := range []string{"java", "kotlin", "scala", "groovy"} {
		// Most projects have no such folder.
		_ = fs.WalkDir(f.FS, path.Join(".", before, "src/main", language, after), func(name string, entry fs.DirEntry, err error) error {
			if err == nil && program.MatchString(entry.Name()) {
				_, short, _ := strings.Cut(name, "src/main/")
				f.incomplete(sentence, "src/main/"+short)
			}
			return err
		})
	}
}

var (
	usesAuth  = regexp.MustCompile(`(?i)\bauth"?\."?(?:(?:uid|jwt)"?\s*\(|users\b)`)
	makesAuth = regexp.MustCompile(`(?i)\bcreate\s+schema\s+(?:if\s+not\s+exists\s+)?"?auth\b`)
)

// expectsSupabase finds the platform behind another tool: its auth schema is used, and never made.
func (f *folder) expectsSupabase() bool {
	used := false
	for _, m := range f.set.Migrations {
		for _, statement := range m.Statements {
			if makesAuth.MatchString(statement.SQL) {
				return false
			}
			used = used || usesAuth.MatchString(statement.SQL)
		}
	}
	return used
}
