name: suite

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    # The suite's figures and workarounds are those of this system's Mesa.
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup component add clippy rustfmt
      - run: .ci/run

  # These machines have only Direct3D 12 or Metal, and no validation layer for Vulkan.
  wgpu:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    env:
      RHI_TEST_VALIDATION: "0"
      RHI_TEST_REFERENCE: wgpu
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: "cargo test --workspace --test conformance -- null:: wgpu:: wgpu-lean::"
