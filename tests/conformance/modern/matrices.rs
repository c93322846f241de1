//! Cooperative matrices.

use crate::harness::*;
use rhi::reflect::ScalarType;

cases! { every_listed_product_is_right what_is_not_listed_is_refused }

fn glsl_name(scalar: ScalarType) -> String {
    match scalar {
        ScalarType::Float(bits) => format!("float{bits}_t"),
        ScalarType::Int(bits) => format!("int{bits}_t"),
        ScalarType::Uint(bits) => format!("uint{bits}_t"),
        _ => unreachable!("a matrix holds numbers"),
    }
}

/// Converts whole numbers to the types of a product, multiplies them, and converts the result back.
fn multiplier(product: &CooperativeMatrix, width: u32) -> Shader {
    let CooperativeMatrix { m, n, k, .. } = product;
    let [a, b, c] = [product.a, product.b, product.c].map(glsl_name);
    let operands = if product.saturates {
        ", gl_MatrixOperandsSaturatingAccumulation"
    } else {
        ""
    };
    compute_shader(&format!(
        "#extension GL_KHR_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = {width}) in;
        layout(binding = 0) readonly buffer A {{ int left[]; }};
        layout(binding = 1) readonly buffer B {{ int right[]; }};
        layout(binding = 2) buffer C {{ int sums[]; }};
        shared {a} a[{m} * {k}];
        shared {b} b[{k} * {n}];
        shared {c} c[{m} * {n}];
        void main() {{
            uint own = gl_LocalInvocationIndex;
            for (uint i = own; i < {m} * {k}; i += {width}) {{ a[i] = {a}(left[i]); }}
            for (uint i = own; i < {k} * {n}; i += {width}) {{ b[i] = {b}(right[i]); }}
            barrier();
            coopmat<{a}, gl_ScopeSubgroup, {m}, {k}, gl_MatrixUseA> x;
            coopmat<{b}, gl_ScopeSubgroup, {k}, {n}, gl_MatrixUseB> y;
            coopMatLoad(x, a, 0, {k}, gl_CooperativeMatrixLayoutRowMajor);
            coopMatLoad(y, b, 0, {k}, gl_CooperativeMatrixLayoutColumnMajor);
            coopmat<{c}, gl_ScopeSubgroup, {m}, {n}, gl_MatrixUseAccumulator> z =
                coopMatMulAdd(x, y, coopmat<{c}, gl_ScopeSubgroup, {m}, {n}, gl_MatrixUseAccumulator>(3){operands});
            coopMatStore(z, c, 0, {m}, gl_CooperativeMatrixLayoutColumnMajor);
            barrier();
            for (uint i = own; i < {m} * {n}; i += {width}) {{ sums[i] = int(c[i]); }}
        }}"
    ))
}

fn every_listed_product_is_right(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::CooperativeMatrices)?;
    assert!(!gpu.cooperative_matrices().is_empty());
    let mut rng = fastrand::Rng::with_seed(1);
    // GLSL has no way to write a result of another type than what is added.
    for product in gpu
        .cooperative_matrices()
        .iter()
        .filter(|it| it.c == it.result)
    {
        let [m, n, k] = [product.m, product.n, product.k].map(|length| length as usize);
        let mut numbers = |scalar, count| {
            let least = if matches!(scalar, ScalarType::Uint(_)) {
                0
            } else {
                -3
            };
            Vec::from_iter((0..count).map(|_| rng.i32(least..4)))
        };
        let left = numbers(product.a, m * k);
        let right = numbers(product.b, k * n);
        let pipeline =
            gpu.new_compute_pipeline(&multiplier(product, gpu.limits().max_subgroup_size))?;
        let sums = gpu.zeros((m * n) as u64)?;
        let set = gpu.set([&gpu.buffer(&left)?, &gpu.buffer(&right)?, &sums])?;
        gpu.dispatch(&pipeline, &set, 1)?;

        let mut expected = Vec::new();
        for column in right.chunks(k) {
            for row in left.chunks(k) {
                expected.push(3 + row.iter().zip(column).map(|(a, b)| a * b).sum::<i32>());
            }
        }
        assert_eq!(gpu.read::<i32>(&sums)?, expected, "{product}");
    }
    Ok(())
}

fn what_is_not_listed_is_refused(gpu: &Gpu) -> Outcome {
    let odd = CooperativeMatrix::new([24, 40, 8], [ScalarType::Float(16); 4], false);
    let Some(listed) = gpu.cooperative_matrices().first() else {
        assert!(!gpu.has(Feature::CooperativeMatrices));
        let error = gpu.new_compute_pipeline(&multiplier(&odd, 64)).unwrap_err();
        assert!(
            matches!(error.kind(), ErrorKind::MissingFeature(_)),
            "{error}"
        );
        return Ok(());
    };
    let width = gpu.limits().max_subgroup_size;
    fails(
        gpu.new_compute_pipeline(&multiplier(&odd, width)),
        ErrorKind::Unsupported,
        &["24x40x8", "cooperative_matrices"],
    );
    fails(
        gpu.new_compute_pipeline(&multiplier(listed, width + 1)),
        ErrorKind::InvalidInput,
        &["whole subgroups"],
    );
    Ok(())
}
