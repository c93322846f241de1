#version 450
#include "common.glsl"

// The metallic and roughness model of glTF 2.0, appendix B.
layout(set = 0, binding = 2) uniform samplerCube irradiance;
layout(set = 0, binding = 3) uniform samplerCubeShadow shadows;
layout(set = 1, binding = 2) uniform sampler2D emission_map;
layout(set = 1, binding = 3) uniform sampler2D metal_map;
layout(set = 1, binding = 4) uniform sampler2D normal_map;
layout(set = 1, binding = 5) uniform sampler2D occlusion_map;
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec4 coordinates;
layout(location = 4) in vec4 tint;
layout(location = 0) out vec4 light;

struct Surface {
    vec3 normal;
    vec3 diffuse;
    // What it reflects when seen head on.
    vec3 specular;
    float roughness;
};

vec3 unit_or_zero(vec3 vector) {
    return vector * inversesqrt(max(dot(vector, vector), 1e-30));
}

// The normal of the front face.
vec3 smooth_normal() {
    // Rows count from the top, so this order points at the eye.
    vec3 flat_normal = unit_or_zero(cross(dFdy(position), dFdx(position)));
    return dot(normal, normal) > 0.01 ? normalize(normal) : (gl_FrontFacing ? flat_normal : -flat_normal);
}

vec3 mapped_normal(vec3 up) {
    vec2 uv = coordinates_of_map(3, coordinates);
    vec2 along_x = dFdx(uv);
    vec2 along_y = dFdy(uv);
    float turn = sign(along_x.x * along_y.y - along_x.y * along_y.x);
    vec3 along_u = turn * (along_y.y * dFdx(position) - along_x.y * dFdy(position));
    vec3 along_v = turn * (along_x.x * dFdy(position) - along_y.x * dFdx(position));
    // A map's green points up its picture, where V falls.
    vec4 given = tangent.w != 0.0 ? tangent : vec4(along_u, -sign(dot(cross(up, along_u), along_v)));
    vec3 right = unit_or_zero(given.xyz - up * dot(up, given.xyz));
    vec3 mapped = 2.0 * texture(normal_map, uv).xyz - 1.0;
    mapped.xy *= material.normal_scale;
    return normalize(mat3(right, given.w * cross(up, right), up) * mapped + 1e-4 * up);
}

float lit_share(vec3 up) {
    vec3 away = position + 0.008 * up - LIGHT_POSITION;
    float share = 0.0;
    for (int corner = 0; corner < 8; corner++) {
        vec3 direction = away + 0.004 * (vec3(corner & 1, corner >> 1 & 1, corner >> 2) - 0.5);
        float ahead = max(abs(direction.x), max(abs(direction.y), abs(direction.z)));
        share += texture(shadows, vec4(direction, shadow_z(ahead) / ahead)) / 8.0;
    }
    return share;
}

vec3 from_point_light(Surface surface, vec3 to_eye) {
    vec3 to_light = normalize(LIGHT_POSITION - position);
    vec3 halfway = normalize(to_light + to_eye);
    float n_dot_l = max(dot(surface.normal, to_light), 0.0);
    float n_dot_v = max(dot(surface.normal, to_eye), 1e-3);
    float alpha = surface.roughness * surface.roughness;
    vec2 masking = vec2(n_dot_l, n_dot_v);
    masking += sqrt(alpha * alpha + (1.0 - alpha * alpha) * masking * masking);
    vec3 fresnel = mix(surface.specular, vec3(1.0), pow(1.0 - min(abs(dot(to_eye, halfway)), 1.0), 5.0));
    float highlight = distribution(max(dot(surface.normal, halfway), 0.0), alpha) / (masking.x * masking.y);
    float range = distance(LIGHT_POSITION, position);
    return mix(surface.diffuse / PI, vec3(highlight), fresnel) * n_dot_l * LIGHT_INTENSITY / (range * range);
}

vec3 from_environment(Surface surface, vec3 to_eye) {
    float grazing = pow(1.0 - clamp(dot(surface.normal, to_eye), 0.0, 1.0), 5.0);
    vec3 fresnel = mix(surface.specular, max(surface.specular, 1.0 - surface.roughness), grazing);
    vec3 mirrored = reflect(-to_eye, surface.normal);
    vec3 reflected = textureLod(reflections, mirrored, surface.roughness * (REFLECTION_LEVELS - 1.0)).rgb;
    return mix(surface.diffuse * textureLod(irradiance, surface.normal, 0.0).rgb, reflected, fresnel);
}

void main() {
    vec4 color = material.color * clamp(tint, 0.0, 1.0) * texture(color_map, coordinates_of_map(0, coordinates));
    vec3 emission = material.emission * texture(emission_map, coordinates_of_map(1, coordinates)).rgb;
    vec4 metal = texture(metal_map, coordinates_of_map(2, coordinates));
    float occlusion = texture(occlusion_map, coordinates_of_map(4, coordinates)).r;
    float side = gl_FrontFacing ? 1.0 : -1.0;
    vec3 up = smooth_normal();
    float metallic = material.metallic * metal.b;
    Surface surface = Surface(
        side * mapped_normal(up),
        color.rgb * (1.0 - metallic),
        mix(vec3(0.04), color.rgb, metallic),
        clamp(material.roughness * metal.g, 0.06, 1.0)
    );

    vec3 to_eye = normalize(eye - position);
    vec3 sum = emission + lit_share(side * up) * from_point_light(surface, to_eye);
    sum += mix(1.0, occlusion, material.occlusion_strength) * from_environment(surface, to_eye);
    // One very bright sample would fill its pixel, and flicker in the bloom.
    light = vec4(material.is_unlit ? color.rgb : min(sum, 50.0), material.is_blended ? color.a : 1.0);
    if (color.a < material.cutoff) discard;
}
