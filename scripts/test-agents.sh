#!/bin/sh
# Runs the tests that drive the real agent CLIs against a scripted model server.
# They get an empty environment, a throwaway home and a network with only loopback.
#
#   scripts/test-agents.sh [-run REGEXP] [PACKAGE...]
#   scripts/test-agents.sh -exec COMMAND...     for instance: -exec codex exec --help
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
cd "$root"
if [ "$(uname)" != Linux ] || ! command -v unshare >/dev/null; then
	echo "These tests need Linux, with unshare (util-linux) and ip (iproute2)." >&2
	exit 2
fi
scripts/install-agents.sh

work=$(mktemp -d /tmp/agents.XXXXXX)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
mkdir "$work/home" "$work/tmp" "$work/tools"
# A private Postgres that root starts runs as another user, who must reach its folder.
chmod 755 "$work"
chmod 1777 "$work/tmp"

# Tools are linked one by one, because the folders that hold them may hold a user's own CLIs.
for tool in go git bwrap chromium chromium-browser google-chrome pg_config; do
	if path=$(command -v "$tool"); then
		ln -s "$path" "$work/tools/$tool"
	fi
done

isolated() {
	inside='PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"'
	if [ "$(id -u)" = 0 ]; then
		set -- unshare --net sh -c "$inside" sh "$@"
	else
		# Raising loopback takes root in the namespace; the tests then run as the user again.
		set -- unshare --net --map-root-user sh -c "$inside" sh \
			unshare --map-user="$(id -u)" --map-group="$(id -g)" "$@"
	fi
	env -i HOME="$work/home" TMPDIR="$work/tmp" LANG=C.UTF-8 \
		PATH="$root/.cache/agents/bin:$work/tools:/usr/bin:/bin" \
		CHASSIS_TEST_AGENTS="$root/.cache/agents/bin" \
		GOCACHE="$(go env GOCACHE)" GOMODCACHE="$(go env GOMODCACHE)" \
		GOFLAGS=-buildvcs=false GOPROXY=off GOTOOLCHAIN=local \
		DISABLE_TELEMETRY=1 DISABLE_AUTOUPDATER=1 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 \
		OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 \
		"$@"
}

# The toolchain that builds this module may be newer than the go on PATH.
ln -sf "$(go env GOROOT)/bin/go" "$work/tools/go"

pattern='^TestAgents'
case ${1:-} in
-exec)
	shift
	cd "$work/home"
	isolated "$@"
	exit
	;;
-run)
	pattern=$2
	shift 2
	;;
esac
if [ $# = 0 ]; then
	# shellcheck disable=SC2046 # Package folders have no spaces.
	set -- $(git grep --untracked -l '^//go:build.*agents' -- '*_test.go' | sed 's|/[^/]*$||; s|^|./|' | sort -u)
fi

status=0
for package; do
	echo "== $package"
	go test -c -tags agents -o "$work/agents.test" "$package"
	(cd "$package" && isolated "$work/agents.test" -test.run "$pattern" -test.v -test.timeout 20m) || status=1
done
exit $status
