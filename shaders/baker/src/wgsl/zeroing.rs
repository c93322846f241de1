//! Makes shared memory start as zeros, as WGSL promises.
//!
//! naga has one invocation store each variable whole, which takes llvmpipe a minute to compile for a large array, and
//! which naga cannot read back if there are atomics. So we write loops, and share them among the workgroup. For an
//! array, the entry point then starts like this:
//!
//! ```text
//! for (var i = local_invocation_index; i < length; i += invocations) { array[i] = 0; }
//! workgroupBarrier();
//! ```

use naga::valid::ModuleInfo;
use naga::{
    AddressSpace, ArraySize, Barrier, BinaryOperator, Binding, Block, BuiltIn, Expression,
    Function, FunctionArgument, Handle, Literal, LocalVariable, Module, Range, Scalar, Span,
    Statement, Type, TypeInner, UniqueArena,
};

/// The added code has no place in the source.
const NO_SPAN: Span = Span::UNDEFINED;
const INVOCATION_INDEX: Option<Binding> = Some(Binding::BuiltIn(BuiltIn::LocalInvocationIndex));

type Value = Handle<Expression>;

/// Inserts code at the start of an entry point that zeroes the shared variables which it uses. The module's
/// overrides have to be resolved, since they may give the size of an array or of the workgroup.
pub(super) fn zero_shared_memory(module: &mut Module, info: &ModuleInfo, entry_point_name: &str) {
    let mut entry_points = module.entry_points.iter();
    let Some(position) = entry_points.position(|entry| entry.name == entry_point_name) else {
        return;
    };
    let uses = info.get_entry_point(position);
    let mut shared_variables = Vec::new();
    for (handle, variable) in module.global_variables.iter() {
        if variable.space == AddressSpace::WorkGroup && !uses[handle].is_empty() {
            shared_variables.push(handle);
        }
    }
    if shared_variables.is_empty() {
        return;
    }

    let uint = Type {
        name: None,
        inner: TypeInner::Scalar(Scalar::U32),
    };
    let uint = module.types.insert(uint, NO_SPAN);
    let entry_point = &mut module.entry_points[position];
    let workgroup_size = entry_point.workgroup_size;
    let mut writer = Writer {
        types: &module.types,
        function: &mut entry_point.function,
        block: Block::new(),
        uint,
    };
    let workgroup = Workgroup {
        invocation_index: writer.invocation_index(),
        invocations: workgroup_size.into_iter().fold(1, u32::saturating_mul),
    };
    for handle in shared_variables {
        let pointer = writer.add(Expression::GlobalVariable(handle));
        writer.zero(pointer, module.global_variables[handle].ty, Some(workgroup));
    }
    writer.push(Statement::ControlBarrier(Barrier::WORK_GROUP));
    writer.function.body.splice(0..0, writer.block);
}

/// The invocations among which a loop is shared.
#[derive(Clone, Copy)]
struct Workgroup {
    /// The index of the invocation that runs the code.
    invocation_index: Value,
    invocations: u32,
}

/// Adds expressions to a function, and gathers statements in a block.
struct Writer<'a> {
    types: &'a UniqueArena<Type>,
    function: &'a mut Function,
    block: Block,
    /// The type `u32`.
    uint: Handle<Type>,
}

impl Writer<'_> {
    fn push(&mut self, statement: Statement) {
        self.block.push(statement, NO_SPAN);
    }

    /// Adds an expression, to be evaluated at this point of the block.
    fn add(&mut self, expression: Expression) -> Value {
        // Literals, arguments and variables exist from the start, and naga forbids emitting them.
        let needs_emit = !expression.needs_pre_emit();
        let value = self.function.expressions.append(expression, NO_SPAN);
        if needs_emit {
            self.push(Statement::Emit(Range::new_from_bounds(value, value)));
        }
        value
    }

    fn number(&mut self, number: u32) -> Value {
        self.add(Expression::Literal(Literal::U32(number)))
    }

    fn binary(&mut self, left: Value, op: BinaryOperator, right: Value) -> Value {
        self.add(Expression::Binary { op, left, right })
    }

    fn member(&mut self, base: Value, position: usize) -> Value {
        let index = position as u32;
        self.add(Expression::AccessIndex { base, index })
    }

    fn store(&mut self, pointer: Value, value: Value) {
        self.push(Statement::Store { pointer, value });
    }

    /// Returns `local_invocation_index`. A built-in may be declared only once, so an argument is added for it only
    /// if no argument, and no member of one, has it already.
    fn invocation_index(&mut self) -> Value {
        let argument_count = self.function.arguments.len();
        for position in 0..argument_count {
            let argument = &self.function.arguments[position];
            let expression = Expression::FunctionArgument(position as u32);
            if argument.binding == INVOCATION_INDEX {
                return self.add(expression);
            }
            if let TypeInner::Struct { members, .. } = &self.types[argument.ty].inner
                && let Some(member) = members.iter().position(|m| m.binding == INVOCATION_INDEX)
            {
                let structure = self.add(expression);
                return self.member(structure, member);
            }
        }
        self.function.arguments.push(FunctionArgument {
            name: None,
            ty: self.uint,
            binding: INVOCATION_INDEX,
        });
        self.add(Expression::FunctionArgument(argument_count as u32))
    }

    /// Writes code that zeroes the `ty` behind `pointer`. The `workgroup` shares that work; without one, the
    /// invocation has the value to itself.
    fn zero(&mut self, pointer: Value, ty: Handle<Type>, workgroup: Option<Workgroup>) {
        match self.types[ty].inner {
            TypeInner::Array {
                base: element_type,
                size: ArraySize::Constant(len),
                ..
            } => {
                self.write_loop(workgroup, len.get(), |writer, index| {
                    let element = writer.add(Expression::Access {
                        base: pointer,
                        index,
                    });
                    writer.zero(element, element_type, None);
                });
            }
            TypeInner::Struct { ref members, .. } => {
                for (position, member) in members.iter().enumerate() {
                    let member_pointer = self.member(pointer, position);
                    self.zero(member_pointer, member.ty, workgroup);
                }
            }
            // A loop of one step leaves the store to the first invocation.
            _ if workgroup.is_some() => {
                self.write_loop(workgroup, 1, |writer, _| writer.store_zero(pointer, ty));
            }
            _ => self.store_zero(pointer, ty),
        }
    }

    fn store_zero(&mut self, pointer: Value, ty: Handle<Type>) {
        // An atomic type has no zero value, so it is given that of its scalar.
        let literal = match self.types[ty].inner {
            TypeInner::Atomic(scalar) => Literal::zero(scalar),
            _ => None,
        };
        let zero = match literal {
            Some(literal) => self.add(Expression::Literal(literal)),
            None => self.add(Expression::ZeroValue(ty)),
        };
        self.store(pointer, zero);
    }

    /// Writes a loop over the indices below `len`, which are dealt out to the `workgroup` if there is one.
    /// `write_body` is given the index.
    fn write_loop(
        &mut self,
        workgroup: Option<Workgroup>,
        len: u32,
        write_body: impl FnOnce(&mut Self, Value),
    ) {
        let first = match workgroup {
            Some(workgroup) => workgroup.invocation_index,
            None => self.number(0),
        };
        let variable = LocalVariable {
            name: None,
            ty: self.uint,
            init: None,
        };
        let variable = self.function.local_variables.append(variable, NO_SPAN);
        let counter = self.add(Expression::LocalVariable(variable));
        let len = self.number(len);
        let step = self.number(workgroup.map_or(1, |workgroup| workgroup.invocations));
        self.store(counter, first);

        let outer_block = std::mem::take(&mut self.block);
        let index = self.add(Expression::Load { pointer: counter });
        let is_done = self.binary(index, BinaryOperator::GreaterEqual, len);
        self.push(Statement::If {
            condition: is_done,
            accept: Block::from_vec(vec![Statement::Break]),
            reject: Block::new(),
        });
        write_body(self, index);
        let next = self.binary(index, BinaryOperator::Add, step);
        self.store(counter, next);
        let body = std::mem::replace(&mut self.block, outer_block);

        self.push(Statement::Loop {
            body,
            continuing: Block::new(),
            break_if: None,
        });
    }
}
