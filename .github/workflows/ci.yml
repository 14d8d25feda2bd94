name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # .ci/run can install these only as root.
      - run: sudo apt-get update && sudo apt-get install -y fasttext wordnet-base
      - run: .ci/run

  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, windows-latest, macos-15-intel, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install "cibuildwheel~=4.4"
      # Every wheel runs the whole test suite, so a pull request builds for one Python only.
      - if: github.event_name == 'pull_request'
        run: echo "CIBW_BUILD=cp311-*" >> "$GITHUB_ENV"
        shell: bash
      - run: python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v6
        with:
          name: wheels-${{ matrix.os }}
          path: dist/*.whl

  sdist:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install build
      - run: python -m build --sdist
      - run: python -m pip install dist/*.tar.gz
      - run: fastembed demo
        working-directory: ${{ runner.temp }}
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist/*.tar.gz
