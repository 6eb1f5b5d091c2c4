# shellcheck shell=bash
# What the scripts share. It changes to the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Outside the checkout, so that every clone shares it.
CACHE=${GUILDHALL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/guildhall}
VENV=$CACHE/venv
PATH=$PATH:$CACHE/tools/bin:$CACHE/debian/usr/bin:$VENV/bin

fail() {
  echo "$*" >&2
  exit 2
}

has() { command -v "$1" >/dev/null; }
has_docker() { docker info >/dev/null 2>&1; }
has_image() { docker image inspect "$1" >/dev/null 2>&1; }

as_root() { if [[ $EUID = 0 ]]; then "$@"; else sudo "$@"; fi; }

# read_debian_lists PROGRAM PACKAGE
read_debian_lists() {
  has apt-get || fail "$1 is not installed. Install the package $2, and run this again."
  as_root apt-get update -qq || echo "Some package lists could not be read; trying the others." >&2
}

# from_debian PROGRAM PACKAGE
from_debian() {
  has "$1" && return
  read_debian_lists "$@"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$2" >/dev/null
}

# out_of_debian PROGRAM PACKAGE: takes one program from a package whose installation would start a server.
out_of_debian() {
  has "$1" && return
  read_debian_lists "$@"
  mkdir -p "$CACHE/debian"
  (cd "$CACHE/debian" && apt-get download -qq "$2" && dpkg --extract "$2"_*.deb . && rm "$2"_*.deb)
}

# conda_into FOLDER PACKAGE...
conda_into() {
  has micromamba || fail "This needs ${*:2}. Install micromamba, which fetches that, and run this again."
  local verb=create
  [[ ! -d $1/conda-meta ]] || verb=install
  micromamba "$verb" --quiet --yes --prefix "$1" --channel conda-forge "${@:2}"
}

# from_conda PROGRAM [PACKAGE]
from_conda() { has "$1" || conda_into "$CACHE/tools" "${2:-$1}"; }

# The Python packages that tests and linters use.
python_tools() {
  cmp --silent scripts/requirements.txt "$VENV/requirements.txt" && return
  python3 -m venv "$VENV"
  "$VENV/bin/pip" install --quiet --requirement scripts/requirements.txt
  cp scripts/requirements.txt "$VENV"
}

# built PROFILE [OPTION...]: builds the workspace and prints the binary's path.
built() {
  cargo build --locked --workspace --profile "$@" >&2 || exit
  echo "${CARGO_TARGET_DIR:-$PWD/target}/${1/dev/debug}/guildhall"
}
