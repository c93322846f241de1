//! Finds what the code does to each global variable.
//!
//! Every pointer or handle is traced to the variables that it may come from, through access chains, loads,
//! selections and function parameters. Anything that cannot be followed counts as a read and a write.

use super::{Index, id_operand, ids};
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, StorageClass};
use std::collections::{BTreeSet, HashMap};

/// What the code does to one variable.
#[derive(Clone, Debug, Default)]
pub(super) struct Usage {
    pub read: bool,
    pub written: bool,
    pub atomic: bool,
    pub compared: bool,
    /// The variables whose samplers this texture is sampled through.
    pub samplers: BTreeSet<u32>,
}

type Origins = HashMap<u32, BTreeSet<u32>>;

impl Index<'_> {
    /// The usage of each variable that the code refers to.
    pub(super) fn usages(&self) -> HashMap<u32, Usage> {
        let origins = self.origins();
        let variables = |id: u32| origins.get(&id).into_iter().flatten().copied();
        let mut usages = HashMap::<u32, Usage>::new();
        for instruction in self.code() {
            let name = instruction.class.opname;
            let samples = name.starts_with("Image")
                && ["Sample", "Gather", "Lod"].iter().any(|w| name.contains(w));
            let samples = samples && !name.starts_with("ImageQueryS");
            for (position, id) in ids(instruction).enumerate() {
                let (read, written) = self.effect(instruction, position);
                for variable in variables(id) {
                    let usage = usages.entry(variable).or_default();
                    usage.read |= read;
                    usage.written |= written;
                    usage.atomic |= name.starts_with("Atomic");
                    usage.compared |= name.contains("Dref");
                    if samples && !self.holds(variable, Op::TypeSampler) {
                        usage.samplers.extend(
                            variables(id).filter(|&other| !self.holds(other, Op::TypeImage)),
                        );
                    }
                }
            }
        }
        usages
    }

    fn holds(&self, variable: u32, opcode: Op) -> bool {
        self.opcode(self.innermost(self.pointee(variable))) == opcode
    }

    /// Whether an instruction reads and whether it writes through its id operand at `position`.
    fn effect(&self, instruction: &Instruction, position: usize) -> (bool, bool) {
        let name = instruction.class.opname;
        match instruction.class.opcode {
            Op::FunctionCall | Op::ArrayLength | Op::ReturnValue => (false, false),
            _ if self.forwards(instruction) || name.starts_with("ImageQuery") => (false, false),
            Op::Store | Op::AtomicStore | Op::ImageWrite | Op::CopyMemory if position == 0 => {
                (false, true)
            }
            Op::Load | Op::AtomicLoad | Op::CopyMemory => (true, false),
            _ if name.starts_with("Image") => (true, false),
            _ => (true, true),
        }
    }

    /// Is the result another pointer or handle to what the operands refer to?
    fn forwards(&self, instruction: &Instruction) -> bool {
        let result = self.opcode(self.innermost(instruction.result_type.unwrap_or(0)));
        matches!(
            result,
            Op::TypePointer | Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage
        )
    }

    fn origins(&self) -> Origins {
        let functions: HashMap<_, _> = self
            .module
            .functions
            .iter()
            .map(|f| (f.def_id().unwrap_or(0), f))
            .collect();
        let mut flows = HashMap::<u32, Vec<u32>>::new();
        let mut flow = |from: u32, to: Option<u32>| flows.entry(from).or_default().extend(to);
        for function in &self.module.functions {
            for instruction in function.all_inst_iter() {
                if self.forwards(instruction) {
                    ids(instruction).for_each(|id| flow(id, instruction.result_id));
                }
                let first = id_operand(instruction, 0);
                match instruction.class.opcode {
                    Op::ReturnValue => flow(first, function.def_id()),
                    Op::Store => flow(id_operand(instruction, 1), Some(first)),
                    Op::FunctionCall => {
                        let parameters = functions
                            .get(&first)
                            .into_iter()
                            .flat_map(|callee| &callee.parameters);
                        ids(instruction)
                            .skip(1)
                            .zip(parameters)
                            .for_each(|(id, to)| flow(id, to.result_id));
                    }
                    _ => {}
                }
            }
        }

        let mut origins = Origins::new();
        for (variable, _) in self
            .variables()
            .filter(|&(_, class)| class != StorageClass::Private)
        {
            let mut pending = vec![variable];
            while let Some(id) = pending.pop() {
                if origins.entry(id).or_default().insert(variable) {
                    pending.extend(flows.get(&id).into_iter().flatten());
                }
            }
        }
        origins
    }
}
