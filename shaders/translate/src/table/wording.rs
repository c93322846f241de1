//! Names a construct that the table lacks, in the words of a shader's author where those differ from SPIR-V's.

use super::Construct;
use crate::Refusal;
use crate::refusal::USE_VULKAN;
use rhi_shader::ScalarType;
use rspirv::spirv::{BuiltIn, Dim, ImageOperands};

pub(super) fn refuse(construct: Construct) -> Refusal {
    let name = name(construct);
    match construct {
        Construct::Number(_) | Construct::WideAtomic => Refusal::new(
            name,
            "check for the feature with `Rhi::has`, and use 32 bits where it is missing",
        ),
        Construct::BuiltIn(BuiltIn::BaseVertex | BuiltIn::BaseInstance | BuiltIn::DrawIndex) => {
            Refusal::new(name, "pass the value in push constants")
        }
        Construct::BuiltIn(BuiltIn::ViewportIndex) => Refusal::new(
            name,
            "check for `Feature::MultipleViewports`, and draw once for each viewport where it is missing",
        ),
        Construct::Shape(Dim::DimBuffer) => Refusal::new(
            name,
            "check for `Feature::BufferTextures`, and use a storage buffer where it is missing",
        ),
        Construct::HalfMatrix => Refusal::new(name, "use 32-bit floats in matrices"),
        _ => Refusal::new(
            format!("{name}, which is not known to survive translation"),
            USE_VULKAN,
        ),
    }
}

fn name(construct: Construct) -> String {
    match construct {
        Construct::Instruction(opcode) => format!("the instruction `Op{opcode:?}`"),
        Construct::Function(function) => format!("a call of `{function:?}`"),
        Construct::UnknownFunction(number) => format!("a call of the unknown function {number}"),
        Construct::TextureOption(opcode, option) => {
            format!("`Op{opcode:?}` with {}", option_name(option))
        }
        Construct::GroupOperation(operation) => format!("the subgroup operation `{operation:?}`"),
        Construct::Decoration(decoration) => format!("the decoration `{decoration:?}`"),
        Construct::BuiltIn(BuiltIn::ViewportIndex) => "`gl_ViewportIndex`".into(),
        Construct::BuiltIn(built_in) => format!("the built-in variable `{built_in:?}`"),
        Construct::Mode(mode) => format!("the execution mode `{mode:?}`"),
        Construct::Storage(class) => format!("the storage class `{class:?}`"),
        Construct::Shape(Dim::DimBuffer) => "a buffer texture".into(),
        Construct::Shape(shape) => format!("a texture of the shape `{shape:?}`"),
        Construct::HalfMatrix => "a matrix of 16-bit floats".into(),
        Construct::WideAtomic => "an atomic operation on 64 bits".into(),
        Construct::Number(ScalarType::Float(bits)) => format!("{bits}-bit floats"),
        Construct::Number(ty) => format!("{}-bit integers", 8 * ty.size()),
    }
}

fn option_name(option: ImageOperands) -> String {
    match option {
        ImageOperands::BIAS => "a bias".into(),
        ImageOperands::LOD => "a level".into(),
        ImageOperands::GRAD => "gradients".into(),
        ImageOperands::CONST_OFFSET => "an offset".into(),
        ImageOperands::OFFSET => "a variable offset".into(),
        ImageOperands::CONST_OFFSETS => "four offsets".into(),
        _ => {
            let flag = option.iter_names().next().map_or("", |(name, _)| name);
            format!("the option `{flag}`")
        }
    }
}
