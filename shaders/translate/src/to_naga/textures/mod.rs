//! Rewrites operations on textures into those that naga reads correctly.
//!
//! naga drops most kinds of offset, takes every comparison to be at the first level, cuts a layer's number where it
//! should round, and loses the number of layers from a size. wgpu has fewer lookups than SPIR-V, too. Three passes
//! mend that, each of which may write what the next one takes apart:
//!
//! 1. [`replace_missing`] expresses the lookups that wgpu lacks through others.
//! 2. `operands` gives those that are left the operands that naga expects.
//! 3. `arrays` makes a variable of each element of an array.

mod arrays;
mod depth;
mod imitation;
mod operands;

pub use arrays::{MAX_SPLIT_ELEMENTS, element_binding, spare_bindings};

use super::{Binding, PlacedStage, samplers};
use crate::Refusal;
use crate::images::{self, Code, Kind, Operation, Rewritten};
use rhi_shader::spirv::{HandleKinds, ImageOptions, Index, Module, Sampling, Walk};
use rhi_shader::{ResourceKind, Target};
use rspirv::spirv::{Decoration, Dim, Op, StorageClass};
use std::collections::BTreeMap;

/// How a binding of textures or samplers is declared to wgpu.
#[derive(Clone, Copy, Default)]
pub struct TextureBinding {
    /// Whether it is a texture of depths.
    pub is_depth: bool,
    /// What is bound to it, if a lookup has to be imitated.
    pub sampling: Option<Sampling>,
    /// For an array that is split, the binding of its second element.
    pub spare_binding: Option<u32>,
}

/// How each variable of textures or samplers is declared to wgpu.
type Bindings = BTreeMap<u32, Binding>;

/// Rewrites all the uses of textures in a module whose resources have their final bindings.
pub(super) fn rewrite(module: &mut Module, sets: &[Vec<Binding>]) -> Result<(), Refusal> {
    if !images::has_textures(module) {
        return Ok(());
    }
    module.replace_handle_parameters(HandleKinds::All);
    samplers::split(module);
    let mut bindings = find_bindings(module, sets);
    depth::declare_as_in_layout(module, &bindings)?;
    images::rewrite_operations(module, |code, operation| {
        replace_missing(code, operation, &bindings)
    })?;
    module.derive_sizes_from_first_level();
    let twins = depth::add_twins(module, &mut bindings);
    operands::rewrite(module, &bindings, &twins)?;
    arrays::split(module, &bindings)
}

/// Whether a stage that was written in WGSL needs something of [`rewrite`], so that its text will not do.
pub(super) fn needs_spirv(stage: &PlacedStage<'_>, target: Target) -> bool {
    let resources = &stage.reflection.resources;
    for (position, resource) in resources.iter().enumerate() {
        // A sampler that is only passed around has no binding, so the parameters that take it have to go.
        let is_idle_sampler = resource.kind == ResourceKind::Sampler
            && !resources.iter().any(|own| own.samplers.contains(&position));
        if resource.used && (resource.count > 1 || resource.needs_sampler_state || is_idle_sampler)
        {
            return true;
        }
    }
    let mut code = stage.module.0.walk();
    match target {
        Target::WgpuVulkan => stage.module.has_size_of_variable_level(),
        Target::Direct3d12 => code.any(|fetch| ImageOptions::of(fetch).sample.is_some()),
        _ => false,
    }
}

/// Completes what [`rewrite`] could only mark, in the module that naga has read.
pub(super) fn mend(module: &mut naga::Module) {
    operands::count_layers(module);
    depth::mend_gathers(module);
    depth::merge_twins(module);
}

fn find_bindings(module: &Module, sets: &[Vec<Binding>]) -> Bindings {
    let index = Index::new(module);
    let mut bindings = Bindings::new();
    for variable in index.variables_in(StorageClass::UniformConstant) {
        let group = index.number(variable, None, Decoration::DescriptorSet);
        let number = index.number(variable, None, Decoration::Binding);
        let entry = number.unwrap_or(0) as usize / 2;
        let mut candidates = sets.iter().filter_map(|set| set.get(entry));
        if let Some(&binding) = candidates.find(|binding| Some(binding.group) == group) {
            bindings.insert(variable, binding);
        }
    }
    bindings
}

fn replace_missing(
    code: &Code<'_>,
    mut operation: Operation,
    bindings: &Bindings,
) -> Result<Rewritten, Refusal> {
    if operation.shape.dim == Dim::Dim1D && operation.shape.is_array {
        return Err(Refusal::new(
            "an array of 1D layers",
            "use 2D layers of one row",
        ));
    }
    if operation.shape.is_multisampled && operation.shape.is_array {
        return Err(Refusal::new(
            "an array of multisampled layers",
            "use a texture for each layer",
        ));
    }
    let value = match operation.kind {
        Kind::Pointer => {
            return Err(Refusal::new(
                "an atomic operation on a texture",
                "keep the values in a storage buffer",
            ));
        }
        Kind::Gather => operation.write_plain_gather(code),
        Kind::Fetch if operation.shape.is_multisampled => write_fetch_of_sample(code, operation),
        Kind::Sample | Kind::LevelOfDetail if operation.needs_sampler_state => {
            operation.unproject(code);
            imitation::write(code, operation, bindings)?
        }
        Kind::Sample => write_sample(code, operation)?,
        _ => return Ok(Rewritten::No),
    };
    Ok(Rewritten::As(value))
}

/// Masks the number of the sample, since FXC fails if that comes straight from an array of uniforms.
fn write_fetch_of_sample(code: &Code<'_>, mut fetch: Operation) -> u32 {
    const LAST_SAMPLE: u32 = 63;
    if let Some(sample) = &mut fetch.options.sample {
        let ty = code.type_of(*sample);
        *sample = code.apply(
            Op::BitwiseAnd,
            ty,
            &[*sample, code.constant(ty, LAST_SAMPLE)],
        );
    }
    fetch.write(code)
}

/// Writes a sample that wgpu has, with its level chosen in a way that wgpu allows for the texture.
fn write_sample(code: &Code<'_>, mut sample: Operation) -> Result<u32, Refusal> {
    sample.unproject(code);
    if sample.options.variable_offset.is_some() {
        return Err(Refusal::new(
            "a sample at an offset that is no constant",
            "add the offset, divided by the texture's size, to the coordinate",
        ));
    }
    let shape = sample.shape;
    let options = &mut sample.options;
    if sample.reference.is_some() {
        // Any bias or gradients are zero here, or the lookup would have been imitated.
        options.bias = None;
        if options.gradients.take().is_some() {
            options.level = Some(code.number(0.0).id);
        }
    }
    let lacks_bias = options.bias.is_some() && (shape.is_depth || shape.dim == Dim::Dim1D);
    let lacks_level = shape.is_depth && options.level.is_some_and(|id| !depth::is_whole(code, id));
    if lacks_bias || lacks_level {
        sample.use_gradients(code);
    }
    Ok(sample.write(code))
}
