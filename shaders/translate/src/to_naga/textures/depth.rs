//! Has textures of depths read as they do in Vulkan, with and without a comparison.

use super::super::emit::decorate_with_number;
use super::super::inspect::naga_functions;
use super::Bindings;
use crate::Refusal;
use crate::images::{Code, Operation};
use naga::{Expression, SwizzleComponent, TypeInner, VectorSize};
use rhi_shader::spirv::{Index, Module, literal_operand};
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::{BTreeSet, HashMap};

/// wgpu wants a texture declared as holding depths in every stage, if any stage compares with it.
pub(super) fn declare_as_in_layout(
    module: &mut Module,
    bindings: &Bindings,
) -> Result<(), Refusal> {
    let index = Index::new(module);
    let mut undeclared = Vec::new();
    for (&variable, binding) in bindings {
        let ty = index.definition(index.innermost(index.pointee(variable)));
        let is_plain =
            ty.is_some_and(|ty| ty.class.opcode == Op::TypeImage && literal_operand(ty, 2) != 1);
        if binding.texture.is_depth && is_plain {
            undeclared.push(variable);
        }
    }
    for variable in undeclared {
        module.edit_image_type(variable, |operands| operands[2] = Operand::LiteralBit32(1))?;
    }
    Ok(())
}

/// Whether a level is known to be a whole number, which is all that wgpu takes for a texture of depths.
pub(super) fn is_whole(code: &Code<'_>, level: u32) -> bool {
    match code.index.bits(level) {
        Some(bits) => f32::from_bits(bits as u32).fract() == 0.0,
        None => matches!(
            code.index.opcode(level),
            Op::ConvertSToF | Op::ConvertUToF | Op::ConstantNull
        ),
    }
}

/// naga repeats a depth in all four components, where they should be 0, 0 and 1.
pub(super) fn complete_texel(code: &Code<'_>, texel: u32) -> u32 {
    let zero = code.number(0.0).id;
    code.vector(&[code.component(texel, 0), zero, zero, code.number(1.0).id])
}

/// naga's reader refuses a variable that is sampled both with and without a comparison, though the rest of naga takes
/// it. Each such variable gets a twin at the same binding for the plain lookups, until [`merge_twins`].
pub(super) fn add_twins(module: &mut Module, bindings: &mut Bindings) -> HashMap<u32, u32> {
    let mut twins = HashMap::new();
    if !bindings.values().any(|binding| binding.texture.is_depth) {
        return twins;
    }
    let original = module.clone();
    let index = Index::new(&original);
    let mut compared = BTreeSet::new();
    let mut plain = BTreeSet::new();
    for operation in index.code().filter_map(|own| Operation::of(&index, own)) {
        if operation.reference.is_some() {
            compared.insert(operation.texture.variable);
        } else if operation.kind.takes_sampler() {
            plain.insert(operation.texture.variable);
        }
    }
    for &variable in compared.intersection(&plain) {
        let twin = module.add_variable(StorageClass::UniformConstant, index.pointee(variable));
        for decoration in [Decoration::DescriptorSet, Decoration::Binding] {
            let number = index.number(variable, None, decoration).unwrap_or(0);
            decorate_with_number(module, twin, decoration, number);
        }
        if let Some(&binding) = bindings.get(&variable) {
            bindings.insert(twin, binding);
        }
        twins.insert(variable, twin);
    }
    twins
}

/// Leaves one variable of depths at each binding.
pub(super) fn merge_twins(module: &mut naga::Module) {
    let mut first_at_binding = HashMap::new();
    let mut originals = HashMap::new();
    for (handle, variable) in module.global_variables.iter() {
        let ty = &module.types[variable.ty].inner;
        if matches!(ty, TypeInner::Image { class, .. } if class.is_depth()) {
            let first = *first_at_binding.entry(variable.binding).or_insert(handle);
            if first != handle {
                originals.insert(handle, first);
            }
        }
    }
    if originals.is_empty() {
        return;
    }
    for function in naga_functions(module) {
        for (_, expression) in function.expressions.iter_mut() {
            if let Expression::GlobalVariable(variable) = expression {
                *variable = originals.get(variable).copied().unwrap_or(*variable);
            }
        }
    }
    naga::compact::compact(module, naga::compact::KeepUnused::No);
}

/// naga takes a gather of depths for one number, and tries to repeat it four times.
pub(super) fn mend_gathers(module: &mut naga::Module) {
    for function in naga_functions(module) {
        let mut gathers = BTreeSet::new();
        for (handle, expression) in function.expressions.iter_mut() {
            match *expression {
                Expression::ImageSample {
                    gather: Some(_), ..
                } => {
                    gathers.insert(handle);
                }
                Expression::Splat { value, .. } if gathers.contains(&value) => {
                    *expression = Expression::Swizzle {
                        size: VectorSize::Quad,
                        vector: value,
                        pattern: SwizzleComponent::XYZW,
                    };
                }
                _ => {}
            }
        }
    }
}
