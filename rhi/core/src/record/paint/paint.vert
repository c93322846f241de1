#version 450
// Covers the viewport with one triangle. `bake.sh` makes the packages that the core holds.

void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    gl_Position = vec4(4.0 * corner - 1.0, 0.0, 1.0);
}
