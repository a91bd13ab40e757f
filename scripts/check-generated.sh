#!/bin/sh
# Fails when a generated file, or go.mod, is not what its source gives.
set -eu
cd "$(dirname "$0")/.."

sums() { find views static -name '*_templ.go' -o -name app.css | sort | xargs cksum; }

before=$(sums)
scripts/generate.sh
if [ "$before" != "$(sums)" ]; then
	echo "Generated files were out of date, and have been regenerated. Commit them:" >&2
	git status --short views static >&2
	exit 1
fi
go mod tidy -diff
go -C bench mod tidy -diff
echo "Generated files are current."
