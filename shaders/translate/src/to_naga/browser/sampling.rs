//! Refuses the ways of sampling that WGSL lacks for some kinds of texture.

use crate::Refusal;
use naga::{
    Expression, Function, Handle, ImageClass, ImageDimension, Module, SampleLevel, TypeInner,
};

pub(super) fn check(module: &Module) -> Result<(), Refusal> {
    let called = module.functions.iter().map(|(_, function)| function);
    for function in called.chain([&module.entry_points[0].function]) {
        for (_, expression) in function.expressions.iter() {
            if let Expression::ImageSample {
                image,
                level,
                depth_ref: None,
                ..
            } = *expression
                && matches!(level, SampleLevel::Gradient { .. } | SampleLevel::Bias(_))
                && let Some(TypeInner::Image { dim, class, .. }) = type_of(module, function, image)
                && (*dim == ImageDimension::D1 || matches!(class, ImageClass::Depth { .. }))
            {
                return Err(Refusal::new(
                    "gradients or a bias for a 1D texture, or for one that is also compared",
                    "sample it at a given level",
                ));
            }
        }
    }
    Ok(())
}

fn type_of<'a>(
    module: &'a Module,
    function: &Function,
    image: Handle<Expression>,
) -> Option<&'a TypeInner> {
    let ty = match function.expressions[image] {
        Expression::GlobalVariable(global) => module.global_variables[global].ty,
        Expression::FunctionArgument(position) => function.arguments[position as usize].ty,
        _ => return None,
    };
    Some(&module.types[ty].inner)
}
