//! Binding sets, and binding their resources to the units that `slots` has chosen.

use crate::context::Context;
use crate::driver::Gl;
use crate::formats;
use crate::functions::Functions;
use crate::resource::BufferAddress;
use crate::slots::{DescriptorIndex, SlotKind, Slots};
use crate::texture::View;
use glow::HasContext;
use rhi_core::Result;
use rhi_core::backend::{Bound, MAX_SETS, Objects};
use std::num::NonZeroU32;

/// How many units of each buffer target are tracked, so that binding the same range again costs
/// nothing. Few pipelines use more, and those units are bound every time.
const TRACKED_UNITS: usize = 8;

/// The OpenGL objects for one element of a binding.
#[derive(Clone, Copy)]
enum Descriptor {
    Buffer(BufferRange),
    /// A texture, a sampler, or both.
    Texture {
        view: Option<View>,
        sampler: Option<glow::Sampler>,
    },
}

#[derive(Clone, Copy)]
struct BufferRange {
    buffer: glow::Buffer,
    offset: i32,
    size: i32,
}

/// A binding set, which has a descriptor for each element of each entry of its layout.
pub(crate) struct Set {
    descriptors: Box<[Descriptor]>,
    /// The textures that were made for its buffer textures, and are deleted with it.
    pub buffer_textures: Vec<View>,
}

impl Set {
    /// Makes a set. `buffer_textures` has a view for each [`Bound::BufferTexture`], in order.
    pub fn new(resources: &[Bound], buffer_textures: Vec<View>, objects: &Objects<Gl>) -> Self {
        let mut made = buffer_textures.iter().copied();
        let describe = |&bound: &Bound| match bound {
            Bound::Structure(_) => unreachable!("OpenGL has no rays"),
            Bound::Buffer { start, size } => Descriptor::Buffer(BufferRange {
                buffer: objects[start.buffer].name,
                offset: start.offset as i32,
                size: size as i32,
            }),
            Bound::BufferTexture { .. } => Descriptor::Texture {
                view: made.next(),
                sampler: None,
            },
            Bound::Texture { view, sampler } => Descriptor::Texture {
                view: view.map(|id| objects[id]),
                sampler: sampler.map(|id| objects[id]),
            },
        };
        Self {
            descriptors: resources.iter().map(describe).collect(),
            buffer_textures,
        }
    }
}

impl Context {
    /// Makes a texture for each buffer texture among some resources.
    pub fn create_buffer_textures(
        &self,
        resources: &[Bound],
        objects: &Objects<Gl>,
    ) -> Result<Vec<View>> {
        let mut views = Vec::new();
        for &bound in resources {
            if let Bound::BufferTexture {
                start,
                size,
                format,
            } = bound
            {
                let made =
                    self.create_buffer_texture(BufferAddress::of(start, objects), size, format);
                views.push(made.inspect_err(|_| self.delete_buffer_textures(&views))?);
            }
        }
        Ok(views)
    }

    pub fn delete_buffer_textures(&self, views: &[View]) {
        for view in views {
            self.delete_image(view.image);
        }
    }
}

/// A set that is in force, with the offsets that it was given.
#[derive(Default)]
struct BoundSet<'a> {
    descriptors: &'a [Descriptor],
    dynamic_offsets: &'a [u32],
}

/// Collects the sets that commands bind, and passes the changes to OpenGL when they are needed.
#[derive(Default)]
pub(crate) struct Binder<'a> {
    sets: [BoundSet<'a>; MAX_SETS],
    /// A bit for each set that has changed since the last draw or dispatch.
    dirty_sets: u32,
    uniform_buffers: BufferUnits,
    storage_buffers: BufferUnits,
}

impl<'a> Binder<'a> {
    #[inline]
    pub fn set(&mut self, index: u8, set: &'a Set, dynamic_offsets: &'a [u32]) {
        self.sets[usize::from(index)] = BoundSet {
            descriptors: &set.descriptors,
            dynamic_offsets,
        };
        self.dirty_sets |= 1 << index;
    }

    /// Binds each of a pipeline's slots whose set has changed.
    #[inline(always)]
    pub fn flush(&mut self, context: &Context, slots: &Slots) {
        let gl = &context.gl;
        let dirty_sets = std::mem::take(&mut self.dirty_sets);
        for slot in &slots.list {
            if slot.set_mask & dirty_sets == 0 {
                continue;
            }
            match (slot.kind, self.descriptor(slot.descriptor)) {
                (
                    SlotKind::Buffer {
                        target,
                        dynamic_offset,
                    },
                    &Descriptor::Buffer(mut range),
                ) => {
                    if let Some(index) = dynamic_offset {
                        range.offset +=
                            self.sets[slot.descriptor.set].dynamic_offsets[index] as i32;
                    }
                    self.set_buffer(gl, target, slot.unit, range);
                }
                (
                    SlotKind::Texture { sampler },
                    Descriptor::Texture {
                        view: Some(view), ..
                    },
                ) => {
                    let sampler = sampler.and_then(|index| self.sampler(index));
                    bind_texture(
                        gl,
                        slot.unit,
                        view,
                        sampler.unwrap_or(context.nearest_sampler),
                    );
                }
                (
                    SlotKind::Image { access },
                    Descriptor::Texture {
                        view: Some(view), ..
                    },
                ) => bind_image(gl, slot.unit, view, access),
                _ => unreachable!("the core fills a set as its layout says"),
            }
        }
        self.storage_buffers.flush(gl, glow::SHADER_STORAGE_BUFFER);
        self.uniform_buffers.flush(gl, glow::UNIFORM_BUFFER);
    }

    #[inline]
    fn descriptor(&self, at: DescriptorIndex) -> &'a Descriptor {
        &self.sets[at.set].descriptors[at.index]
    }

    #[inline]
    fn sampler(&self, at: DescriptorIndex) -> Option<glow::Sampler> {
        match *self.descriptor(at) {
            Descriptor::Texture { sampler, .. } => sampler,
            Descriptor::Buffer(_) => None,
        }
    }

    #[inline(always)]
    fn set_buffer(&mut self, gl: &Functions, target: u32, unit: u32, range: BufferRange) {
        if unit as usize >= TRACKED_UNITS {
            // SAFETY: a baseline call, and the core has checked that the range is in the buffer.
            unsafe {
                gl.bind_buffer_range(target, unit, Some(range.buffer), range.offset, range.size)
            };
        } else if target == glow::UNIFORM_BUFFER {
            self.uniform_buffers.set(unit as usize, range);
        } else {
            self.storage_buffers.set(unit as usize, range);
        }
    }
}

#[inline]
fn bind_texture(gl: &Functions, unit: u32, view: &View, sampler: glow::Sampler) {
    // SAFETY: baseline calls, on objects that the core keeps alive with their set.
    unsafe {
        gl.active_texture(glow::TEXTURE0 + unit);
        gl.bind_texture(view.image.target, Some(view.image.texture()));
        gl.bind_sampler(unit, Some(sampler));
    }
}

#[inline]
fn bind_image(gl: &Functions, unit: u32, view: &View, access: u32) {
    let texture = Some(view.image.texture());
    let level = view.level as i32;
    let layer = view.first_layer as i32;
    let format = formats::internal(view.image.format);
    // SAFETY: storage textures are offered only with compute, whose versions have this function.
    unsafe { gl.bind_image_texture(unit, texture, level, view.is_layered, layer, access, format) };
}

/// What the first units of one buffer target hold, in the form that `glBindBuffersRange` takes.
#[derive(Default)]
struct BufferUnits {
    names: [u32; TRACKED_UNITS],
    offsets: [isize; TRACKED_UNITS],
    sizes: [isize; TRACKED_UNITS],
    /// A bit for each unit that OpenGL has not been told about.
    dirty: u32,
}

impl BufferUnits {
    #[inline]
    fn set(&mut self, unit: usize, range: BufferRange) {
        let name = range.buffer.0.get();
        let offset = range.offset as isize;
        let size = range.size as isize;
        if self.names[unit] != name || self.offsets[unit] != offset || self.sizes[unit] != size {
            self.names[unit] = name;
            self.offsets[unit] = offset;
            self.sizes[unit] = size;
            self.dirty |= 1 << unit;
        }
    }

    /// Binds the dirty units, with one call for each run of neighbours where that is possible.
    #[inline(always)]
    fn flush(&mut self, gl: &Functions, target: u32) {
        while self.dirty != 0 {
            let first = self.dirty.trailing_zeros();
            let index = first as usize;
            // On NVIDIA the call for many is quicker for one too.
            if gl.is_desktop(44) {
                let count = (self.dirty >> first).trailing_ones();
                let names = self.names[index..].as_ptr();
                let offsets = self.offsets[index..].as_ptr();
                let sizes = self.sizes[index..].as_ptr();
                // SAFETY: OpenGL 4.4 has this function. Only units within the arrays are ever
                // dirty, so each pointer has `count` elements behind it.
                unsafe {
                    gl.bind_buffers_range(target, first, count as i32, names, offsets, sizes)
                };
                self.dirty &= u32::MAX << (first + count);
            } else {
                let buffer = NonZeroU32::new(self.names[index]).map(glow::NativeBuffer);
                let offset = self.offsets[index] as i32;
                let size = self.sizes[index] as i32;
                // SAFETY: a baseline call, and the core has checked the range against the buffer.
                unsafe { gl.bind_buffer_range(target, first, buffer, offset, size) };
                self.dirty &= !(1 << first);
            }
        }
    }
}
