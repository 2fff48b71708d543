# Gets the tools that the tests need.
export PIP_DISABLE_PIP_VERSION_CHECK=1 npm_config_update_notifier=false
# Nothing is written into the user's own cache folder.
export AUGSPEC_CACHE="$PWD/target/augspec-cache"
# Without bytecode, each process that a test starts would compile augspec and torch anew.
unset PYTHONDONTWRITEBYTECODE

install_from_debian() {
    [ "$(id -u)" = 0 ] && as_root= || as_root=sudo
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# Enters .venv, with a dependency group of pyproject.toml.
use_python() {
    [ -x .venv/bin/uv ] || { python3 -m venv .venv && .venv/bin/pip install --quiet uv; }
    . .venv/bin/activate
    uv pip install --quiet --group "$1"
}

install_from_npm() {
    npm ci --prefix "$1" --no-audit --no-fund --ignore-scripts --silent
}

# The manual's lines need Neovim 0.11, which is newer than Debian's.
use_neovim() {
    nvim --clean --headless -c 'if has("nvim-0.11") | quit | else | cquit | endif' 2>/dev/null && return
    if [ ! -x target/neovim/bin/nvim ] && command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$PWD/target/neovim" --channel conda-forge 'nvim>=0.11'
    fi
    [ -x target/neovim/bin/nvim ] || echo "without Neovim 0.11 or micromamba, the test of Neovim is passed over" >&2
}

# Debian has no actionlint.
use_linters() {
    if [ ! -x target/linters/bin/actionlint ] && command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$PWD/target/linters" --channel conda-forge actionlint shellcheck
    fi
    PATH="$PATH:$PWD/target/linters/bin"
    command -v shellcheck >/dev/null || install_from_debian shellcheck
}
