//! Replaces the `interpolateAt` functions, which naga lacks.
//!
//! Each call reads a private copy of its input, which the caller has to fill from an input with
//! other qualifiers. For the centroid that is all. For any other place, an input divided by `w` is
//! linear on the screen, and so is `1 / w`. So their values and derivatives, taken at the start of
//! the shader where all neighbours still run, give both anywhere in the pixel.

use super::inspect::{FIRST_GLSL_ARGUMENT, glsl_function};
use super::samples::{self, IndexVariable, Positions};
use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Leaf, Module, Walk, Writer, id_operand, ids};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::GlslStd450Op::{
    InterpolateAtCentroid, InterpolateAtOffset, InterpolateAtSample,
};
use rspirv::spirv::{BuiltIn, Decoration, GlslStd450Op, Op, StorageClass};
use std::collections::{BTreeMap, HashSet};

const FLOAT: ScalarType = ScalarType::Float(32);

/// Replaces every call. Returns the leaves of the copies, with the qualifiers that they need.
pub(super) fn replace_calls(module: &mut Module, inputs: &[Leaf], sample_count: u32) -> Vec<Leaf> {
    if !has_calls(&Index::new(module)) {
        return Vec::new();
    }
    let original = module.clone();
    let index = Index::new(&original);
    let pixel = Pixel::new(module, &index, sample_count);
    let mut calls = BTreeMap::new();
    for instruction in index.code() {
        if let Some(function) = function_of(&index, instruction) {
            calls.insert(
                instruction.result_id,
                Call::new(module, &index, instruction, function, inputs, &pixel),
            );
        }
    }

    module.rewrite_code(
        |writer, instruction| match calls.get(&instruction.result_id) {
            Some(call) => {
                let ty = instruction.result_type.unwrap_or(0);
                let value = call.evaluate(writer, ty, &pixel);
                writer.code.push(Instruction::new(
                    Op::CopyObject,
                    Some(ty),
                    instruction.result_id,
                    vec![Operand::IdRef(value)],
                ));
            }
            None => writer.code.push(instruction),
        },
    );
    module.at_start(|writer| {
        for call in calls.values() {
            call.take_derivatives(writer, &pixel);
        }
    });
    remove_unused_chains(module, &index);
    calls.into_values().flat_map(|call| call.leaves).collect()
}

pub(super) fn has_calls(index: &Index<'_>) -> bool {
    index
        .code()
        .any(|instruction| function_of(index, instruction).is_some())
}

fn function_of(index: &Index<'_>, instruction: &Instruction) -> Option<GlslStd450Op> {
    let function = glsl_function(index, instruction)?;
    matches!(
        function,
        InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset
    )
    .then_some(function)
}

/// Removes the pointers that only the calls used, so that their inputs no longer count as read.
fn remove_unused_chains(module: &mut Module, index: &Index<'_>) {
    let used: HashSet<u32> = module.0.walk().flat_map(ids).collect();
    module.rewrite_code(|writer, instruction| {
        if !instruction
            .result_id
            .is_some_and(|id| index.is_chain(id) && !used.contains(&id))
        {
            writer.code.push(instruction);
        }
    });
}

/// What all calls need to know about the pixel.
struct Pixel {
    /// The built-in whose last component is `1 / w`.
    frag_coord: u32,
    positions: Positions,
    /// In a shader that runs for each sample, copies are taken at that sample. In others, at the centre.
    own_sample: Option<IndexVariable>,
}

impl Pixel {
    fn new(module: &mut Module, index: &Index<'_>, sample_count: u32) -> Self {
        let vector = module.numeric_type(FLOAT, 4);
        Self {
            frag_coord: module.declare_built_in(StorageClass::Input, BuiltIn::FragCoord, vector),
            positions: Positions::declare(module, sample_count),
            own_sample: samples::runs_for_each(index).then(|| samples::index_variable(module)),
        }
    }

    /// Gives the way from where copies are taken to where a call with this argument wants its input.
    fn offset(&self, writer: &mut Writer<'_>, function: GlslStd450Op, argument: u32) -> [u32; 2] {
        let vector = writer.module.numeric_type(FLOAT, 2);
        let centre = samples::constant_point(writer.module, [0.5, 0.5]);
        let wanted = match function {
            InterpolateAtSample => self.positions.load(writer, argument),
            _ => writer.apply(Op::FAdd, vector, [centre, argument]),
        };
        let mut taken = centre;
        if let Some(own) = &self.own_sample {
            let sample = own.load(writer);
            taken = self.positions.load(writer, sample);
        }
        let offset = writer.apply(Op::FSub, vector, [wanted, taken]);
        let float = writer.module.numeric_type(FLOAT, 1);
        [0, 1].map(|axis| {
            writer.add(
                Op::CompositeExtract,
                float,
                [Operand::IdRef(offset), Operand::LiteralBit32(axis)],
            )
        })
    }
}

/// One call of an `interpolateAt` function.
struct Call {
    function: GlslStd450Op,
    /// The sample or the offset.
    argument: u32,
    /// The ids of the indices that lead from the input to the part that is interpolated.
    steps: Vec<u32>,
    copy: u32,
    /// Those leaves of the copy that `steps` may lead to.
    leaves: Vec<Leaf>,
    /// There are none if the copy is itself the result.
    planes: Option<Planes>,
}

struct Planes {
    weighted_input: Plane,
    weight: Plane,
}

impl Call {
    fn new(
        module: &mut Module,
        index: &Index<'_>,
        call: &Instruction,
        function: GlslStd450Op,
        inputs: &[Leaf],
        pixel: &Pixel,
    ) -> Self {
        let (variable, steps) = index.steps_to(id_operand(call, FIRST_GLSL_ARGUMENT));
        let ty = index.pointee(variable);
        let copy = module.add_variable(StorageClass::Private, ty);
        let sampling = match function {
            InterpolateAtCentroid => Some(Decoration::Centroid),
            _ => pixel.own_sample.is_some().then_some(Decoration::Sample),
        };
        let mut leaves = Vec::new();
        for input in inputs.iter().filter(|input| input.variable == variable) {
            let mut pairs = input.path.iter().zip(&steps);
            if pairs.all(|(&position, &step)| {
                index.bits(step).is_none_or(|bits| bits == position.into())
            }) {
                let mut leaf = Leaf {
                    variable: copy,
                    ..input.clone()
                };
                leaf.qualifiers.retain(|qualifier| {
                    !matches!(qualifier, Decoration::Centroid | Decoration::Sample)
                });
                leaf.qualifiers.extend(sampling);
                leaves.push(leaf);
            }
        }

        let is_flat = leaves
            .iter()
            .all(|leaf| leaf.qualifiers.contains(&Decoration::Flat));
        let mut planes = None;
        if function != InterpolateAtCentroid && !is_flat {
            let float = module.numeric_type(FLOAT, 1);
            planes = Some(Planes {
                weighted_input: Plane::new(module, ty),
                weight: Plane::new(module, float),
            });
        }
        let argument = id_operand(call, FIRST_GLSL_ARGUMENT + 1);
        Self {
            function,
            argument,
            steps,
            copy,
            leaves,
            planes,
        }
    }

    fn take_derivatives(&self, writer: &mut Writer<'_>, pixel: &Pixel) {
        let Some(planes) = &self.planes else { return };
        let float = writer.module.numeric_type(FLOAT, 1);
        // The leaves are elements of one array, so they share their qualifiers.
        let weight = if self.leaves[0]
            .qualifiers
            .contains(&Decoration::NoPerspective)
        {
            writer.constant(float, f32::to_bits(1.0))
        } else {
            let pointer = writer.pointer(StorageClass::Input, float, pixel.frag_coord, &[3]);
            writer.apply(Op::Load, float, [pointer])
        };
        planes.weight.take(writer, float, &[], weight);
        for leaf in &self.leaves {
            let pointer = writer.pointer(StorageClass::Private, leaf.ty, self.copy, &leaf.path);
            let value = writer.apply(Op::Load, leaf.ty, [pointer]);
            let weighted = scale(writer, leaf.ty, value, weight);
            planes
                .weighted_input
                .take(writer, leaf.ty, &leaf.path, weighted);
        }
    }

    fn evaluate(&self, writer: &mut Writer<'_>, ty: u32, pixel: &Pixel) -> u32 {
        let Some(planes) = &self.planes else {
            return load_part(writer, ty, self.copy, &self.steps);
        };
        let float = writer.module.numeric_type(FLOAT, 1);
        let offset = pixel.offset(writer, self.function, self.argument);
        let weighted = planes.weighted_input.at(writer, ty, &self.steps, offset);
        let weight = planes.weight.at(writer, float, &[], offset);
        let one = writer.constant(float, f32::to_bits(1.0));
        let w = writer.apply(Op::FDiv, float, [one, weight]);
        scale(writer, ty, weighted, w)
    }
}

/// Three private variables, with something that is linear on the screen and its two derivatives.
struct Plane {
    value: u32,
    slopes: [u32; 2],
}

impl Plane {
    fn new(module: &mut Module, ty: u32) -> Self {
        let [value, across, down] =
            [(); 3].map(|()| module.add_variable(StorageClass::Private, ty));
        Self {
            value,
            slopes: [across, down],
        }
    }

    /// Keeps `value` and its derivatives in the part that `path` leads to.
    fn take(&self, writer: &mut Writer<'_>, ty: u32, path: &[u32], value: u32) {
        let pointer = writer.pointer(StorageClass::Private, ty, self.value, path);
        writer.store(pointer, value);
        for (variable, opcode) in self.slopes.into_iter().zip([Op::DPdxFine, Op::DPdyFine]) {
            let slope = writer.apply(opcode, ty, [value]);
            let pointer = writer.pointer(StorageClass::Private, ty, variable, path);
            writer.store(pointer, slope);
        }
    }

    fn at(&self, writer: &mut Writer<'_>, ty: u32, steps: &[u32], offset: [u32; 2]) -> u32 {
        let mut value = load_part(writer, ty, self.value, steps);
        for (variable, distance) in self.slopes.into_iter().zip(offset) {
            let slope = load_part(writer, ty, variable, steps);
            let change = scale(writer, ty, slope, distance);
            value = writer.apply(Op::FAdd, ty, [value, change]);
        }
        value
    }
}

fn load_part(writer: &mut Writer<'_>, ty: u32, variable: u32, steps: &[u32]) -> u32 {
    let mut pointer = variable;
    if !steps.is_empty() {
        let pointer_type = writer.module.pointer_type(StorageClass::Private, ty);
        pointer = writer.apply(Op::AccessChain, pointer_type, [&[variable], steps].concat());
    }
    writer.apply(Op::Load, ty, [pointer])
}

/// Multiplies a float or a vector by a float.
fn scale(writer: &mut Writer<'_>, ty: u32, value: u32, factor: u32) -> u32 {
    let is_scalar = ty == writer.module.numeric_type(FLOAT, 1);
    let opcode = if is_scalar {
        Op::FMul
    } else {
        Op::VectorTimesScalar
    };
    writer.apply(opcode, ty, [value, factor])
}
