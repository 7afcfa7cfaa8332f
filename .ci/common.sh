# shellcheck shell=bash
# Sourced by the scripts beside it, which run on Debian or Ubuntu.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH="$PWD/.venv/bin:$PATH"
export CMAKE_BUILD_PARALLEL_LEVEL="${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

# need PACKAGE...: installs them unless they are all there.
need() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --no-install-recommends "$@" >/dev/null
}

# build NAME TARGET OPTION...: builds csrc in build/NAME, with warnings as errors.
build() {
    local folder=build/$1 target=$2
    shift 2
    echo "== $folder"
    cmake -S csrc -B "$folder" -G Ninja -DCDMCF_STRICT=ON -DCDMCF_TESTS=ON "$@" >/dev/null
    cmake --build "$folder" --target "$target" -- --quiet
}

# c_tests NAME OPTION...: builds the C tests and runs them.
c_tests() {
    build "$1" tests/all "${@:2}"
    ctest --test-dir "build/$1" --output-on-failure --no-tests=error
}

# sanitized COMMAND NAME ARGUMENT...: `build` or `c_tests` under ASan and UBSan, ready to fuzz.
sanitized() {
    local flags="-O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"
    need clang libclang-rt-dev llvm
    "$@" -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="$flags" -DCDMCF_FUZZER=ON
}

need build-essential cmake ninja-build
