package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chassis/domain"
	"chassis/programs"
)

const (
	binSetting  = "CHASSIS_POSTGRES_BIN"
	oldestMajor = 14
)

// usualPlaces are where packages put the server, which is often not on PATH.
var usualPlaces = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// installation is a folder that holds postgres and initdb.
type installation struct {
	bin   string
	major int
}

// inspect returns the installations among the folders, in their order.
func inspect(bins ...string) []installation {
	var found []installation
	for _, bin := range bins {
		if _, err := exec.LookPath(filepath.Join(bin, "initdb")); err != nil {
			continue
		}
		out, _ := exec.Command(filepath.Join(bin, "postgres"), "--version").Output() // A broken one prints no version.
		if match := versionLine.FindSubmatch(out); match != nil {
			major, _ := strconv.Atoi(string(match[1])) // The pattern admits only digits.
			found = append(found, installation{bin, major})
		}
	}
	return found
}

// installed returns the installations, best first: the setting's alone, or else
// the one on PATH and then the newest.
func installed() ([]installation, error) {
	if setting := os.Getenv(binSetting); setting != "" {
		return named(setting)
	}
	var bins []string
	for _, pattern := range usualPlaces {
		matches, _ := filepath.Glob(pattern) // The patterns are well formed.
		bins = append(bins, matches...)
	}
	found := inspect(bins...)
	slices.SortStableFunc(found, func(a, b installation) int { return cmp.Compare(b.major, a.major) })
	if onPath, err := exec.LookPath("postgres"); err == nil {
		found = append(inspect(filepath.Dir(onPath)), found...)
	}
	return found, nil
}

// named returns the installations in the setting, which is a list like PATH.
func named(setting string) ([]installation, error) {
	var all []installation
	for _, folder := range filepath.SplitList(setting) {
		bin, err := filepath.Abs(folder)
		found := inspect(bin)
		if err != nil || found == nil {
			return nil, domain.Refuse(domain.Unavailable, "%s names %s, which holds no working postgres and initdb.", binSetting, folder).
				Then("Set it to PostgreSQL's bin folder, or unset it.")
		}
		all = append(all, found...)
	}
	return all, nil
}

// Missing says what to install, if no usable PostgreSQL is there. A wrong setting is another matter, which no installing mends.
func Missing() (programs.Program, bool) {
	found, err := installed()
	return insteadOf(found), err == nil && !slices.ContainsFunc(found, func(in installation) bool { return in.major >= oldestMajor })
}

// insteadOf is what to install beside installations that are all too old.
func insteadOf(found []installation) programs.Program {
	if len(found) > 0 {
		return programs.NewerPostgres
	}
	return programs.Postgres
}

// Nearest returns the bin folder and the major version of the installation that
// is closest to the wanted one, a newer before an older. Zero wants the usual one.
func Nearest(wanted int) (bin string, major int, err error) {
	found, err := installed()
	if err != nil {
		return "", 0, err
	}
	usable := slices.DeleteFunc(slices.Clone(found), func(in installation) bool { return in.major < oldestMajor })
	if len(usable) == 0 {
		return "", 0, domain.Refuse(domain.Unavailable, "Chassis needs PostgreSQL %d or later, and found %s.", oldestMajor, describe(found)).
			Then("Install it with `%s`, or set %s to its bin folder.", programs.Command(insteadOf(found)), binSetting)
	}
	wanted = cmp.Or(wanted, usable[0].major)
	distance := func(in installation) int { return max(in.major-wanted, 100*(wanted-in.major)) }
	best := slices.MinFunc(usable, func(a, b installation) int { return cmp.Compare(distance(a), distance(b)) })
	return best.bin, best.major, nil
}

// binaries returns the bin folder that can run this cluster.
func (f folder) binaries() (string, error) {
	found, err := installed()
	if err != nil {
		return "", err
	}
	version, err := os.ReadFile(f.path(dataFolder, "PG_VERSION"))
	if errors.Is(err, fs.ErrNotExist) {
		if i := slices.IndexFunc(found, func(in installation) bool { return in.major >= oldestMajor }); i >= 0 {
			return found[i].bin, nil
		}
		return "", domain.Refuse(domain.Unavailable, "Chassis needs PostgreSQL %d or later, and found %s.", oldestMajor, describe(found)).
			Then("Install it with `%s`, or set %s to its bin folder, or CHASSIS_DATABASE_URL to a server.", programs.Command(insteadOf(found)), binSetting)
	}
	if err != nil {
		return "", fmt.Errorf("read the database's version: %w", err)
	}
	major := domain.OneLine(strings.TrimSpace(string(version)))
	if i := slices.IndexFunc(found, func(in installation) bool { return strconv.Itoa(in.major) == major }); i >= 0 {
		return found[i].bin, nil
	}
	return "", domain.Refuse(domain.Unavailable, "The database in %s needs PostgreSQL %s, and Chassis found %s.", f, major, describe(found)).
		Then("Install it with `%s`, or set %s to its bin folder. The data has not been changed.", programs.Command(programs.PostgresAt(major)), binSetting)
}

func describe(found []installation) string {
	if len(found) == 0 {
		return "none"
	}
	var each []string
	for _, in := range found {
		each = append(each, fmt.Sprintf("version %d in %s", in.major, in.bin))
	}
	return strings.Join(each, ", ")
}
