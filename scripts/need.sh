#!/bin/sh
# Installs those of the named things that this machine lacks, and says so.
# System packages come from apt, dnf or Homebrew; tools for tests go under .cache.
set -eu
cd "$(dirname "$0")/.."

lint_version=2.12.2
newer_postgres=18

has() { command -v "$1" >/dev/null 2>&1; }

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	elif has sudo; then
		sudo "$@"
	else
		echo "That takes root. Run this as root, then try again: $*" >&2
		exit 2
	fi
}

# install WHAT APT DNF BREW
install() {
	echo "$1 is missing, so it is being installed."
	# shellcheck disable=SC2086 # Each argument is a list of words.
	if has apt-get; then
		[ -n "${updated:-}" ] || as_root apt-get update -qq
		updated=yes
		as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $2 >/dev/null
	elif has dnf; then
		as_root dnf install -y -q $3
	elif has brew; then
		brew install $4
	else
		echo "There is no apt, dnf or Homebrew here. Install $1 yourself, then try again." >&2
		exit 2
	fi
}

# conda_forge FOLDER PACKAGE fails when there is no client for conda-forge.
conda_forge() {
	for client in micromamba mamba conda; do
		if has $client; then
			echo "Installing $2 from conda-forge into $1."
			rm -rf "$1"
			$client create -y -q -p "$PWD/$1" --override-channels -c conda-forge "$2" >/dev/null
			return
		fi
	done
	return 1
}

has_postgres() {
	for initdb in "${CHASSIS_POSTGRES_BIN:-}/initdb" /usr/lib/postgresql/*/bin/initdb \
		/opt/homebrew/opt/postgresql*/bin/initdb /usr/local/opt/postgresql*/bin/initdb; do
		[ ! -x "$initdb" ] || return 0
	done
	has initdb
}

for thing; do
	case $thing in
	git)
		has git || install git git git git
		;;
	postgres)
		has_postgres || install PostgreSQL postgresql "postgresql-server postgresql-contrib" "postgresql@$newer_postgres"
		;;
	sandbox)
		[ "$(uname)" != Linux ] || has bwrap || install bubblewrap bubblewrap bubblewrap bubblewrap
		;;
	chromium)
		has chromium || has chromium-browser || has google-chrome ||
			install Chromium "chromium fonts-liberation" chromium "--cask chromium"
		# Only Debian has the shell, and any version but the browser's own would upgrade that.
		if ! has chromium-headless-shell && version=$(dpkg-query -Wf '${Version}' chromium-common 2>/dev/null) &&
			apt-cache show "chromium-headless-shell=$version" 2>/dev/null | grep -q '^Package'; then
			(install "Chromium's headless shell" "chromium-headless-shell=$version" "" "") ||
				echo "Without it the tests use the whole browser, which is slower." >&2
		fi
		;;
	cc)
		has gcc || has clang || install "A C compiler" "gcc libc6-dev" gcc gcc
		;;
	curl)
		has curl || install curl curl curl curl
		;;
	pgbouncer)
		has pgbouncer || [ -x /usr/sbin/pgbouncer ] || install PgBouncer pgbouncer pgbouncer pgbouncer
		;;
	node)
		has npm || install Node.js "nodejs npm" "nodejs npm" node
		;;
	node-modules)
		if ! cmp -s package.json node_modules/.installed; then
			scripts/need.sh node
			echo "Installing Tailwind and axe-core into node_modules."
			npm install --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error
			cp package.json node_modules/.installed
		fi
		;;
	namespaces)
		has ip || [ -x /usr/sbin/ip ] || [ -x /sbin/ip ] || install iproute2 iproute2 iproute iproute2
		;;
	newer-postgres)
		if [ -z "${CHASSIS_TEST_NEWER_POSTGRES_BIN:-}" ] && [ ! -x .cache/postgres-newer/bin/postgres ]; then
			conda_forge .cache/postgres-newer "postgresql=$newer_postgres" || {
				echo "PostgreSQL $newer_postgres could not be had from conda-forge, so surfaces are tested on one major version only." >&2
				echo "To test two, install micromamba, or set CHASSIS_TEST_NEWER_POSTGRES_BIN to the folder of its programs." >&2
				[ -z "${CI:-}" ] || exit 2
			}
		fi
		;;
	golangci-lint)
		# conda-forge's build does not report its version, so a file records it.
		if [ ! -f ".cache/lint/installed-$lint_version" ]; then
			conda_forge .cache/lint "golangci-lint=$lint_version" || {
				echo "Building golangci-lint $lint_version into .cache/lint."
				GOBIN=$PWD/.cache/lint/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version"
			}
			touch ".cache/lint/installed-$lint_version"
		fi
		;;
	*)
		echo "scripts/need.sh does not know $thing." >&2
		exit 2
		;;
	esac
done
