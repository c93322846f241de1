//! Makes shared memory start as zeros, as WGSL promises.
//!
//! naga has one invocation store each variable whole, which takes llvmpipe a minute to compile for a large array. So
//! we write loops, and share them among the workgroup. For an array, the entry point then starts like this:
//!
//! ```text
//! for (var i = local_invocation_index; i < length; i += invocations) { array[i] = 0; }
//! workgroupBarrier();
//! ```

use super::code::{NO_SPAN, Value, Writer, unnamed};
use naga::{
    AddressSpace, ArraySize, Barrier, BinaryOperator, Binding, Block, BuiltIn, Expression,
    FunctionArgument, Handle, Literal, Module, Scalar, Statement, Type, TypeInner,
};
use std::collections::HashMap;

const INVOCATION_INDEX: Option<Binding> = Some(Binding::BuiltIn(BuiltIn::LocalInvocationIndex));

/// Inserts code that zeroes the shared variables at the start of the only entry point. The module's overrides have to
/// be resolved, since they may give the size of an array or of the workgroup.
pub(super) fn zero_shared_memory(module: &mut Module) {
    let mut shared_variables = Vec::new();
    for (handle, variable) in module.global_variables.iter() {
        if variable.space == AddressSpace::WorkGroup {
            shared_variables.push(handle);
        }
    }
    if shared_variables.is_empty() {
        return;
    }

    let uint = unnamed(TypeInner::Scalar(Scalar::U32));
    let uint = module.types.insert(uint, NO_SPAN);
    let zeroer = Zeroer {
        uint,
        lengths: array_lengths(module),
    };
    let entry_point = &mut module.entry_points[0];
    let workgroup_size = entry_point.workgroup_size;
    let mut writer = Writer::new(&module.types, &mut entry_point.function);
    let workgroup = Workgroup {
        invocation_index: zeroer.invocation_index(&mut writer),
        invocations: workgroup_size.into_iter().fold(1, u32::saturating_mul),
    };
    for handle in shared_variables {
        let pointer = writer.add(Expression::GlobalVariable(handle));
        let ty = module.global_variables[handle].ty;
        zeroer.zero(&mut writer, pointer, ty, Some(workgroup));
    }
    writer.push(Statement::ControlBarrier(Barrier::WORK_GROUP));
    writer.function.body.splice(0..0, writer.block);
}

/// The length of each type of array, be it a constant or an override.
fn array_lengths(module: &Module) -> HashMap<Handle<Type>, u32> {
    let mut lengths = HashMap::new();
    for (handle, ty) in module.types.iter() {
        if let TypeInner::Array { size, .. } = ty.inner
            && size != ArraySize::Dynamic
            && let Ok(naga::proc::IndexableLength::Known(len)) = size.resolve(module.to_ctx())
        {
            lengths.insert(handle, len);
        }
    }
    lengths
}

/// The invocations among which a loop is shared.
#[derive(Clone, Copy)]
struct Workgroup {
    /// The index of the invocation that runs the code.
    invocation_index: Value,
    invocations: u32,
}

struct Zeroer {
    /// The type `u32`.
    uint: Handle<Type>,
    lengths: HashMap<Handle<Type>, u32>,
}

impl Zeroer {
    /// Returns `local_invocation_index`. A built-in may be declared only once, so an argument is added for it only
    /// if no argument, and no member of one, has it already.
    fn invocation_index(&self, writer: &mut Writer<'_>) -> Value {
        let argument_count = writer.function.arguments.len();
        for position in 0..argument_count {
            let argument = &writer.function.arguments[position];
            let expression = Expression::FunctionArgument(position as u32);
            if argument.binding == INVOCATION_INDEX {
                return writer.add(expression);
            }
            if let TypeInner::Struct { members, .. } = &writer.types[argument.ty].inner
                && let Some(member) = members.iter().position(|m| m.binding == INVOCATION_INDEX)
            {
                let structure = writer.add(expression);
                return writer.member(structure, member);
            }
        }
        writer.function.arguments.push(FunctionArgument {
            name: None,
            ty: self.uint,
            binding: INVOCATION_INDEX,
        });
        writer.add(Expression::FunctionArgument(argument_count as u32))
    }

    /// Writes code that zeroes the `ty` behind `pointer`. The `workgroup` shares that work; without one, the
    /// invocation has the value to itwriter.
    fn zero(
        &self,
        writer: &mut Writer<'_>,
        pointer: Value,
        ty: Handle<Type>,
        workgroup: Option<Workgroup>,
    ) {
        match writer.types[ty].inner {
            TypeInner::Array {
                base: element_type, ..
            } if self.lengths.contains_key(&ty) => {
                self.write_loop(writer, workgroup, self.lengths[&ty], |writer, index| {
                    let element = writer.add(Expression::Access {
                        base: pointer,
                        index,
                    });
                    self.zero(writer, element, element_type, None);
                });
            }
            TypeInner::Struct { ref members, .. } => {
                for (position, member) in members.iter().enumerate() {
                    let member_pointer = writer.member(pointer, position);
                    self.zero(writer, member_pointer, member.ty, workgroup);
                }
            }
            // A loop of one step leaves the store to the first invocation.
            _ if workgroup.is_some() => {
                self.write_loop(writer, workgroup, 1, |writer, _| {
                    store_zero(writer, pointer, ty)
                });
            }
            _ => store_zero(writer, pointer, ty),
        }
    }

    /// Writes a loop over the indices below `len`, which are dealt out to the `workgroup` if there is one.
    /// `write_body` is given the index.
    fn write_loop(
        &self,
        writer: &mut Writer<'_>,
        workgroup: Option<Workgroup>,
        len: u32,
        write_body: impl FnOnce(&mut Writer<'_>, Value),
    ) {
        let first = match workgroup {
            Some(workgroup) => workgroup.invocation_index,
            None => writer.number(0),
        };
        let counter = writer.local_variable(self.uint);
        let len = writer.number(len);
        let step = writer.number(workgroup.map_or(1, |workgroup| workgroup.invocations));
        writer.store(counter, first);

        let outer_block = std::mem::take(&mut writer.block);
        let index = writer.add(Expression::Load { pointer: counter });
        let is_done = writer.binary(index, BinaryOperator::GreaterEqual, len);
        writer.push(Statement::If {
            condition: is_done,
            accept: Block::from_vec(vec![Statement::Break]),
            reject: Block::new(),
        });
        write_body(writer, index);
        let next = writer.binary(index, BinaryOperator::Add, step);
        writer.store(counter, next);
        let body = std::mem::replace(&mut writer.block, outer_block);

        writer.push(Statement::Loop {
            body,
            continuing: Block::new(),
            break_if: None,
        });
    }
}

fn store_zero(writer: &mut Writer<'_>, pointer: Value, ty: Handle<Type>) {
    // An atomic type has no zero value, so it is given that of its scalar.
    let literal = match writer.types[ty].inner {
        TypeInner::Atomic(scalar) => Literal::zero(scalar),
        _ => None,
    };
    let zero = match literal {
        Some(literal) => writer.add(Expression::Literal(literal)),
        None => writer.add(Expression::ZeroValue(ty)),
    };
    writer.store(pointer, zero);
}
