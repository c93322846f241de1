#version 450

layout(location = 0) in float height;

void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    gl_Position = vec4(vec2((gl_InstanceIndex + corner.x) / 8.0, corner.y * height) * 2.0 - 1.0, 0, 1);
}
