//! Corrects what Vulkan forbids in the SPIR-V that naga writes.

use rhi_shader::spirv::{Index, Module, id_operand, ids, literal_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, MemorySemantics, Op, StorageClass};
use std::collections::HashSet;

pub(super) fn apply(module: &mut Module) {
    remove_needless_layouts(module);
    wrap_sample_masks_in_arrays(module);
    remove_levels_from_sizes(module);
    name_memory_in_subgroup_barriers(module);
    remove_needless_storage_capabilities(module);
}

/// naga has `subgroupBarrier` order only a kind of memory that Vulkan lacks. It gets the kinds that WGSL has.
fn name_memory_in_subgroup_barriers(module: &mut Module) {
    let original = module.clone();
    let index = Index::new(&original);
    let order = MemorySemantics::ACQUIRE_RELEASE;
    let written = u64::from((order | MemorySemantics::SUBGROUP_MEMORY).bits());
    let meant = order | MemorySemantics::UNIFORM_MEMORY | MemorySemantics::WORKGROUP_MEMORY;
    module.rewrite_code(|writer, mut instruction| {
        let semantics = id_operand(&instruction, 2);
        if instruction.class.opcode == Op::ControlBarrier && index.bits(semantics) == Some(written)
        {
            let semantics = writer.constant(index.type_of(semantics), meant.bits());
            instruction.operands[2] = Operand::IdMemorySemantics(semantics);
        }
        writer.code.push(instruction);
    });
}

/// naga asks for 16-bit values in buffers wherever it sees a 16-bit type, which would need a feature for nothing.
fn remove_needless_storage_capabilities(module: &mut Module) {
    let index = Index::new(module);
    let mut scalars = types_in_buffers(module)
        .into_iter()
        .filter_map(|ty| index.scalar_type(ty));
    if !scalars.any(|scalar| scalar.size() == 2) {
        module.remove_capability(Capability::StorageBuffer16BitAccess);
        module.remove_capability(Capability::UniformAndStorageBuffer16BitAccess);
    }
}

/// naga gives every type offsets and strides, which Vulkan forbids in shared memory. A type that is also in a buffer
/// keeps them, as in the SPIR-V that wgpu gives to drivers; only newer validators object.
fn remove_needless_layouts(module: &mut Module) {
    use Decoration::{ArrayStride, ColMajor, MatrixStride, Offset};
    let in_buffers = types_in_buffers(module);
    let is_layout = |operand: &Operand| {
        matches!(
            operand,
            Operand::Decoration(Offset | ArrayStride | MatrixStride | ColMajor)
        )
    };
    module.0.annotations.retain(|annotation| {
        let target = id_operand(annotation, 0);
        in_buffers.contains(&target) || !annotation.operands.iter().any(is_layout)
    });
}

/// Every type that a pointer into a buffer or the push constants can reach.
fn types_in_buffers(module: &Module) -> HashSet<u32> {
    use StorageClass::{PushConstant, StorageBuffer, Uniform};
    let mut found = HashSet::new();
    // A type is declared after its parts, so one pass backwards finds them all.
    for global in module.0.types_global_values.iter().rev() {
        let points_into_buffer = matches!(
            global.operands.first(),
            Some(Operand::StorageClass(
                Uniform | StorageBuffer | PushConstant
            ))
        );
        let is_found = global.result_id.is_some_and(|id| found.contains(&id));
        if points_into_buffer || is_found {
            found.extend(ids(global));
        }
    }
    found
}

/// naga makes a sample mask an integer, where SPIR-V wants an array of them.
fn wrap_sample_masks_in_arrays(module: &mut Module) {
    let original = module.clone();
    let index = Index::new(&original);
    for (variable, class) in index.variables() {
        if index.built_in(variable, None) != Some(BuiltIn::SampleMask) {
            continue;
        }
        let integer = index.pointee(variable);
        let one = module.declare(Op::Constant, Some(integer), vec![Operand::LiteralBit32(1)]);
        let array = module.declare(
            Op::TypeArray,
            None,
            vec![Operand::IdRef(integer), Operand::IdRef(one)],
        );
        module.retype_variable(variable, class, array);

        // Each load and store now goes to the array's only element.
        module.rewrite_code(|writer, mut instruction| {
            if id_operand(&instruction, 0) == variable {
                let element = writer.pointer(class, integer, variable, &[0]);
                instruction.operands[0] = Operand::IdRef(element);
            }
            writer.code.push(instruction);
        });
    }
}

/// naga counts layers by asking for the size of the first level, even of a texture that has no levels.
fn remove_levels_from_sizes(module: &mut Module) {
    let original = module.clone();
    let index = Index::new(&original);
    let has_no_levels = |image| {
        let ty = index.definition(index.type_of(image));
        // These operands say that it is multisampled, and that it is for storage.
        ty.is_some_and(|ty| literal_operand(ty, 4) == 1 || literal_operand(ty, 5) == 2)
    };
    module.rewrite_code(|writer, mut query| {
        let image = id_operand(&query, 0);
        if query.class.opcode == Op::ImageQuerySizeLod && has_no_levels(image) {
            let operands = vec![Operand::IdRef(image)];
            query = Instruction::new(
                Op::ImageQuerySize,
                query.result_type,
                query.result_id,
                operands,
            );
        }
        writer.code.push(query);
    });
}
