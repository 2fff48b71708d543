# Builds the packages, tests each on its own platform, and publishes them for a version's tag. See docs/platforms.md.
name: Wheels

on:
  push:
    branches: [main]
    tags: ["v[0-9]*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  PIP_DISABLE_PIP_VERSION_CHECK: "1"
  RUSTUP_TOOLCHAIN: 1.94.0

jobs:
  wheel:
    name: Build ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # Zig compiles the C of ring and libwebp, and links against glibc 2.17, as in tests/slow/packages.
          # The GCC of manylinux2014's cross image is too old for ring on Arm.
          - {target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, options: --zig --compatibility manylinux2014}
          - {target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04, options: --zig --compatibility manylinux2014}
          - {target: aarch64-apple-darwin, runner: macos-15}
          - {target: x86_64-pc-windows-msvc, runner: windows-2025}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update --target ${{ matrix.target }}
      - run: python -m pip install --upgrade pip && python -m pip install --group packaging
      - run: maturin build --locked --release --target ${{ matrix.target }} ${{ matrix.options }} --out dist
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/*.whl
          if-no-files-found: error

  sdist:
    name: Build the sdist
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: |
          for manifest in Cargo.toml python/Cargo.toml; do
            version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$manifest")
            if [ "$GITHUB_REF_NAME" != "v$version" ]; then
              echo "::error file=$manifest::the tag is $GITHUB_REF_NAME, but the version is $version"
              exit 1
            fi
          done
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: python -m pip install --upgrade pip && python -m pip install --group packaging
      - run: maturin sdist --out dist
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist/*.tar.gz
          if-no-files-found: error

  test:
    name: Test ${{ matrix.package.name }} on Python ${{ matrix.python }}
    needs: [wheel, sdist]
    strategy:
      fail-fast: false
      matrix:
        # One wheel serves every Python, so the oldest and a recent one are tried.
        python: ["3.10", "3.14"]
        package:
          - {name: x86_64-unknown-linux-gnu, runner: ubuntu-24.04}
          - {name: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm}
          - {name: aarch64-apple-darwin, runner: macos-15}
          - {name: x86_64-pc-windows-msvc, runner: windows-2025}
        include:
          - {python: "3.13", package: {name: sdist, runner: ubuntu-24.04}}
    runs-on: ${{ matrix.package.runner }}
    timeout-minutes: 60
    steps:
      # .gitattributes keeps the stored files' bytes and the scripts' line ends, also on Windows.
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - if: matrix.package.name == 'sdist'
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - uses: actions/download-artifact@v8
        with:
          name: ${{ matrix.package.name }}
          path: dist
      - run: sh .github/test-package dist/*

  publish:
    name: Publish to PyPI
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: pypi
    # Only this job can get PyPI's token, and it runs none of the repository's code.
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
