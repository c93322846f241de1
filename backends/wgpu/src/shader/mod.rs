//! Turns a pipeline's SPIR-V into modules that naga and wgpu take.

mod refusal;
mod samplers;
mod varyings;

use crate::bindings::storage_access;
use rhi_core::backend::{BindingType, PipelineSpec, StageSpec};
use rhi_core::shader::spirv::{Index, Module};
use rhi_core::{Result, Stage};
use rspirv::dr::Operand;
use rspirv::spirv::Decoration;

/// The module of each stage. `array_groups` says where each set's arrays are bound.
pub(crate) fn translate(spec: &PipelineSpec<'_>, array_groups: &[u32]) -> Result<Vec<naga::Module>> {
    let mut modules = spec.stages.iter().map(StageSpec::module).collect::<Result<Vec<_>>>()?;
    for module in &mut modules {
        bind(module, spec, array_groups);
        samplers::split(module);
        varyings::flatten(module);
    }
    if let [vertex, fragment] = &mut modules[..] {
        varyings::match_interpolation(vertex, fragment);
    }
    modules.iter().zip(&spec.stages).map(|(module, stage)| parse(module, stage.reflection.stage)).collect()
}

/// Gives each resource the group, binding and access of its layout entry.
fn bind(module: &mut Module, spec: &PipelineSpec<'_>, array_groups: &[u32]) {
    let index = Index::new(module);
    let place = |id| {
        Some((id, index.number(id, None, Decoration::DescriptorSet)?, index.number(id, None, Decoration::Binding)?))
    };
    let resources: Vec<(u32, u32, u32)> = index.variables().filter_map(|(id, _)| place(id)).collect();
    let accesses = [Decoration::NonReadable, Decoration::NonWritable].map(Operand::Decoration);
    module.0.annotations.retain(|annotation| !annotation.operands.iter().any(|operand| accesses.contains(operand)));
    for (id, set, binding) in resources {
        let entry = &spec.sets[set as usize][binding as usize];
        let group = if entry.count > 1 { array_groups[set as usize] } else { set };
        module.decorate(id, Decoration::DescriptorSet, Some(Operand::LiteralBit32(group)));
        module.decorate(id, Decoration::Binding, Some(Operand::LiteralBit32(2 * binding)));
        if matches!(entry.ty, BindingType::StorageBuffer | BindingType::StorageTexture(_)) {
            match storage_access(entry) {
                (false, _) => module.decorate(id, Decoration::NonReadable, None),
                (_, false) => module.decorate(id, Decoration::NonWritable, None),
                _ => {}
            }
        }
    }
}

fn parse(spirv: &Module, stage: Stage) -> Result<naga::Module> {
    use naga::front::spv;
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let refused = |cause: &dyn std::error::Error| refusal::explain(spirv, stage, cause);
    let options = spv::Options { adjust_coordinate_space: false, strict_capabilities: false, ..Default::default() };
    let parsed = spv::Frontend::new(spirv.words().into_iter(), &options).parse();
    let mut module = parsed.map_err(|cause| refused(&cause))?;
    trim_storage_blocks(&mut module);
    // wgpu validates too, but tells only that the module is invalid.
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(&module).map_err(|cause| refused(cause.as_inner()))?;
    Ok(module)
}

/// Takes the padding off the end of storage blocks, for which wgpu would ask in every buffer.
fn trim_storage_blocks(module: &mut naga::Module) {
    let is_storage = |variable: &naga::GlobalVariable| matches!(variable.space, naga::AddressSpace::Storage { .. });
    let blocks: Vec<_> = module.global_variables.iter().filter(|(_, v)| is_storage(v)).map(|(_, v)| v.ty).collect();
    for block in blocks {
        let mut trimmed = module.types[block].clone();
        if let naga::TypeInner::Struct { members, span } = &mut trimmed.inner {
            *span =
                members.last().map_or(*span, |last| last.offset + module.types[last.ty].inner.size(module.to_ctx()));
        }
        if module.types.get(&trimmed).is_none() {
            module.types.replace(block, trimmed);
        }
    }
}
