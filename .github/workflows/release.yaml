# Publishes the archives of `ci/archive` when a tag such as v0.1.0 is pushed.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  archive:
    strategy:
      fail-fast: false
      matrix:
        # The programs need a C library as new as the one that they were built with, hence the older Ubuntu.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest]
    runs-on: ${{ matrix.runner }}
    # Only Linux on x86-64 is tested, so only it holds up a release.
    continue-on-error: ${{ matrix.runner != 'ubuntu-22.04' }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install Rust
        run: rustup toolchain install stable --profile minimal && rustup default stable

      - name: Build and try the archive
        run: |
          archive=$(ci/archive)
          if [[ ${archive##*/} != "understudy-${GITHUB_REF_NAME#v}-"* ]]; then
            echo "the tag $GITHUB_REF_NAME is not the version of $archive" >&2
            exit 1
          fi

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*
          if-no-files-found: error

  publish:
    needs: archive
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true

      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes "CHANGELOG.md says what has changed."
