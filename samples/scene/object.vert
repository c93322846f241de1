#version 450
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;

layout(location = 0) out vec3 world_position;
layout(location = 1) out vec3 world_normal;
layout(location = 2) out vec2 texture_position;

uniform mat4 model;
uniform mat4 camera;

void main() {
    world_position = (model * vec4(position, 1.0)).xyz;
    world_normal = mat3(model) * normal;
    texture_position = uv;
    gl_Position = camera * vec4(world_position, 1.0);
}
