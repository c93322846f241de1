#version 450
layout(location = 0) in vec2 texture_position;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D picture;

void main() {
    color = tint * texture(picture, texture_position);
}
