#!/usr/bin/env bash
# Installs learnd as users do, outside the checkout, and runs it: from a wheel that is built from
# the sdist, and from a git URL, which sees only what is committed. Needs `make .venv/dev`.
set -euo pipefail
project="$(cd "$(dirname "$0")/.." && pwd)"
uv="$project/.venv/bin/uv"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

check() {
  local name="$1" source="$2" bin="$scratch/$1/bin"
  "$uv" venv --quiet --python "$project/.venv/bin/python" "$name"
  "$uv" pip install --quiet --compile-bytecode --python "$bin/python" "$source"

  local as_user=(env -i "PATH=$bin:$PATH" "HOME=$scratch/user" "LEARND_HOME=$scratch/home")
  "${as_user[@]}" learnd demo >"$name.log" 2>&1 || { cat "$name.log"; exit 1; }
  "${as_user[@]}" learnd service install --dry-run | grep -F "$bin/python" >/dev/null
  # Every committed file that is meant to ship, the units and other data among them.
  git -C "$project" ls-files daemon clients protos systemd launchd | "${as_user[@]}" python -P -c '
import sys, sysconfig
from pathlib import Path

for line in sys.stdin.read().splitlines():
    top, rest = line.split("/", 1)
    folder = "learnd_units" if top in ("systemd", "launchd") else ""
    if not Path(sysconfig.get_path("purelib"), folder, rest).is_file():
        sys.exit(f"{line} was not installed")
'
  echo "$name: installed, ran the demo and found its files"
}

# With no option, uv builds the wheel from the sdist.
"$uv" build --quiet --out-dir dist "$project"
check wheel dist/*.whl
# A clone, so that the URL needs no quoting, whatever the checkout is called.
git clone --quiet --bare "$project" source.git
check git "git+file://$scratch/source.git@$(git -C "$project" rev-parse HEAD)"
