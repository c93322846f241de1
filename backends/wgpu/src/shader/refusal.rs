//! Names what naga could not take, in the shader author's terms.

use rhi_core::shader::spirv::{Index, Module};
use rhi_core::shader::{DataType, Reflection, ResourceKind};
use rhi_core::{Error, Result, Stage, ensure, error};
use rspirv::spirv::Op;

/// naga would store a row-major matrix by columns, and say nothing.
pub(super) fn check_storage(reflection: &Reflection) -> Result<()> {
    fn is_row_major(ty: &DataType) -> bool {
        match ty {
            DataType::Numeric(numeric) => numeric.row_major && numeric.columns > 1,
            DataType::Array { element, .. } => is_row_major(element),
            DataType::Struct(members) => members.iter().any(|member| is_row_major(&member.ty)),
            _ => false,
        }
    }
    for resource in reflection.resources.iter().filter(|resource| resource.written) {
        let has_any = matches!(&resource.kind, ResourceKind::StorageBuffer(block) if is_row_major(&block.ty));
        ensure!(!has_any, Unsupported, "wgpu cannot write `{}`, which has a row-major matrix", resource.name);
    }
    Ok(())
}

pub(super) fn explain(module: &Module, stage: Stage, cause: &dyn std::error::Error) -> Error {
    let causes: Vec<String> =
        std::iter::successors(Some(cause), |cause| cause.source()).map(ToString::to_string).collect();
    let index = Index::new(module);
    let construct = odd_matrix(&index).or_else(|| integer_sampling(&index)).unwrap_or_else(|| "a construct".into());
    error!(Unsupported, "its {stage} shader has {construct} that wgpu cannot translate ({})", causes.join(": "))
}

fn odd_matrix(index: &Index<'_>) -> Option<String> {
    let structures = index.module.types_global_values.iter().filter(|ty| ty.class.opcode == Op::TypeStruct);
    let mut members = structures.flat_map(|ty| (0..ty.operands.len()).map(move |member| (ty, member)));
    members.find_map(|(structure, member)| {
        let (id, member) = (structure.result_id?, member as u32);
        let name = index.name(id, Some(member));
        super::blocks::is_odd_matrix(index, id, member)
            .then(|| format!("`{name}`, a matrix in storage that is row-major or has two rows in std140,"))
    })
}

fn integer_sampling(index: &Index<'_>) -> Option<String> {
    let mut samples = index.code().filter(|instruction| instruction.class.opname.starts_with("ImageSample"));
    let found = samples.any(|sample| index.opcode(index.operand(sample.result_type.unwrap_or(0), 0)) == Op::TypeInt);
    found.then(|| "sampling of an integer texture, in place of `texelFetch`,".into())
}
