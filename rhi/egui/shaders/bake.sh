#!/bin/sh
# Bakes the package of this folder. A conformance case fails if it is out of date.
set -eu
cd "$(dirname "$0")"
cargo run --quiet --package rhi-cli -- bake --strict mesh.vert mesh.frag -o mesh.rhi
