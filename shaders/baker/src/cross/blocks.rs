//! Turns the blocks whose layouts GLSL lacks into arrays of words, and readies the push constants.

use rhi_shader::spirv::{Index, Module, id_operand};
use rhi_shader::{DataType, Numeric, ScalarType};
use rhi_translate::Refusal;
use rhi_translate::glsl::Standard;
use rhi_translate::words::{self, Block, BlockKind, Plan};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, GlslStd450Op, Op, StorageClass};
use std::collections::HashSet;

const BUFFERS: &[StorageClass] = &[StorageClass::Uniform, StorageClass::StorageBuffer];

/// Rewrites each block that needs it. One that cannot be is left to SPIRV-Cross, which has explicit offsets for
/// desktop OpenGL, and refuses the rest.
pub(super) fn rewrite(module: &mut Module) -> Result<(), Refusal> {
    let original = module.clone();
    let index = Index::new(&original);
    let row_major_in_push_constants = row_major_structures(&index, &[StorageClass::PushConstant]);
    let row_major_in_buffers = row_major_structures(&index, BUFFERS);
    let mut plans = Vec::new();
    for block in words::blocks_and_arrays(&index) {
        let types = index.types_within([index.pointee(block.variable)]);
        let is_awkward = if block.kind == BlockKind::PushConstants {
            // These are plain uniforms, which have no layout.
            mixes_widths(&index, &types)
        } else {
            // NVIDIA refuses stores to parts of a row-major matrix.
            !is_standard(&block)
                || !types.is_disjoint(&row_major_in_push_constants)
                || (block.kind == BlockKind::Storage && !types.is_disjoint(&row_major_in_buffers))
        };
        if !is_awkward {
            continue;
        }
        match plan(&index, &block, &types) {
            Ok(plan) => plans.push(plan),
            Err(refusal) if would_be_misread(&block) => return Err(refusal),
            Err(_) => {}
        }
    }
    words::rewrite(module, &index, &plans);
    if !plans.is_empty() {
        pack_doubles_by_functions(module);
    }
    make_push_constants_column_major(module)
}

fn plan(index: &Index<'_>, block: &Block, types: &HashSet<u32>) -> Result<Plan, Refusal> {
    if block.is_array {
        return Err(Refusal::new(
            "an array of blocks whose layout the target lacks",
            "use `std140`, or `std430` in storage",
        ));
    }
    if types.iter().any(|&ty| index.has_specialized_length(ty)) {
        return Err(Refusal::new(
            "a specialization constant for a length in a block whose layout the target lacks",
            "give the array a fixed length, or the block a plain layout",
        ));
    }
    Plan::new(index, block)
}

/// Whether SPIRV-Cross could give a block another layout without noticing.
fn would_be_misread(block: &Block) -> bool {
    let usual = match block.kind {
        BlockKind::Uniform => Standard::Std140,
        BlockKind::Storage => Standard::Std430,
        BlockKind::PushConstants => return false,
    };
    !is_standard(block) && has_unusual_matrix(&block.layout, usual)
}

/// SPIRV-Cross has no cast between a double and a pair of words, but it has GLSL's functions for that.
fn pack_doubles_by_functions(module: &mut Module) {
    let original = module.clone();
    let index = Index::new(&original);
    let double = Some(Numeric::vector(ScalarType::Float(64), 1));
    let pair = Some(Numeric::vector(ScalarType::Uint(32), 2));
    module.rewrite_code(|writer, instruction| {
        if instruction.class.opcode != Op::Bitcast {
            return writer.code.push(instruction);
        }
        let value = id_operand(&instruction, 0);
        let from = index.numeric(index.type_of(value));
        let to = instruction.result_type.and_then(|ty| index.numeric(ty));
        let function = if from == pair && to == double {
            GlslStd450Op::PackDouble2x32
        } else if from == double && to == pair {
            GlslStd450Op::UnpackDouble2x32
        } else {
            return writer.code.push(instruction);
        };
        let operands = vec![
            Operand::IdRef(writer.module.import_glsl()),
            Operand::LiteralExtInstInteger(function as u32),
            Operand::IdRef(value),
        ];
        let call = Instruction::new(
            Op::ExtInst,
            instruction.result_type,
            instruction.result_id,
            operands,
        );
        writer.code.push(call);
    });
}

/// Whether there are numbers of both 32 and 64 bits among these types. llvmpipe misreads a wide member of a plain
/// uniform structure that follows an odd count of narrow ones.
fn mixes_widths(index: &Index<'_>, types: &HashSet<u32>) -> bool {
    let has_size = |size| {
        let mut scalars = types.iter().filter_map(|&ty| index.scalar_type(ty));
        scalars.any(|scalar| scalar.size() == size)
    };
    has_size(4) && has_size(8)
}

/// Whether every dialect gives the block its layout with no more than `std140` or `std430`.
fn is_standard(block: &Block) -> bool {
    Standard::Std140.gives(&block.layout)
        || (block.kind == BlockKind::Storage && Standard::Std430.gives(&block.layout))
}

/// SPIRV-Cross checks a block's offsets and the strides of its arrays, but not those of its matrices.
fn has_unusual_matrix(ty: &DataType, usual: Standard) -> bool {
    match ty {
        DataType::Array { element, .. } => has_unusual_matrix(element, usual),
        DataType::Struct { members, .. } => members
            .iter()
            .any(|member| has_unusual_matrix(&member.ty, usual)),
        _ => !usual.gives(ty),
    }
}

/// The backend sets push constants by columns. SPIRV-Cross would transpose some reads of row-major ones again.
fn make_push_constants_column_major(module: &mut Module) -> Result<(), Refusal> {
    let index = Index::new(module);
    let in_push_constants = row_major_structures(&index, &[StorageClass::PushConstant]);
    let in_buffers = row_major_structures(&index, BUFFERS);
    if !in_push_constants.is_disjoint(&in_buffers) {
        return Err(Refusal::new(
            "a structure with a row-major matrix in both push constants and a buffer",
            "declare a second structure for one of them",
        ));
    }
    for annotation in &mut module.0.annotations {
        if let [Operand::IdRef(ty), _member, Operand::Decoration(decoration)] =
            &mut annotation.operands[..]
            && *decoration == Decoration::RowMajor
            && in_push_constants.contains(ty)
        {
            *decoration = Decoration::ColMajor;
        }
    }
    Ok(())
}

/// The structures that have a row-major member, and are part of a variable of these storage classes.
fn row_major_structures(index: &Index<'_>, classes: &[StorageClass]) -> HashSet<u32> {
    let variables = classes.iter().flat_map(|&class| index.variables_in(class));
    let mut types = index.types_within(variables.map(|variable| index.pointee(variable)));
    types.retain(|&ty| {
        let mut members = 0..index.members(ty).count() as u32;
        members.any(|member| index.has(ty, Some(member), Decoration::RowMajor))
    });
    types
}
