name: CI

on:
  push:
    branches: [main]
  pull_request:
  # An advisory can come without a commit.
  schedule:
    - cron: "0 5 * * 1"

permissions:
  contents: read

jobs:
  test:
    name: Consul ${{ matrix.consul }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        consul: [1.7.3, 1.10.9, 1.16.4, 1.18.2, 1.20.1, 1.22.0, latest]
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - name: Download Consul
        env:
          VERSION: ${{ matrix.consul }}
        working-directory: ${{ runner.temp }}
        run: |
          if [ "$VERSION" = latest ]; then
            VERSION=$(curl -fsS "https://api.releases.hashicorp.com/v1/releases/consul/latest?license_class=oss" | jq -r .version)
          fi
          release="https://releases.hashicorp.com/consul/$VERSION/consul_$VERSION"
          curl -fsSO "${release}_linux_amd64.zip"
          curl -fsS "${release}_SHA256SUMS" | sha256sum --check --ignore-missing
          unzip "consul_${VERSION}_linux_amd64.zip" consul
          echo "PALISADE_TEST_CONSUL=$PWD/consul" >> "$GITHUB_ENV"
      - run: .ci/run
      - name: Lifecycles through a client agent
        env:
          PALISADE_TEST_THROUGH_CLIENT: "1"
        run: cargo xtask test lifecycle

  advisories:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: EmbarkStudios/cargo-deny-action@v2
        with:
          command: check advisories
