# The set-up that the scripts in this folder share. Source it. Every step is quick once it is done.
# All that it makes is in the checkout, under .venv* and build/, but for the system's packages.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
test_build=$root/build/test

library_packages=(
  ca-certificates clang gcc libc6-dev pkg-config python3-venv
  libjansson-dev libjpeg-dev liblz4-dev libpng-dev libwebp-dev libxxhash-dev
  libarchive-dev libbson-dev libcsv-dev libstb-dev libtiff-dev libutf8proc-dev zlib1g-dev
)
test_packages=(libcmocka-dev libjpeg-turbo-progs)

say() {
  echo "== $*" >&2
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output status=0
  output=$("$@" 2>&1) || status=$?
  if ((status != 0)); then
    echo "$output" >&2
  fi
  return "$status"
}

install_system_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This isn't Debian or Ubuntu. Going on as if it had the likes of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} == 0)); then
    return
  fi
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "There is no sudo. As root, run: apt-get update && apt-get install ${missing[*]}"
      return 1
    fi
    as_root=(sudo)
  fi
  say "Installing ${missing[*]}"
  # One broken source among the user's fails the update, though the packages can still be had.
  quietly "${as_root[@]}" apt-get update || true
  quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${missing[@]}"
}

# make_venv FOLDER. It is made again if it was left unfinished, or the checkout has moved.
make_venv() {
  local python=/usr/bin/python3
  if "$1/bin/pip" --version &>/dev/null; then
    return
  fi
  [[ -x $python ]] || python=python3
  say "Making ${1#"$root/"}"
  "$python" -m venv --clear "$1"
}

# pip_install ENVIRONMENT ARGUMENT...
pip_install() {
  quietly "$1/bin/python" -m pip install "${@:2}"
}

# Gives the compiler, the libraries and these further system packages, and puts Meson on PATH.
set_up_build() {
  install_system_packages "${library_packages[@]}" "$@"
  make_venv "$venv"
  pip_install "$venv" 'meson>=1.3' ninja patchelf
  export PATH=$venv/bin:$PATH
}

# configure FOLDER OPTION... sets up a build with the tests.
configure() {
  if [[ ! -f $1/build.ninja ]]; then
    quietly meson setup "$1" "$root" -Dtests=true "${@:2}"
  fi
}

# install_stoker ENVIRONMENT is `pip install .`, but for keeping the build for the next time.
install_stoker() {
  say "Building Stoker"
  pip_install "$1" 'pip>=23.1' 'meson-python>=0.18' cffi
  pip_install "$1" "$root" --no-build-isolation \
    --config-settings "build-dir=$root/build/wheel${1##*/}"
}
