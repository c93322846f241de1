//! Works out where samples lie in their pixel, which naga has no way to ask. Vulkan, Metal,
//! Direct3D and WebGPU share one standard pattern for each number of samples.

use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Module, Writer};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

/// Gives each position in sixteenths of a pixel from its top left, with x in the first hexadecimal
/// digit and y in the second.
fn standard_pattern(sample_count: u32) -> &'static [u8] {
    match sample_count {
        2 => &[0xcc, 0x44],
        4 => &[0x62, 0xe6, 0x2a, 0xae],
        8 => &[0x95, 0x7b, 0xd9, 0x53, 0x3d, 0x17, 0xbf, 0xf1],
        16 => &[
            0x99, 0x75, 0x5a, 0xc7, 0x36, 0xad, 0xdb, 0xb3, 0x6e, 0x81, 0x42, 0x2c, 0x08, 0xf4,
            0xef, 0x10,
        ],
        _ => &[0x88],
    }
}

/// Whether a fragment shader runs once for each sample.
pub(super) fn runs_for_each(index: &Index<'_>) -> bool {
    let is_about_sample = |variable| {
        matches!(
            index.built_in(variable, None),
            Some(BuiltIn::SampleId | BuiltIn::SamplePosition)
        )
    };
    let inputs = index.leaves(index.variables_in(StorageClass::Input));
    index.variables_in(StorageClass::Input).any(is_about_sample)
        || inputs
            .iter()
            .any(|input| input.qualifiers.contains(&Decoration::Sample))
}

/// The built-in that holds the number of an invocation's own sample.
pub(super) struct IndexVariable {
    variable: u32,
    ty: u32,
}

impl IndexVariable {
    pub fn load(&self, writer: &mut Writer<'_>) -> u32 {
        writer.apply(Op::Load, self.ty, [self.variable])
    }
}

/// Finds or adds that built-in. Adding it makes the shader run for each sample.
pub(super) fn index_variable(module: &mut Module) -> IndexVariable {
    let uint = module.integer_type(false);
    let variable = module.declare_built_in(StorageClass::Input, BuiltIn::SampleId, uint);
    let ty = Index::new(module).pointee(variable);
    IndexVariable { variable, ty }
}

/// Declares a constant vector of two floats.
pub(super) fn constant_point(module: &mut Module, point: [f32; 2]) -> u32 {
    let float = module.numeric_type(ScalarType::Float(32), 1);
    let vector = module.numeric_type(ScalarType::Float(32), 2);
    let mut parts = Vec::new();
    for number in point {
        let bits = Operand::LiteralBit32(number.to_bits());
        parts.push(Operand::IdRef(module.declare(
            Op::Constant,
            Some(float),
            vec![bits],
        )));
    }
    module.declare(Op::ConstantComposite, Some(vector), parts)
}

/// A private array with the position of each sample.
pub(super) struct Positions {
    variable: u32,
}

impl Positions {
    pub fn declare(module: &mut Module, sample_count: u32) -> Self {
        let mut points = Vec::new();
        for digits in standard_pattern(sample_count) {
            let point = [digits >> 4, digits & 0xf].map(|sixteenths| f32::from(sixteenths) / 16.0);
            points.push(Operand::IdRef(constant_point(module, point)));
        }
        let uint = module.integer_type(false);
        let len = module.declare(
            Op::Constant,
            Some(uint),
            vec![Operand::LiteralBit32(points.len() as u32)],
        );
        let vector = module.numeric_type(ScalarType::Float(32), 2);
        // An equal type that is declared already may have a buffer's stride.
        let array = module.add_global(
            Op::TypeArray,
            None,
            vec![Operand::IdRef(vector), Operand::IdRef(len)],
        );
        let table = module.add_global(Op::ConstantComposite, Some(array), points);
        let pointer = module.pointer_type(StorageClass::Private, array);
        let operands = vec![StorageClass::Private.into(), Operand::IdRef(table)];
        Self {
            variable: module.add_global(Op::Variable, Some(pointer), operands),
        }
    }

    /// Gives the position of the sample whose number is the value `sample`.
    pub fn load(&self, writer: &mut Writer<'_>, sample: u32) -> u32 {
        let vector = writer.module.numeric_type(ScalarType::Float(32), 2);
        let pointer_type = writer.module.pointer_type(StorageClass::Private, vector);
        let pointer = writer.apply(Op::AccessChain, pointer_type, [self.variable, sample]);
        writer.apply(Op::Load, vector, [pointer])
    }
}
