//! naga reads each input of SPIR-V into a private variable. This hands those that are the same for the whole workgroup
//! from function to function instead, so that a barrier may depend on `gl_WorkGroupID`.

use super::is_uniform_input;
use crate::to_naga::wgsl::code::{NO_SPAN, inner_blocks};
use naga::{
    AddressSpace, Block, Expression, Function, FunctionArgument, GlobalVariable, Handle,
    LocalVariable, Statement, Type,
};

/// A private variable that the entry point starts by filling with one of its arguments.
struct Input {
    variable: Handle<GlobalVariable>,
    ty: Handle<Type>,
    argument: u32,
}

/// Takes a module that naga has read from SPIR-V, in which nothing else writes those variables.
pub(super) fn pass_as_arguments(module: &mut naga::Module) {
    for input in find(module) {
        for (_, function) in module.functions.iter_mut() {
            let argument = function.arguments.len() as u32;
            function.arguments.push(FunctionArgument {
                name: None,
                ty: input.ty,
                binding: None,
            });
            read_from_argument(function, &input, argument);
        }
        read_from_argument(&mut module.entry_points[0].function, &input, input.argument);
    }
}

fn find(module: &naga::Module) -> Vec<Input> {
    let entry_point = &module.entry_points[0].function;
    let mut inputs = Vec::new();
    for statement in &entry_point.body {
        if let Statement::Store { pointer, value } = *statement
            && let Expression::GlobalVariable(variable) = entry_point.expressions[pointer]
            && let Expression::FunctionArgument(argument) = entry_point.expressions[value]
            && is_uniform_input(entry_point.arguments[argument as usize].binding.as_ref())
            && module.global_variables[variable].space == AddressSpace::Private
        {
            let ty = module.global_variables[variable].ty;
            inputs.push(Input {
                variable,
                ty,
                argument,
            });
        }
    }
    inputs
}

/// Gives a function a local variable in place of the private one, and has its calls pass that on.
fn read_from_argument(function: &mut Function, input: &Input, argument: u32) {
    let local = LocalVariable {
        name: None,
        ty: input.ty,
        init: None,
    };
    let local = function.local_variables.append(local, NO_SPAN);
    for (_, expression) in function.expressions.iter_mut() {
        if *expression == Expression::GlobalVariable(input.variable) {
            *expression = Expression::LocalVariable(local);
        }
    }
    let value = function
        .expressions
        .append(Expression::FunctionArgument(argument), NO_SPAN);
    let pointer = function
        .expressions
        .append(Expression::LocalVariable(local), NO_SPAN);
    add_to_calls(&mut function.body, value);
    let start = Block::from_vec(vec![Statement::Store { pointer, value }]);
    function.body.splice(0..0, start);
}

fn add_to_calls(block: &mut Block, value: Handle<Expression>) {
    for statement in block.iter_mut() {
        if let Statement::Call { arguments, .. } = statement {
            arguments.push(value);
        }
        for inner in inner_blocks(statement) {
            add_to_calls(inner, value);
        }
    }
}
