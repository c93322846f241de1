//! WGSL's shared memory starts as zeros. naga has one invocation store each variable whole, which takes llvmpipe a
//! minute to compile for a large array, and which naga cannot read back if there are atomics. So we write loops, and
//! share them among the workgroup.

use naga::{
    AddressSpace, ArraySize, Barrier, BinaryOperator, Binding, Block, BuiltIn, Expression,
    Function, FunctionArgument, Handle, Literal, LocalVariable, Module, Scalar, Span, Statement,
    Type, TypeInner, UniqueArena, valid::ModuleInfo,
};

const SPAN: Span = Span::UNDEFINED;
const INVOCATION: Option<Binding> = Some(Binding::BuiltIn(BuiltIn::LocalInvocationIndex));

/// Takes a module whose overrides are resolved.
pub(super) fn zero_shared_memory(module: &mut Module, info: &ModuleInfo, entry: usize) {
    let uses = info.get_entry_point(entry);
    let globals = module
        .global_variables
        .iter()
        .filter(|(_, global)| global.space == AddressSpace::WorkGroup);
    let shared: Vec<_> = globals
        .filter(|&(handle, _)| !uses[handle].is_empty())
        .collect();
    if shared.is_empty() {
        return;
    }
    let uint = module.types.insert(
        Type {
            name: None,
            inner: TypeInner::Scalar(Scalar::U32),
        },
        SPAN,
    );
    let entry = &mut module.entry_points[entry];
    let invocations = entry
        .workgroup_size
        .into_iter()
        .fold(1, u32::saturating_mul);
    let mut writer = Writer {
        types: &module.types,
        function: &mut entry.function,
        block: Block::new(),
        uint,
    };
    let invocation = writer.invocation();
    for (handle, global) in shared {
        let pointer = writer.add(Expression::GlobalVariable(handle));
        writer.zero(pointer, global.ty, Some((invocation, invocations)));
    }
    writer
        .block
        .push(Statement::ControlBarrier(Barrier::WORK_GROUP), SPAN);
    writer.function.body.splice(0..0, writer.block);
}

type Value = Handle<Expression>;

struct Writer<'a> {
    types: &'a UniqueArena<Type>,
    function: &'a mut Function,
    block: Block,
    uint: Handle<Type>,
}

impl Writer<'_> {
    fn add(&mut self, expression: Expression) -> Value {
        let is_emitted = !expression.needs_pre_emit();
        let value = self.function.expressions.append(expression, SPAN);
        if is_emitted {
            self.block.push(
                Statement::Emit(naga::Range::new_from_bounds(value, value)),
                SPAN,
            );
        }
        value
    }

    fn number(&mut self, number: u32) -> Value {
        self.add(Expression::Literal(Literal::U32(number)))
    }

    /// The index of the invocation. A built-in may be declared only once.
    fn invocation(&mut self) -> Value {
        let is_in = |argument: &FunctionArgument| match &self.types[argument.ty].inner {
            TypeInner::Struct { members, .. } => members
                .iter()
                .position(|member| member.binding == INVOCATION)
                .map(Some),
            _ => (argument.binding == INVOCATION).then_some(None),
        };
        let arguments = &mut self.function.arguments;
        let declared = arguments
            .iter()
            .enumerate()
            .find_map(|(index, argument)| Some((index, is_in(argument)?)));
        let (index, member) = declared.unwrap_or_else(|| {
            arguments.push(FunctionArgument {
                name: None,
                ty: self.uint,
                binding: INVOCATION,
            });
            (arguments.len() - 1, None)
        });
        let base = self.add(Expression::FunctionArgument(index as u32));
        member.map_or(base, |index| {
            self.add(Expression::AccessIndex {
                base,
                index: index as u32,
            })
        })
    }

    /// `team` is this invocation's index and their number, unless it has the value to itself.
    fn zero(&mut self, base: Value, ty: Handle<Type>, team: Option<(Value, u32)>) {
        match (&self.types[ty].inner, team) {
            (
                &TypeInner::Array {
                    base: element,
                    size: ArraySize::Constant(len),
                    ..
                },
                _,
            ) => self.share(team, len.get(), |writer, index| {
                let pointer = writer.add(Expression::Access { base, index });
                writer.zero(pointer, element, None);
            }),
            (TypeInner::Struct { members, .. }, _) => {
                (0..).zip(members).for_each(|(index, member)| {
                    let pointer = self.add(Expression::AccessIndex { base, index });
                    self.zero(pointer, member.ty, team);
                })
            }
            (_, Some(_)) => self.share(team, 1, |writer, _| writer.zero(base, ty, None)),
            (inner, None) => {
                let atomic = if let TypeInner::Atomic(scalar) = *inner {
                    Literal::zero(scalar)
                } else {
                    None
                };
                let value = self.add(atomic.map_or(Expression::ZeroValue(ty), Expression::Literal));
                self.block.push(
                    Statement::Store {
                        pointer: base,
                        value,
                    },
                    SPAN,
                );
            }
        }
    }

    /// Writes a loop in which the team does `work` for each index below `len`.
    fn share(&mut self, team: Option<(Value, u32)>, len: u32, work: impl FnOnce(&mut Self, Value)) {
        let (first, step) = team.unwrap_or_else(|| (self.number(0), 1));
        let counter = self.function.local_variables.append(
            LocalVariable {
                name: None,
                ty: self.uint,
                init: None,
            },
            SPAN,
        );
        let (pointer, len, step) = (
            self.add(Expression::LocalVariable(counter)),
            self.number(len),
            self.number(step),
        );
        self.block.push(
            Statement::Store {
                pointer,
                value: first,
            },
            SPAN,
        );

        let outer = std::mem::take(&mut self.block);
        let index = self.add(Expression::Load { pointer });
        let condition = self.add(Expression::Binary {
            op: BinaryOperator::GreaterEqual,
            left: index,
            right: len,
        });
        let (accept, reject) = (Block::from_vec(vec![Statement::Break]), Block::new());
        self.block.push(
            Statement::If {
                condition,
                accept,
                reject,
            },
            SPAN,
        );
        work(self, index);
        let value = self.add(Expression::Binary {
            op: BinaryOperator::Add,
            left: index,
            right: step,
        });
        self.block.push(Statement::Store { pointer, value }, SPAN);
        let body = std::mem::replace(&mut self.block, outer);
        self.block.push(
            Statement::Loop {
                body,
                continuing: Block::new(),
                break_if: None,
            },
            SPAN,
        );
    }
}
