//! Keeps the bias of a comparison in an array of cubes, which glslang drops.
//!
//! `texture(t, p, reference, bias)` becomes `textureLod(t, p, reference, rhi_cube_bias(bias))`. In the SPIR-V, a level
//! that comes from that function is then made a bias again.

use super::edits::Edit;
use super::tokens::{Token, inside_brackets, positions_of, split};
use rhi_shader::spirv::{ImageOptions, Index, Module, Walk};
use rspirv::dr::Instruction;
use rspirv::spirv::Op;

const MARKER: &str = "rhi_cube_bias";

/// Marks the biases in a fragment shader. No other form of `texture` has four arguments.
pub(super) fn mark(text: &str, code: &[Token<'_>]) -> Vec<Edit> {
    let mut edits = Vec::new();
    if !text.contains("GL_EXT_texture_shadow_lod") || !text.contains("samplerCubeArrayShadow") {
        return edits;
    }
    for position in positions_of(code, "texture") {
        let after_name = &code[position + 1..];
        if after_name.first().is_none_or(|next| next.text != "(") {
            continue;
        }
        let arguments = Vec::from_iter(split(inside_brackets(after_name), ","));
        if let [_, _, _, bias] = arguments[..]
            && let (Some(&first), Some(&last)) = (bias.first(), bias.last())
        {
            edits.push(Edit::replace(code[position], "textureLod"));
            edits.push(Edit::insert_before(first, format!("{MARKER}(")));
            edits.push(Edit::insert_after(last, ")"));
        }
    }
    if !edits.is_empty() {
        let definition = format!("highp float {MARKER}(highp float bias) {{ return bias; }} ");
        edits.push(Edit::insert_before(code[0], definition));
    }
    edits
}

/// Makes a bias of each level that [`mark`] has marked.
pub(super) fn restore(module: &mut Module) {
    let is_comparison = |own: &Instruction| own.class.opcode == Op::ImageSampleDrefExplicitLod;
    if !module.0.walk().any(is_comparison) {
        return;
    }
    let original = module.clone();
    let index = Index::new(&original);
    let is_marked = |level| {
        index.opcode(level) == Op::FunctionCall
            && index
                .name(index.operand(level, 0), None)
                .starts_with(MARKER)
    };
    module.rewrite_code(|writer, mut sample| {
        let mut options = ImageOptions::of(&sample);
        if is_comparison(&sample) && options.level.is_some_and(is_marked) {
            options.bias = options.level.take();
            let mut operands = sample.operands;
            operands.truncate(3);
            operands.extend(options.operands());
            let opcode = Op::ImageSampleDrefImplicitLod;
            sample = Instruction::new(opcode, sample.result_type, sample.result_id, operands);
        }
        writer.code.push(sample);
    });
}
