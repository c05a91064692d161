name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # Debian, for its Chromium and Firefox packages, which .ci/run installs.
    container:
      image: node:${{ matrix.node }}-bookworm
      options: --init --ipc=host
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    steps:
      - uses: actions/checkout@v4
      - name: Let git read the checkout, which belongs to another user
        run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run
