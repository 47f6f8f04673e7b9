# The set-up that the scripts in this folder share. Source it. Every step is quick once it is done.
# All that it makes is in the checkout, under .venv* and build/, but for the system's packages and
# the cache of conda-forge's. Scripts may run side by side: what they share is made under locks.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
framework_environment=$root/.venv-frameworks
test_build=$root/build/test

# Or each process of the tests would compile the frameworks again.
unset PYTHONDONTWRITEBYTECODE

# Meson uses ccache where it finds it. Builds share objects if their folders are equally deep.
export CCACHE_DIR=${CCACHE_DIR:-$root/build/ccache}

library_packages=(
  ca-certificates clang gcc libc6-dev pkg-config python3-venv
  libjansson-dev libjpeg-dev liblz4-dev libpng-dev libwebp-dev libxxhash-dev
  libarchive-dev libbson-dev libcsv-dev libstb-dev libtiff-dev libutf8proc-dev zlib1g-dev
)
test_packages=(ccache libcmocka-dev libcurl4 libjpeg-turbo-progs openssl)
framework_packages=(dataset-fashion-mnist)
# Git, and what libarchive adds to `pkg-config --static`.
install_test_packages=(git libacl1-dev libbz2-dev libxml2-dev nettle-dev)
python_test_packages=(pytest pytest-xdist hypothesis pillow xxhash lz4 pymongo webdataset)

# Older sanitizers crash at start-up on kernels that randomise addresses widely. Some containers
# forbid turning that off, and there they have to take their chance.
fixed_addresses=(setarch --addr-no-randomize)
if ! "${fixed_addresses[@]}" true 2>/dev/null; then
  fixed_addresses=()
fi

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

# locked NAME COMMAND... waits until no other script holds NAME, and runs the command in a subshell.
locked() {
  mkdir -p "$root/build/locks"
  (
    flock 9
    "${@:2}"
  ) 9>"$root/build/locks/lock-${1##*/}"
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
  locked apt quietly "${as_root[@]}" apt-get update || true
  locked apt quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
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
  locked "$1" quietly "$1/bin/python" -m pip install "${@:2}"
}

# make_conda_environment FOLDER SPEC... It is made again if the specs or its place have changed.
make_conda_environment() {
  local stamp=$1/installed.txt cache=${XDG_CACHE_HOME:-$HOME/.cache}/stoker-bench/packages
  if [[ -f $stamp && $(<"$stamp") == "$*" ]]; then
    return
  fi
  say "Making ${1#"$root/"} from conda-forge"
  rm -rf "$1"
  pip_install "$venv" 'py-rattler==0.30.*'
  locked conda "$venv/bin/python" -I "$root/tools/conda_install.py" "$1" "$cache" "${@:2}"
  echo "$*" >"$stamp"
}

# Gives the compiler, the libraries and these further system packages, and puts Meson on PATH.
set_up_build() {
  install_system_packages "${library_packages[@]}" "$@"
  locked "$venv" make_venv "$venv"
  pip_install "$venv" 'meson>=1.3' ninja 'patchelf>=0.19'
  export PATH=$venv/bin:$PATH
}

# configure FOLDER OPTION... sets up a build with the tests.
configure() {
  if [[ ! -f $1/build.ninja ]]; then
    quietly meson setup "$1" "$root" -Dtests=true "${@:2}"
  fi
}

# compile FOLDER OPTION... brings a build with the tests up to date.
compile() {
  locked "$1" configure "$@" && locked "$1" quietly meson compile -C "$1"
}

# What pip needs to build Stoker in an environment with --no-build-isolation.
package_builders=('pip>=23.1' 'meson-python>=0.18' cffi)

# install_stoker ENVIRONMENT is `pip install .`, but for keeping the build for the next time.
install_stoker() {
  say "Building Stoker"
  pip_install "$1" "${package_builders[@]}"
  pip_install "$1" "$root" --no-build-isolation \
    --config-settings "build-dir=$root/build/wheel${1##*/}"
}

# PyPI's PyTorch brings gigabytes of CUDA, so the CPU-only build comes from conda-forge.
# So does SeaweedFS, which is the tests' S3 server.
install_frameworks() {
  locked frameworks make_conda_environment "$framework_environment" \
    'python 3.11.*' 'pytorch-cpu 2.13.*' 'torchvision 0.28.* cpu*' 'seaweedfs 4.18.*' pip
  say "Installing Lightning, Keras, JAX, TensorFlow, Ray and OpenCV"
  # Compiling all their files would take longer than the rest of this.
  # Before moving Ray's pin, see that tests/python/local_ray.py still keeps it on this machine.
  pip_install "$framework_environment" --no-compile \
    'lightning==2.6.*' 'keras==3.16.*' 'jax==0.10.*' 'tensorflow-cpu==2.22.*' ml_dtypes \
    'ray==2.61.*' opencv-python-headless
}
