#version 440
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D previous;

void main() {
    color = texelFetch(previous, ivec2(gl_FragCoord.xy), 0) + 1.0 / 255.0;
}
