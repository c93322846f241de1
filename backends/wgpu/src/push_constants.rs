//! Push constants on a device that has none, as in a browser. Shaders read them from a uniform buffer in one more bind
//! group, whose dynamic offset moves on at each push.

use crate::driver::Wgpu;
use rhi_core::backend::{Command, Payload, Step};
use std::num::NonZeroU64;

/// The most bytes of push constants, and the room that each push takes. No device wants its offsets coarser.
pub(crate) const PUSH_SIZE: u32 = 256;

/// The pushes of one command buffer, in the order in which they are encoded.
#[derive(Default)]
pub(crate) struct Pushes {
    pub buffer: Option<wgpu::Buffer>,
    group: Option<wgpu::BindGroup>,
    next_offset: u32,
}

impl Pushes {
    /// Gives the group and the dynamic offset of the next push.
    pub fn next(&mut self) -> (&wgpu::BindGroup, [u32; 1]) {
        let offset = self.next_offset;
        self.next_offset += PUSH_SIZE;
        let group = self.group.as_ref().expect("every push has been staged");
        (group, [offset])
    }
}

/// A host may turn the feature on, and leave its limit at the default of 0.
pub(crate) fn has_immediates(device: &wgpu::Device) -> bool {
    device.features().contains(wgpu::Features::IMMEDIATES) && device.limits().max_immediate_size > 0
}

impl Wgpu {
    pub(crate) fn push_layout(&self) -> &wgpu::BindGroupLayout {
        self.push_layout.get_or_init(|| {
            let entry = wgpu::BindGroupLayoutEntry {
                binding: 0,
                visibility: wgpu::ShaderStages::VERTEX_FRAGMENT | wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty: wgpu::BufferBindingType::Uniform,
                    has_dynamic_offset: true,
                    min_binding_size: NonZeroU64::new(PUSH_SIZE.into()),
                },
                count: None,
            };
            self.device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                    label: None,
                    entries: &[entry],
                })
        })
    }

    /// Writes all the pushes of some steps to a new buffer, if the device needs that.
    pub(crate) fn stage_pushes(&self, steps: &[Step<'_>]) -> Pushes {
        if self.has_immediates {
            return Pushes::default();
        }
        let mut bytes = Vec::new();
        for step in steps {
            match *step {
                Step::Compute {
                    dispatches,
                    payload,
                } => {
                    for commands in dispatches.iter() {
                        gather(commands, payload, &mut bytes);
                    }
                }
                Step::Render {
                    commands, payload, ..
                } => gather(commands, payload, &mut bytes),
                _ => {}
            }
        }
        if bytes.is_empty() {
            return Pushes::default();
        }
        let buffer = self.raw_buffer(
            "push constants",
            bytes.len() as u64,
            wgpu::BufferUsages::UNIFORM,
        );
        self.write(&buffer, 0, &bytes);
        let binding = wgpu::BufferBinding {
            buffer: &buffer,
            offset: 0,
            size: NonZeroU64::new(PUSH_SIZE.into()),
        };
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: self.push_layout(),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: wgpu::BindingResource::Buffer(binding),
            }],
        });
        Pushes {
            buffer: Some(buffer),
            group: Some(group),
            next_offset: 0,
        }
    }
}

fn gather(commands: &[Command], payload: &Payload, bytes: &mut Vec<u8>) {
    for command in commands {
        if let Command::PushConstants(words) = command {
            let end = bytes.len() + PUSH_SIZE as usize;
            bytes.extend_from_slice(bytemuck::cast_slice(&payload.words[words.range()]));
            bytes.resize(end, 0);
        }
    }
}
