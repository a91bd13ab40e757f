package migrate

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	flywayVersioned  = regexp.MustCompile(`^([VBU])(\d+(?:[._]\d+)*)(?:__.*)?\.(?i:sql)$`)
	flywayRepeatable = regexp.MustCompile(`^R__.*\.(?i:sql)$`)
	flywayCallback   = regexp.MustCompile(`^(beforeMigrate|beforeEachMigrate|afterEachMigrate|afterVersioned|beforeRepeatables|afterMigrateApplied|afterMigrate)(?:__.*)?\.sql$`)
	placeholder      = regexp.MustCompile(`\$\{[\w.:-]+\}`)
	flywayOutside    = regexp.MustCompile(`(?im)^\s*executeInTransaction\s*=\s*false\s*$`)
	flywayVerbatim   = regexp.MustCompile(`(?im)^\s*placeholderReplacement\s*=\s*false\s*$`)
)

// flywayOrder compares the versions in two names, in which 1, 1.0 and 1_0 are the same.
func flywayOrder(a, b string) int {
	version := func(name string) []string {
		parts := strings.Split(strings.ReplaceAll(flywayVersioned.FindStringSubmatch(path.Base(name))[2], "_", "."), ".")
		for len(parts) > 0 && strings.Trim(parts[len(parts)-1], "0") == "" {
			parts = parts[:len(parts)-1]
		}
		return parts
	}
	return slices.CompareFunc(version(a), version(b), compareNumbers)
}

// flywayFiles sorts the files by their prefix, or by their event if they are callbacks.
func (f *folder) flywayFiles() map[string][]string {
	kind := func(name string) string {
		base := path.Base(name)
		if event := flywayCallback.FindStringSubmatch(base); event != nil {
			return event[1]
		}
		if flywayVersioned.MatchString(base) || flywayRepeatable.MatchString(base) {
			return base[:1]
		}
		return ""
	}
	names := f.choose(func(name string) bool { return kind(name) != "" })
	description := func(name string) string {
		return strings.ReplaceAll(strings.TrimSuffix(path.Base(name), path.Ext(name)), "_", " ")
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(description(a), description(b)) })
	files := map[string][]string{}
	for _, name := range names {
		files[kind(name)] = append(files[kind(name)], name)
	}
	return files
}

func (f *folder) flyway() error {
	files := f.flywayFiles()
	versioned := files["V"]
	slices.SortStableFunc(versioned, flywayOrder)
	for i := 1; i < len(versioned); i++ {
		if flywayOrder(versioned[i-1], versioned[i]) == 0 {
			return f.sameVersion(versioned[i-1], versioned[i])
		}
	}
	// A new database starts from the latest baseline, which stands for all up to its version.
	if len(files["B"]) > 0 {
		baseline := slices.MaxFunc(files["B"], flywayOrder)
		versioned = slices.DeleteFunc(versioned, func(name string) bool { return flywayOrder(name, baseline) <= 0 })
		versioned = append([]string{baseline}, versioned...)
	}
	each := func(names []string) (all []string) {
		for _, name := range names {
			all = append(append(append(all, files["beforeEachMigrate"]...), name), files["afterEachMigrate"]...)
		}
		return all
	}
	for _, name := range slices.Concat(files["beforeMigrate"], each(versioned), files["afterVersioned"], files["beforeRepeatables"],
		each(files["R"]), files["afterMigrateApplied"], files["afterMigrate"]) {
		if err := f.addFlyway(name); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) addFlyway(name string) (err error) {
	settings := ""
	if slices.Contains(f.names, name+".conf") {
		if settings, err = f.text(name + ".conf"); err != nil {
			return err
		}
	}
	return f.add(name, func(f *folder, m *Migration, text string) ([]part, *Error) {
		m.Repeatable, m.Callback = flywayRepeatable.MatchString(path.Base(name)), flywayCallback.MatchString(path.Base(name))
		if flywayOutside.MatchString(settings) {
			m.Transaction = Never
		}
		if !flywayVerbatim.MatchString(settings) {
			text = strings.ReplaceAll(text, "${flyway:defaultSchema}", "public")
			f.findVariable(m, text, placeholder)
		}
		return []part{{text, 1}}, nil
	})
}
