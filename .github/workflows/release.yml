# Builds the release files on each system, tries the wheel there, and keeps them with the run. It publishes nothing.
name: Release files

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    # A wheel needs the glibc that it was linked against, so Linux's are built on an old one, 2.28.
    container: ${{ matrix.container }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: linux-x86_64, runner: ubuntu-24.04, container: "almalinux:8"}
          - {name: linux-arm64, runner: ubuntu-24.04-arm, container: "almalinux:8"}
          - {name: macos-arm64, runner: macos-15}
          - {name: macos-x86_64, runner: macos-15-intel}
          - {name: windows-x86_64, runner: windows-2025}
    defaults:
      run:
        shell: bash
    env:
      GOFLAGS: -trimpath
    steps:
      - name: Set up the container
        if: matrix.container
        run: |
          dnf install -y gcc git python3.12
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
          python3.12 -m venv /opt/python
          echo /opt/python/bin >> "$GITHUB_PATH"
      - uses: actions/setup-python@v6
        if: ${{ !matrix.container }}
        with:
          python-version: "3.12"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Build
        run: |
          python -m pip install -r requirements/release.txt
          python release/assemble.py
      - name: Try the wheel
        run: python release/smoke.py dist/*.whl
      - name: Try the sdist
        run: python release/smoke.py "dist/nbkeel-$(python -m hatchling version).tar.gz"
      - name: Look for known vulnerabilities
        if: matrix.name == 'linux-x86_64'
        run: make vuln
      - name: Keep the VSIX as a file of its own
        if: matrix.name == 'linux-x86_64'
        run: cp editors/vscode/dist/nbkeel.vsix dist/
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist/
          if-no-files-found: error
