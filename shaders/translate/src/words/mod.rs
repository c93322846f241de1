//! Declares a block as an array of 32-bit words, and works out the address of each access in the shader.
//!
//! Every language lays such an array out alike, so this gives any target any layout. The callers decide which blocks
//! need it. A storage block becomes an open array of words, and push constants a fixed one. A uniform block becomes an
//! array of vectors of four words, since its arrays have a stride of 16 bytes.

mod access;
mod places;
mod plan;

use access::Access;
use rhi_shader::DataType;
use rhi_shader::spirv::{Index, Module, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::HashSet;

pub use plan::Plan;

/// The name of the only member of a rewritten block.
pub const MEMBER_NAME: &str = "rhi_words";

/// The bytes in a word.
const WORD_SIZE: u32 = 4;
/// The words in each element of a rewritten uniform block.
const VECTOR_LEN: u32 = 4;

/// Where the memory of a [`Block`] is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockKind {
    /// In a uniform buffer.
    Uniform,
    /// In a storage buffer.
    Storage,
    /// In the push constants.
    PushConstants,
}

/// A variable whose layout the app can see.
pub struct Block {
    /// The id of the variable.
    pub variable: u32,
    /// Where its memory is.
    pub kind: BlockKind,
    /// Its members, with their offsets and strides.
    pub layout: DataType,
    /// Whether the variable is an array of such blocks.
    pub is_array: bool,
    class: StorageClass,
}

/// Lists the blocks of a module that can become words. An array of blocks cannot, unless it has been split.
pub fn blocks(index: &Index<'_>) -> Vec<Block> {
    let mut blocks = blocks_and_arrays(index);
    blocks.retain(|block| !block.is_array);
    blocks
}

/// Lists the blocks of a module, with one for each array of them.
pub fn blocks_and_arrays(index: &Index<'_>) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (variable, class) in index.variables() {
        let ty = index.innermost(index.pointee(variable));
        let kind = match class {
            // Old SPIR-V puts storage buffers in this class too.
            StorageClass::Uniform if index.has(ty, None, Decoration::Block) => BlockKind::Uniform,
            StorageClass::Uniform | StorageClass::StorageBuffer => BlockKind::Storage,
            StorageClass::PushConstant => BlockKind::PushConstants,
            _ => continue,
        };
        // Reflection has already refused a type that this fails for.
        if let Ok(layout) = index.data_type(ty) {
            blocks.push(Block {
                variable,
                kind,
                layout,
                is_array: ty != index.pointee(variable),
                class,
            });
        }
    }
    blocks
}

/// Carries out plans that were made with `index`, which is that of the module as it is now.
pub fn rewrite(module: &mut Module, index: &Index<'_>, plans: &[Plan]) {
    if plans.is_empty() {
        return;
    }
    for plan in plans {
        declare_words(module, index, plan);
        let mut access = Access::new(index, plan);
        module.rewrite_code(|writer, instruction| access.rewrite(writer, instruction));
    }
    remove_needless_layouts(module);
    // A structure that ends in an open array is valid only as a block.
    module.remove_unused_types();
}

/// Gives the variable of a block its new type.
fn declare_words(module: &mut Module, index: &Index<'_>, plan: &Plan) {
    let mut element = module.integer_type(plan.has_signed_words);
    let mut stride = WORD_SIZE;
    if plan.kind == BlockKind::Uniform {
        element = module.vector_type(element, VECTOR_LEN);
        stride *= VECTOR_LEN;
    }
    let array = if plan.kind == BlockKind::Storage {
        module.add_global(Op::TypeRuntimeArray, None, vec![Operand::IdRef(element)])
    } else {
        let uint = module.integer_type(false);
        let len = Operand::LiteralBit32(plan.size.div_ceil(stride));
        let len = module.declare(Op::Constant, Some(uint), vec![len]);
        let operands = vec![Operand::IdRef(element), Operand::IdRef(len)];
        module.add_global(Op::TypeArray, None, operands)
    };
    let stride = Operand::LiteralBit32(stride);
    module.decorate(array, Decoration::ArrayStride, Some(stride));

    let old = index.pointee(plan.variable);
    let new = module.add_global(Op::TypeStruct, None, vec![Operand::IdRef(array)]);
    if index.has(old, None, Decoration::BufferBlock) {
        module.decorate(new, Decoration::BufferBlock, None);
    } else {
        module.decorate(new, Decoration::Block, None);
    }
    module.decorate_member(new, 0, Decoration::Offset, Some(Operand::LiteralBit32(0)));
    for qualifier in shared_qualifiers(index, old) {
        module.decorate_member(new, 0, qualifier, None);
    }
    let operands = vec![
        Operand::IdRef(new),
        Operand::LiteralBit32(0),
        MEMBER_NAME.into(),
    ];
    let name = Instruction::new(Op::MemberName, None, None, operands);
    module.0.debug_names.push(name);

    module.retype_variable(plan.variable, plan.class, new);
    if plan.has_atomics {
        // Part of a word is stored by atomic operations, which read it too.
        let write_only = [
            Operand::IdRef(plan.variable),
            Decoration::NonReadable.into(),
        ];
        let annotations = &mut module.0.annotations;
        annotations.retain(|annotation| annotation.operands != write_only);
    }
}

/// Lists the memory qualifiers that one member needs, to stand for all those of `structure`.
fn shared_qualifiers(index: &Index<'_>, structure: u32) -> Vec<Decoration> {
    let count = index.members(structure).count() as u32;
    let has = |member, qualifier| index.has(structure, Some(member), qualifier);
    let mut qualifiers = Vec::new();
    for qualifier in [Decoration::Coherent, Decoration::Volatile] {
        if (0..count).any(|member| has(member, qualifier)) {
            qualifiers.push(qualifier);
        }
    }
    if (0..count).all(|member| has(member, Decoration::NonWritable)) {
        qualifiers.push(Decoration::NonWritable);
    }
    qualifiers
}

/// Takes the layouts off the types that are in no block. Translators would heed them in plain values too.
pub(crate) fn remove_needless_layouts(module: &mut Module) {
    use Decoration::{ArrayStride, Block, BufferBlock, ColMajor, MatrixStride, Offset, RowMajor};
    let index = Index::new(module);
    let pointee = |variable| index.pointee(variable);
    let blocks = blocks_and_arrays(&index);
    let in_blocks = index.types_within(blocks.iter().map(|block| pointee(block.variable)));
    // Inputs and outputs are blocks too, with no layout.
    let mut in_interface = HashSet::new();
    for (variable, class) in index.variables() {
        if matches!(class, StorageClass::Input | StorageClass::Output) {
            in_interface.insert(index.innermost(pointee(variable)));
        }
    }

    let is_layout = |operand: &Operand| {
        matches!(
            operand,
            Operand::Decoration(
                ArrayStride | Block | BufferBlock | ColMajor | MatrixStride | Offset | RowMajor
            )
        )
    };
    module.0.annotations.retain(|annotation| {
        let target = id_operand(annotation, 0);
        in_blocks.contains(&target)
            || in_interface.contains(&target)
            || !annotation.operands.iter().any(is_layout)
    });
}
