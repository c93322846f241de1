#version 450
layout(location = 0) in vec4 particle;
layout(location = 0) out vec3 glow;
layout(push_constant) uniform View { vec2 size; };

void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) - 0.5;
    glow = 0.25 * mix(vec3(0.05, 0.25, 1.0), vec3(1.0, 0.4, 0.05), smoothstep(0.3, 0.9, length(particle.zw)));
    gl_Position = vec4(particle.xy * vec2(size.y / size.x, 1.0) + 4.0 * corner / size, 0.0, 1.0);
}
