# shellcheck shell=bash
# Functions that install what the build needs, for tools/run and .ci/run.

# Installs those of the given Debian or Ubuntu packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so you must install the equivalents of: $*"
    return
  fi
  local missing=() sudo=() package
  for package in "$@"; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing with ${sudo:+sudo }apt-get: ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# Installs a dependency group of pyproject.toml into build/venv.
install_python_group() {
  local stamp=build/venv/$1.toml
  cmp -s pyproject.toml "$stamp" && return
  echo "Installing the Python packages of the group '$1' into build/venv"
  [[ -x build/venv/bin/python ]] || python3 -m venv build/venv
  build/venv/bin/python -m pip install -q 'pip>=25.1'
  build/venv/bin/python -m pip install -q --group "$1"
  cp pyproject.toml "$stamp"
}
