const float PI = 3.14159265;
const float REFLECTION_LEVELS = 6.0;

// The model fits in a sphere of radius 1 around the origin.
const vec3 LIGHT_POSITION = vec3(-1.3, 1.9, 1.4);
const vec3 LIGHT_INTENSITY = vec3(19.0, 17.0, 14.0);

layout(set = 0, binding = 0) uniform View {
    mat4 world_to_clip;
    mat4 clip_to_world;
    vec3 eye;
};
layout(set = 0, binding = 1) uniform samplerCube reflections;

layout(set = 1, binding = 0) uniform Material {
    mat3 map_transforms[5];
    vec4 color;
    vec3 emission;
    float cutoff;
    float metallic;
    float roughness;
    float normal_scale;
    float occlusion_strength;
    // A bit for each map that takes a vertex's second coordinates.
    uint second_coordinates;
    bool is_blended;
    bool is_unlit;
} material;
layout(set = 1, binding = 1) uniform sampler2D color_map;

vec2 coordinates_of_map(int map, vec4 both) {
    vec2 chosen = (material.second_coordinates >> map & 1u) == 0u ? both.xy : both.zw;
    return (material.map_transforms[map] * vec3(chosen, 1.0)).xy;
}

// Takes right, up and forward on a face of a cube to a direction.
mat3 face_axes(int face) {
    float side = face % 2 == 0 ? 1.0 : -1.0;
    if (face < 2) return mat3(0, 0, -side, 0, 1, 0, side, 0, 0);
    if (face < 4) return mat3(1, 0, 0, 0, 0, -side, 0, side, 0);
    return mat3(side, 0, 0, 0, 1, 0, 0, 0, side);
}

// The Z in a shadow's clip space of what lies this far ahead of the light.
float shadow_z(float ahead) {
    const float NEAR = 0.5;
    const float FAR = 10.0;
    return FAR * (ahead - NEAR) / (FAR - NEAR);
}

// The GGX distribution of normals. `alpha` is the square of the roughness.
float distribution(float n_dot_h, float alpha) {
    float spread = n_dot_h * n_dot_h * (alpha * alpha - 1.0) + 1.0;
    return alpha * alpha / (PI * spread * spread);
}
