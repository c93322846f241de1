#version 440
layout(location = 0) in float mesh;
layout(location = 0) out vec4 color;
layout(std140, binding = 1) uniform Tint { vec4 tint; };
layout(binding = 2) uniform sampler2D albedo;

void main() {
    color = vec4(texture(albedo, vec2(0.5)).r, tint.x / 255.0, mesh / 255.0, float(PIPELINE) / 255.0);
}
