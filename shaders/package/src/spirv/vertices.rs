//! Reads and changes how the stages before rasterization hand on their vertices.

use super::{Index, Module, Writer, id_operand};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};

/// The convention in which a shader writes `gl_Position`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClipSpace {
    /// Y up and depth from 0 to 1, as in Direct3D, Metal and WebGPU. This is rhi's own.
    #[default]
    Standard,
    /// Y up and depth from -1 to 1.
    OpenGl,
    /// Y down and depth from 0 to 1.
    Vulkan,
}

/// A built-in output: its variable, and its position if that is a block.
type Output = (u32, Option<u32>);

impl Index<'_> {
    fn output(&self, built_in: BuiltIn) -> Option<Output> {
        self.variables()
            .filter(|&(_, class)| class == StorageClass::Output)
            .find_map(|(id, _)| {
                let block = self.pointee(id);
                let mut members = 0..self.members(block).count() as u32;
                match members.find(|&member| self.built_in(block, Some(member)) == Some(built_in)) {
                    Some(member) => Some((id, Some(member))),
                    None => (self.built_in(id, None) == Some(built_in)).then_some((id, None)),
                }
            })
    }

    /// Does the code touch this built-in output?
    pub fn writes(&self, built_in: BuiltIn) -> bool {
        let Some((variable, member)) = self.output(built_in) else {
            return false;
        };
        self.code().any(|instruction| {
            let selected = member
                .is_none_or(|member| self.bits(id_operand(instruction, 1)) == Some(member.into()));
            id_operand(instruction, 0) == variable && selected
        })
    }
}

/// A pointer to a scalar output, or to one component of a vector.
fn pointer(
    writer: &mut Writer<'_>,
    float: u32,
    (variable, member): Output,
    component: Option<u32>,
) -> u32 {
    writer.pointer(
        StorageClass::Output,
        float,
        variable,
        &Vec::from_iter(member.into_iter().chain(component)),
    )
}

impl Module {
    /// Makes a shader that writes positions in the convention `from` write them in ours.
    pub fn convert_clip_space(&mut self, from: ClipSpace) {
        let position = Index::new(self).output(BuiltIn::Position);
        let Some(position) = position.filter(|_| from != ClipSpace::Standard) else {
            return;
        };
        self.before_each_vertex(|writer, float| {
            let target = pointer(
                writer,
                float,
                position,
                Some(if from == ClipSpace::Vulkan { 1 } else { 2 }),
            );
            let mut value = writer.apply(Op::Load, float, [target]);
            if from == ClipSpace::OpenGl {
                let w = pointer(writer, float, position, Some(3));
                let w = writer.apply(Op::Load, float, [w]);
                value = writer.apply(Op::FAdd, float, [value, w]);
            }
            let factor = writer.constant(
                float,
                f32::to_bits(if from == ClipSpace::Vulkan { -1.0 } else { 0.5 }),
            );
            let value = writer.apply(Op::FMul, float, [value, factor]);
            writer.store(target, value);
        });
    }

    /// Makes a shader that sets no point size set it to 1, where Vulkan and OpenGL ES leave it undefined.
    pub fn default_point_size(&mut self) {
        let index = Index::new(self);
        if index.writes(BuiltIn::PointSize) {
            return;
        }
        let mut output = index.output(BuiltIn::PointSize);
        self.before_each_vertex(|writer, float| {
            let output = *output.get_or_insert_with(|| {
                let variable = writer.module.add_variable(StorageClass::Output, float);
                writer.module.decorate(
                    variable,
                    Decoration::BuiltIn,
                    Some(BuiltIn::PointSize.into()),
                );
                (variable, None)
            });
            let (target, one) = (
                pointer(writer, float, output, None),
                writer.constant(float, 1f32.to_bits()),
            );
            writer.store(target, one);
        });
    }

    /// Inserts code before each `EmitVertex` of a geometry shader, or each return from any other entry point.
    /// `write` is given the type of a float.
    fn before_each_vertex(&mut self, mut write: impl FnMut(&mut Writer<'_>, u32)) {
        let emits = self
            .0
            .all_inst_iter()
            .any(|instruction| instruction.class.opcode == Op::EmitVertex);
        let float = self.declare(Op::TypeFloat, None, vec![Operand::LiteralBit32(32)]);
        self.rewrite_code(|writer, instruction| {
            let opcode = instruction.class.opcode;
            if opcode == Op::EmitVertex
                || opcode == Op::Return && writer.is_in_entry_point && !emits
            {
                write(writer, float);
            }
            writer.code.push(instruction);
        });
    }

    /// The vertices in each primitive that a geometry stage takes, or that tessellation makes.
    pub fn corners(&self) -> Option<u32> {
        use ExecutionMode::*;
        let corners = |operand: &Operand| match operand {
            Operand::ExecutionMode(InputPoints | PointMode) => Some(1),
            Operand::ExecutionMode(InputLines | Isolines) => Some(2),
            Operand::ExecutionMode(Triangles | Quads) => Some(3),
            Operand::ExecutionMode(InputLinesAdjacency) => Some(4),
            Operand::ExecutionMode(InputTrianglesAdjacency) => Some(6),
            _ => None,
        };
        self.0
            .execution_modes
            .iter()
            .flat_map(|mode| &mode.operands)
            .filter_map(corners)
            .min()
    }

    /// Swaps `cw` and `ccw`, for a shader whose tessellation domain has its origin at the top, as in Vulkan.
    pub fn reverse_tessellation(&mut self) {
        let orders = [ExecutionMode::VertexOrderCw, ExecutionMode::VertexOrderCcw]
            .map(Operand::ExecutionMode);
        for operand in self
            .0
            .execution_modes
            .iter_mut()
            .flat_map(|mode| &mut mode.operands)
        {
            if let Some(position) = orders.iter().position(|order| order == operand) {
                *operand = orders[1 - position].clone();
            }
        }
    }
}
