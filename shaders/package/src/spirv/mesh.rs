//! Reads and changes what task and mesh stages hand on.

use super::{ClipSpace, Index, Module, Writer, id_operand, literal_operand};
use crate::{Result, ScalarType, Stage, ensure};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, ExecutionMode, Op, StorageClass};
use std::collections::HashSet;

/// The most that one workgroup of a task or mesh stage hands on.
#[derive(Clone, Copy, Debug)]
pub struct MeshOutputs {
    /// Vertices.
    pub vertices: u32,
    /// Primitives.
    pub primitives: u32,
    /// Bytes that pass from the task stage to the mesh stage.
    pub payload_size: u64,
    /// Whether the primitives are points, and it gives them no size.
    pub lacks_point_size: bool,
}

impl Module {
    /// Says whether its entry point is a mesh stage.
    pub fn is_mesh_stage(&self) -> bool {
        matches!(Index::new(self).entry_point(), Ok((Stage::Mesh, _)))
    }

    /// Reads the outputs of a task or mesh stage.
    pub fn mesh_outputs(&self) -> Result<MeshOutputs> {
        let index = Index::new(self);
        let count = |mode| {
            index
                .execution_mode(mode)
                .map_or(0, |declaration| literal_operand(declaration, 2))
        };
        let has_points = index.execution_mode(ExecutionMode::OutputPoints).is_some();
        Ok(MeshOutputs {
            vertices: count(ExecutionMode::OutputVertices),
            primitives: count(ExecutionMode::OutputPrimitivesEXT),
            payload_size: index
                .size_of_variables(StorageClass::TaskPayloadWorkgroupEXT, &index.usages())?,
            lacks_point_size: has_points && !index.mesh_stores(BuiltIn::PointSize).is_any,
        })
    }

    /// Converts each position that a mesh stage stores to the standard clip space. Its outputs cannot be read, so that
    /// cannot wait for its end.
    pub fn convert_mesh_positions(&mut self, from: ClipSpace) -> Result<()> {
        if from == ClipSpace::Standard {
            return Ok(());
        }
        let stores = Index::new(self).mesh_stores(BuiltIn::Position);
        ensure!(
            stores.are_all_whole,
            Unsupported,
            "the mesh shader has another clip space, so it has to store each `gl_Position` as one whole vector"
        );
        if from == ClipSpace::OpenGlBottomUp {
            self.mark_bottom_up();
        }
        self.rewrite_code(|writer, mut instruction| {
            if instruction.class.opcode == Op::Store
                && stores.pointers.contains(&id_operand(&instruction, 0))
            {
                let position = convert_position(writer, id_operand(&instruction, 1), from);
                instruction.operands[1] = Operand::IdRef(position);
            }
            writer.code.push(instruction);
        });
        Ok(())
    }
}

/// How a mesh stage stores one built-in of its vertices.
struct Stores {
    is_any: bool,
    /// Whether each store is of exactly the built-in of one vertex.
    are_all_whole: bool,
    /// The pointers of those that are.
    pointers: HashSet<u32>,
}

impl Index<'_> {
    fn mesh_stores(&self, built_in: BuiltIn) -> Stores {
        let mut stores = Stores {
            is_any: false,
            are_all_whole: true,
            pointers: HashSet::new(),
        };
        let Some(output) = self.built_in_output(built_in) else {
            return stores;
        };
        let depth = 1 + usize::from(output.member.is_some());
        for store in self
            .code()
            .filter(|instruction| instruction.class.opcode == Op::Store)
        {
            let pointer = id_operand(store, 0);
            let (variable, steps) = self.steps_to(pointer);
            let is_other_member = output.member.is_some()
                && steps
                    .get(1)
                    .is_some_and(|&step| self.bits(step) != output.member.map(u64::from));
            if variable != output.variable || is_other_member {
                continue;
            }
            stores.is_any = true;
            if steps.len() == depth {
                stores.pointers.insert(pointer);
            } else {
                stores.are_all_whole = false;
            }
        }
        stores
    }
}

fn convert_position(writer: &mut Writer<'_>, position: u32, from: ClipSpace) -> u32 {
    let float = writer.module.numeric_type(ScalarType::Float(32), 1);
    let vector = writer.module.numeric_type(ScalarType::Float(32), 4);
    let [x, mut y, mut z, w] = [0, 1, 2, 3].map(|axis| {
        writer.add(
            Op::CompositeExtract,
            float,
            [Operand::IdRef(position), Operand::LiteralBit32(axis)],
        )
    });
    if from != ClipSpace::OpenGl {
        y = writer.apply(Op::FNegate, float, [y]);
    }
    if from != ClipSpace::Vulkan {
        let sum = writer.apply(Op::FAdd, float, [z, w]);
        let half = writer.constant(float, f32::to_bits(0.5));
        z = writer.apply(Op::FMul, float, [sum, half]);
    }
    writer.apply(Op::CompositeConstruct, vector, [x, y, z, w])
}
