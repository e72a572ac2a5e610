# Builds the uploader for a version tag, as executables, wheels and an npm package, and releases them.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  uploader:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      SUFFIX: ${{ matrix.suffix }}
      AWS_LC_SYS_PREBUILT_NASM: "1"
      CARGO_PROFILE_RELEASE_STRIP: "true"
      RUSTUP_TOOLCHAIN: stable
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install a C compiler for static executables
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install -y musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
          options=(--release --target "$TARGET")
          # A static executable runs with either C library.
          if [ "$RUNNER_OS" = Linux ]; then options+=(--compatibility manylinux2014 musllinux_1_2); fi
          scripts/package-wheel dist "${options[@]}"
          cp "target/$TARGET/release/coverline$SUFFIX" "dist/coverline-$TARGET$SUFFIX"
      - name: Check that it runs and that its version is the tag's
        run: test "$("dist/coverline-$TARGET$SUFFIX" --version)" = "coverline ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    needs: uploader
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
          path: dist
      - name: Package for npm
        run: scripts/package-npm dist dist/coverline-{x86_64,aarch64}-*
      # The action cannot get a draft's files. gh publishes the release once they are all attached.
      - name: Publish the release
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum coverline-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes coverline-* SHA256SUMS
