#!/bin/sh
# Regenerates views/*_templ.go and static/app.css. Both are committed, so that
# building Chassis needs neither templ nor Node.js.
set -eu
cd "$(dirname "$0")/.."

go tool templ generate -path views -log-level warn

scripts/need.sh node-modules
BROWSERSLIST_IGNORE_OLD_DATA=1 node_modules/.bin/tailwindcss --input static/source.css --output static/app.css --minify
