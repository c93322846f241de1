#version 450
#extension GL_EXT_nonuniform_qualifier : require

layout(push_constant) uniform Draw { uint pixel; uint slot; };
layout(binding = 0) uniform sampler2D textures[];
layout(location = 0) out vec4 color;

void main() {
    color = texture(textures[slot], vec2(0.5));
}
