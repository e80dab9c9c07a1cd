name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # The oldest images, so that the Linux binaries need no new C library.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: cargo xtask dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      SIGNING_KEY: ${{ secrets.GPG_PRIVATE_KEY }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: cargo xtask dist --checksums-only --out dist
      - name: Sign the checksums, as the Terraform Registry requires
        if: env.SIGNING_KEY != ''
        run: |
          gpg --batch --import <<<"$SIGNING_KEY"
          for sums in dist/*SHA256SUMS; do gpg --batch --detach-sign "$sums"; done
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes dist/*
