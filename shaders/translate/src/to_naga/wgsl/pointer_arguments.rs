//! Passes a pointer to part of a variable as a pointer to a copy, which is stored back after the call.
//!
//! SPIR-V takes only whole variables as arguments, and naga's writer panics on anything else. No shader can tell the
//! copy from the part, since WGSL forbids a function to reach by two ways a variable that it writes.

use super::code::{NO_SPAN, Value, Writer};
use naga::{
    AddressSpace, Arena, Expression, GlobalVariable, Handle, MemoryDecorations, Module, Statement,
    Type, TypeInner,
};

/// A part of a variable, and the variable that stands in for it during a call.
struct StandIn {
    part: Value,
    copy: Value,
}

pub(super) fn pass_copies_of_parts(module: &mut Module) {
    let mut signatures: Vec<Vec<Handle<Type>>> = Vec::new();
    for (_, function) in module.functions.iter() {
        signatures.push(function.arguments.iter().map(|it| it.ty).collect());
    }
    let ordinary = module.functions.iter_mut().map(|(_, function)| function);
    let entry_points = module.entry_points.iter_mut();
    for function in ordinary.chain(entry_points.map(|entry| &mut entry.function)) {
        Writer::new(&module.types, function).rewrite_statements(|writer, mut statement| {
            let mut stand_ins = Vec::new();
            if let Statement::Call {
                function,
                arguments,
                ..
            } = &mut statement
            {
                for (argument, &ty) in arguments.iter_mut().zip(&signatures[function.index()]) {
                    let globals = &mut module.global_variables;
                    if let Some(stand_in) = copy_if_part(writer, globals, *argument, ty) {
                        *argument = stand_in.copy;
                        stand_ins.push(stand_in);
                    }
                }
            }
            writer.push(statement);
            for StandIn { part, copy } in stand_ins {
                writer.copy(copy, part);
            }
        });
    }
}

/// Copies what `argument` points to into a new variable, if it is a pointer to a part of one.
fn copy_if_part(
    writer: &mut Writer<'_>,
    globals: &mut Arena<GlobalVariable>,
    argument: Value,
    parameter_type: Handle<Type>,
) -> Option<StandIn> {
    let TypeInner::Pointer { base, space } = writer.types[parameter_type].inner else {
        return None;
    };
    if !matches!(
        writer.function.expressions[argument],
        Expression::Access { .. } | Expression::AccessIndex { .. }
    ) {
        return None;
    }
    let copy = match space {
        AddressSpace::Function => writer.local_variable(base),
        AddressSpace::Private => {
            let variable = GlobalVariable {
                name: None,
                space,
                binding: None,
                ty: base,
                init: None,
                memory_decorations: MemoryDecorations::empty(),
            };
            let variable = globals.append(variable, NO_SPAN);
            writer.add(Expression::GlobalVariable(variable))
        }
        _ => return None,
    };
    writer.copy(argument, copy);
    Some(StandIn {
        part: argument,
        copy,
    })
}
