//! Turns a store to a part that a variable picks into a switch over the parts of its vector or matrix, or of its array
//! if that is in a structure.
//!
//! FXC cannot address such a part, outside storage buffers. A store of the whole would race with
//! other invocations in shared memory.
//!
//! naga's HLSL loses a store of a whole matrix of two rows to a member of a structure, so each column is stored.
//!
//! FXC also wants a `break` after a `discard` that ends a case, so that is mended here too.

use super::wgsl::code::{Value, Writer};
use naga::valid::{Capabilities, FunctionInfo, ValidationFlags, Validator};
use naga::{
    AddressSpace, ArraySize, Block, Expression, Function, Scalar, Statement, SwitchCase,
    SwitchValue, Type, TypeInner, UniqueArena, VectorSize,
};
use rhi_shader::Target;

/// The most cases that the switches of one store may have.
const MAX_PLACES: u32 = 256;
/// The most that those of a function may have, so that baking stays quick.
const MAX_PLACES_IN_FUNCTION: u32 = 1 << 14;

/// One index on the way to a part.
#[derive(Clone, Copy)]
enum Step {
    Known(u32),
    /// An index that FXC takes as it is.
    Kept(Value),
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
    // A switch over a long array is slow, and short ones are enough for a test.
    let max_len = if target == Target::Direct3d12 {
        MAX_PLACES
    } else {
        2
    };
    for (handle, function) in module.functions.iter_mut() {
        rewrite_function(&module.types, function, &info[handle], max_len);
    }
    for (position, entry_point) in module.entry_points.iter_mut().enumerate() {
        let info = info.get_entry_point(position);
        rewrite_function(&module.types, &mut entry_point.function, info, max_len);
    }
}

fn rewrite_function(
    types: &UniqueArena<Type>,
    function: &mut Function,
    info: &FunctionInfo,
    max_len: u32,
) {
    let mut spare_places = MAX_PLACES_IN_FUNCTION;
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
        while let Some((base, step)) = last_step(writer, info, whole, max_len) {
            whole = base;
            steps.insert(0, step);
        }
        if let Some(columns) = columns_of_split_member(writer, info, pointer) {
            for column in 0..columns {
                let part = writer.member(value, column as usize);
                let steps = [&steps[..], &[Step::Known(column)]].concat();
                store_or_switch(writer, whole, &steps, part, &mut spare_places);
            }
            return;
        }
        if count_places(&steps) > 1 {
            store_or_switch(writer, whole, &steps, value, &mut spare_places);
        } else {
            writer.push(statement);
        }
    });
}

fn count_places(steps: &[Step]) -> u32 {
    let mut places = 1u32;
    for step in steps {
        if let Step::Variable { count, .. } = *step {
            places = places.saturating_mul(count);
        }
    }
    places
}

/// Stores through switches, unless they would have too many cases.
fn store_or_switch(
    writer: &mut Writer<'_>,
    base: Value,
    steps: &[Step],
    value: Value,
    spare_places: &mut u32,
) {
    let places = count_places(steps);
    if places <= MAX_PLACES.min(*spare_places) {
        *spare_places -= places;
        return store(writer, base, steps, value);
    }
    let keep = |&step: &Step| match step {
        Step::Variable { index, .. } => Step::Kept(index),
        _ => step,
    };
    store(writer, base, &Vec::from_iter(steps.iter().map(keep)), value);
}

/// Gives the number of columns, if a pointer is to a member that naga's HLSL declares column by column.
fn columns_of_split_member(
    writer: &Writer<'_>,
    info: &FunctionInfo,
    pointer: Value,
) -> Option<u32> {
    let Expression::AccessIndex { base, .. } = writer.function.expressions[pointer] else {
        return None;
    };
    let type_of = |value: Value| info[value].ty.inner_with(writer.types);
    if let AddressSpace::Storage { .. } = type_of(pointer).pointer_space()? {
        return None;
    }
    let holder = type_of(base).pointer_base_type()?;
    let member = type_of(pointer).pointer_base_type()?;
    let is_member = matches!(holder.inner_with(writer.types), TypeInner::Struct { .. });
    match *member.inner_with(writer.types) {
        TypeInner::Matrix { columns, rows, .. } if is_member && rows == VectorSize::Bi => {
            Some(columns as u32)
        }
        _ => None,
    }
}

/// Splits a pointer to a part into a pointer to what holds that, and the index. `max_len` is that of the longest array
/// that gets a switch.
fn last_step(
    writer: &Writer<'_>,
    info: &FunctionInfo,
    pointer: Value,
    max_len: u32,
) -> Option<(Value, Step)> {
    let type_of = |value: Value| info[value].ty.inner_with(writer.types);
    let expressions = &writer.function.expressions;
    let base_of = |&pointer: &Value| match expressions[pointer] {
        Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => Some(base),
        _ => None,
    };
    let base = base_of(&pointer)?;
    let space = type_of(base).pointer_space()?;
    if matches!(space, AddressSpace::Storage { .. }) {
        return None;
    }
    let index = match expressions[pointer] {
        Expression::Access { index, .. } => index,
        Expression::AccessIndex { index, .. } => return Some((base, Step::Known(index))),
        _ => return None,
    };

    let is_structure = |pointer| {
        let pointee = type_of(pointer).pointer_base_type();
        pointee.is_some_and(|ty| matches!(ty.inner_with(writer.types), TypeInner::Struct { .. }))
    };
    let is_in_local_structure = space != AddressSpace::WorkGroup
        && std::iter::successors(Some(base), base_of).any(is_structure);
    let count = match *type_of(base).pointer_base_type()?.inner_with(writer.types) {
        TypeInner::Vector { size, .. } => Some(size as u32),
        TypeInner::Matrix { columns, .. } => Some(columns as u32),
        TypeInner::Array {
            size: ArraySize::Constant(len),
            ..
        } if is_in_local_structure && len.get() <= max_len => Some(len.get()),
        _ => None,
    };
    // A shader with other integers is never given to FXC.
    let scalar = type_of(index).scalar()?;
    let varies = !is_constant(&expressions[index]) && matches!(scalar, Scalar::I32 | Scalar::U32);
    let step = match count {
        Some(count) if varies => Step::Variable {
            index,
            is_signed: scalar == Scalar::I32,
            count,
        },
        _ => Step::Kept(index),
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
        Step::Kept(index) => {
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
