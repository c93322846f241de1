#version 450
layout(location = 0) in vec3 position;
layout(location = 0) out vec3 place;
layout(binding = 0) uniform Camera { mat4 camera; };

void main() {
    place = position;
    gl_Position = camera * vec4(position, 1.0);
}
