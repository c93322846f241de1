//! Turns a pipeline's SPIR-V into modules that naga and wgpu take.

mod arithmetic;
mod blocks;
mod composites;
mod copies;
mod infinities;
mod loop_exits;
mod pairs;
mod pointers;
mod refusal;
mod samplers;
mod shared_memory;
mod switches;
mod varyings;

use crate::bindings::storage_access;
use rhi_core::backend::{BindingType, PipelineSpec, StageSpec};
use rhi_core::shader::spirv::{Index, Module, ids};
use rhi_core::{Result, Stage, error};
use rspirv::dr::{Block, Instruction, Operand};
use rspirv::spirv::{Decoration, Op};
use std::collections::{HashMap, HashSet};

pub(crate) struct Translation {
    /// One for each stage.
    pub modules: Vec<naga::Module>,
    pub zeroes_shared_memory: bool,
}

/// `array_groups` says where each set's arrays are bound.
pub(crate) fn translate(spec: &PipelineSpec<'_>, array_groups: &[u32]) -> Result<Translation> {
    spec.stages
        .iter()
        .try_for_each(|stage| refusal::check_storage(stage.reflection))?;
    let mut modules = spec
        .stages
        .iter()
        .map(StageSpec::module)
        .collect::<Result<Vec<_>>>()?;
    modules.iter().try_for_each(refusal::check_atomics)?;
    let zeroes_shared_memory =
        spec.graphics.is_none() && shared_memory::leave_zeroing_to_wgpu(&mut modules[0]);
    for module in &mut modules {
        // naga refuses the name of any extension that it does not list, even one that the code does not need.
        module.0.extensions.clear();
        bind(module, spec, array_groups);
        samplers::split(module);
        varyings::flatten(module);
        blocks::flatten(module);
        arithmetic::rewrite(module);
        infinities::compute_at_run_time(module);
        switches::number_defaults(module);
        loop_exits::mark(module);
        module.discard_by_killing();
        module.repeat_chains_where_used();
        tidy_types(module);
    }
    if let ([vertex, fragment @ ..], Some(state)) = (&mut modules[..], spec.graphics) {
        fragment
            .iter_mut()
            .for_each(|fragment| varyings::widen_outputs(fragment, state));
        varyings::match_interpolation(vertex, fragment.first());
    }
    let parsed = modules
        .iter()
        .zip(&spec.stages)
        .map(|(module, stage)| parse(module, stage.reflection.stage));
    Ok(Translation {
        modules: parsed.collect::<Result<_>>()?,
        zeroes_shared_memory,
    })
}

/// Bytes of push constants as wgpu counts them, with the padding at the end of their block.
pub(crate) fn immediate_size(module: &naga::Module) -> u32 {
    let blocks = module
        .global_variables
        .iter()
        .filter(|(_, global)| global.space == naga::AddressSpace::Immediate);
    blocks
        .map(|(_, block)| module.types[block.ty].inner.size(module.to_ctx()))
        .max()
        .unwrap_or(0)
}

/// Gives each resource the group, binding and access of its layout entry.
fn bind(module: &mut Module, spec: &PipelineSpec<'_>, array_groups: &[u32]) {
    let index = Index::new(module);
    let place = |id| {
        Some((
            id,
            index.number(id, None, Decoration::DescriptorSet)?,
            index.number(id, None, Decoration::Binding)?,
        ))
    };
    let resources: Vec<(u32, u32, u32)> =
        index.variables().filter_map(|(id, _)| place(id)).collect();
    let accesses = [Decoration::NonReadable, Decoration::NonWritable].map(Operand::Decoration);
    module.0.annotations.retain(|annotation| {
        !annotation
            .operands
            .iter()
            .any(|operand| accesses.contains(operand))
    });
    for (id, set, binding) in resources {
        let entry = &spec.sets[set as usize][binding as usize];
        let group = if entry.count > 1 {
            array_groups[set as usize]
        } else {
            set
        };
        module.decorate(
            id,
            Decoration::DescriptorSet,
            Some(Operand::LiteralBit32(group)),
        );
        module.decorate(
            id,
            Decoration::Binding,
            Some(Operand::LiteralBit32(2 * binding)),
        );
        if matches!(
            entry.ty,
            BindingType::StorageBuffer | BindingType::StorageTexture(_)
        ) {
            match storage_access(entry) {
                (false, _) => module.decorate(id, Decoration::NonReadable, None),
                (_, false) => module.decorate(id, Decoration::NonWritable, None),
                _ => {}
            }
        }
    }
}

/// naga trips over a texture type with no format even if nothing uses it, and takes the vectors of texture
/// coordinates to be declared.
fn tidy_types(module: &mut Module) {
    let code = module
        .0
        .functions
        .iter()
        .flat_map(|function| function.all_inst_iter());
    let mentions = |instruction: &Instruction| -> Vec<u32> {
        ids(instruction).chain(instruction.result_type).collect()
    };
    let (mut used, mut unused): (HashSet<u32>, _) =
        (code.flat_map(mentions).collect(), HashSet::new());
    for global in module.0.types_global_values.iter().rev() {
        match global
            .result_id
            .filter(|id| global.result_type.is_none() && !used.contains(id))
        {
            Some(ty) => _ = unused.insert(ty),
            None => used.extend(mentions(global)),
        }
    }
    module.remove(&unused);
    for (is_signed, size) in [(false, 2), (false, 3), (true, 2), (true, 3)] {
        let integer = module.integer_type(is_signed);
        module.declare(
            Op::TypeVector,
            None,
            vec![Operand::IdRef(integer), Operand::LiteralBit32(size)],
        );
    }
}

fn parse(spirv: &Module, stage: Stage) -> Result<naga::Module> {
    use naga::front::spv;
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let refused = |cause: &dyn std::error::Error| refusal::explain(spirv, stage, cause);
    let options = spv::Options {
        adjust_coordinate_space: false,
        strict_capabilities: false,
        ..Default::default()
    };
    // naga panics on some valid modules.
    let parsed = std::panic::catch_unwind(|| {
        spv::Frontend::new(spirv.words().into_iter(), &options).parse()
    });
    let parsed = parsed.map_err(|_| refused(&error!(Shader, "naga panicked")))?;
    let mut module = parsed.map_err(|cause| refused(&cause))?;
    samplers::mark_comparisons(&mut module);
    loop_exits::complete(&mut module);
    switches::fill_empty_cases(&mut module);
    // wgpu validates too, but tells only that the module is invalid.
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator
        .validate(&module)
        .map_err(|cause| refused(cause.as_inner()))?;
    Ok(module)
}

fn blocks_by_label(module: &Module) -> HashMap<u32, &Block> {
    let blocks = module
        .0
        .functions
        .iter()
        .flat_map(|function| &function.blocks);
    blocks
        .filter_map(|block| Some((block.label_id()?, block)))
        .collect()
}

/// All functions, those of entry points too.
fn functions(module: &mut naga::Module) -> impl Iterator<Item = &mut naga::Function> {
    let functions = module.functions.iter_mut().map(|(_, function)| function);
    functions.chain(
        module
            .entry_points
            .iter_mut()
            .map(|entry| &mut entry.function),
    )
}

/// Compiles one of the backend's own shaders. Old validation layers refuse a module that is marked as WGSL.
pub(crate) fn built_in(device: &wgpu::Device, wgsl: &str) -> wgpu::ShaderModule {
    let module = naga::front::wgsl::parse_str(wgsl).expect("the backend's own shaders are valid");
    let source = wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module));
    device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source,
    })
}
