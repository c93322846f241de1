//! WGSL to SPIR-V, through naga.

mod zeroing;

use crate::source::{Source, decode};
use naga::back::{pipeline_constants::process_overrides, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use rhi_shader::spirv::{Index, Module, id_operand, ids};
use rhi_shader::{Result, Scalar, error};
use rspirv::dr::Operand;
use rspirv::spirv::Decoration::{ArrayStride, ColMajor, MatrixStride, Offset};
use rspirv::spirv::StorageClass::{PushConstant, StorageBuffer, Uniform};
use rspirv::spirv::{BuiltIn, Op};

/// One module for each entry point. The overrides that the source has are taken out of `undeclared`.
pub(crate) fn compile(
    source: &Source,
    overrides: &[(String, Scalar)],
    undeclared: &mut Vec<&str>,
) -> Result<Vec<Module>> {
    let (bytes, file) = (source.read()?, source.path.display());
    let text = &*decode(&bytes).map_err(|error| error.about(&file))?;
    let located = |at: Option<naga::SourceLocation>, cause: &dyn std::error::Error| {
        let causes: Vec<String> = std::iter::successors(Some(cause), |e| e.source())
            .map(|e| e.to_string())
            .collect();
        let place = at.map_or(String::new(), |at| {
            format!(":{}:{}", at.line_number, at.line_position)
        });
        error!(Shader, "{file}{place}: {}", causes.join(": "))
    };
    let module = naga::front::wgsl::parse_str(text)
        .map_err(|cause| located(cause.location(text), &cause))?;
    let validate = |module: &naga::Module| {
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module);
        info.map_err(|cause| located(cause.location(text), &cause))
    };
    let info = validate(&module)?;

    let mut values = naga::back::PipelineConstants::default();
    for (name, value) in overrides {
        let mut declared = module.overrides.iter().map(|(_, declared)| declared);
        let found = declared.find(|o| {
            o.name.as_ref() == Some(name) || o.id.is_some_and(|id| id.to_string() == *name)
        });
        let Some(found) = found else { continue };
        undeclared.retain(|other| other != name);
        let bits = value
            .to_bits(rhi_shader::ScalarType::Float(64))
            .unwrap_or_default();
        values.insert(
            found.id.map_or(name.clone(), |id| id.to_string()),
            f64::from_bits(bits),
        );
    }

    // Leaving out the default flags keeps Y as the shader wrote it.
    let (flags, zero_initialize_workgroup_memory) = (
        spv::WriterFlags::DEBUG,
        spv::ZeroInitializeWorkgroupMemoryMode::None,
    );
    let options = spv::Options {
        lang_version: (1, 3),
        flags,
        zero_initialize_workgroup_memory,
        ..Default::default()
    };
    let write = |entry: &naga::EntryPoint| {
        let (module, info) =
            process_overrides(&module, &info, Some((entry.stage, &entry.name)), &values)
                .map_err(|cause| located(None, &cause))?;
        let mut module = module.into_owned();
        let position = module
            .entry_points
            .iter()
            .position(|other| other.name == entry.name);
        position.inspect(|&position| zeroing::zero_shared_memory(&mut module, &info, position));
        let info = validate(&module)?;
        let entry = spv::PipelineOptions {
            shader_stage: entry.stage,
            entry_point: entry.name.clone(),
        };
        let words = spv::write_vec(&module, &info, &options, Some(&entry))
            .map_err(|cause| located(None, &cause))?;
        Module::parse(&words)
            .map(without_needless_layout)
            .map(with_mask_arrays)
            .map_err(|error| error.about(&file))
    };
    rhi_shader::ensure!(
        !module.entry_points.is_empty(),
        Shader,
        "{file}: there is no entry point"
    );
    module.entry_points.iter().map(write).collect()
}

/// naga gives every type offsets and strides, which Vulkan forbids in shared memory. A type that is also in a buffer
/// keeps them, as in the SPIR-V that wgpu gives to drivers; only newer validators object.
fn without_needless_layout(mut module: Module) -> Module {
    let mut laid_out = std::collections::HashSet::new();
    for global in module.0.types_global_values.iter().rev() {
        let is_in_buffer = matches!(
            global.operands.first(),
            Some(Operand::StorageClass(
                Uniform | StorageBuffer | PushConstant
            ))
        );
        if is_in_buffer || global.result_id.is_some_and(|id| laid_out.contains(&id)) {
            laid_out.extend(ids(global));
        }
    }
    let is_layout = |operand: &Operand| {
        matches!(
            operand,
            Operand::Decoration(Offset | ArrayStride | MatrixStride | ColMajor)
        )
    };
    module.0.annotations.retain(|note| {
        !note.operands.iter().any(is_layout) || laid_out.contains(&id_operand(note, 0))
    });
    module
}

/// naga makes a sample mask an integer, where SPIR-V wants an array of them.
fn with_mask_arrays(original: Module) -> Module {
    let (index, mut module) = (Index::new(&original), original.clone());
    let is_mask = |&(id, _): &(u32, _)| index.built_in(id, None) == Some(BuiltIn::SampleMask);
    for (mask, class) in index.variables().filter(is_mask) {
        let word = index.pointee(mask);
        let one = module.declare(Op::Constant, Some(word), vec![Operand::LiteralBit32(1)]);
        let array = module.declare(Op::TypeArray, None, [word, one].map(Operand::IdRef).into());
        module.retype_variable(mask, class, array);
        module.rewrite_code(|writer, mut instruction| {
            if id_operand(&instruction, 0) == mask {
                instruction.operands[0] = Operand::IdRef(writer.pointer(class, word, mask, &[0]));
            }
            writer.code.push(instruction);
        });
    }
    module
}
