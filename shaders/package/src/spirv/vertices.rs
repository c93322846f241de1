//! Reads and changes how the stages before rasterization hand on their vertices.

use super::{Index, Module, Walk, Writer, id_operand};
use crate::Stage;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};

/// The convention in which a shader writes `gl_Position`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClipSpace {
    /// Y up and depth from 0 to 1, as in Direct3D, Metal and WebGPU. This is rhi's own.
    #[default]
    Standard,
    /// OpenGL's clip space, with Y up and depth from -1 to 1.
    OpenGl,
    /// Vulkan's clip space, with Y down and depth from 0 to 1.
    Vulkan,
    /// All of OpenGL's conventions: depth from -1 to 1, and the bottom of the picture in row 0.
    ///
    /// So `gl_FragCoord`, viewports, scissors, uploads and readbacks count from the bottom, a render target is sampled
    /// with 0 at its bottom, and triangles face the way that they do in OpenGL. Bake the fragment stage with it too, and
    /// make a window's swapchain `bottom_up`.
    OpenGlBottomUp,
}

/// The debug name that marks a stage as written for [`ClipSpace::OpenGlBottomUp`]. It is that of the type `float`.
const BOTTOM_UP_MARK: &str = "rhi_bottom_up";

/// Where a built-in output is declared.
#[derive(Clone, Copy)]
pub(super) struct BuiltInOutput {
    pub variable: u32,
    /// The position of the built-in among the members, if the variable is a block such as `gl_PerVertex`.
    pub member: Option<u32>,
}

impl BuiltInOutput {
    /// Returns a pointer to the output if it is one float, or else to the given component.
    fn pointer(self, writer: &mut Writer<'_>, float: u32, component: Option<u32>) -> u32 {
        let steps: Vec<u32> = self.member.into_iter().chain(component).collect();
        writer.pointer(StorageClass::Output, float, self.variable, &steps)
    }
}

impl Index<'_> {
    pub(super) fn built_in_output(&self, built_in: BuiltIn) -> Option<BuiltInOutput> {
        for variable in self.variables_in(StorageClass::Output) {
            let block = self.innermost(self.pointee(variable));
            let member_count = self.members(block).count() as u32;
            let member = (0..member_count)
                .find(|&member| self.built_in(block, Some(member)) == Some(built_in));
            if member.is_some() || self.built_in(variable, None) == Some(built_in) {
                return Some(BuiltInOutput { variable, member });
            }
        }
        None
    }

    /// Whether the code touches this built-in output.
    pub fn writes(&self, built_in: BuiltIn) -> bool {
        let Some(output) = self.built_in_output(built_in) else {
            return false;
        };
        self.code().any(|instruction| {
            if id_operand(instruction, 0) != output.variable {
                return false;
            }
            // A member of a block is reached through an access chain, whose first index selects it.
            let first_index = self.bits(id_operand(instruction, 1));
            output
                .member
                .is_none_or(|member| first_index == Some(member.into()))
        })
    }
}

impl Module {
    /// Makes a shader that writes positions in the convention `from` write them in [`ClipSpace::Standard`]. A mesh stage
    /// needs [`convert_mesh_positions`](Self::convert_mesh_positions) instead.
    pub fn convert_clip_space(&mut self, from: ClipSpace) {
        let convert = match from {
            ClipSpace::Standard => return,
            ClipSpace::OpenGl => compress_depth,
            ClipSpace::Vulkan => flip_y,
            ClipSpace::OpenGlBottomUp => {
                self.convert_clip_space(ClipSpace::OpenGl);
                self.mark_bottom_up();
                flip_y
            }
        };
        if let Some(position) = Index::new(self).built_in_output(BuiltIn::Position) {
            self.before_each_vertex(|writer, float| convert(writer, float, position));
        }
    }

    pub(super) fn mark_bottom_up(&mut self) {
        let float = self.declare(Op::TypeFloat, None, vec![Operand::LiteralBit32(32)]);
        let operands = vec![Operand::IdRef(float), BOTTOM_UP_MARK.into()];
        self.0
            .debug_names
            .push(Instruction::new(Op::Name, None, None, operands));
    }

    /// Says whether it was converted from [`ClipSpace::OpenGlBottomUp`], so that its triangles wind the other way.
    pub fn is_bottom_up(&self) -> bool {
        let mark = Operand::from(BOTTOM_UP_MARK);
        self.0
            .debug_names
            .iter()
            .any(|name| name.operands.contains(&mark))
    }

    /// Has a fragment shader's `gl_PointCoord` start at the last row of a point, which is its top in a bottom-up picture.
    pub fn flip_point_coordinates(&mut self) {
        let index = Index::new(self);
        let Some(input) = index.built_in_variable(StorageClass::Input, BuiltIn::PointCoord) else {
            return;
        };
        let vector = index.pointee(input);
        let float = index.operand(vector, 0);
        let flipped = self.add_variable(StorageClass::Private, vector);
        self.rewrite_code(|writer, mut instruction| {
            if id_operand(&instruction, 0) == input {
                instruction.operands[0] = Operand::IdRef(flipped);
                if matches!(
                    instruction.class.opcode,
                    Op::AccessChain | Op::InBoundsAccessChain
                ) {
                    instruction.result_type =
                        Some(writer.module.pointer_type(StorageClass::Private, float));
                }
            }
            writer.code.push(instruction);
        });
        self.at_start(|writer| {
            let point = writer.apply(Op::Load, vector, [input]);
            let [x, y] = [0, 1].map(|axis| {
                writer.add(
                    Op::CompositeExtract,
                    float,
                    [Operand::IdRef(point), Operand::LiteralBit32(axis)],
                )
            });
            let one = writer.constant(float, f32::to_bits(1.0));
            let y = writer.apply(Op::FSub, float, [one, y]);
            let point = writer.apply(Op::CompositeConstruct, vector, [x, y]);
            writer.store(flipped, point);
        });
    }

    /// Makes a shader that sets no point size set it to 1, where Vulkan and OpenGL ES leave it undefined.
    pub fn default_point_size(&mut self) {
        let index = Index::new(self);
        if index.writes(BuiltIn::PointSize) {
            return;
        }
        let mut declared = index.built_in_output(BuiltIn::PointSize);
        match index.entry_point() {
            Ok((Stage::Geometry, _)) => self.require_capability(Capability::GeometryPointSize),
            Ok((Stage::TessellationEvaluation, _)) => {
                self.require_capability(Capability::TessellationPointSize)
            }
            _ => {}
        }
        self.before_each_vertex(|writer, float| {
            let point_size = *declared.get_or_insert_with(|| writer.module.add_point_size(float));
            let pointer = point_size.pointer(writer, float, None);
            let one = writer.constant(float, f32::to_bits(1.0));
            writer.store(pointer, one);
        });
    }

    /// Whether the code may give points another size than 1.
    pub fn sizes_points(&self) -> bool {
        let index = Index::new(self);
        let Some(output) = index.built_in_output(BuiltIn::PointSize) else {
            return false;
        };
        let is_point_size = |pointer| {
            let (variable, steps) = index.steps_to(pointer);
            let member = steps.first().and_then(|&step| index.bits(step));
            variable == output.variable && member == output.member.map(u64::from)
        };
        let one = u64::from(f32::to_bits(1.0));
        let mut stores = index
            .code()
            .filter(|instruction| instruction.class.opcode == Op::Store);
        stores.any(|store| {
            is_point_size(id_operand(store, 0)) && index.bits(id_operand(store, 1)) != Some(one)
        })
    }

    fn add_point_size(&mut self, float: u32) -> BuiltInOutput {
        let variable = self.add_variable(StorageClass::Output, float);
        self.decorate(
            variable,
            Decoration::BuiltIn,
            Some(BuiltIn::PointSize.into()),
        );
        BuiltInOutput {
            variable,
            member: None,
        }
    }

    /// Inserts code before each `EmitVertex` of a geometry shader, or each return from any other entry point.
    /// `write` is given the type of a float.
    pub fn before_each_vertex(&mut self, mut write: impl FnMut(&mut Writer<'_>, u32)) {
        let emits_vertices = self
            .0
            .walk()
            .any(|instruction| instruction.class.opcode == Op::EmitVertex);
        let float = self.declare(Op::TypeFloat, None, vec![Operand::LiteralBit32(32)]);
        self.rewrite_code(|writer, instruction| {
            let finishes_vertex = match instruction.class.opcode {
                Op::EmitVertex => true,
                Op::Return => writer.is_in_entry_point && !emits_vertices,
                _ => false,
            };
            if finishes_vertex {
                write(writer, float);
            }
            writer.code.push(instruction);
        });
    }

    /// Says whether it has `gl_Layer` as an output.
    pub fn writes_layer(&self) -> bool {
        Index::new(self).built_in_output(BuiltIn::Layer).is_some()
    }

    /// Says whether it has `gl_ViewportIndex` as an output.
    pub fn writes_viewport(&self) -> bool {
        Index::new(self)
            .built_in_output(BuiltIn::ViewportIndex)
            .is_some()
    }

    /// The number of vertices in each primitive that a geometry stage takes, or that tessellation makes.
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
        let operands = self
            .0
            .execution_modes
            .iter()
            .flat_map(|mode| &mode.operands);
        // `PointMode` is declared beside a shape and overrides it, so the smallest number counts.
        operands.filter_map(corners).min()
    }

    /// Swaps `cw` and `ccw`, for a shader whose tessellation domain has its origin at the top, as in Vulkan.
    pub fn reverse_tessellation(&mut self) {
        use ExecutionMode::{VertexOrderCcw, VertexOrderCw};
        for declaration in &mut self.0.execution_modes {
            for operand in &mut declaration.operands {
                match operand {
                    Operand::ExecutionMode(mode @ VertexOrderCw) => *mode = VertexOrderCcw,
                    Operand::ExecutionMode(mode @ VertexOrderCcw) => *mode = VertexOrderCw,
                    _ => {}
                }
            }
        }
    }
}

/// Writes `position.y = -position.y`.
fn flip_y(writer: &mut Writer<'_>, float: u32, position: BuiltInOutput) {
    let y_pointer = position.pointer(writer, float, Some(1));
    let y = writer.apply(Op::Load, float, [y_pointer]);
    let minus_one = writer.constant(float, f32::to_bits(-1.0));
    let flipped = writer.apply(Op::FMul, float, [y, minus_one]);
    writer.store(y_pointer, flipped);
}

/// Writes `position.z = (position.z + position.w) / 2`, which maps depths from -1 to 1 onto 0 to 1.
fn compress_depth(writer: &mut Writer<'_>, float: u32, position: BuiltInOutput) {
    let z_pointer = position.pointer(writer, float, Some(2));
    let z = writer.apply(Op::Load, float, [z_pointer]);
    let w_pointer = position.pointer(writer, float, Some(3));
    let w = writer.apply(Op::Load, float, [w_pointer]);
    let sum = writer.apply(Op::FAdd, float, [z, w]);
    let half = writer.constant(float, f32::to_bits(0.5));
    let compressed = writer.apply(Op::FMul, float, [sum, half]);
    writer.store(z_pointer, compressed);
}
