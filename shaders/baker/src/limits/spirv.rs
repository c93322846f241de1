//! The limits on SPIR-V, whichever language it came from.

use super::{TypeSize, check_locations, check_nesting};
use rhi_shader::spirv::{Index, Lines, Module, Walk, id_operand, ids, literal_operand};
use rhi_shader::{Result, bail, ensure};
use rspirv::dr::{Function, Instruction};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::HashMap;

/// The most instructions in all the entry points of a bake. Each is translated for a dozen targets.
const MAX_INSTRUCTIONS: u64 = 50_000;
/// The most instructions in them once every call is inlined, as drivers do. SPIRV-Cross follows every call too.
const MAX_INLINED_INSTRUCTIONS: u64 = 2_000_000;
/// The most instructions in the copies of modules that are made, one for each entry point, to split them.
const MAX_COPIED_INSTRUCTIONS: u64 = 2_000_000;
/// An atomic operation may get a branch in GLSL.
const INSTRUCTIONS_IN_AN_ATOMIC: u64 = 5;
/// So many elements of an array take about as long to translate as one instruction.
const ELEMENTS_IN_AN_INSTRUCTION: u64 = 4;
/// So do these many levels of indentation, which every translation writes on each line.
const INDENTS_IN_AN_INSTRUCTION: u64 = 256;
/// So do these many pairs of a function's variable and block, which SPIRV-Cross goes through to find scopes, or of a
/// resource and an instruction, since the GLSL is searched once for each resource.
const PAIRS_IN_AN_INSTRUCTION: u64 = 128;
/// So do these many pairs of a function's blocks, which SPIRV-Cross goes through to find loops.
const BLOCK_PAIRS_IN_AN_INSTRUCTION: u64 = 1024;

/// What the entry points of one bake have cost so far.
#[derive(Default)]
pub(crate) struct Budget {
    instructions: u64,
    inlined_instructions: u64,
    copied_instructions: u64,
}

impl Budget {
    /// Counts the copies of a source of `size` instructions or tokens that give each entry point its own.
    pub fn charge_copies(&mut self, size: usize, entry_points: usize) -> Result<()> {
        self.copied_instructions += size as u64 * entry_points as u64;
        ensure!(
            self.copied_instructions <= MAX_COPIED_INSTRUCTIONS,
            LimitExceeded,
            "{size} instructions or tokens for each of {entry_points} entry points are past the limit of \
             {MAX_COPIED_INSTRUCTIONS} in all; split the source"
        );
        Ok(())
    }

    /// Checks a module of one entry point, and counts its instructions.
    pub fn charge(&mut self, module: &Module, lines: &Lines) -> Result<()> {
        let index = Index::new(module);
        let sizes = Sizes::measure(&index)?;
        sizes.check_variables()?;

        let mut instructions = 0;
        for global in &module.0.types_global_values {
            instructions += sizes.weigh(global, lines)?;
        }
        let mut calls = Calls::default();
        for function in &module.0.functions {
            let mut weight = 0;
            for instruction in function.walk() {
                weight += sizes.weigh(instruction, lines)?;
            }
            instructions += weight + weigh_control_flow(function)?;
            calls.add(function, weight);
        }

        let resources = index.bound_variables().resources.len() as u64;
        self.instructions += instructions + instructions * resources / PAIRS_IN_AN_INSTRUCTION;
        ensure!(
            self.instructions <= MAX_INSTRUCTIONS,
            LimitExceeded,
            "the entry points count as {} instructions or more, past the limit of {MAX_INSTRUCTIONS}; use loops, put data \
             in a buffer, or bake them apart",
            self.instructions
        );
        for entry_point in &module.0.entry_points {
            let inlined = calls.inlined_size(id_operand(entry_point, 1), 0)?;
            self.inlined_instructions = self.inlined_instructions.saturating_add(inlined.size);
        }
        ensure!(
            self.inlined_instructions <= MAX_INLINED_INSTRUCTIONS,
            LimitExceeded,
            "with every call inlined, as drivers do, the code is past the limit of {MAX_INLINED_INSTRUCTIONS} \
             instructions; call functions in loops"
        );
        Ok(())
    }
}

/// The size of each type of a module.
struct Sizes<'a> {
    index: &'a Index<'a>,
    by_type: HashMap<u32, TypeSize>,
}

impl<'a> Sizes<'a> {
    fn measure(index: &'a Index<'a>) -> Result<Self> {
        let mut sizes = Self {
            index,
            by_type: HashMap::new(),
        };
        // A type is declared after its parts.
        for global in &index.module.types_global_values {
            let Some(id) = global.result_id else { continue };
            let part = sizes.of(id_operand(global, 0));
            let size = match global.class.opcode {
                Op::TypeVector => TypeSize::vector(literal_operand(global, 1)),
                Op::TypeMatrix => part.repeated(literal_operand(global, 1).into()),
                // The default of a specialization constant may be no valid length.
                Op::TypeArray => part.repeated(index.array_len(id).unwrap_or(1).into()),
                Op::TypeRuntimeArray => part.repeated(1),
                Op::TypeStruct => TypeSize::structure(ids(global).map(|member| sizes.of(member))),
                _ => continue,
            };
            size.check(index.name(id, None))?;
            sizes.by_type.insert(id, size);
        }
        Ok(sizes)
    }

    fn of(&self, ty: u32) -> TypeSize {
        self.by_type.get(&ty).copied().unwrap_or(TypeSize::SCALAR)
    }

    fn check_variables(&self) -> Result<()> {
        let mut locations = 0u64;
        for (variable, class) in self.index.variables() {
            let ty = self.index.pointee(variable);
            let size = self.of(ty);
            match class {
                StorageClass::Input | StorageClass::Output => {
                    locations = locations.saturating_add(size.vectors);
                }
                // Old SPIR-V has storage buffers in this class too.
                StorageClass::Uniform if self.index.has(ty, None, Decoration::BufferBlock) => {}
                StorageClass::Private | StorageClass::PushConstant | StorageClass::Uniform => {
                    size.check_value(self.index.name(variable, None))?;
                }
                _ => {}
            }
        }
        check_locations(locations)
    }

    /// Checks the value that an instruction gives, and returns how many instructions it counts as. A translator may
    /// spell out each element of an array that is copied, or that is a constant.
    fn weigh(&self, instruction: &Instruction, lines: &Lines) -> Result<u64> {
        if matches!(instruction.class.opcode, Op::Line | Op::NoLine) {
            return Ok(0);
        }
        let index = self.index;
        let id = instruction.result_id.unwrap_or(0);
        let opcode = instruction.class.opcode;
        if instruction.class.opname.starts_with("Atomic") {
            return Ok(INSTRUCTIONS_IN_AN_ATOMIC);
        }
        let ty = match opcode {
            Op::Variable if instruction.operands[0] == StorageClass::Function.into() => {
                index.pointee(id)
            }
            Op::CopyMemory => index.pointee(id_operand(instruction, 0)),
            _ => instruction.result_type.unwrap_or(0),
        };
        let size = self.of(ty);
        if let Err(error) = size.check_value(index.name(id, None)) {
            return Err(match lines.place_of(id) {
                Some(place) => error.about(place),
                None => error,
            });
        }

        let mut elements = match opcode {
            Op::Variable => 0,
            _ => size.vectors,
        };
        for operand in ids(instruction) {
            // An array that is a constant has a name of its own in GLSL, but a structure is written at each use.
            let is_constant = matches!(
                index.opcode(operand),
                Op::ConstantComposite | Op::ConstantNull
            );
            let operand_type = index.type_of(operand);
            if is_constant && index.opcode(operand_type) == Op::TypeStruct {
                elements += self.of(operand_type).vectors;
            }
        }
        Ok(1 + elements / ELEMENTS_IN_AN_INSTRUCTION)
    }
}

/// The number of instructions that a function counts as for its shape, beyond its own.
fn weigh_control_flow(function: &Function) -> Result<u64> {
    let code = function.walk();
    let variables = code.filter(|it| it.class.opcode == Op::Variable).count();
    let blocks = function.blocks.len() as u64;
    let for_indents = count_indents(function)? / INDENTS_IN_AN_INSTRUCTION;
    let for_scopes = variables as u64 * blocks / PAIRS_IN_AN_INSTRUCTION;
    let for_loops = blocks * blocks / BLOCK_PAIRS_IN_AN_INSTRUCTION;
    Ok(for_indents + for_scopes + for_loops)
}

/// Checks how deep each instruction is in branches and loops, and returns the sum. Each `else if` is a level.
fn count_indents(function: &Function) -> Result<u64> {
    let mut indents = 0;
    let mut blocks = HashMap::new();
    for block in &function.blocks {
        blocks.extend(block.label_id().map(|label| (label, block)));
    }
    let first = function.blocks.first().and_then(|block| block.label_id());
    let mut depths: HashMap<u32, usize> = first.map(|label| (label, 0)).into_iter().collect();
    let mut pending: Vec<u32> = first.into_iter().collect();
    while let Some(label) = pending.pop() {
        let Some(block) = blocks.get(&label) else {
            continue;
        };
        let mut depth = depths[&label];
        check_nesting(depth, "branches and loops")?;
        indents += depth as u64 * block.instructions.len() as u64;
        let mut reach = |target: u32, depth: usize| {
            depths.entry(target).or_insert_with(|| {
                pending.push(target);
                depth
            });
        };
        // The block where a construct ends gets its depth first, before any branch from within reaches it.
        if let [.., merge, _] = &block.instructions[..]
            && matches!(merge.class.opcode, Op::SelectionMerge | Op::LoopMerge)
        {
            reach(id_operand(merge, 0), depth);
            depth += 1;
        }
        for target in block.instructions.last().into_iter().flat_map(ids) {
            reach(target, depth);
        }
    }
    Ok(indents)
}

/// A function with every call inlined.
#[derive(Clone, Copy)]
struct Inlined {
    size: u64,
    /// The length of the longest chain of calls from it.
    depth: usize,
}

/// What is known of a function's size.
enum Progress {
    Waiting { own_size: u64, callees: Vec<u32> },
    Started,
    Done(Inlined),
}

#[derive(Default)]
struct Calls {
    functions: HashMap<u32, Progress>,
}

impl Calls {
    fn add(&mut self, function: &Function, own_size: u64) {
        let calls = function
            .walk()
            .filter(|instruction| instruction.class.opcode == Op::FunctionCall);
        let callees = calls.map(|call| id_operand(call, 0)).collect();
        if let Some(id) = function.def_id() {
            self.functions
                .insert(id, Progress::Waiting { own_size, callees });
        }
    }

    /// Measures a function that is reached through `depth` calls.
    fn inlined_size(&mut self, function: u32, depth: usize) -> Result<Inlined> {
        check_nesting(depth, "calls")?;
        let inlined = match self.functions.insert(function, Progress::Started) {
            Some(Progress::Done(inlined)) => inlined,
            Some(Progress::Waiting { own_size, callees }) => {
                let mut inlined = Inlined {
                    size: own_size,
                    depth: 0,
                };
                for callee in callees {
                    let callee = self.inlined_size(callee, depth + 1)?;
                    inlined.size = inlined.size.saturating_add(callee.size);
                    inlined.depth = inlined.depth.max(callee.depth + 1);
                }
                inlined
            }
            Some(Progress::Started) => {
                bail!(Shader, "a function calls itself, which no shader may do")
            }
            None => bail!(
                Shader,
                "the SPIR-V is damaged: it calls what is no function"
            ),
        };
        check_nesting(inlined.depth, "calls")?;
        self.functions.insert(function, Progress::Done(inlined));
        Ok(inlined)
    }
}
