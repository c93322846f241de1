#version 450
#include "common.glsl"

layout(location = 0) in vec3 vertex_position;
layout(location = 1) in vec3 vertex_normal;
layout(location = 2) in vec4 vertex_tangent;
layout(location = 3) in vec4 vertex_coordinates;
layout(location = 4) in vec4 vertex_color;
layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec4 tangent;
layout(location = 3) out vec4 coordinates;
layout(location = 4) out vec4 tint;

void main() {
    position = vertex_position;
    normal = vertex_normal;
    tangent = vertex_tangent;
    coordinates = vertex_coordinates;
    tint = vertex_color;
    gl_Position = world_to_clip * vec4(position, 1.0);
}
