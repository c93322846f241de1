#version 450
#ifdef LAYERED
#extension GL_ARB_shader_viewport_layer_array : require
#endif
#include "common.glsl"

layout(location = 0) in vec3 position;
layout(location = 3) in vec4 both_coordinates;
layout(location = 0) out vec2 coordinates;

void main() {
    vec3 seen = (position - LIGHT_POSITION) * face_axes(gl_InstanceIndex);
    gl_Position = vec4(seen.xy, shadow_z(seen.z), seen.z);
    coordinates = coordinates_of_map(0, both_coordinates);
#ifdef LAYERED
    gl_Layer = gl_InstanceIndex;
#endif
}
