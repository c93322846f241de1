//! Splits each sampled texture into a texture and a sampler, whose binding is one higher.

use rhi_core::shader::spirv::{Index, Module, id_operand, literal_operand};
use rspirv::dr::{Function, Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// The name of each parameter that takes the sampler of a shadow texture.
const COMPARISON: &str = "rhi_comparison";

#[derive(Default)]
struct Splitter {
    /// The texture's and the sampler's type, for sampled textures, arrays of them and pointers to either.
    types: HashMap<u32, [u32; 2]>,
    /// Each pointer keeps its id for the texture. This is the id of its twin, for the sampler.
    twins: HashMap<u32, u32>,
    /// The types of depth textures, and of pointers to them.
    shadows: HashSet<u32>,
}

pub(super) fn split(module: &mut Module) {
    let mut splitter = Splitter::default();
    for global in module.0.types_global_values.clone() {
        splitter.split_global(module, global);
    }
    let mut functions = std::mem::take(&mut module.0.functions);
    functions
        .iter_mut()
        .for_each(|function| splitter.split_function(module, function));
    module.0.functions = functions;
}

impl Splitter {
    fn split_global(&mut self, module: &mut Module, global: Instruction) -> Option<()> {
        let (id, opcode) = (global.result_id?, global.class.opcode);
        let halves = match opcode {
            Op::TypeImage => {
                self.shadows
                    .extend((literal_operand(&global, 2) == 1).then_some(id));
                return None;
            }
            Op::TypeSampledImage => [
                id_operand(&global, 0),
                module.declare(Op::TypeSampler, None, Vec::new()),
            ],
            Op::TypeArray | Op::TypePointer => {
                let position = usize::from(opcode == Op::TypePointer);
                self.types.get(&id_operand(&global, position))?.map(|half| {
                    let mut operands = global.operands.clone();
                    operands[position] = Operand::IdRef(half);
                    let wrapped = module.declare(opcode, None, operands);
                    self.shadows
                        .extend(self.shadows.contains(&half).then_some(wrapped));
                    wrapped
                })
            }
            Op::Variable => {
                self.types.get(&global.result_type?)?;
                let index = Index::new(module);
                let [texture, sampler] = self.types[&index.pointee(id)];
                let [set, binding] = [Decoration::DescriptorSet, Decoration::Binding]
                    .map(|kind| index.number(id, None, kind));
                module.retype_variable(id, StorageClass::UniformConstant, texture);
                let twin = module.add_variable(StorageClass::UniformConstant, sampler);
                module.decorate(
                    twin,
                    Decoration::DescriptorSet,
                    Some(Operand::LiteralBit32(set?)),
                );
                module.decorate(
                    twin,
                    Decoration::Binding,
                    Some(Operand::LiteralBit32(binding? + 1)),
                );
                self.twins.insert(id, twin);
                return None;
            }
            _ => return None,
        };
        self.types.insert(id, halves);
        None
    }

    fn split_function(&mut self, module: &mut Module, function: &mut Function) {
        let count = function.parameters.len();
        function.parameters = self.split_all(module, std::mem::take(&mut function.parameters));
        if let Some(definition) = function
            .def
            .as_mut()
            .filter(|_| function.parameters.len() > count)
        {
            let types = std::iter::once(&*definition)
                .chain(&function.parameters)
                .filter_map(|part| part.result_type);
            definition.operands[1] = Operand::IdRef(module.declare(
                Op::TypeFunction,
                None,
                types.map(Operand::IdRef).collect(),
            ));
        }
        for block in &mut function.blocks {
            block.instructions = self.split_all(module, std::mem::take(&mut block.instructions));
        }
    }

    fn split_all(
        &mut self,
        module: &mut Module,
        instructions: Vec<Instruction>,
    ) -> Vec<Instruction> {
        let mut result = Vec::with_capacity(instructions.len());
        for mut instruction in instructions {
            let halves = instruction
                .result_type
                .and_then(|ty| self.types.get(&ty).copied());
            match (
                instruction.class.opcode,
                halves,
                self.twins.get(&id_operand(&instruction, 0)).copied(),
            ) {
                (Op::FunctionCall, ..) => {
                    let twin = |operand: &Operand| {
                        self.twins
                            .get(&operand.id_ref_any()?)
                            .map(|&id| Operand::IdRef(id))
                    };
                    let with_twins = instruction
                        .operands
                        .iter()
                        .flat_map(|operand| [Some(operand.clone()), twin(operand)]);
                    instruction.operands = with_twins.flatten().collect();
                }
                (Op::Load, Some(types), Some(twin)) => {
                    let ids = [module.new_id(), module.new_id()];
                    for (half, pointer) in
                        [id_operand(&instruction, 0), twin].into_iter().enumerate()
                    {
                        result.push(Instruction::new(
                            Op::Load,
                            Some(types[half]),
                            Some(ids[half]),
                            vec![Operand::IdRef(pointer)],
                        ));
                    }
                    instruction = Instruction::new(
                        Op::SampledImage,
                        instruction.result_type,
                        instruction.result_id,
                        ids.map(Operand::IdRef).into(),
                    );
                }
                (
                    Op::FunctionParameter | Op::AccessChain | Op::InBoundsAccessChain,
                    Some([texture, sampler]),
                    base,
                ) => {
                    let (mut twin, id) = (instruction.clone(), module.new_id());
                    self.twins
                        .extend(instruction.result_id.map(|own| (own, id)));
                    (instruction.result_type, twin.result_type, twin.result_id) =
                        (Some(texture), Some(sampler), Some(id));
                    if instruction.class.opcode == Op::FunctionParameter
                        && self.shadows.contains(&texture)
                    {
                        let name = vec![Operand::IdRef(id), COMPARISON.into()];
                        module
                            .0
                            .debug_names
                            .push(Instruction::new(Op::Name, None, None, name));
                    }
                    base.inspect(|&base| twin.operands[0] = Operand::IdRef(base));
                    result.push(std::mem::replace(&mut instruction, twin));
                }
                _ => {}
            }
            result.push(instruction);
        }
        result
    }
}

/// naga works out which samplers compare only for variables, and not for parameters.
pub(super) fn mark_comparisons(module: &mut naga::Module) {
    let parameters = module
        .functions
        .iter_mut()
        .flat_map(|(_, function)| &mut function.arguments);
    for parameter in parameters.filter(|parameter| parameter.name.as_deref() == Some(COMPARISON)) {
        let ty = naga::Type {
            name: None,
            inner: naga::TypeInner::Sampler { comparison: true },
        };
        parameter.ty = module.types.insert(ty, naga::Span::UNDEFINED);
    }
}
