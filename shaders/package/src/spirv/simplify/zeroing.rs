//! Zeroes by code the shared variables that have an initialiser, which can only be zero. GLSL's drivers and naga take
//! no initialiser there.

use crate::spirv::{Index, Module, Writer, ids};
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{
    BuiltIn, Decoration, FunctionControl, LoopControl, MemorySemantics, Op, Scope,
    SelectionControl, StorageClass,
};
use std::collections::HashSet;

/// Has the entry point begin by calling a function in which the first invocation zeroes them, and the others wait.
pub(super) fn replace_initializers(module: &mut Module, index: &Index<'_>) {
    let used: HashSet<u32> = index.code().flat_map(ids).collect();
    let mut zeroed = Vec::new();
    for global in &mut module.0.types_global_values {
        if global.class.opcode == Op::Variable
            && global.operands[0] == StorageClass::Workgroup.into()
            && global.operands.len() > 1
        {
            global.operands.truncate(1);
            zeroed.extend(global.result_id.filter(|id| used.contains(id)));
        }
    }
    if zeroed.is_empty() {
        return;
    }

    let void = module.declare(Op::TypeVoid, None, Vec::new());
    let signature = module.declare(Op::TypeFunction, None, vec![Operand::IdRef(void)]);
    let id = module.new_id();
    let operands = vec![FunctionControl::NONE.into(), Operand::IdRef(signature)];
    let function = Function {
        def: Some(Instruction::new(
            Op::Function,
            Some(void),
            Some(id),
            operands,
        )),
        parameters: Vec::new(),
        blocks: Zeroer::new(module, index).write_body(&zeroed),
        end: Some(Instruction::new(Op::FunctionEnd, None, None, Vec::new())),
    };
    module.0.functions.push(function);
    module.at_start(|writer| {
        writer.apply(Op::FunctionCall, void, [id]);
    });
}

/// Writes the blocks of that function.
struct Zeroer<'a> {
    writer: Writer<'a>,
    index: &'a Index<'a>,
    finished_blocks: Vec<Block>,
    uint: u32,
    boolean: u32,
}

impl<'a> Zeroer<'a> {
    fn new(module: &'a mut Module, index: &'a Index<'a>) -> Self {
        Self {
            uint: module.integer_type(false),
            boolean: module.declare(Op::TypeBool, None, Vec::new()),
            writer: Writer {
                label: Some(module.new_id()),
                module,
                code: Vec::new(),
                is_in_entry_point: false,
            },
            index,
            finished_blocks: Vec::new(),
        }
    }

    fn write_body(mut self, variables: &[u32]) -> Vec<Block> {
        let [first, done] = self.new_ids();
        let invocation = self.invocation_index();
        let zero = self.writer.constant(self.uint, 0);
        let is_first = self
            .writer
            .apply(Op::IEqual, self.boolean, [invocation, zero]);
        let merge = vec![Operand::IdRef(done), SelectionControl::NONE.into()];
        self.add(Op::SelectionMerge, merge);
        self.end_block(Op::BranchConditional, &[is_first, first, done], first);

        for &variable in variables {
            self.zero(variable, self.index.pointee(variable));
        }
        self.end_block(Op::Branch, &[done], done);

        let scope = self.writer.constant(self.uint, Scope::Workgroup as u32);
        let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        let semantics = self.writer.constant(self.uint, semantics.bits());
        let barrier = vec![
            Operand::IdScope(scope),
            Operand::IdScope(scope),
            Operand::IdMemorySemantics(semantics),
        ];
        self.add(Op::ControlBarrier, barrier);
        self.end_block(Op::Return, &[], 0);
        self.finished_blocks
    }

    /// Loads the invocation's index in its workgroup, and declares that first if the shader does not.
    fn invocation_index(&mut self) -> u32 {
        let index = self.index;
        let built_in = BuiltIn::LocalInvocationIndex;
        let mut inputs = index.variables_in(StorageClass::Input);
        if let Some(input) = inputs.find(|&input| index.built_in(input, None) == Some(built_in)) {
            return self.writer.apply(Op::Load, index.pointee(input), [input]);
        }
        let module = &mut *self.writer.module;
        let input = module.add_variable(StorageClass::Input, self.uint);
        module.decorate(input, Decoration::BuiltIn, Some(built_in.into()));
        self.writer.apply(Op::Load, self.uint, [input])
    }

    /// Zeroes what `pointer` points to, part by part. A translator would spell out each element of a constant array.
    fn zero(&mut self, pointer: u32, ty: u32) {
        let index = self.index;
        match index.opcode(ty) {
            Op::TypeStruct => {
                for (position, member_type) in (0..).zip(index.members(ty)) {
                    let class = StorageClass::Workgroup;
                    let member = self
                        .writer
                        .pointer(class, member_type, pointer, &[position]);
                    self.zero(member, member_type);
                }
            }
            Op::TypeArray => self.zero_elements(pointer, ty),
            _ => {
                let module = &mut *self.writer.module;
                let null = module.declare(Op::ConstantNull, Some(ty), Vec::new());
                self.writer.store(pointer, null);
            }
        }
    }

    fn zero_elements(&mut self, array: u32, ty: u32) {
        let element_type = self.index.operand(ty, 0);
        let len = self.index.operand(ty, 1);
        let [header, body, again, done, next] = self.new_ids();
        let zero = self.writer.constant(self.uint, 0);
        let one = self.writer.constant(self.uint, 1);
        let before = self.writer.label.unwrap_or(0);
        self.end_block(Op::Branch, &[header], header);

        let writer = &mut self.writer;
        let position = writer.apply(Op::Phi, self.uint, [zero, before, next, again]);
        let is_within = writer.apply(Op::ULessThan, self.boolean, [position, len]);
        let merge = vec![
            Operand::IdRef(done),
            Operand::IdRef(again),
            LoopControl::NONE.into(),
        ];
        self.add(Op::LoopMerge, merge);
        self.end_block(Op::BranchConditional, &[is_within, body, done], body);

        let writer = &mut self.writer;
        let pointer_type = writer
            .module
            .pointer_type(StorageClass::Workgroup, element_type);
        let element = writer.apply(Op::AccessChain, pointer_type, [array, position]);
        self.zero(element, element_type);
        self.end_block(Op::Branch, &[again], again);

        let operands = vec![Operand::IdRef(position), Operand::IdRef(one)];
        let step = Instruction::new(Op::IAdd, Some(self.uint), Some(next), operands);
        self.writer.code.push(step);
        self.end_block(Op::Branch, &[header], done);
    }

    fn new_ids<const N: usize>(&mut self) -> [u32; N] {
        std::array::from_fn(|_| self.writer.module.new_id())
    }

    /// Writes an instruction that has no result.
    fn add(&mut self, opcode: Op, operands: Vec<Operand>) {
        let instruction = Instruction::new(opcode, None, None, operands);
        self.writer.code.push(instruction);
    }

    /// Ends the current block with an instruction, and begins the block `next`.
    fn end_block(&mut self, opcode: Op, operands: &[u32], next: u32) {
        self.add(
            opcode,
            operands.iter().copied().map(Operand::IdRef).collect(),
        );
        let label = self.writer.label.replace(next);
        self.finished_blocks.push(Block {
            label: Some(Instruction::new(Op::Label, None, label, Vec::new())),
            instructions: std::mem::take(&mut self.writer.code),
        });
    }
}
