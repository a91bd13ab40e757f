// Package programs knows the programs that Chassis runs, and the command that installs them on this system.
package programs

import (
	"os"
	"runtime"
	"slices"
	"strings"
)

// Program is one that a package manager can install.
type Program struct {
	// Title is what people call it.
	Title string
	// packages holds its package under each manager, by the manager's name.
	packages map[string]string
}

func program(title, apt, dnf, zypper, apk, pacman, brew, conda string) Program {
	return Program{title, map[string]string{"apt": apt, "dnf": dnf, "zypper": zypper, "apk": apk, "pacman": pacman, "brew": brew, "conda": conda}}
}

// The programs. Each row is a title, and the packages of apt, dnf, zypper, apk, pacman, Homebrew and conda-forge.
var (
	Git        = program("git", "git", "git", "git", "git", "git", "git", "git")
	Bubblewrap = program("bubblewrap", "bubblewrap", "bubblewrap", "bubblewrap", "bubblewrap", "bubblewrap", "bubblewrap", "bubblewrap")
	Go         = program("Go", "golang-go", "golang", "go", "go", "go", "go", "go")
	Npm        = program("npm", "npm", "npm", "npm-default", "npm", "npm", "node", "nodejs")
	Postgres   = program("PostgreSQL", "postgresql", "postgresql-server postgresql-contrib", "postgresql-server postgresql-contrib",
		"postgresql postgresql-contrib", "postgresql", "postgresql@17", "postgresql")
	// NewerPostgres is for a system whose own package is too old.
	NewerPostgres = program("PostgreSQL 14 or later", "", "", "", "", "", "postgresql@17", "postgresql=17")
)

// PostgresAt is one major version, of which pacman has no packages.
func PostgresAt(major string) Program {
	name := "postgresql" + major
	both := name + "-server " + name + "-contrib"
	return program("PostgreSQL "+major, "postgresql-"+major, both, both, name+" "+name+"-contrib", "", "postgresql@"+major, "postgresql="+major)
}

// manager is a system's package manager, known by the file at path. Packages follow its last step.
type manager struct {
	name, path string
	steps      []string
}

var managers = []manager{
	{"apt", "/usr/bin/apt-get", []string{"apt-get update", "apt-get install -y"}},
	{"dnf", "/usr/bin/dnf", []string{"dnf install -y"}},
	{"zypper", "/usr/bin/zypper", []string{"zypper install -y"}},
	{"apk", "/sbin/apk", []string{"apk add"}},
	{"pacman", "/usr/bin/pacman", []string{"pacman -S --needed"}},
}

// system is all that the command depends on.
type system struct {
	mac, root bool
	has       func(path string) bool
}

// Command is one line for a shell, which installs all the programs on this system.
func Command(wanted ...Program) string {
	return system{runtime.GOOS == "darwin", os.Geteuid() == 0, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}}.command(wanted)
}

func (s system) command(wanted []Program) string {
	packages := func(manager string) []string {
		var names []string
		for _, p := range wanted {
			names = append(names, p.packages[manager])
		}
		return names
	}
	if s.mac {
		return "brew install " + strings.Join(packages("brew"), " ")
	}
	for _, m := range managers {
		if names := packages(m.name); s.has(m.path) && !slices.Contains(names, "") {
			steps := slices.Clone(m.steps)
			steps[len(steps)-1] += " " + strings.Join(names, " ")
			return s.asRoot(steps)
		}
	}
	return "conda install -c conda-forge " + strings.Join(packages("conda"), " ")
}

func (s system) asRoot(steps []string) string {
	switch {
	case s.root:
		return strings.Join(steps, " && ")
	case s.has("/usr/bin/sudo"):
		return "sudo " + strings.Join(steps, " && sudo ")
	}
	return "su -l root -c '" + strings.Join(steps, " && ") + "'"
}

// Titles names programs in a sentence, as "git, PostgreSQL and Go".
func Titles(all []Program) string {
	var text strings.Builder
	for i, p := range all {
		switch {
		case i == 0:
		case i == len(all)-1:
			text.WriteString(" and ")
		default:
			text.WriteString(", ")
		}
		text.WriteString(p.Title)
	}
	return text.String()
}
