#version 440
layout(location = 0) in vec3 vertex;
layout(location = 0) out float mesh;
layout(std140, binding = 0) uniform Camera { mat4 camera; };
layout(std140, binding = 3) uniform Object { mat4 transform; };

void main() {
    mesh = vertex.z;
    gl_Position = camera * transform * vec4(vertex.xy, 0.0, 1.0);
}
