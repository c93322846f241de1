//! Replaces the built-in variables of drawing that naga or a target lacks, and refuses those for
//! which nothing can stand in.

use super::Pipeline;
use super::samples::{self, Positions};
use crate::Refusal;
use crate::refusal::USE_VULKAN;
use rhi_shader::spirv::{Index, Module, id_operand, ids};
use rhi_shader::{Feature, ScalarType, Target};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::StorageClass::{Input, Output, Private};
use rspirv::spirv::{BuiltIn, ExecutionMode, Op, StorageClass};

/// Finds the first instruction that refers to a built-in variable.
fn find_use<'m>(
    index: &Index<'m>,
    class: StorageClass,
    built_in: BuiltIn,
) -> Option<&'m Instruction> {
    let variable = index.built_in_variable(class, built_in)?;
    index
        .code()
        .find(|instruction| ids(instruction).any(|id| id == variable))
}

/// Refuses what also needs a feature that the target lacks.
fn lacking(construct: &str, feature: Feature) -> Refusal {
    Refusal::new(
        construct,
        format!("check `Rhi::has(Feature::{feature:?})`, and draw without it there"),
    )
}

/// Refuses the first of these built-in inputs that the code reads.
fn refuse_inputs(
    index: &Index<'_>,
    inputs: &[(BuiltIn, &str)],
    feature: Feature,
) -> Result<(), Refusal> {
    for &(built_in, name) in inputs {
        if let Some(first_use) = find_use(index, Input, built_in) {
            return Err(lacking(name, feature).at(first_use.result_id));
        }
    }
    Ok(())
}

fn has_large_points(target: Target) -> bool {
    !matches!(target, Target::Direct3d12 | Target::WebGpu)
}

pub(super) fn check_vertex(module: &Module, target: Target) -> Result<(), Refusal> {
    let index = Index::new(module);
    let draw_parameters = [
        (BuiltIn::BaseVertex, "`gl_BaseVertex`"),
        (BuiltIn::BaseInstance, "`gl_BaseInstance`"),
        (BuiltIn::DrawIndex, "`gl_DrawID`"),
    ];
    refuse_inputs(&index, &draw_parameters, Feature::DrawParameters)?;
    if index.writes(BuiltIn::CullDistance) {
        return Err(lacking("`gl_CullDistance`", Feature::CullDistance));
    }
    if target == Target::Direct3d12 && index.writes(BuiltIn::ClipDistance) {
        return Err(lacking("`gl_ClipDistance`", Feature::ClipDistance));
    }
    Ok(())
}

pub(super) fn rewrite_vertex(module: &mut Module, target: Target) -> Result<(), Refusal> {
    check_vertex(module, target)?;
    if lacks_position(&Index::new(module)) {
        let vector = module.numeric_type(ScalarType::Float(32), 4);
        module.declare_built_in(Output, BuiltIn::Position, vector);
    }
    // The core refuses to draw points of another size than 1 there, so the size makes no difference.
    if !has_large_points(target) {
        drop_output(module, BuiltIn::PointSize);
    }
    Ok(())
}

/// wgpu wants a position even of a shader that draws nothing.
fn lacks_position(index: &Index<'_>) -> bool {
    let mut stores = index
        .code()
        .filter(|instruction| instruction.class.opcode == Op::Store);
    let stores_whole_block = stores.any(|store| {
        let ty = index.pointee(id_operand(store, 0));
        index.built_in(ty, Some(0)).is_some()
    });
    !index.writes(BuiltIn::Position) && !stores_whole_block
}

/// Makes a built-in output ordinary memory.
fn drop_output(module: &mut Module, built_in: BuiltIn) {
    if let Some(variable) = Index::new(module).built_in_variable(Output, built_in) {
        module.make_private(&[variable].into());
    }
    // naga leaves out of the interface a member of a block that has no decoration.
    let annotations = &mut module.0.annotations;
    annotations.retain(|annotation| !annotation.operands.contains(&built_in.into()));
}

pub(super) fn rewrite_fragment(
    module: &mut Module,
    pipeline: &Pipeline<'_>,
) -> Result<(), Refusal> {
    check_fragment(module, pipeline.target)?;
    if samples::runs_for_each(&Index::new(module)) {
        // Whatever asked for that may be rewritten away, and this asks for it too.
        samples::index_variable(module);
    }
    drop_ignored_depth(module, pipeline);
    compute_sample_position(module, pipeline.attachments.samples);
    deny_being_helper(module);
    for class in [Input, Output] {
        unwrap_sample_mask(module, class);
    }
    Ok(())
}

pub(super) fn check_fragment(module: &Module, target: Target) -> Result<(), Refusal> {
    let index = Index::new(module);
    refuse_inputs(
        &index,
        &[(BuiltIn::Layer, "`gl_Layer`")],
        Feature::GeometryShader,
    )?;
    refuse_inputs(
        &index,
        &[(BuiltIn::CullDistance, "`gl_CullDistance`")],
        Feature::CullDistance,
    )?;
    if !has_large_points(target) {
        refuse_inputs(
            &index,
            &[(BuiltIn::PointCoord, "`gl_PointCoord`")],
            Feature::PointSize,
        )?;
    }
    if let Some(first_use) = find_use(&index, Input, BuiltIn::ClipDistance) {
        let refusal = Refusal::new(
            "`gl_ClipDistance` as an input",
            "pass the distance in an ordinary output too",
        );
        return Err(refusal.at(first_use.result_id));
    }

    // A loop around an atomic operation may never end in a helper that does not know what it is.
    let has_atomics = index
        .code()
        .any(|instruction| instruction.class.opname.starts_with("Atomic"));
    if let Some(first_use) = find_use(&index, Input, BuiltIn::HelperInvocation)
        && (index.looks_at_neighbours() || has_atomics)
    {
        let construct =
            "a test for helper invocations, beside derivatives, subgroup operations or atomics";
        return Err(Refusal::new(construct, USE_VULKAN).at(first_use.result_id));
    }

    // naga writes a sample mask as a scalar, which is invalid SPIR-V.
    let mask = [Input, Output]
        .into_iter()
        .find_map(|class| find_use(&index, class, BuiltIn::SampleMask));
    if let Some(first_use) = mask
        && target == Target::WgpuVulkan
    {
        return Err(Refusal::new("a sample mask", USE_VULKAN).at(first_use.result_id));
    }
    if target == Target::WebGpu && has_mode(module, ExecutionMode::EarlyFragmentTests) {
        return Err(Refusal::new(
            "`early_fragment_tests`",
            "leave that out; the tests then follow the shader",
        ));
    }
    Ok(())
}

fn has_mode(module: &Module, mode: ExecutionMode) -> bool {
    let mut declarations = module.0.execution_modes.iter();
    declarations.any(|declaration| declaration.operands.contains(&mode.into()))
}

/// wgpu refuses a depth with no attachment, and Direct3D one that comes after early tests. naga
/// makes a depth that is declared and never written 0.
fn drop_ignored_depth(module: &mut Module, pipeline: &Pipeline<'_>) {
    use ExecutionMode::{DepthGreater, DepthLess, DepthUnchanged};
    let is_written = find_use(&Index::new(module), Output, BuiltIn::FragDepth).is_some();
    let is_ignored =
        !pipeline.attachments.has_depth || has_mode(module, ExecutionMode::EarlyFragmentTests);
    let is_dropped = !is_written || is_ignored;
    if is_dropped {
        drop_output(module, BuiltIn::FragDepth);
    }
    // A promise about the depth only speeds up the test.
    if is_dropped || pipeline.target == Target::WebGpu {
        let is_promise = |operand: &Operand| {
            matches!(
                operand,
                Operand::ExecutionMode(DepthGreater | DepthLess | DepthUnchanged)
            )
        };
        module
            .0
            .execution_modes
            .retain(|declaration| !declaration.operands.iter().any(is_promise));
    }
}

fn compute_sample_position(module: &mut Module, sample_count: u32) {
    let Some(variable) = Index::new(module).built_in_variable(Input, BuiltIn::SamplePosition)
    else {
        return;
    };
    module.make_private(&[variable].into());
    let positions = Positions::declare(module, sample_count);
    let own = samples::index_variable(module);
    module.at_start(|writer| {
        let sample = own.load(writer);
        let position = positions.load(writer, sample);
        writer.store(variable, position);
    });
}

/// Nothing that a helper works out can be seen, since [`check_fragment`] has passed.
fn deny_being_helper(module: &mut Module) {
    let Some(variable) = Index::new(module).built_in_variable(Input, BuiltIn::HelperInvocation)
    else {
        return;
    };
    module.make_private(&[variable].into());
    let bool_type = module.numeric_type(ScalarType::Bool, 1);
    let no = module.declare(Op::ConstantFalse, Some(bool_type), Vec::new());
    module.at_start(|writer| writer.store(variable, no));
}

/// naga takes a sample mask as one unsigned integer, where SPIR-V has an array.
fn unwrap_sample_mask(module: &mut Module, class: StorageClass) {
    let index = Index::new(module);
    let Some(array) = index.built_in_variable(class, BuiltIn::SampleMask) else {
        return;
    };
    let is_used = find_use(&index, class, BuiltIn::SampleMask).is_some();
    let element_type = index.innermost(index.pointee(array));
    module.make_private(&[array].into());
    if !is_used {
        return;
    }
    let uint = module.integer_type(false);
    let mask = module.declare_built_in(class, BuiltIn::SampleMask, uint);
    if class == Input {
        module.at_start(|writer| {
            let bits = writer.apply(Op::Load, uint, [mask]);
            let value = writer.apply(Op::Bitcast, element_type, [bits]);
            let element = writer.pointer(Private, element_type, array, &[0]);
            writer.store(element, value);
        });
    } else {
        module.before_each_vertex(|writer, _| {
            let element = writer.pointer(Private, element_type, array, &[0]);
            let value = writer.apply(Op::Load, element_type, [element]);
            let bits = writer.apply(Op::Bitcast, uint, [value]);
            writer.store(mask, bits);
        });
    }
}
