//! Writes the shader that reads or writes each number of a block, in GLSL or WGSL.
//!
//! The input holds 0, the [`Way`] to use, and then two words for each number that is to be written. The output gets
//! two words for each number that is read, and then the length of any open array.

use super::types::{Member, Rules, Type};
use rhi_shader::ScalarType::{self, Bool, Float, Int, Uint};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Glsl,
    Wgsl,
}

/// Where a block is, and what the shader does with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Uniform,
    Read,
    Write,
    PushConstants,
    LooseUniforms,
}

/// How a shader reaches the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// A vector at a time, by constant indices, through a local copy.
    Constant,
    /// A scalar at a time, by variable indices. Only every second one is written.
    Variable,
    /// A member at a time, through a local copy.
    Whole,
}

impl Way {
    pub const ALL: [Self; 3] = [Self::Constant, Self::Variable, Self::Whole];
}

pub struct Program<'a> {
    pub language: Language,
    pub usage: Use,
    pub rules: Rules,
    pub members: &'a [Member],
}

impl Program<'_> {
    pub fn text(&self) -> String {
        let mut scalars = Vec::new();
        let mut structures = Vec::new();
        for member in self.members {
            member.ty.visit(&mut |ty| match ty {
                Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => {
                    add_once(&mut scalars, *scalar)
                }
                Type::Struct { name, members } => {
                    let members = self.declare_members(members);
                    add_once(&mut structures, format!("struct {name} {{\n{members}}};\n"));
                }
                Type::Array { .. } => {}
            });
        }

        let mut text = self.preamble(&scalars);
        text.extend(structures);
        text += &self.declare_block();
        text.extend(scalars.iter().map(|&scalar| self.define_transfer(scalar)));
        text += match self.language {
            Language::Glsl => "void main() {\nuint zero = given[0];\n",
            Language::Wgsl => "@compute @workgroup_size(1) fn main() {\nlet zero = given[0];\n",
        };
        for (position, member) in self.members.iter().enumerate() {
            text += &self.reach_member(position, member);
        }
        let last = self.path_to(self.members.len() - 1);
        let length = match (
            self.members.iter().any(|member| member.is_open),
            self.language,
        ) {
            (false, _) => "0u".into(),
            (true, Language::Glsl) => format!("uint({last}.length())"),
            (true, Language::Wgsl) => format!("arrayLength(&{last})"),
        };
        text + &format!("seen[2u * count] = {length};\n}}\n")
    }

    fn preamble(&self, scalars: &[ScalarType]) -> String {
        let mut text = String::new();
        if self.language == Language::Wgsl {
            if scalars.contains(&Float(16)) {
                text += "enable f16;\n";
            }
            return text
                + "@group(0) @binding(0) var<storage> given: array<u32>;\n\
                @group(0) @binding(1) var<storage, read_write> seen: array<u32>;\n\
                var<private> count = 0u;\n";
        }
        text += "#version 450\n#extension GL_EXT_scalar_block_layout : require\n";
        if scalars.iter().any(|scalar| scalar.size() != 4) {
            text += "#extension GL_EXT_shader_explicit_arithmetic_types : require\n";
        }
        text + "layout(binding = 0) readonly buffer Given { uint given[]; };\n\
            layout(binding = 1) buffer Seen { uint seen[]; };\n\
            uint count = 0u;\n"
    }

    fn declare_block(&self) -> String {
        let members = self.declare_members(self.members);
        if self.language == Language::Wgsl {
            let variable = match self.usage {
                Use::Uniform => "@group(0) @binding(2) var<uniform>",
                Use::Read => "@group(0) @binding(2) var<storage>",
                Use::Write => "@group(0) @binding(2) var<storage, read_write>",
                Use::PushConstants | Use::LooseUniforms => "var<immediate>",
            };
            return format!("struct Block {{\n{members}}}\n{variable} block: Block;\n");
        }
        let qualifiers = match self.usage {
            Use::Uniform => "binding = 2) uniform",
            Use::Read => "binding = 2) readonly buffer",
            Use::Write => "binding = 2) buffer",
            Use::PushConstants => "push_constant) uniform",
            Use::LooseUniforms => {
                let loose = |member| format!("uniform {member}\n");
                return Vec::from_iter(members.lines().map(loose)).concat();
            }
        };
        let rules = self.rules.name();
        format!("layout({rules}, {qualifiers} Block {{\n{members}}} block;\n")
    }

    fn declare_members(&self, members: &[Member]) -> String {
        let mut text = String::new();
        for (position, member) in members.iter().enumerate() {
            let ty = self.type_name(&member.ty, member.is_open);
            if self.language == Language::Wgsl {
                text.extend(member.align.map(|align| format!("@align({align}) ")));
                text.extend(member.size.map(|size| format!("@size({size}) ")));
                text += &format!("m{position}: {ty},\n");
            } else {
                text.extend(member.is_row_major.then_some("layout(row_major) "));
                text.extend(
                    member
                        .offset
                        .map(|offset| format!("layout(offset = {offset}) ")),
                );
                text.extend(
                    member
                        .align
                        .map(|align| format!("layout(align = {align}) ")),
                );
                text += &format!("{ty} m{position};\n");
            }
        }
        text
    }

    fn scalar_name(&self, scalar: ScalarType) -> String {
        match (self.language, scalar) {
            (Language::Wgsl, Float(bits)) => format!("f{bits}"),
            (Language::Wgsl, Int(bits)) => format!("i{bits}"),
            (Language::Wgsl, Uint(bits)) => format!("u{bits}"),
            _ => scalar.to_string(),
        }
    }

    fn type_name(&self, ty: &Type, is_open: bool) -> String {
        let is_glsl = self.language == Language::Glsl;
        match *ty {
            Type::Vector { scalar, len: 1 } => self.scalar_name(scalar),
            Type::Vector { scalar, len } if is_glsl => {
                rhi_shader::Numeric::vector(scalar, len as u32).to_string()
            }
            Type::Vector { scalar, len } => format!("vec{len}<{}>", self.scalar_name(scalar)),
            Type::Matrix {
                scalar,
                columns,
                rows,
            } => {
                if is_glsl {
                    let column = self.type_name(&Type::Vector { scalar, len: rows }, false);
                    column.replace("vec", &format!("mat{columns}x"))
                } else {
                    format!("mat{columns}x{rows}<{}>", self.scalar_name(scalar))
                }
            }
            Type::Array { ref element, len } => {
                let element = self.type_name(element, false);
                let len = if is_open {
                    String::new()
                } else {
                    len.to_string()
                };
                if is_glsl {
                    // The outermost length comes first.
                    let (base, lengths) =
                        element.split_at(element.find('[').unwrap_or(element.len()));
                    format!("{base}[{len}]{lengths}")
                } else {
                    format!("array<{element}, {len}>")
                }
            }
            Type::Struct { name, .. } => name.into(),
        }
    }

    /// Defines the function that takes the next number of a type from the input, or puts one in the output.
    fn define_transfer(&self, scalar: ScalarType) -> String {
        let ty = self.scalar_name(scalar);
        let Conversions {
            from_words,
            to_words,
        } = match self.language {
            Language::Glsl => glsl_conversions(scalar),
            Language::Wgsl => wgsl_conversions(scalar),
        };
        let take = "(given[2u * count], given[2u * count + 1u])";
        let put = "seen[2u * count] = w.x; seen[2u * count + 1u] = w.y; count++;";
        match (self.language, self.usage) {
            (Language::Glsl, Use::Write) => {
                format!(
                    "{ty} take_{ty}() {{ count++; uvec2 w = uvec2{take}; return {from_words}; }}\n"
                )
            }
            (Language::Wgsl, Use::Write) => {
                format!(
                    "fn take_{ty}() -> {ty} {{ count++; let w = vec2u{take}; return {from_words}; }}\n"
                )
            }
            (Language::Glsl, _) => {
                format!("void put_{ty}({ty} v) {{ uvec2 w = {to_words}; {put} }}\n")
            }
            (Language::Wgsl, _) => {
                format!("fn put_{ty}(v: {ty}) {{ let w = {to_words}; {put} }}\n")
            }
        }
    }

    fn path_to(&self, position: usize) -> String {
        match self.usage {
            Use::LooseUniforms => format!("m{position}"),
            _ => format!("block.m{position}"),
        }
    }

    /// Writes the code for all three ways. Two of them share the code for the copy, which keeps shaders small.
    fn reach_member(&self, position: usize, member: &Member) -> String {
        let path = self.path_to(position);
        let is_way = |way: Way| format!("given[1] == {}u", way as u32);
        let by_variables = self.by_variables(&member.ty, &path, 0, true);
        let by_constants = self.by_constants(&member.ty, &path, "");
        let whole = match member.ty {
            Type::Array { len, .. } if member.is_open => {
                self.repeat("i0", len, &self.assign(&path, "[i0]"))
            }
            _ => self.assign(&path, ""),
        };
        let copy = format!(
            "if ({}) {{\n{whole}}} else {{\n{by_constants}}}\n",
            is_way(Way::Whole)
        );

        let ty = self.type_name(&member.ty, false);
        let declaration = match self.language {
            Language::Glsl => format!("{ty} copy;\n"),
            Language::Wgsl => format!("var copy: {ty};\n"),
        };
        let transfer = self.by_variables(&member.ty, "copy", 0, false);
        let through_copy = match self.usage {
            Use::Write => declaration + &transfer + &copy,
            _ => declaration + &copy + &transfer,
        };
        format!(
            "if ({}) {{\n{by_variables}}} else {{\n{through_copy}}}\n",
            is_way(Way::Variable)
        )
    }

    /// Copies a part of a member to or from the same part of the local copy.
    fn assign(&self, member: &str, part: &str) -> String {
        match self.usage {
            Use::Write => format!("{member}{part} = copy{part};\n"),
            _ => format!("copy{part} = {member}{part};\n"),
        }
    }

    fn by_constants(&self, ty: &Type, member: &str, part: &str) -> String {
        let mut text = String::new();
        match ty {
            Type::Vector { .. } => text += &self.assign(member, part),
            Type::Matrix { columns, .. } => {
                for column in 0..*columns {
                    text += &self.assign(member, &format!("{part}[{column}]"));
                }
            }
            Type::Array { element, len } => {
                for position in 0..*len {
                    text += &self.by_constants(element, member, &format!("{part}[{position}]"));
                }
            }
            Type::Struct { members, .. } => {
                for (position, inner) in members.iter().enumerate() {
                    text += &self.by_constants(&inner.ty, member, &format!("{part}.m{position}"));
                }
            }
        }
        text
    }

    fn by_variables(&self, ty: &Type, path: &str, depth: usize, skips_writes: bool) -> String {
        let each = |part: &Type, count: usize| {
            let index = format!("i{depth}");
            let body =
                self.by_variables(part, &format!("{path}[{index}]"), depth + 1, skips_writes);
            self.repeat(&index, count, &body)
        };
        match *ty {
            Type::Vector { scalar, len: 1 } if skips_writes && self.usage == Use::Write => {
                let write = self.transfer(scalar, path);
                format!("if ((count & 1u) == 0u) {{ {write}}} else {{ count++; }}\n")
            }
            Type::Vector { scalar, len: 1 } => self.transfer(scalar, path),
            Type::Vector { scalar, len } => each(&Type::Vector { scalar, len: 1 }, len),
            Type::Matrix {
                scalar,
                columns,
                rows,
            } => each(&Type::Vector { scalar, len: rows }, columns),
            Type::Array { ref element, len } => each(element, len),
            Type::Struct { ref members, .. } => {
                let mut text = String::new();
                for (position, member) in members.iter().enumerate() {
                    text += &self.by_variables(
                        &member.ty,
                        &format!("{path}.m{position}"),
                        depth,
                        skips_writes,
                    );
                }
                text
            }
        }
    }

    fn repeat(&self, index: &str, count: usize, body: &str) -> String {
        let declare = match self.language {
            Language::Glsl => "uint",
            Language::Wgsl => "var",
        };
        format!("for ({declare} {index} = zero; {index} < {count}u; {index}++) {{\n{body}}}\n")
    }

    fn transfer(&self, scalar: ScalarType, path: &str) -> String {
        let ty = self.scalar_name(scalar);
        match self.usage {
            Use::Write => format!("{path} = take_{ty}();\n"),
            _ => format!("put_{ty}({path});\n"),
        }
    }
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

/// The expressions that turn a pair of words `w` into a number, and a number `v` into its bits in such a pair.
struct Conversions {
    from_words: String,
    to_words: String,
}

fn conversions(from_words: impl Into<String>, to_words: impl Into<String>) -> Conversions {
    Conversions {
        from_words: from_words.into(),
        to_words: to_words.into(),
    }
}

fn glsl_conversions(scalar: ScalarType) -> Conversions {
    match scalar {
        Bool => conversions("w.x != 0u", "uvec2(v, 0)"),
        Float(16) => conversions(
            "float16_t(unpackHalf2x16(w.x).x)",
            "uvec2(packHalf2x16(vec2(v, 0)), 0)",
        ),
        Float(32) => conversions("uintBitsToFloat(w.x)", "uvec2(floatBitsToUint(v), 0)"),
        Float(_) => conversions("packDouble2x32(w)", "unpackDouble2x32(v)"),
        Int(64) | Uint(64) => conversions(
            format!("{scalar}(uint64_t(w.x) | uint64_t(w.y) << 32)"),
            "uvec2(uint(v), uint(v >> 32))",
        ),
        _ => {
            let mask = u32::MAX >> (32 - 8 * scalar.size());
            conversions(
                format!("{scalar}(w.x)"),
                format!("uvec2(uint(v) & {mask}u, 0)"),
            )
        }
    }
}

fn wgsl_conversions(scalar: ScalarType) -> Conversions {
    const JOINED: &str = "u64(w.x) | (u64(w.y) << 32u)";
    match scalar {
        Float(16) => conversions(
            "f16(unpack2x16float(w.x).x)",
            "vec2u(pack2x16float(vec2f(f32(v), 0)), 0)",
        ),
        Float(32) => conversions("bitcast<f32>(w.x)", "vec2u(bitcast<u32>(v), 0)"),
        Int(32) => conversions("bitcast<i32>(w.x)", "vec2u(bitcast<u32>(v), 0)"),
        Uint(32) => conversions("w.x", "vec2u(v, 0)"),
        Int(64) => conversions(
            format!("i64({JOINED})"),
            "vec2u(u32(u64(v)), u32(u64(v) >> 32u))",
        ),
        Uint(64) => conversions(JOINED, "vec2u(u32(v), u32(v >> 32u))"),
        _ => unreachable!("no shape for WGSL has {scalar}"),
    }
}
