#version 450
layout(location = 0) in vec3 glow;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(glow, 0.0);
}
