// The other path: an instance for each meshlet.
layout(location = 0) out vec3 place;
layout(location = 1) flat out uint material;

void main() {
    vec4 position = positions[gl_InstanceIndex * VERTICES + corners(gl_VertexIndex / 3)[gl_VertexIndex % 3]];
    gl_Position = to_clip * position;
    place = position.xyz;
    material = meshlets[gl_InstanceIndex].material;
}
