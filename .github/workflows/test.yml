name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        # Linux and macOS on x64 and on ARM, and Windows.
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
        node: [20, 24]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      # Where CI is set, the tests fail if the native engine does not start.
      - run: npm test
      - name: Benchmark
        if: ${{ !cancelled() && matrix.node == 24 }}
        shell: bash
        run: npm run --silent bench -- pytorch --rounds 3 | tee -a "$GITHUB_STEP_SUMMARY"
  everything:
    runs-on: ubuntu-latest
    container: node:20-bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: .ci/run
