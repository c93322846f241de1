//! Fits shaders to WebGL 2.

use naga::{DerivativeControl, Expression};
use rhi_core::{Result, ensure};

/// Refuses what naga would translate to something else, and mends what wgpu would refuse.
pub(in crate::browser) fn fit_shader(module: &mut naga::Module) -> Result<()> {
    let called = module.functions.iter().map(|(_, function)| function);
    for function in called.chain(module.entry_points.iter().map(|entry| &entry.function)) {
        for (_, expression) in function.expressions.iter() {
            ensure!(
                !matches!(
                    expression,
                    Expression::Derivative {
                        ctrl: DerivativeControl::Fine,
                        ..
                    }
                ),
                Unsupported,
                "WebGL 2 has no fine derivatives; use the plain ones"
            );
        }
    }
    pad_uniform_blocks(module);
    Ok(())
}

/// wgpu wants the size of every uniform block to be a multiple of 16 there.
fn pad_uniform_blocks(module: &mut naga::Module) {
    for (_, global) in module.global_variables.iter() {
        let mut block = module.types[global.ty].clone();
        if global.space == naga::AddressSpace::Uniform
            && let naga::TypeInner::Struct { span, .. } = &mut block.inner
            && *span % 16 != 0
        {
            *span = span.next_multiple_of(16);
            // Two types may not become equal.
            block.name = Some(format!("Block{}", global.ty.index()));
            module.types.replace(global.ty, block);
        }
    }
}
