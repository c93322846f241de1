#version 450

layout(binding = 0) uniform sampler2D smaller;
layout(location = 0) in vec2 clip;
layout(location = 0) out vec4 light;

void main() {
    vec2 place = vec2(0.5, -0.5) * clip + 0.5;
    vec2 texel = 1.0 / vec2(textureSize(smaller, 0));
    light = vec4(0.0);
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            float weight = float((2 - abs(x)) * (2 - abs(y))) / 16.0;
            light += weight * textureLod(smaller, place + texel * vec2(x, y), 0.0);
        }
    }
}
