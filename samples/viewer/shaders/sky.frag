#version 450
#include "common.glsl"

layout(location = 0) in vec2 clip;
layout(location = 0) out vec4 light;

void main() {
    vec4 far = clip_to_world * vec4(clip, 0.9, 1.0);
    light = textureLod(reflections, far.xyz / far.w - eye, 1.0);
}
