//! Declares the types that naga expects a module to have.

use super::emit::vector_type;
use rhi_shader::spirv::Module;

/// Declares the integer vectors of texture coordinates, which naga takes to be declared already.
pub(super) fn declare_coordinate_vectors(module: &mut Module) {
    for is_signed in [false, true] {
        let integer = module.integer_type(is_signed);
        for len in [2, 3] {
            vector_type(module, integer, len);
        }
    }
}
