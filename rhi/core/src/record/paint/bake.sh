#!/bin/sh
# Bakes the packages of this folder, which the core cannot do. A conformance case fails if they are out of date.
set -eu
cd "$(dirname "$0")"
bake() { cargo run --quiet --package rhi-cli -- bake --strict "$@"; }

bake paint.vert -o cover.rhi
for job in floats uints sints from_depth to_depth to_stencil video; do
    bake paint.frag -D "$(echo $job | tr a-z A-Z)" -o $job.rhi
done
