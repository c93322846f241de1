#version 450

layout(push_constant) uniform Draw { uint pixel; uint slot; };

// Covers the centre of one of 100 by 100 pixels.
void main() {
    vec2 corner = vec2(pixel % 100, pixel / 100) + 1.4 * vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    gl_Position = vec4(corner.x / 50.0 - 1.0, 1.0 - corner.y / 50.0, 0, 1);
}
