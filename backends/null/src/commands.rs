//! Turns what was submitted into the memory that each piece of work touches.
//!
//! The uses are worked out afresh from the commands, so that a test can check the core's barriers against them.

use crate::driver::{Null, Texture};
use crate::monitor::{Event, Place, Use};
use rhi_core::backend::*;
use std::ops::Range;

pub(crate) fn translate(steps: &[Step<'_>], objects: &Objects<Null>, events: &mut Vec<Event>) {
    let mut reader = Reader {
        objects,
        events,
        groups: Vec::new(),
        uses: Vec::new(),
    };
    steps.iter().for_each(|step| reader.step(step));
}

struct Reader<'a> {
    objects: &'a Objects<Null>,
    events: &'a mut Vec<Event>,
    groups: Vec<&'a str>,
    uses: Vec<Use>,
}

fn places(texture: Texture, levels: Range<u32>, layers: Range<u32>) -> impl Iterator<Item = Place> {
    let layers = if texture.is_volume { 0..1 } else { layers };
    levels.flat_map(move |level| {
        layers
            .clone()
            .map(move |layer| Place::Texture(texture.number, level, layer))
    })
}

impl<'a> Reader<'a> {
    fn step(&mut self, step: &Step<'a>) {
        match *step {
            Step::Barrier(ref barrier) => {
                let changes = barrier.transitions.iter().flat_map(|t| {
                    places(
                        self.objects[t.texture],
                        t.level..t.level + 1,
                        t.layer..t.layer + t.layers,
                    )
                    .map(|place| (place, t.from, t.to))
                });
                self.events.push(Event::Barrier(
                    barrier.before,
                    barrier.after,
                    changes.collect(),
                ));
            }
            Step::Transfers(transfers) => transfers
                .iter()
                .for_each(|transfer| self.transfer(*transfer)),
            Step::Compute {
                dispatches,
                payload,
            } => dispatches
                .iter()
                .for_each(|commands| self.pass(commands, payload, true)),
            Step::Render {
                pass,
                commands,
                payload,
                ..
            } => {
                let colors = pass.colors.iter().map(|color| (color, Access::COLOR));
                for (attachment, access) in colors.chain(pass.depth_stencil.iter().map(|depth| {
                    (
                        depth,
                        if depth.read_only {
                            Access::DEPTH_READ
                        } else {
                            Access::DEPTH
                        },
                    )
                })) {
                    attachment
                        .resolve
                        .into_iter()
                        .chain([attachment.view])
                        .for_each(|view| self.view(view, access));
                }
                self.pass(commands, payload, false);
            }
            Step::PushGroup(label) => self.groups.push(label),
            Step::PopGroup => _ = self.groups.pop(),
            Step::Timestamp { .. } | Step::List(_) | Step::Native(_) => {}
        }
    }

    fn end_work(&mut self) {
        let label = self.groups.last().copied().unwrap_or_default();
        self.events
            .push(Event::Work(label.into(), std::mem::take(&mut self.uses)));
    }

    fn buffer(&mut self, span: Span, size: u64, access: Access) {
        let buffer = &self.objects[span.buffer];
        if !buffer.is_staging {
            self.uses.push((
                Place::Buffer(buffer.number, span.offset..span.offset + size),
                access,
            ));
        }
    }

    fn texture(
        &mut self,
        texture: Texture,
        levels: Range<u32>,
        layers: Range<u32>,
        access: Access,
    ) {
        self.uses
            .extend(places(texture, levels, layers).map(|place| (place, access)));
    }

    fn view(&mut self, view: ViewId, access: Access) {
        let (texture, spec) = &self.objects[view];
        self.texture(*texture, spec.levels.clone(), spec.layers.clone(), access);
    }

    fn texels(
        &mut self,
        TextureBox {
            texture,
            level,
            origin,
            size,
            ..
        }: TextureBox,
        access: Access,
    ) {
        self.texture(
            self.objects[texture],
            level..level + 1,
            origin[2]..origin[2] + size[2],
            access,
        );
    }

    fn transfer(&mut self, transfer: Transfer) {
        let (read, write) = (Access::COPY_READ, Access::COPY_WRITE);
        match transfer {
            Transfer::Copy { from, to, size } => {
                self.buffer(from, size, read);
                self.buffer(to, size, write);
            }
            Transfer::Fill { to, size, .. } => self.buffer(to, size, write),
            Transfer::MoveBytes { .. } => {}
            // Only the first byte of rows and of draw arguments is counted.
            Transfer::Write { from, to, .. } => {
                self.buffer(from, 1, read);
                self.texels(to, write);
            }
            Transfer::Read { from, to, .. } => {
                self.texels(from, read);
                self.buffer(to, 1, write);
            }
            Transfer::CopyTexture { from, to } => {
                self.texels(from, read);
                self.texels(to, write);
            }
            Transfer::Downsample { texture, level } => {
                let texture = self.objects[texture];
                self.texture(texture, level - 1..level, 0..texture.layers, read);
                self.texture(texture, level..level + 1, 0..texture.layers, write);
            }
        }
        self.end_work();
    }

    fn pass(&mut self, commands: &[Command], payload: &Payload, is_compute: bool) {
        for command in commands {
            match *command {
                Command::SetBindings { set, offsets, .. } => {
                    self.set(set, &payload.words[offsets.range()], is_compute)
                }
                Command::DispatchIndirect(arguments) => {
                    self.buffer(arguments, 12, Access::INDIRECT)
                }
                Command::SetVertexBuffer { size, start, .. } => {
                    self.buffer(start, size.into(), Access::VERTEX)
                }
                Command::SetIndexBuffer { size, start, .. } => {
                    self.buffer(start, size.into(), Access::INDEX)
                }
                Command::DrawIndirect(index) => {
                    let Indirect {
                        arguments, counter, ..
                    } = payload.indirect[index as usize];
                    counter
                        .into_iter()
                        .chain([arguments])
                        .for_each(|span| self.buffer(span, 1, Access::INDIRECT));
                }
                _ => {}
            }
        }
        self.end_work();
    }

    fn set(&mut self, set: SetId, offsets: &[u32], is_compute: bool) {
        let mut offsets = offsets.iter();
        for &(entry, bound) in &self.objects[set] {
            let (compute, graphics) = match entry.ty {
                BindingType::UniformBuffer => (Access::COMPUTE_UNIFORM, Access::GRAPHICS_UNIFORM),
                BindingType::SampledTexture(_) | BindingType::Texture(_) => {
                    (Access::COMPUTE_SAMPLED, Access::GRAPHICS_SAMPLED)
                }
                _ if entry.written => (Access::COMPUTE_WRITE, Access::GRAPHICS_WRITE),
                _ => (Access::COMPUTE_READ, Access::GRAPHICS_READ),
            };
            let access = if is_compute { compute } else { graphics };
            let offset = entry
                .dynamic
                .then(|| offsets.next())
                .flatten()
                .map_or(0, |&offset| offset.into());
            match bound {
                Bound::Buffer { start, size } => self.buffer(start.skip(offset), size, access),
                Bound::Texture { view, .. } => {
                    view.into_iter().for_each(|view| self.view(view, access))
                }
            }
        }
    }
}
