#!/usr/bin/env bash
# Installs Chassis outside the checkout, as a stranger would, and plays the demo to its end.
#
#   check-install.sh [--root] [archive] [clone]
#
# archive, the default, is this machine's. clone is go install from a clone of HEAD. Each is played
# as an ordinary user, which for root means CHECK_USER or else nobody, and with --root as root too.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d /tmp/chassis-install.XXXXXX)
chmod 755 "$work"
demo=
finish() {
	[ -z "$demo" ] || { kill "$demo" && wait "$demo"; } || true
	chmod -R u+w "$work" && rm -rf "$work"
}
trap finish EXIT

fail() {
	echo "FAILED: $*" >&2
	[ -z "${log:-}" ] || tail -n 30 "$log" >&2
	exit 1
}

# The PATH of these checks has no agent CLI.
mkdir "$work/tools"
for tool in git go bwrap sh; do
	! command -v $tool >/dev/null || ln -s "$(command -v $tool)" "$work/tools/$tool"
done

# become USER sets `as`, which runs a command as that user in a new home and a bare environment.
become() {
	home=$(mktemp -d "$work/home.XXXXXX")
	as=(env -i HOME="$home" TMPDIR="$home" PATH="$work/tools" ${CHASSIS_POSTGRES_BIN:+"CHASSIS_POSTGRES_BIN=$CHASSIS_POSTGRES_BIN"})
	if [ "$1" != "$(id -un)" ]; then
		chown "$1" "$home"
		as=(setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups "${as[@]}")
	fi
}

await() {
	for _ in $(seq 3000); do
		! grep -q "$1" "$log" || return 0
		kill -0 "$demo" 2>/dev/null || fail "the demo ended before it printed: $1"
		! grep -q 'The dashboard stays up' "$log" || grep -q "$1" "$log" || fail "the run closed before it printed: $1"
		sleep 0.2
	done
	fail "the demo never printed: $1"
}

# check CHASSIS USER
check() {
	become "$2"
	log=$home.log
	"${as[@]}" "$1" version --json >"$log"
	grep -q "\"commit\":\"$commit\"" "$log" || fail "the binary does not name its commit"

	! "${as[@]}" PATH=/nowhere "$1" demo >"$log" 2>&1 || fail "the demo started without git and go"
	tail -n 1 "$log" | grep -Eq '^  .* git .*go' || fail "no one command installs both git and go"

	(cd "$home" && exec "${as[@]}" "$1" demo --listen 127.0.0.1:0) >"$log" 2>&1 &
	demo=$!
	await 'Answer it on the page'
	local client=("${as[@]}" CHASSIS_HOME="$(echo "$home"/chassis-demo-*/home)") token
	token=$("${client[@]}" "$1" token create demo)
	"${client[@]}" CHASSIS_TOKEN="$token" "$1" answer "$(sed -n 's|.*Answer it on the page: .*/e/||p' "$log")" approve >/dev/null
	await 'The dashboard stays up'
	grep -q '^Done: clean certified' "$log" || fail "the run was not certified"
	kill "$demo"
	wait "$demo" || fail "the demo did not end cleanly"
	demo=
	! compgen -G "$home/chassis-*" || fail "the demo left files behind"
	echo "ok: ${1#"$work"/} as $2"
}

archive() {
	go run ./scripts/dist -out "$work/dist" native >/dev/null
	(cd "$work/dist" && shasum -a 256 -c SHA256SUMS)
	mkdir "$work/archive"
	tar -xzf "$work"/dist/*.tar.gz -C "$work/archive" --strip-components 1
	for file in README.md docs/install.md completions/{chassis.bash,_chassis,chassis.fish}; do
		[ -s "$work/archive/$file" ] || fail "the archive lacks $file"
	done
}

clone() {
	git clone -q "file://$(git rev-parse --absolute-git-dir)" "$work/source"
	git -C "$work/source" checkout -q --detach "$commit"
	# With Go's own defaults, whatever this machine has set.
	(cd "$work/source" && env -u CGO_ENABLED GOFLAGS=-buildvcs=auto GOBIN="$work/clone" go install ./cmd/chassis)
}

umask 022
commit=$(git rev-parse HEAD)
users=("$(id -un)")
[ "$(id -u)" != 0 ] || users=("${CHECK_USER:-nobody}")
if [ "${1:-}" = --root ]; then
	[ "$(id -u)" = 0 ] || fail "--root needs root"
	users+=(root)
	shift
fi
for way in "${@:-archive}"; do
	case $way in
	archive) archive ;;
	clone) clone ;;
	*) fail "$way is neither archive nor clone" ;;
	esac
	for user in "${users[@]}"; do
		check "$work/$way/chassis" "$user"
	done
done
