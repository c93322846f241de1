//! Bounds what the rewrites may add to a stage. Some spell one instruction out in hundreds.

use crate::Refusal;
use rhi_shader::spirv::Module;

const MAX_NEW_VALUES: u32 = 60_000;

/// Runs `rewrite`, and refuses the module if that makes it grow too much.
pub fn with_bounded_growth<T>(
    module: &mut Module,
    rewrite: impl FnOnce(&mut Module) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    module.limit_growth(MAX_NEW_VALUES);
    let result = rewrite(module);
    if module.has_outgrown_limit() {
        return Err(Refusal::new(
            format!(
                "so much that the target lacks that its translation is past the limit of {MAX_NEW_VALUES} more instructions"
            ),
            "move what is repeated into a function or a loop",
        ));
    }
    result
}
