#version 450
#include "common.glsl"

layout(location = 0) in vec2 coordinates;

void main() {
    if (material.color.a * texture(color_map, coordinates).a < material.cutoff) discard;
}
