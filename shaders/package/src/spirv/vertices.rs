//! Changes to what the last stage before rasterization writes.

use super::{Index, Module, id_operand};
use rspirv::dr::{Instruction, Operand};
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
        self.variables().filter(|&(_, class)| class == StorageClass::Output).find_map(|(id, _)| {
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
        let Some((variable, member)) = self.output(built_in) else { return false };
        self.code().any(|instruction| {
            let selected = member.is_none_or(|member| self.bits(id_operand(instruction, 1)) == Some(member.into()));
            id_operand(instruction, 0) == variable && selected
        })
    }
}

/// Instructions being written for insertion in a function.
struct Snippet<'m> {
    module: &'m mut Module,
    code: Vec<Instruction>,
    float: u32,
}

impl Snippet<'_> {
    fn compute(&mut self, opcode: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.module.new_id();
        let operands = operands.iter().copied().map(Operand::IdRef).collect();
        self.code.push(Instruction::new(opcode, Some(ty), Some(id), operands));
        id
    }

    fn constant(&mut self, value: f32) -> u32 {
        self.module.declare(Op::Constant, Some(self.float), vec![Operand::LiteralBit32(value.to_bits())])
    }

    /// A pointer to a scalar output, or to one component of a vector.
    fn pointer(&mut self, (variable, member): Output, component: Option<u32>) -> u32 {
        let int = self.module.declare(Op::TypeInt, None, vec![Operand::LiteralBit32(32), Operand::LiteralBit32(1)]);
        let mut chain = vec![variable];
        for step in member.into_iter().chain(component) {
            chain.push(self.module.declare(Op::Constant, Some(int), vec![Operand::LiteralBit32(step)]));
        }
        let ty = self.module.pointer_type(StorageClass::Output, self.float);
        self.compute(Op::AccessChain, ty, &chain)
    }

    fn store(&mut self, pointer: u32, value: u32) {
        self.code.push(Instruction::new(Op::Store, None, None, vec![Operand::IdRef(pointer), Operand::IdRef(value)]));
    }
}

impl Module {
    /// Makes a shader that writes positions in the convention `from` write them in ours.
    pub fn convert_clip_space(&mut self, from: ClipSpace) {
        let position = Index::new(self).output(BuiltIn::Position);
        let Some(position) = position.filter(|_| from != ClipSpace::Standard) else { return };
        self.before_each_vertex(|snippet| {
            let float = snippet.float;
            let target = snippet.pointer(position, Some(if from == ClipSpace::Vulkan { 1 } else { 2 }));
            let mut value = snippet.compute(Op::Load, float, &[target]);
            if from == ClipSpace::OpenGl {
                let w = snippet.pointer(position, Some(3));
                let w = snippet.compute(Op::Load, float, &[w]);
                value = snippet.compute(Op::FAdd, float, &[value, w]);
            }
            let factor = snippet.constant(if from == ClipSpace::Vulkan { -1.0 } else { 0.5 });
            let value = snippet.compute(Op::FMul, float, &[value, factor]);
            snippet.store(target, value);
        });
    }

    /// Makes a shader that sets no point size set it to 1, where Vulkan and OpenGL ES leave it undefined.
    pub fn default_point_size(&mut self) {
        let index = Index::new(self);
        if index.writes(BuiltIn::PointSize) {
            return;
        }
        let mut output = index.output(BuiltIn::PointSize);
        self.before_each_vertex(|snippet| {
            let output = *output.get_or_insert_with(|| {
                let variable = snippet.module.add_variable(StorageClass::Output, snippet.float);
                snippet.module.decorate(variable, Decoration::BuiltIn, Some(BuiltIn::PointSize.into()));
                (variable, None)
            });
            let pointer = if output.1.is_some() { snippet.pointer(output, None) } else { output.0 };
            let one = snippet.constant(1.0);
            snippet.store(pointer, one);
        });
    }

    /// Inserts code before each `EmitVertex` of a geometry shader, or each return from any other entry point.
    fn before_each_vertex(&mut self, mut write: impl FnMut(&mut Snippet<'_>)) {
        let main = self.0.entry_points.first().map(|entry| id_operand(entry, 1));
        let emits = self.0.all_inst_iter().any(|instruction| instruction.class.opcode == Op::EmitVertex);
        let float = self.declare(Op::TypeFloat, None, vec![Operand::LiteralBit32(32)]);
        let mut functions = std::mem::take(&mut self.0.functions);
        for function in functions.iter_mut().filter(|function| emits || function.def_id() == main) {
            for block in &mut function.blocks {
                let mut snippet = Snippet { module: self, code: Vec::new(), float };
                for instruction in block.instructions.drain(..) {
                    if instruction.class.opcode == if emits { Op::EmitVertex } else { Op::Return } {
                        write(&mut snippet);
                    }
                    snippet.code.push(instruction);
                }
                block.instructions = snippet.code;
            }
        }
        self.0.functions = functions;
    }
}

impl Module {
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
        self.0.execution_modes.iter().flat_map(|mode| &mode.operands).filter_map(corners).min()
    }

    /// Swaps `cw` and `ccw`, for a shader whose tessellation domain has its origin at the top, as in Vulkan.
    pub fn reverse_tessellation(&mut self) {
        let orders = [ExecutionMode::VertexOrderCw, ExecutionMode::VertexOrderCcw].map(Operand::ExecutionMode);
        for operand in self.0.execution_modes.iter_mut().flat_map(|mode| &mut mode.operands) {
            if let Some(position) = orders.iter().position(|order| order == operand) {
                *operand = orders[1 - position].clone();
            }
        }
    }
}
