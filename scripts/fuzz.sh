#!/bin/sh
# Runs every fuzz target in turn, for FUZZTIME each. FUZZ, a pattern over "folder Name", chooses among them.
# An input that fails is saved under the package's testdata/fuzz, and is a seed once it is committed.
set -eu
cd "$(dirname "$0")/.."

targets=$(git grep --untracked -o '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go' | sed 's|/[^/]*:func | |' | grep -E "${FUZZ:-.}") || {
	echo "No fuzz target matches ${FUZZ:-}." >&2
	exit 2
}
failed=
while read -r folder name; do
	echo "== $folder $name"
	go test -vet=off -run '^$' -fuzz "^$name\$" -fuzztime "${FUZZTIME:-15s}" -fuzzminimizetime 2s ${FUZZPARALLEL:+-parallel "$FUZZPARALLEL"} "./$folder" </dev/null ||
		failed="$failed $folder:$name"
done <<END
$targets
END
[ -z "$failed" ] || {
	echo "Failed:$failed" >&2
	exit 1
}
