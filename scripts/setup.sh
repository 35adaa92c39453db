# shellcheck shell=bash
# Sourced by the other scripts: moves to the repository root and defines their set-up steps.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

BUILD_PACKAGES=(
  flatbuffers-compiler ninja-build pkg-config
  libcli11-dev libcsv-dev libflatbuffers-dev libgmock-dev libgtest-dev libhwy-dev
  libjpeg-dev libminizip-dev libpng-dev libprotozero-dev nlohmann-json3-dev zlib1g-dev
)
VENV=${SNUGFIT_VENV:-build/venv}
export SNUGFIT=$PWD/build/release/snugfit

# Installs those of the named Debian packages that are missing.
install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    if ! dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -x installed >/dev/null; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2
}

# Installs requirements/$1.txt into the virtual environment, and puts that first on the PATH.
use_python() {
  if [[ ! -x $VENV/bin/pip ]]; then
    install_packages python3-venv
    python3 -m venv "$VENV"
  fi
  PATH=$(realpath "$VENV")/bin:$PATH
  pip install --quiet --disable-pip-version-check --no-compile -r "requirements/$1.txt" >&2
}

# Builds preset $1. Further arguments go to `cmake --build`.
build() {
  install_packages "${BUILD_PACKAGES[@]}"
  cmake --preset "$1" --log-level=WARNING >/dev/null
  cmake --build --preset "$1" --parallel "$(nproc)" "${@:2}" >&2
}

build_program() {
  build release --target snugfit_cli
}
