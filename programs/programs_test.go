package programs

import (
	"slices"
	"testing"
)

func TestCommandFitsTheSystem(t *testing.T) {
	with := func(paths ...string) func(string) bool {
		return func(path string) bool { return slices.Contains(paths, path) }
	}
	for _, tc := range []struct {
		on     system
		wanted []Program
		want   string
	}{
		{system{root: true, has: with("/usr/bin/apt-get", "/usr/bin/sudo")}, []Program{Git, Postgres, Go}, "apt-get update && apt-get install -y git postgresql golang-go"},
		{system{has: with("/usr/bin/apt-get", "/usr/bin/sudo")}, []Program{PostgresAt("15")}, "sudo apt-get update && sudo apt-get install -y postgresql-15"},
		{system{has: with("/usr/bin/apt-get")}, []Program{Bubblewrap}, "su -l root -c 'apt-get update && apt-get install -y bubblewrap'"},
		{system{has: with("/usr/bin/dnf", "/usr/bin/sudo")}, []Program{Postgres, Go}, "sudo dnf install -y postgresql-server postgresql-contrib golang"},
		{system{root: true, has: with("/sbin/apk")}, []Program{PostgresAt("16")}, "apk add postgresql16 postgresql16-contrib"},
		{system{root: true, has: with("/usr/bin/pacman")}, []Program{Git, Postgres}, "pacman -S --needed git postgresql"},
		{system{root: true, has: with("/usr/bin/pacman")}, []Program{PostgresAt("15")}, "conda install -c conda-forge postgresql=15"},
		{system{mac: true, has: with("/usr/bin/sudo")}, []Program{Postgres, Npm}, "brew install postgresql@17 node"},
		{system{has: with()}, []Program{Git, Go}, "conda install -c conda-forge git go"},
	} {
		if got := tc.on.command(tc.wanted); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", Titles(tc.wanted), got, tc.want)
		}
	}
}
