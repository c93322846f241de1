#version 450

// As HLSL compilers write it.
layout(binding = 0) uniform texture2D picture;
layout(binding = 0) uniform sampler picture_sampler;
layout(binding = 1) buffer Seen { vec4 color; };

void main() {
    color = textureLod(sampler2D(picture, picture_sampler), vec2(0.5), 0.0);
}
