//! Moves bytes at any alignment with a shader, since wgpu itself copies only whole words.

use crate::commands::Encoder;
use crate::shader::built_in_kernel;
use std::num::NonZeroU64;

const WORKGROUP_SIZE: u32 = 64;

/// Each invocation owns one word of the destination, and replaces those of its bytes that are moved.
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
    /// Encodes a [`Transfer::MoveBytes`](rhi_core::backend::Transfer::MoveBytes).
    pub(super) fn move_bytes(&mut self, buffer: &wgpu::Buffer, size: u64, words: u32) {
        let device = &self.driver.device;
        let pipeline = self
            .driver
            .byte_mover
            .get_or_init(|| built_in_kernel(device, MOVE_BYTES));
        let binding = wgpu::BufferBinding {
            buffer,
            offset: 0,
            size: NonZeroU64::new(size),
        };
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: wgpu::BindingResource::Buffer(binding),
            }],
        });
        self.count_pass();
        let mut pass = self.raw.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(words.div_ceil(WORKGROUP_SIZE), 1, 1);
    }
}
