//! The rewrites that come first for every target, so that the others and the table meet one form of each construct.

use crate::{Refusal, dot_products, memory_model};
use rhi_shader::ScalarType;
use rhi_shader::spirv::{ImageOptions, Index, Module, Walk, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, ImageOperands, Op};

/// The options of a texture operation that are hints, or that are said in another way by now.
const NEEDLESS_OPTIONS: ImageOperands = ImageOperands::NONTEMPORAL
    .union(ImageOperands::SIGN_EXTEND)
    .union(ImageOperands::ZERO_EXTEND)
    .union(memory_model::SHARED_TEXEL)
    .union(ImageOperands::VOLATILE_TEXEL);

/// Simplifies a module, restates its memory model in GLSL's terms, and removes what only helps an optimizer.
pub fn normalize(module: &mut Module) -> Result<(), Refusal> {
    module.simplify();
    check(&Index::new(module))?;
    memory_model::simplify(module)?;
    remove_hints(module);
    dot_products::expand(module);
    Ok(())
}

/// Refuses what no language but SPIR-V can say.
fn check(index: &Index<'_>) -> Result<(), Refusal> {
    if let Some(instruction) = index.variable_pointers().next() {
        let refusal = Refusal::new(
            "a pointer that is chosen at run time",
            "choose an index instead",
        );
        return Err(refusal.at(instruction.result_id));
    }
    for instruction in index.code() {
        if extends_by_another_sign(index, instruction) {
            let refusal = Refusal::new(
                "a texel whose sign is not that of its texture",
                "declare the texture with the type of the texel",
            );
            return Err(refusal.at(instruction.result_id));
        }
    }
    Ok(())
}

fn extends_by_another_sign(index: &Index<'_>, instruction: &Instruction) -> bool {
    let options = memory_model::texture_options(instruction);
    if !options.intersects(ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND) {
        return false;
    }
    let mut image_type = index.type_of(id_operand(instruction, 0));
    if index.opcode(image_type) == Op::TypeSampledImage {
        image_type = index.operand(image_type, 0);
    }
    let component = index.scalar_type(index.operand(image_type, 0));
    let is_signed = matches!(component, Some(ScalarType::Int(_)));
    is_signed != options.contains(ImageOperands::SIGN_EXTEND)
}

fn remove_hints(module: &mut Module) {
    module.remove_decoration(Decoration::NoSignedWrap);
    module.remove_decoration(Decoration::NoUnsignedWrap);
    module.remove_decoration(Decoration::Uniform);
    module.remove_decoration(Decoration::UniformId);

    for instruction in module.0.walk_mut() {
        let options = memory_model::texture_options(instruction);
        // `ImageOptions` would lose these two, which have to reach the table to be refused.
        let has_unknown = options.intersects(ImageOperands::MIN_LOD | ImageOperands::OFFSETS);
        if !options.intersects(NEEDLESS_OPTIONS) || has_unknown {
            continue;
        }
        let kept = ImageOptions::of(instruction).operands();
        let is_mask = |operand: &Operand| matches!(operand, Operand::ImageOperands(_));
        if let Some(position) = instruction.operands.iter().position(is_mask) {
            instruction.operands.splice(position.., kept);
        }
    }
}
