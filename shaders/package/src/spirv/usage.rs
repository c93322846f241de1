//! Finds what the code does to each global variable.
//!
//! Every pointer or handle is traced to the variables that it may come from, through access chains, loads,
//! selections and function parameters. Anything that cannot be followed counts as a read and a write.

use super::{Index, Walk, id_operand, ids};
use rspirv::dr::{Function, Instruction};
use rspirv::spirv::{Op, StorageClass};
use std::collections::{BTreeSet, HashMap};

/// What the code does to one variable.
#[derive(Clone, Debug, Default)]
pub(super) struct Usage {
    pub read: bool,
    pub written: bool,
    pub atomic: bool,
    /// Whether the texture or sampler takes part in a depth comparison.
    pub compared: bool,
    /// Whether it takes part in a lookup that wgpu has to imitate, or in a query of its layers that naga gets wrong.
    pub needs_sampler_state: bool,
    /// Whether it is an array with an index that is no constant.
    pub has_variable_index: bool,
    /// The variables whose samplers this texture is sampled through.
    pub samplers: BTreeSet<u32>,
}

impl Usage {
    fn add(&mut self, access: Access) {
        self.read |= matches!(access, Access::Read | Access::ReadWrite);
        self.written |= matches!(access, Access::Write | Access::ReadWrite);
    }
}

/// What one instruction does to the memory behind one of its operands.
#[derive(Clone, Copy)]
enum Access {
    None,
    Read,
    Write,
    ReadWrite,
}

impl super::Module {
    /// Says whether it has `traceRayEXT`.
    pub fn traces_rays(&self) -> bool {
        self.0
            .walk()
            .any(|instruction| instruction.class.opcode == Op::TraceRayKHR)
    }
}

impl Index<'_> {
    /// The usage of each variable that the code refers to.
    pub(super) fn usages(&self) -> HashMap<u32, Usage> {
        let origins = self.origins();
        let queries_of_layers = self.queries_of_layers();
        let mut usages = HashMap::<u32, Usage>::new();
        for instruction in self.code() {
            let name = instruction.class.opname;
            for (position, id) in ids(instruction).enumerate() {
                let Some(variables) = origins.get(&id) else {
                    continue;
                };
                let access = self.access(instruction, position);
                for &variable in variables {
                    let usage = usages.entry(variable).or_default();
                    usage.add(access);
                    usage.atomic |= name.starts_with("Atomic");
                    usage.compared |= name.contains("Dref");
                    usage.needs_sampler_state |= self.needs_sampler_state(instruction)
                        || instruction
                            .result_id
                            .is_some_and(|id| queries_of_layers.contains(&id));
                    usage.has_variable_index |= self.indexes_by_variable(instruction);

                    // A sampled image comes from both its texture and its sampler, or from one combined variable.
                    if uses_sampler(name) && !self.holds(variable, Op::TypeSampler) {
                        let has_sampler = |other: &&u32| !self.holds(**other, Op::TypeImage);
                        usage.samplers.extend(variables.iter().filter(has_sampler));
                    }
                }
            }
        }
        usages
    }

    /// What the code does to the memory that it reaches by addresses.
    pub(super) fn usage_of_addresses(&self) -> Usage {
        let mut usage = Usage::default();
        for instruction in self.code() {
            let name = instruction.class.opname;
            let pointer_count = match instruction.class.opcode {
                Op::CopyMemory => 2,
                Op::Load
                | Op::Store
                | Op::CooperativeMatrixLoadKHR
                | Op::CooperativeMatrixStoreKHR => 1,
                _ => name.starts_with("Atomic").into(),
            };
            for (position, pointer) in ids(instruction).take(pointer_count).enumerate() {
                if self.is_address_type(self.type_of(pointer)) {
                    usage.add(self.access(instruction, position));
                }
            }
        }
        usage
    }

    /// Whether the type of a variable, or of its elements, is declared with `opcode`.
    fn holds(&self, variable: u32, opcode: Op) -> bool {
        self.opcode(self.innermost(self.pointee(variable))) == opcode
    }

    /// What an instruction does through the one of its id operands that is at `position`.
    fn access(&self, instruction: &Instruction, position: usize) -> Access {
        let name = instruction.class.opname;
        if self.yields_reference(instruction) || name.starts_with("ImageQuery") {
            return Access::None;
        }
        match instruction.class.opcode {
            Op::FunctionCall | Op::ArrayLength | Op::ReturnValue => Access::None,
            Op::Store
            | Op::AtomicStore
            | Op::ImageWrite
            | Op::CopyMemory
            | Op::CooperativeMatrixStoreKHR
                if position == 0 =>
            {
                Access::Write
            }
            Op::Load | Op::AtomicLoad | Op::CopyMemory | Op::CooperativeMatrixLoadKHR => {
                Access::Read
            }
            _ if name.starts_with("Image") => Access::Read,
            _ => Access::ReadWrite,
        }
    }

    /// Whether the result is another pointer or handle to what the operands refer to.
    fn yields_reference(&self, instruction: &Instruction) -> bool {
        let Some(ty) = instruction.result_type else {
            return false;
        };
        let ty = self.innermost(ty);
        // An address is a plain value, and leads to no variable.
        !self.is_address_type(ty)
            && matches!(
                self.opcode(ty),
                Op::TypePointer | Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage
            )
    }

    /// For each pointer or handle, the global variables that it may come from.
    fn origins(&self) -> HashMap<u32, BTreeSet<u32>> {
        let flows = self.flows();
        let mut origins = HashMap::<u32, BTreeSet<u32>>::new();
        for (variable, class) in self.variables() {
            if class == StorageClass::Private {
                continue;
            }
            let mut pending = vec![variable];
            while let Some(id) = pending.pop() {
                let is_new = origins.entry(id).or_default().insert(variable);
                if is_new && let Some(destinations) = flows.get(&id) {
                    pending.extend(destinations);
                }
            }
        }
        origins
    }

    /// For each id, the ids that a reference in it may pass to in one step.
    fn flows(&self) -> HashMap<u32, Vec<u32>> {
        let functions: HashMap<u32, &Function> = self
            .module
            .functions
            .iter()
            .filter_map(|function| Some((function.def_id()?, function)))
            .collect();
        let mut flows = HashMap::<u32, Vec<u32>>::new();
        let mut add_flow = |from: u32, to: Option<u32>| flows.entry(from).or_default().extend(to);
        for function in &self.module.functions {
            for instruction in function.walk() {
                if self.yields_reference(instruction) {
                    for operand in ids(instruction) {
                        add_flow(operand, instruction.result_id);
                    }
                }
                match instruction.class.opcode {
                    // The function's id stands for its result. Each call has that id as an operand, and so takes it on.
                    Op::ReturnValue => add_flow(id_operand(instruction, 0), function.def_id()),
                    Op::Store => {
                        let pointer = id_operand(instruction, 0);
                        let value = id_operand(instruction, 1);
                        add_flow(value, Some(pointer));
                    }
                    Op::FunctionCall => {
                        let Some(callee) = functions.get(&id_operand(instruction, 0)) else {
                            continue;
                        };
                        let arguments = ids(instruction).skip(1);
                        for (argument, parameter) in arguments.zip(&callee.parameters) {
                            add_flow(argument, parameter.result_id);
                        }
                    }
                    _ => {}
                }
            }
        }
        flows
    }
}

/// Whether the instruction of this name reads a texture through a sampler.
fn uses_sampler(name: &str) -> bool {
    // `ImageQuerySamples` and `ImageQuerySizeLod` have the words in their names, but take no sampler.
    name.starts_with("Image")
        && !name.starts_with("ImageQueryS")
        && ["Sample", "Gather", "Lod"]
            .iter()
            .any(|word| name.contains(word))
}
