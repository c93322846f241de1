//! Restates a module in SPIR-V 1.3, for a device that does not take its own version.
//!
//! Compilers such as Slang write a later version by default, yet most shaders use nothing that it added.

use rhi_core::shader::spirv::{Index, Module, Walk, id_operand};
use rhi_core::{Result, bail};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, ImageOperands, LoopControl, Op, StorageClass};
use std::collections::{BTreeSet, HashSet};

/// Fails if the module is newer than SPIR-V 1.`newest`, and uses something that 1.3 cannot express.
pub(crate) fn lower(module: &mut Module, newest: u8) -> Result<()> {
    let (_, minor) = module
        .0
        .header
        .as_ref()
        .map_or((1, 0), |header| header.version());
    if minor <= newest {
        return Ok(());
    }
    let index = Index::new(module);
    let mut extensions = BTreeSet::new();
    for instruction in module.0.walk() {
        match need_of(instruction, module, &index) {
            Need::Nothing => {}
            Need::Extension(name) => _ = extensions.insert(name),
            Need::NewerVersion => bail!(
                Unsupported,
                "its shader needs SPIR-V 1.{minor} for an Op{}, and this device takes up to 1.{newest}; \
                 compile it for Vulkan 1.1",
                instruction.class.opname
            ),
        }
    }
    for name in extensions {
        module.require_extension(name);
    }
    list_only_inputs_and_outputs(module);
    module.rewrite_code(|writer, instruction| match instruction.class.opcode {
        Op::TerminateInvocation => {
            writer
                .code
                .push(Instruction::new(Op::Kill, None, None, Vec::new()))
        }
        _ => writer.code.push(instruction),
    });
    if let Some(header) = &mut module.0.header {
        header.set_version(1, 3);
    }
    Ok(())
}

/// What SPIR-V 1.3 needs in order to have an instruction.
enum Need {
    Nothing,
    Extension(&'static str),
    NewerVersion,
}

fn need_of(instruction: &Instruction, module: &Module, index: &Index) -> Need {
    match instruction.operands.first() {
        Some(&Operand::Capability(capability)) => need_of_capability(capability),
        Some(Operand::LiteralString(name))
            if instruction.class.opcode == Op::ExtInstImport
                && name.starts_with("NonSemantic.") =>
        {
            Need::Extension("SPV_KHR_non_semantic_info")
        }
        _ if is_newer(instruction, module, index) => Need::NewerVersion,
        _ => Need::Nothing,
    }
}

fn need_of_capability(capability: Capability) -> Need {
    use Capability::*;
    match capability {
        StorageBuffer8BitAccess | UniformAndStorageBuffer8BitAccess | StoragePushConstant8 => {
            Need::Extension("SPV_KHR_8bit_storage")
        }
        VulkanMemoryModel | VulkanMemoryModelDeviceScope => {
            Need::Extension("SPV_KHR_vulkan_memory_model")
        }
        DemoteToHelperInvocation => Need::Extension("SPV_EXT_demote_to_helper_invocation"),
        DrawParameters
        | MultiView
        | VariablePointers
        | VariablePointersStorageBuffer
        | StorageBuffer16BitAccess
        | UniformAndStorageBuffer16BitAccess
        | StoragePushConstant16
        | StorageInputOutput16 => Need::Nothing,
        // This is the last of those that SPIR-V 1.3 numbers in order.
        _ if capability as u32 <= GroupNonUniformQuad as u32 => Need::Nothing,
        _ => Need::NewerVersion,
    }
}

/// Whether an instruction has one of the forms that SPIR-V 1.4 to 1.6 added with no capability.
fn is_newer(instruction: &Instruction, module: &Module, index: &Index) -> bool {
    let opcode_of = |id: Option<u32>| {
        let mut definitions = module.0.types_global_values.iter();
        let definition = definitions.find(|definition| definition.result_id == id);
        definition.map(|definition| definition.class.opcode)
    };
    let has_newer_form = match instruction.class.opcode {
        Op::CopyLogical | Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => true,
        Op::DecorateString | Op::MemberDecorateString | Op::DecorateId => true,
        Op::CopyMemory => {
            let is_access = |operand: &&Operand| matches!(operand, Operand::MemoryAccess(_));
            instruction.operands.iter().filter(is_access).count() > 1
        }
        Op::Select => match opcode_of(instruction.result_type) {
            Some(Op::TypeVector) => {
                let condition_type = index.type_of(id_operand(instruction, 0));
                opcode_of(Some(condition_type)) != Some(Op::TypeVector)
            }
            ty => matches!(ty, Some(Op::TypeArray | Op::TypeStruct | Op::TypeMatrix)),
        },
        Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast => {
            opcode_of(Some(id_operand(instruction, 2))) != Some(Op::Constant)
        }
        Op::Variable => {
            let is_own = [StorageClass::Private.into(), StorageClass::Function.into()]
                .contains(&instruction.operands[0]);
            is_own
                && instruction
                    .result_id
                    .is_some_and(|id| index.has(id, None, Decoration::NonWritable))
        }
        _ => false,
    };
    has_newer_form || instruction.operands.iter().any(is_newer_operand)
}

fn is_newer_operand(operand: &Operand) -> bool {
    let newer_image_options =
        ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND | ImageOperands::NONTEMPORAL;
    let older_loop_controls = LoopControl::UNROLL
        | LoopControl::DONT_UNROLL
        | LoopControl::DEPENDENCY_INFINITE
        | LoopControl::DEPENDENCY_LENGTH;
    match *operand {
        Operand::ImageOperands(options) => options.intersects(newer_image_options),
        Operand::LoopControl(controls) => !older_loop_controls.contains(controls),
        Operand::LiteralSpecConstantOpInteger(opcode) => opcode == Op::UConvert,
        _ => false,
    }
}

/// From SPIR-V 1.4 on, an entry point lists all the global variables that it uses.
fn list_only_inputs_and_outputs(module: &mut Module) {
    /// The stage, the function and the name come before the list.
    const FIRST_LISTED: usize = 3;
    let index = Index::new(module);
    let mut varyings: HashSet<u32> = index.variables_in(StorageClass::Input).collect();
    varyings.extend(index.variables_in(StorageClass::Output));
    for entry_point in &mut module.0.entry_points {
        let mut listed = entry_point.operands.split_off(FIRST_LISTED);
        listed.retain(|variable| {
            variable
                .id_ref_any()
                .is_some_and(|id| varyings.contains(&id))
        });
        entry_point.operands.extend(listed);
    }
}
