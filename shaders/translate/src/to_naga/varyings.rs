//! Brings the inputs and outputs of stages into the only form that wgpu has: one scalar or vector
//! at each location, which agrees with whatever is on the other side.

use super::{Pipeline, PlacedStage, built_ins, interpolation};
use crate::Refusal;
use rhi_shader::spirv::{Index, Leaf, Module, Slot, ids};
use rhi_shader::{Feature, ScalarType, Stage};
use rspirv::spirv::{BuiltIn, Decoration, StorageClass};
use std::collections::{BTreeSet, HashSet};

/// The `index` of the extra output for dual-source blending.
const SECOND_SOURCE: Option<u32> = Some(1);

/// Rewrites the inputs and outputs of one stage, the built-in ones too.
pub(super) fn rewrite(
    module: &mut Module,
    stage: Stage,
    pipeline: &Pipeline<'_>,
) -> Result<(), Refusal> {
    match stage {
        Stage::Vertex => {
            built_ins::rewrite_vertex(module, pipeline.target)?;
            let inputs = leaves(module, StorageClass::Input);
            module.replace_varyings(StorageClass::Input, &inputs, &Slot::for_leaves(&inputs));
            rewrite_vertex_outputs(module, pipeline);
        }
        Stage::Fragment => {
            module.discard_by_killing();
            built_ins::rewrite_fragment(module, pipeline)?;
            let inputs = fragment_inputs(module, pipeline);
            module.replace_varyings(StorageClass::Input, &inputs, &Slot::for_leaves(&inputs));
            rewrite_fragment_outputs(module, pipeline);
        }
        _ => {}
    }
    Ok(())
}

/// Whether stages that were written in WGSL need these rewrites too, and so have to go by way of
/// their SPIR-V. That holds for both stages or for neither, since they have to agree.
pub(super) fn need_spirv(pipeline: &Pipeline<'_>) -> bool {
    // From its text, WGSL passes these numbers as they are, whereas SPIR-V passes them in 32 bits.
    const CONVERTED: [Feature; 3] = [Feature::Float16, Feature::Int16, Feature::Int64];
    let mixes_languages = pipeline
        .stages
        .iter()
        .any(|placed| placed.entry.wgsl.is_none());
    pipeline.stages.iter().any(|placed| {
        let features = placed.reflection.required_features;
        if mixes_languages && CONVERTED.iter().any(|&feature| features.contains(feature)) {
            return true;
        }
        match placed.reflection.stage {
            Stage::Vertex => built_ins::check_vertex(&placed.module, pipeline.target).is_err(),
            Stage::Fragment => fragment_needs_spirv(placed, pipeline),
            _ => false,
        }
    })
}

fn fragment_needs_spirv(fragment: &PlacedStage<'_>, pipeline: &Pipeline<'_>) -> bool {
    let index = Index::new(&fragment.module);
    let has = |class, built_in| index.built_in_variable(class, built_in).is_some();
    let has_second_source = fragment
        .reflection
        .outputs
        .iter()
        .any(|output| Some(output.index) == SECOND_SOURCE);
    (has(StorageClass::Output, BuiltIn::FragDepth) && !pipeline.attachments.has_depth)
        || (has_second_source && !pipeline.attachments.blends_second_source)
        || interpolation::has_calls(&index)
        || built_ins::check_fragment(&fragment.module, pipeline.target).is_err()
}

fn leaves(module: &Module, class: StorageClass) -> Vec<Leaf> {
    let index = Index::new(module);
    index.leaves(index.variables_in(class))
}

/// Drops the qualifiers that naga ignores, or refuses beside `flat`, which it wants on all but floats.
fn simplify_qualifiers(leaves: &mut [Leaf]) {
    for leaf in leaves {
        leaf.qualifiers
            .retain(|&qualifier| qualifier != Decoration::Invariant);
        let is_interpolated = matches!(leaf.numeric.scalar, ScalarType::Float(..=32));
        if !is_interpolated || leaf.qualifiers.contains(&Decoration::Flat) {
            leaf.qualifiers = vec![Decoration::Flat];
        }
    }
}

/// Replaces the calls that interpolate inputs, and lists all that the shader then reads.
fn fragment_inputs(fragment: &mut Module, pipeline: &Pipeline<'_>) -> Vec<Leaf> {
    let mut inputs = leaves(fragment, StorageClass::Input);
    let copies = interpolation::replace_calls(fragment, &inputs, pipeline.attachments.samples);
    if !copies.is_empty() {
        // An input that only those calls read gives up its location to its copy.
        let read: HashSet<u32> = Index::new(fragment).code().flat_map(ids).collect();
        let unread = inputs.extract_if(.., |leaf| !read.contains(&leaf.variable));
        let unread: BTreeSet<u32> = unread.map(|leaf| leaf.variable).collect();
        fragment.make_private(&unread);
        inputs.extend(copies);
    }
    simplify_qualifiers(&mut inputs);
    inputs
}

/// In SPIR-V the fragment shader alone decides how its inputs are interpolated, and may read only
/// some components of a location. wgpu wants both stages to say the same, so the outputs become
/// just what the fragment shader takes.
fn rewrite_vertex_outputs(vertex: &mut Module, pipeline: &Pipeline<'_>) {
    let mut outputs = leaves(vertex, StorageClass::Output);
    simplify_qualifiers(&mut outputs);
    let slots = match pipeline.stages.get(1) {
        Some(fragment) => {
            Slot::for_leaves(&fragment_inputs(&mut fragment.module.clone(), pipeline))
        }
        None => Slot::for_leaves(&outputs),
    };
    vertex.replace_varyings(StorageClass::Output, &outputs, &slots);
}

/// wgpu refuses an output with fewer components than its attachment has channels. The core has
/// already masked the channels that the shader does not write.
fn rewrite_fragment_outputs(fragment: &mut Module, pipeline: &Pipeline<'_>) {
    let mut outputs = leaves(fragment, StorageClass::Output);
    for output in &mut outputs {
        output.qualifiers.clear();
    }
    let mut slots = Slot::for_leaves(&outputs);
    let has_second_source = slots.iter().any(|slot| slot.blend_source == SECOND_SOURCE);
    if has_second_source && pipeline.attachments.blends_second_source {
        // naga takes two sources only as a pair of one type, with no other output.
        slots.retain(|slot| slot.location == 0 && slot.blend_source == SECOND_SOURCE);
        if let Some(second) = slots.first_mut() {
            second.len = 4;
            let first = Slot {
                blend_source: Some(0),
                ..second.clone()
            };
            slots.insert(0, first);
        }
    } else {
        slots.retain(|slot| slot.blend_source != SECOND_SOURCE);
        for slot in &mut slots {
            slot.blend_source = None;
            let channels = pipeline.attachment_channels.get(slot.location as usize);
            slot.len = slot.len.max(channels.copied().unwrap_or(0));
        }
    }
    fragment.replace_varyings(StorageClass::Output, &outputs, &slots);
}

/// Gives fragment inputs back their `centroid` and `sample`, which naga forgets unless they are
/// `noperspective` too. The vertex outputs are matched to them later.
pub(super) fn restore_sampling(spirv: &Module, module: &mut naga::Module) {
    let inputs = leaves(spirv, StorageClass::Input);
    let functions = module
        .entry_points
        .iter_mut()
        .map(|entry_point| &mut entry_point.function);
    for argument in functions.flat_map(|function| &mut function.arguments) {
        if let Some(naga::Binding::Location {
            location, sampling, ..
        }) = &mut argument.binding
            && let Some(input) = inputs.iter().find(|input| input.location == *location)
        {
            if input.qualifiers.contains(&Decoration::Sample) {
                *sampling = Some(naga::Sampling::Sample);
            } else if input.qualifiers.contains(&Decoration::Centroid) {
                *sampling = Some(naga::Sampling::Centroid);
            }
        }
    }
}
