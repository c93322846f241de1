#extension GL_EXT_nonuniform_qualifier : require

#ifdef FROM_TABLE
layout(set = 1, binding = 0) uniform sampler2D textures[];
#define TEXTURE textures[nonuniformEXT(material)]
#else
layout(set = 1, binding = 0) uniform sampler2D bound;
#define TEXTURE bound
#endif

layout(location = 0) in vec3 place;
layout(location = 1) flat in uint material;
layout(location = 0) out vec4 color;

void main() {
    vec3 albedo = textureLod(TEXTURE, fract(place.xz), 0.0).rgb;
    color = vec4(albedo * (0.6 + 0.4 * place.y), 1);
}
