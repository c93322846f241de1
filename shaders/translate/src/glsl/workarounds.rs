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

/// SPIRV-Cross writes a 16-bit NaN as a division, which NVIDIA folds to a number.
pub(super) fn write_nan_as_bits(text: &str) -> String {
    text.replace(
        "float16_t(0.0 / 0.0)",
        "float16_t(uintBitsToFloat(0x7fc00000u))",
    )
}

/// NVIDIA refuses the two qualifiers together. A flat value is the same at every sample.
pub(super) fn drop_sample_from_flat(text: &str) -> String {
    text.replace("flat sample ", "flat ")
}
