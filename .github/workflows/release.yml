# A tag such as v0.3.0 makes a draft release with a program for each platform. Run by hand, it only builds them.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # An old Ubuntu, since the program needs a C library at least as new as the one that it was built with.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          # With its C runtime built in, so that nothing else has to be installed.
          - { os: windows-latest, target: x86_64-pc-windows-msvc, flags: -C target-feature=+crt-static, suffix: .exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      RUSTFLAGS: ${{ matrix.flags }}
      TARGET: ${{ matrix.target }}
      SUFFIX: ${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup target add "$TARGET"
      - run: scripts/install-packages run
      - run: cargo build --release --locked --target "$TARGET"
      - run: scripts/make-archive "target/$TARGET/release/billod$SUFFIX" "$TARGET" dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      # This fails if the tag is not the version that was built.
      - run: sha256sum "billod-${GITHUB_REF_NAME#v}"-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --title "billod ${GITHUB_REF_NAME#v}" --notes "See CHANGELOG.md." billod-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
