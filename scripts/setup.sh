# shellcheck shell=bash
# What scripts/run and scripts/test share. It prints to stderr only, to leave stdout to ulpgate.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# GCC 16 and CMake 4.4 are not among these, since Debian's own are older.
# shellcheck disable=SC2034
product_packages=(ninja-build libcli11-dev libfmt-dev libhwy-dev nlohmann-json3-dev libdnnl-dev
  libeigen3-dev)

# Installs those of the given packages that are missing. On a system without apt, CMake says what it
# cannot find.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local missing=() as_root=() installed package
  installed=$(dpkg-query -W -f='${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    grep -qxF "$package installed" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}"
} >&2 </dev/null

# configure FOLDER [CMAKE_OPTION...]. A folder that exists keeps its generator.
configure() {
  CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$@" --log-level=WARNING
} >&2
