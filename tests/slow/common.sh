# What the slow checks share. They run at the checkout's root, and keep their tools under target/.
set -eu
cd "$(dirname "$0")/../.."
. tests/tools.sh

# Puts conda-forge's Rust of version $1 first on the path, with the packages that follow.
use_rust() {
    version=$1
    shift
    toolchain="$PWD/target/rust-$version"
    command -v micromamba >/dev/null || { echo "this check gets its Rust with micromamba; install that" >&2; exit 1; }
    [ -x "$toolchain/bin/cargo" ] || micromamba create --quiet --yes --prefix "$toolchain" --channel conda-forge rust="$version" "$@"
    PATH="$toolchain/bin:$PATH"
    export CARGO_TARGET_DIR="$toolchain/built"
}

use_cross_rust() {
    use_rust 1.94.0 rust-std-aarch64-unknown-linux-gnu rust-std-aarch64-apple-darwin rust-std-x86_64-pc-windows-msvc
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
