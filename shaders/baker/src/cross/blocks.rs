//! Turns the blocks whose layouts GLSL lacks into arrays of words, and readies the push constants.

use rhi_shader::spirv::{Index, Module, id_operand};
use rhi_shader::{DataType, Numeric, ScalarType};
use rhi_translate::Refusal;
use rhi_translate::words::{self, Block, BlockKind, Plan};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, GlslStd450Op, Op, StorageClass};
use std::collections::HashSet;

/// Rewrites each block that needs it. One that cannot be is left to SPIRV-Cross, which has explicit offsets for
/// desktop OpenGL, and refuses the rest.
pub(super) fn rewrite(module: &mut Module) -> Result<(), Refusal> {
    let original = module.clone();
    let index = Index::new(&original);
    let row_major_in_push_constants = row_major_structures(&index, &[StorageClass::PushConstant]);
    let mut plans = Vec::new();
    for block in words::blocks(&index) {
        let types = index.types_within([index.pointee(block.variable)]);
        let is_awkward = if block.kind == BlockKind::PushConstants {
            // These are plain uniforms, which have no layout.
            mixes_widths(&index, &types)
        } else {
            !is_standard(&block) || !types.is_disjoint(&row_major_in_push_constants)
        };
        if is_awkward && !types.iter().any(|&ty| has_specialized_length(&index, ty)) {
            plans.extend(Plan::new(&index, &block).ok());
        }
    }
    words::rewrite(module, &index, &plans);
    if !plans.is_empty() {
        pack_doubles_by_functions(module);
    }
    make_push_constants_column_major(module)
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
            Operand::IdRef(import_glsl_functions(writer.module)),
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

/// Returns the id of GLSL's instruction set, which is the only one that a module can have.
fn import_glsl_functions(module: &mut Module) -> u32 {
    if let Some(id) = module
        .0
        .ext_inst_imports
        .first()
        .and_then(|import| import.result_id)
    {
        return id;
    }
    let id = module.new_id();
    let import = Instruction::new(
        Op::ExtInstImport,
        None,
        Some(id),
        vec!["GLSL.std.450".into()],
    );
    module.0.ext_inst_imports.push(import);
    id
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

fn has_specialized_length(index: &Index<'_>, ty: u32) -> bool {
    index.opcode(ty) == Op::TypeArray && index.opcode(index.operand(ty, 1)) != Op::Constant
}

/// Whether every dialect gives the block its layout with no more than `std140` or `std430`.
fn is_standard(block: &Block) -> bool {
    const STD140_ALIGNMENT: u64 = 16;
    const STD430_ALIGNMENT: u64 = 1;
    let follows = |least_alignment| measure(&block.layout, least_alignment).is_some();
    follows(STD140_ALIGNMENT) || (block.kind == BlockKind::Storage && follows(STD430_ALIGNMENT))
}

struct Extent {
    size: u64,
    alignment: u64,
}

/// Measures a type, if it is laid out by the standard in which matrices, arrays and structures have `least_alignment`.
fn measure(ty: &DataType, least_alignment: u64) -> Option<Extent> {
    let repeat = |element: Extent, count: u32, stride: u32| {
        let alignment = element.alignment.max(least_alignment);
        let stride = u64::from(stride);
        let size = stride * u64::from(count);
        (stride == element.size.next_multiple_of(alignment)).then_some(Extent { size, alignment })
    };
    match ty {
        DataType::Numeric(numeric) => {
            let vector = |len: u32| Extent {
                size: u64::from(numeric.scalar.size() * len),
                alignment: u64::from(numeric.scalar.size() * len.next_power_of_two()),
            };
            if numeric.columns == 1 {
                Some(vector(numeric.rows))
            } else if numeric.row_major {
                repeat(vector(numeric.columns), numeric.rows, numeric.matrix_stride)
            } else {
                repeat(vector(numeric.rows), numeric.columns, numeric.matrix_stride)
            }
        }
        DataType::Array {
            element,
            len,
            stride,
            ..
        } => repeat(
            measure(element, least_alignment)?,
            len.unwrap_or(1),
            *stride,
        ),
        DataType::Struct { members, .. } => {
            let mut end = 0u64;
            let mut alignment = least_alignment;
            for member in members {
                let extent = measure(&member.ty, least_alignment)?;
                let offset = end.next_multiple_of(extent.alignment);
                if offset != u64::from(member.offset) {
                    return None;
                }
                end = offset + extent.size;
                alignment = alignment.max(extent.alignment);
            }
            let size = end.next_multiple_of(alignment);
            Some(Extent { size, alignment })
        }
        _ => None,
    }
}

/// The backend sets push constants by columns. SPIRV-Cross would transpose some reads of row-major ones again.
fn make_push_constants_column_major(module: &mut Module) -> Result<(), Refusal> {
    let index = Index::new(module);
    let in_push_constants = row_major_structures(&index, &[StorageClass::PushConstant]);
    let in_buffers = row_major_structures(
        &index,
        &[StorageClass::Uniform, StorageClass::StorageBuffer],
    );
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
