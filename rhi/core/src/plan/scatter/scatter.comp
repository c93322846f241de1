#version 450
// Copies many small pieces from staging to a buffer. After a change, bake it again in this folder:
//     rhi bake --strict scatter.comp -o scatter.rhi

layout(local_size_x = 64) in;
const uint THREADS_PER_PIECE = 16u;

// Rows of bytes. Offsets count bytes from the start of each binding.
struct Piece {
    uint source_offset;
    uint target_offset;
    // The bytes in a row, and in the high half the number of rows.
    uint shape;
    uint source_stride;
};

layout(std430, binding = 0) readonly buffer Table {
    uint piece_count;
    // A multiple of 4.
    uint target_stride;
    uvec2 padding;
    Piece pieces[];
};
layout(std430, binding = 1) readonly buffer Source { uint source[]; };
layout(std430, binding = 2) buffer Target { uint target[]; };

// Gives from one to four bytes in the low bits.
uint read_bytes(uint offset, uint count) {
    uint lead = offset % 4u;
    uint bits = source[offset / 4u] >> (8u * lead);
    if (lead + count > 4u) {
        bits |= source[offset / 4u + 1u] << (32u - 8u * lead);
    }
    return bits;
}

// Writes bytes that lie in one word. The rest of that may belong to another piece.
void write_bytes(uint offset, uint count, uint bits) {
    if (count == 4u) {
        target[offset / 4u] = bits;
        return;
    }
    uint shift = 8u * (offset % 4u);
    uint mask = ((1u << (8u * count)) - 1u) << shift;
    atomicAnd(target[offset / 4u], ~mask);
    atomicOr(target[offset / 4u], (bits << shift) & mask);
}

void main() {
    uint index = gl_GlobalInvocationID.x / THREADS_PER_PIECE;
    if (index >= piece_count) {
        return;
    }
    Piece piece = pieces[index];
    uint row_bytes = piece.shape & 0xFFFFu;
    uint rows = piece.shape >> 16;
    uint lead = piece.target_offset % 4u;
    uint row_words = (lead + row_bytes + 3u) / 4u;
    for (uint word = gl_GlobalInvocationID.x % THREADS_PER_PIECE; word < rows * row_words; word += THREADS_PER_PIECE) {
        uint row = word / row_words;
        uint column = word % row_words;
        // The bytes of the row that land in this word.
        uint start = max(4u * column, lead) - lead;
        uint count = min(4u * column + 4u - lead, row_bytes) - start;
        uint bits = read_bytes(piece.source_offset + row * piece.source_stride + start, count);
        write_bytes(piece.target_offset + row * target_stride + start, count, bits);
    }
}
