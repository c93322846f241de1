//! Copies and fills of buffers. wgpu itself moves only whole words, between two buffers, and fills only with zeros.

use crate::commands::Encoder;
use wgpu::BufferUsages;

/// A buffer and an offset in it.
pub(crate) type Place<'a> = (&'a wgpu::Buffer, u64);

/// The most that passes through a scratch buffer at a time.
const MAX_PIECE: u64 = 4 << 20;
const WORKGROUP_SIZE: u64 = 64;
/// Bytes at the start of the scratch buffer that tell [`MOVE_BYTES`] what to do.
const HEADER: u64 = 16;

const MOVE_BYTES: &str = "
struct Scratch { source: u32, destination: u32, size: u32, unused: u32, words: array<u32> }
@group(0) @binding(0) var<storage, read_write> scratch: Scratch;

@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    let word = scratch.destination / 4 + id.x;
    for (var byte = word * 4; byte < word * 4 + 4; byte++) {
        let position = byte - scratch.destination;
        if position < scratch.size {
            let source = scratch.source + position;
            let value = extractBits(scratch.words[source / 4], source % 4 * 8, 8);
            scratch.words[word] = insertBits(scratch.words[word], value, byte % 4 * 8, 8);
        }
    }
}";

impl Encoder<'_> {
    pub(crate) fn copy(
        &mut self,
        (from, source): Place<'_>,
        (to, destination): Place<'_>,
        mut size: u64,
    ) {
        if to.usage().contains(BufferUsages::MAP_READ) {
            // Nothing that matters follows a readback in its staging buffer.
            size = size.next_multiple_of(if source % 4 == 0 { 4 } else { 1 });
        }
        if (source | destination | size).is_multiple_of(4) && from != to {
            return self
                .raw
                .copy_buffer_to_buffer(from, source, to, destination, size);
        }
        for done in (0..size).step_by(MAX_PIECE as usize) {
            self.copy_through_scratch(
                (from, source + done),
                (to, destination + done),
                MAX_PIECE.min(size - done),
            );
        }
    }

    /// Brings the words around both ranges into one buffer, moves the bytes there, and sends the result back.
    fn copy_through_scratch(
        &mut self,
        (from, source): Place<'_>,
        (to, destination): Place<'_>,
        size: u64,
    ) {
        let around = |offset: u64| (offset & !3, (offset % 4 + size).next_multiple_of(4));
        let ((from_start, from_size), (to_start, to_size)) = (around(source), around(destination));
        let (driver, result) = (self.driver, HEADER + from_size);
        let scratch = driver.raw_buffer(
            "",
            result + to_size,
            BufferUsages::STORAGE | BufferUsages::COPY_SRC,
        );
        self.raw
            .copy_buffer_to_buffer(from, from_start, &scratch, HEADER, from_size);
        if (source | destination | size).is_multiple_of(4) {
            return self
                .raw
                .copy_buffer_to_buffer(&scratch, HEADER, to, destination, size);
        }
        if to.usage().contains(BufferUsages::COPY_SRC) {
            for edge in [0, to_size - 4] {
                self.raw
                    .copy_buffer_to_buffer(to, to_start + edge, &scratch, result + edge, 4);
            }
        }
        let header = [source % 4, from_size + destination % 4, size, 0].map(|value| value as u32);
        driver.write(&scratch, 0, bytemuck::bytes_of(&header));

        let pipeline = driver.byte_mover.get_or_init(|| {
            let module = &crate::shader::built_in(&driver.device, MOVE_BYTES);
            let (label, layout, entry_point, compilation_options, cache) = Default::default();
            let desc = wgpu::ComputePipelineDescriptor {
                label,
                layout,
                module,
                entry_point,
                compilation_options,
                cache,
            };
            driver.device.create_compute_pipeline(&desc)
        });
        let (layout, entries) = (
            &pipeline.get_bind_group_layout(0),
            &[wgpu::BindGroupEntry {
                binding: 0,
                resource: scratch.as_entire_binding(),
            }],
        );
        let mut pass = self.raw.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(
            0,
            &driver.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries,
            }),
            &[],
        );
        pass.dispatch_workgroups((to_size / 4).div_ceil(WORKGROUP_SIZE) as u32, 1, 1);
        drop(pass);
        self.raw
            .copy_buffer_to_buffer(&scratch, result, to, to_start, to_size);
    }

    pub(crate) fn fill(&mut self, (to, offset): Place<'_>, size: u64, value: u32) {
        if value == 0 {
            return self.raw.clear_buffer(to, offset, Some(size));
        }
        let piece = size.min(MAX_PIECE);
        let pattern = self.driver.raw_buffer("", piece, BufferUsages::COPY_SRC);
        self.driver.write(
            &pattern,
            0,
            bytemuck::cast_slice(&vec![value; piece as usize / 4]),
        );
        for done in (0..size).step_by(piece as usize) {
            self.raw
                .copy_buffer_to_buffer(&pattern, 0, to, offset + done, piece.min(size - done));
        }
    }
}
