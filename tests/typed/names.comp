#version 450

layout(binding = 0) buffer Self { uint type, self, fooBar, foo_bar, _1; } match;
layout(binding = 1) readonly buffer Option { uint crate; } Match;
layout(binding = 2) readonly buffer Set0 { uint fn; };
layout(binding = 3) readonly buffer Default { uint never_read; };
layout(constant_id = 0) const uint move = 4u;

void main() {
    match.type = match.self + match.fooBar * match.foo_bar + match._1 + Match.crate + fn + move;
}
