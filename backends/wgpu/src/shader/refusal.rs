//! Names what naga could not take, in the shader author's terms.

use super::pointers;
use rhi_core::shader::spirv::{Index, Module, id_operand};
use rhi_core::shader::{DataType, Reflection, Resource, ResourceKind};
use rhi_core::{Error, Result, Stage, ensure, error};
use rspirv::spirv::{BuiltIn, Decoration, GlslStd450Op, Op};

/// naga transposes a row-major matrix only where it is loaded by itself from its block, and says nothing elsewhere.
pub(super) fn check_storage(reflection: &Reflection) -> Result<()> {
    /// How many arrays and structures are around the deepest row-major matrix.
    fn depth(ty: &DataType) -> Option<u32> {
        match ty {
            DataType::Numeric(numeric) => (numeric.row_major && numeric.columns > 1).then_some(0),
            DataType::Array { element, .. } => Some(depth(element)? + 1),
            DataType::Struct { members, .. } => Some(
                members
                    .iter()
                    .filter_map(|member| depth(&member.ty))
                    .max()?
                    + 1,
            ),
            _ => None,
        }
    }
    for Resource {
        name,
        kind,
        written,
        ..
    } in reflection.resources.iter().filter(|resource| resource.used)
    {
        let ResourceKind::StorageBuffer(block) = kind else {
            continue;
        };
        let Some(depth) = depth(&block.ty) else {
            continue;
        };
        ensure!(
            !written,
            Unsupported,
            "wgpu cannot write `{name}`, which has a row-major matrix"
        );
        ensure!(
            depth == 1,
            Unsupported,
            "wgpu cannot read `{name}`, which has a row-major matrix in an array or structure"
        );
    }
    Ok(())
}

/// naga panics on these.
pub(super) fn check_atomics(module: &Module) -> Result<()> {
    let index = Index::new(module);
    let mut containers =
        pointers::atomic_parts(&index).filter_map(|pointer| pointers::container(&index, pointer));
    ensure!(
        containers.all(|ty| index.opcode(ty) != Op::TypeVector),
        Unsupported,
        "wgpu has no atomic operations on a component of a vector; use an array"
    );
    Ok(())
}

pub(super) fn explain(module: &Module, stage: Stage, cause: &dyn std::error::Error) -> Error {
    let causes: Vec<String> = std::iter::successors(Some(cause), |cause| cause.source())
        .map(ToString::to_string)
        .collect();
    let index = Index::new(module);
    let construct = [
        wide_pair,
        integer_sampling,
        odd_matrix,
        copy_of_atomics,
        interpolation,
        shared_location,
        sample_mask,
    ]
    .iter()
    .find_map(|find| find(&index))
    .unwrap_or_else(|| "a construct".into());
    error!(
        Unsupported,
        "its {stage} shader has {construct} that wgpu cannot translate ({})",
        causes.join(": ")
    )
}

fn odd_matrix(index: &Index<'_>) -> Option<String> {
    let structures = index
        .module
        .types_global_values
        .iter()
        .filter(|ty| ty.class.opcode == Op::TypeStruct);
    let mut members =
        structures.flat_map(|ty| (0..ty.operands.len()).map(move |member| (ty, member)));
    members.find_map(|(structure, member)| {
        let (id, member) = (structure.result_id?, member as u32);
        let name = index.name(id, Some(member));
        super::blocks::is_odd_matrix(index, id, member).then(|| {
            format!("`{name}`, a matrix in storage that is row-major or has two rows in std140,")
        })
    })
}

fn integer_sampling(index: &Index<'_>) -> Option<String> {
    let mut samples = index
        .code()
        .filter(|instruction| instruction.class.opname.starts_with("ImageSample"));
    let found = samples.any(|sample| {
        index.opcode(index.operand(sample.result_type.unwrap_or(0), 0)) == Op::TypeInt
    });
    found.then(|| "sampling of an integer texture, in place of `texelFetch`,".into())
}

fn wide_pair(index: &Index<'_>) -> Option<String> {
    let name = index
        .code()
        .find_map(|instruction| super::pairs::name(index, instruction))?;
    Some(format!(
        "a call of `{name}`, on numbers of other than 32 bits,"
    ))
}

fn copy_of_atomics(index: &Index<'_>) -> Option<String> {
    let holders = pointers::holders_of_atomics(index);
    let accesses = index
        .code()
        .filter(|code| matches!(code.class.opcode, Op::Load | Op::Store));
    let found = accesses.map(|access| id_operand(access, 0)).any(|pointer| {
        let is_whole = matches!(
            index.opcode(index.pointee(pointer)),
            Op::TypeArray | Op::TypeStruct
        );
        is_whole && holders.contains(&pointers::root(index, pointer))
    });
    found.then(|| "a copy of a whole array or structure, in a variable with atomics,".into())
}

fn interpolation(index: &Index<'_>) -> Option<String> {
    use GlslStd450Op::*;
    let mut calls = index
        .code()
        .filter_map(|instruction| super::arithmetic::called(index, instruction));
    let call = calls.find(|call| {
        matches!(
            call,
            InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset
        )
    })?;
    Some(format!(
        "a call of `{}`",
        format!("{call:?}").replacen('I', "i", 1)
    ))
}

fn shared_location(index: &Index<'_>) -> Option<String> {
    let found = index
        .module
        .annotations
        .iter()
        .any(|note| note.operands.contains(&Decoration::Component.into()));
    found.then(|| "a `component` qualifier".into())
}

/// naga would take a scalar in place of the array, but then writes invalid SPIR-V.
fn sample_mask(index: &Index<'_>) -> Option<String> {
    let found = index
        .variables()
        .any(|(id, _)| index.built_in(id, None) == Some(BuiltIn::SampleMask));
    found.then(|| "a sample mask".into())
}
