#version 450

layout(location = 0) in vec2 position;
layout(location = 1) in vec2 uv;
layout(location = 2) in vec4 color;
layout(location = 0) out vec2 texture_position;
layout(location = 1) out vec4 tint;
layout(binding = 1) uniform Settings { vec2 size_in_points; uint flags; };

void main() {
    texture_position = uv;
    tint = color;
    gl_Position = vec4((2.0 * position / size_in_points - 1.0) * vec2(1.0, -1.0), 0.0, 1.0);
}
