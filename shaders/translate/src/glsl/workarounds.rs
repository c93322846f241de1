//! Works around faults of drivers' compilers.

/// Has `asinh` computed from positive numbers only. NVIDIA's loses all precision far below zero.
pub(super) fn make_asinh_symmetric(text: String) -> String {
    if !text.contains("asinh(") {
        return text;
    }
    let definition = "\n#define RHI_asinh(x) (sign(x) * asinh(abs(x)))\n";
    // The definition goes after the first line, which has to be the version.
    text.replace("asinh(", "RHI_asinh(")
        .replacen('\n', definition, 1)
}
