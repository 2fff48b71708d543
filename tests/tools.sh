# Gets the tools that the tests need.
export PIP_DISABLE_PIP_VERSION_CHECK=1 npm_config_update_notifier=false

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
