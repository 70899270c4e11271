name: test
on: [push, pull_request]

jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      # The sample data is not in the repository, so the tests that need it show as ignored.
      - run: bash .ci/run --without-sample-data

  # The tests draw with Metal on macOS and with DirectX 12's software adapter on Windows.
  # The reference pictures are Mesa's, so their test shows as ignored there.
  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo test --release --locked
