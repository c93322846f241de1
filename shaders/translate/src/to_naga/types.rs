//! Declares the types that naga expects a module to have.

use rhi_shader::spirv::Module;

/// Declares the integer vectors of texture coordinates, which naga takes to be declared already.
pub(super) fn declare_coordinate_vectors(module: &mut Module) {
    for is_signed in [false, true] {
        let integer = module.integer_type(is_signed);
        for len in [2, 3] {
            module.vector_type(integer, len);
        }
    }
}
