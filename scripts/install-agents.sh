#!/bin/sh
# Installs the pinned agent CLIs under .cache/agents, and links them in its bin
# folder. It starts none of them: scripts/test-agents.sh does, in isolation.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
pins=$root/scripts/agents/package.json
dest=$root/.cache/agents

if cmp -s "$pins" "$dest/installed.json" && [ -x "$dest/bin/node" ]; then
	exit 0
fi
if ! command -v npm >/dev/null; then
	echo "The agent CLIs come from npm, which is missing. Install Node.js 20 or later." >&2
	exit 2
fi

echo "Installing into .cache/agents:"
sed -n 's/^    "\(.*\)": "\(.*\)".*/  \1 \2/p' "$pins"
rm -rf "$dest/bin" "$dest/installed.json"
mkdir -p "$dest/bin"
cp "$pins" "$dest/package.json"
(cd "$dest" && npm install --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error)

link() {
	if [ ! -x "$2" ]; then
		echo "npm did not install $2. The pinned CLIs need Linux with glibc, on x64 or arm64." >&2
		exit 2
	fi
	ln -s "$2" "$dest/bin/$1"
}

# Claude Code and opencode choose their binary in an install script, which did not run.
platform=$(node -p 'process.platform + "-" + process.arch')
modules=$dest/node_modules
link claude "$modules/@anthropic-ai/claude-code-$platform/claude"
link opencode "$modules/opencode-$platform/bin/opencode"
link codex "$modules/.bin/codex"
link gemini "$modules/.bin/gemini"
link node "$(node -p process.execPath)"
cp "$pins" "$dest/installed.json"
