//! Turns a store to a part of a vector or matrix that a variable picks into a switch over its parts.
//!
//! FXC cannot address such a part, outside storage buffers. A store of the whole would race with
//! other invocations in shared memory.
//!
//! FXC also wants a `break` after a `discard` that ends a case, so that is mended here too.

use super::wgsl::code::{Value, Writer};
use naga::valid::{Capabilities, FunctionInfo, ValidationFlags, Validator};
use naga::{
    AddressSpace, Block, Expression, Function, Scalar, Statement, SwitchCase, SwitchValue, Type,
    TypeInner, UniqueArena,
};
use rhi_shader::Target;

/// One index into a vector or a matrix.
#[derive(Clone, Copy)]
enum Step {
    Known(u32),
    Constant(Value),
    Variable {
        index: Value,
        is_signed: bool,
        /// The number of parts that it picks from.
        count: u32,
    },
}

/// Rewrites every such store for Direct3D 12, and for Vulkan, which is where the result is tested.
pub(super) fn spell_out(module: &mut naga::Module, target: Target) {
    if !matches!(target, Target::Direct3d12 | Target::WgpuVulkan) {
        return;
    }
    // With no flags this only finds the types of expressions. The module is known to be valid.
    let mut validator = Validator::new(ValidationFlags::empty(), Capabilities::all());
    let Ok(info) = validator.validate(module) else {
        return;
    };
    for (handle, function) in module.functions.iter_mut() {
        rewrite_function(&module.types, function, &info[handle]);
    }
    for (position, entry_point) in module.entry_points.iter_mut().enumerate() {
        let info = info.get_entry_point(position);
        rewrite_function(&module.types, &mut entry_point.function, info);
    }
}

fn rewrite_function(types: &UniqueArena<Type>, function: &mut Function, info: &FunctionInfo) {
    Writer::new(types, function).rewrite_statements(|writer, statement| {
        if let Statement::Kill = statement {
            // naga leaves the `break` out only after a bare one.
            let block = Block::from_vec(vec![statement]);
            return writer.push(Statement::Block(block));
        }
        let Statement::Store { pointer, value } = statement else {
            return writer.push(statement);
        };
        let mut whole = pointer;
        let mut steps = Vec::new();
        while let Some((base, step)) = last_step(writer, info, whole) {
            whole = base;
            steps.insert(0, step);
        }
        if steps
            .iter()
            .any(|step| matches!(step, Step::Variable { .. }))
        {
            store(writer, whole, &steps, value);
        } else {
            writer.push(statement);
        }
    });
}

/// Splits a pointer to a part of a vector or a matrix into a pointer to that, and the index.
fn last_step(writer: &Writer<'_>, info: &FunctionInfo, pointer: Value) -> Option<(Value, Step)> {
    let type_of = |value: Value| info[value].ty.inner_with(writer.types);
    let expressions = &writer.function.expressions;
    let (Expression::Access { base, .. } | Expression::AccessIndex { base, .. }) =
        expressions[pointer]
    else {
        return None;
    };
    if matches!(type_of(base).pointer_space()?, AddressSpace::Storage { .. }) {
        return None;
    }
    let count = match *type_of(base).pointer_base_type()?.inner_with(writer.types) {
        TypeInner::Vector { size, .. } => size as u32,
        TypeInner::Matrix { columns, .. } => columns as u32,
        _ => return None,
    };
    let step = match expressions[pointer] {
        Expression::AccessIndex { index, .. } => Step::Known(index),
        Expression::Access { index, .. } if is_constant(&expressions[index]) => {
            Step::Constant(index)
        }
        Expression::Access { index, .. } => {
            // A shader with other integers is never given to FXC.
            let is_signed = match type_of(index).scalar()? {
                Scalar::I32 => true,
                Scalar::U32 => false,
                _ => return None,
            };
            Step::Variable {
                index,
                is_signed,
                count,
            }
        }
        _ => return None,
    };
    Some((base, step))
}

fn is_constant(expression: &Expression) -> bool {
    matches!(
        expression,
        Expression::Literal(_) | Expression::Constant(_) | Expression::ZeroValue(_)
    )
}

/// Stores a value in the part that `steps` lead to from `base`.
fn store(writer: &mut Writer<'_>, base: Value, steps: &[Step], value: Value) {
    let Some((&step, later_steps)) = steps.split_first() else {
        return writer.store(base, value);
    };
    match step {
        Step::Known(position) => {
            let part = writer.member(base, position as usize);
            store(writer, part, later_steps, value);
        }
        Step::Constant(index) => {
            let part = writer.add(Expression::Access { base, index });
            store(writer, part, later_steps, value);
        }
        Step::Variable {
            index,
            is_signed,
            count,
        } => {
            let mut cases = Vec::new();
            for position in 0..count {
                let outer_block = std::mem::take(&mut writer.block);
                let part = writer.member(base, position as usize);
                store(writer, part, later_steps, value);
                // naga takes an index that is out of bounds for the last one too.
                let label = if position == count - 1 {
                    SwitchValue::Default
                } else if is_signed {
                    SwitchValue::I32(position as i32)
                } else {
                    SwitchValue::U32(position)
                };
                cases.push(SwitchCase {
                    value: label,
                    body: std::mem::replace(&mut writer.block, outer_block),
                    fall_through: false,
                });
            }
            writer.push(Statement::Switch {
                selector: index,
                cases,
            });
        }
    }
}
