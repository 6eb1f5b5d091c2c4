# shellcheck shell=bash
# What the scripts share. It changes to the project's root.
# `make up` reads this on macOS too, so what it uses must suit bash 3.2 and BSD's tools.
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

# setting NAME [DEFAULT]: prints a variable as Compose sees it, which is from the shell or else from .env beside its file.
setting() {
  local value=${!1-}
  if [[ -z ${!1+set} && -f .env ]]; then
    value=$(tr -d "\r\"'" <.env | sed -En "s/[[:space:]]+(#.*)?\$//; s/^(export +)?$1 *= *//p" | tail -n 1)
  fi
  echo "${value:-${2-}}"
}

# recipe IMAGE: prints a checksum of the files that an image is made from. The image keeps it as a label.
recipe() {
  local files=("deploy/no-registry/$1.Dockerfile")
  case $1 in
    base) files=(deploy/no-registry/build) ;;
    runtime) files=(deploy/Dockerfile deploy/no-registry/build) ;;
    redis) files+=(deploy/images/redis.Dockerfile) ;;
    jaeger) files+=(deploy/images/jaeger.Dockerfile deploy/no-registry/{build,otlp_bridge.py}) ;;
    model) files+=(deploy/images/{model.Dockerfile,model-requirements.txt,convert_model.py} deploy/no-registry/build) ;;
  esac
  cat "${files[@]}" | cksum | cut -d ' ' -f 1
}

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

# python_into FOLDER REQUIREMENTS
python_into() {
  cmp -s "$2" "$1/requirements.txt" && return
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --requirement "$2"
  cp "$2" "$1/requirements.txt"
}

# The Python packages that tests and linters use.
python_tools() { python_into "$VENV" scripts/requirements.txt; }

# Puts Compose v2 or later first on the PATH, unless scripts/compose finds one already.
current_compose() {
  local version
  version=$(scripts/compose version --short 2>/dev/null) && [[ $version != 1.* ]] && return
  [[ -x $CACHE/compose/bin/docker-compose ]] || conda_into "$CACHE/compose" 'docker-compose>=2'
  PATH=$CACHE/compose/bin:$PATH
}

# some_tests_pass COMMAND...: runs `cargo test`, which by itself succeeds when its filter matches no test.
some_tests_pass() {
  "$@" | awk '{ print; fflush() } /^test result: ok. [1-9]/ { ran = 1 }
    END { if (!ran) { print "No test passed. If none ran, a filter has gone out of date." >"/dev/stderr"; exit 1 } }'
}

# built PROFILE [OPTION...]: builds the workspace and prints the binary's path.
built() {
  cargo build --locked --workspace --profile "$@" >&2 || exit
  echo "${CARGO_TARGET_DIR:-$PWD/target}/${1/dev/debug}/guildhall"
}
