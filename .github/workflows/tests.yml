# The README's tests, on each kind of desktop. `.ci/run` has the rest, which needs Linux.
name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", scripts: bin }
          - { os: macos-latest, python: "3.14", scripts: bin }
          - { os: windows-latest, python: "3.11", scripts: Scripts }
          # These two have no LanceDB.
          - { os: macos-15-intel, python: "3.13", scripts: bin }
          - { os: windows-11-arm, python: "3.13", scripts: Scripts }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m venv .venv
      - run: .venv/${{ matrix.scripts }}/pip install -q -e ".[test]"
      - run: .venv/${{ matrix.scripts }}/harkback demo
      - run: .venv/${{ matrix.scripts }}/pytest -n auto
