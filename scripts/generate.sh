#!/bin/sh
# Regenerates views/*_templ.go and static/app.css. Both are committed, so that
# building Chassis needs neither templ nor Node.js.
set -eu
cd "$(dirname "$0")/.."

go tool templ generate -path views -log-level warn

if ! cmp -s package.json node_modules/.installed; then
	if ! command -v npm >/dev/null; then
		echo "Tailwind comes from npm, which is missing. Install Node.js 20 or later." >&2
		exit 2
	fi
	echo "Installing Tailwind into node_modules."
	npm install --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error
	cp package.json node_modules/.installed
fi
BROWSERSLIST_IGNORE_OLD_DATA=1 node_modules/.bin/tailwindcss --input static/source.css --output static/app.css --minify
