#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_control_flow_attributes : require

// A workgroup is one subgroup, and works out a square of TILES by TILES of the device's matrices.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint M = 16;
layout(constant_id = 2) const uint N = 16;
layout(constant_id = 3) const uint K = 16;
const uint TILES = 4;

layout(binding = 0) readonly buffer Left { float16_t left[]; };
layout(binding = 1) readonly buffer Right { float16_t right[]; };
layout(binding = 2) writeonly buffer Product { float product[]; };
layout(push_constant) uniform Size { uint side; };

#define Sum coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor;

void main() {
    uint top = gl_WorkGroupID.y * TILES * M;
    uint first_column = gl_WorkGroupID.x * TILES * N;
    Sum sums[TILES * TILES];
    [[unroll]] for (uint tile = 0; tile < TILES * TILES; tile++) {
        sums[tile] = Sum(0.0);
    }
    for (uint term = 0; term < side; term += K) {
        coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> rows[TILES];
        coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> columns[TILES];
        [[unroll]] for (uint tile = 0; tile < TILES; tile++) {
            coopMatLoad(rows[tile], left, (top + tile * M) * side + term, side, BY_ROWS);
            coopMatLoad(columns[tile], right, term * side + first_column + tile * N, side, BY_ROWS);
        }
        [[unroll]] for (uint tile = 0; tile < TILES * TILES; tile++) {
            sums[tile] = coopMatMulAdd(rows[tile / TILES], columns[tile % TILES], sums[tile]);
        }
    }
    [[unroll]] for (uint tile = 0; tile < TILES * TILES; tile++) {
        uint start = (top + tile / TILES * M) * side + first_column + tile % TILES * N;
        coopMatStore(sums[tile], product, start, side, BY_ROWS);
    }
}
