//! Binding sets, and the units to which a pipeline binds their resources.
//!
//! OpenGL has no sets. A pipeline numbers its resources of each kind from 0, and knows where in which set each is.

use crate::context::Context;
use crate::driver::Gl;
use crate::formats;
use crate::functions::Functions;
use crate::resource::View;
use glow::HasContext;
use rhi_core::backend::{BindingType, Bound, LayoutEntry, MAX_SETS, Objects, elements};
use rhi_core::shader::spirv::Placement;

#[derive(Clone, Copy)]
enum Resource {
    Buffer(BufferRange),
    Texture(Option<View>, Option<glow::Sampler>),
}

type BufferRange = (glow::Buffer, i32, i32);

/// A resource for each element of each entry of a layout.
pub(crate) struct Set(Box<[Resource]>);

impl Set {
    pub fn new(entries: &[LayoutEntry], resources: &[Bound], objects: &Objects<Gl>) -> Self {
        let resolve = |(_, _, _, bound)| match bound {
            Bound::Buffer(span, size) => {
                Resource::Buffer((objects[span.buffer].name, span.offset as i32, size as i32))
            }
            Bound::Texture(view, sampler) => {
                Resource::Texture(view.map(|id| objects[id]), sampler.map(|id| objects[id]))
            }
        };
        Self(elements(entries, resources).map(resolve).collect())
    }
}

/// A number of units of each kind.
#[derive(Clone, Copy, Default)]
pub(crate) struct Units {
    pub uniform_buffers: u32,
    pub storage_buffers: u32,
    pub textures: u32,
    pub images: u32,
}

impl Units {
    pub fn max(self, other: Self) -> Self {
        Self {
            uniform_buffers: self.uniform_buffers.max(other.uniform_buffers),
            storage_buffers: self.storage_buffers.max(other.storage_buffers),
            textures: self.textures.max(other.textures),
            images: self.images.max(other.images),
        }
    }
}

/// A set, and a position in it.
type Position = (usize, usize);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// With its target, and its index among its set's dynamic offsets.
    Buffer(u32, Option<usize>),
    /// With its sampler, unless it is only fetched from.
    Texture(Option<Position>),
    /// With its access.
    Image(u32),
}

struct Slot {
    kind: Kind,
    position: Position,
    unit: u32,
    /// A bit for each set that it depends on.
    sets: u32,
}

/// What a pipeline binds.
#[derive(Default)]
pub(crate) struct Slots {
    slots: Vec<Slot>,
    pub units: Units,
}

impl Slots {
    /// The unit of a resource, or the first of an array's. Stages share the units of what they share.
    pub fn unit(
        &mut self,
        sets: &[&[LayoutEntry]],
        resource: Placement,
        sampler: Option<Placement>,
    ) -> u32 {
        let before = |place: Placement| sets[place.set as usize][..place.binding as usize].iter();
        let position = |place: Placement| {
            (
                place.set as usize,
                before(place)
                    .map(|entry| entry.count as usize)
                    .sum::<usize>(),
            )
        };
        let (entry, (set, first)) = (
            &sets[resource.set as usize][resource.binding as usize],
            position(resource),
        );
        let dynamic = entry
            .dynamic
            .then(|| before(resource).filter(|entry| entry.dynamic).count());
        let kind = |element| match entry.ty {
            BindingType::UniformBuffer => Kind::Buffer(glow::UNIFORM_BUFFER, dynamic),
            BindingType::StorageBuffer => Kind::Buffer(glow::SHADER_STORAGE_BUFFER, dynamic),
            BindingType::StorageTexture(_) => Kind::Image(if entry.written {
                glow::READ_WRITE
            } else {
                glow::READ_ONLY
            }),
            BindingType::SampledTexture(_) => {
                Kind::Texture(entry.sampled.then_some((set, first + element)))
            }
            _ => Kind::Texture(sampler.map(position)),
        };
        if let Some(known) = self
            .slots
            .iter()
            .find(|slot| slot.position == (set, first) && slot.kind == kind(0))
        {
            return known.unit;
        }
        let used = match kind(0) {
            Kind::Buffer(glow::UNIFORM_BUFFER, _) => &mut self.units.uniform_buffers,
            Kind::Buffer(..) => &mut self.units.storage_buffers,
            Kind::Texture(_) => &mut self.units.textures,
            Kind::Image(_) => &mut self.units.images,
        };
        let (unit, sets) = (
            std::mem::replace(used, *used + entry.count),
            1 << set | sampler.map_or(0, |place| 1 << place.set),
        );
        let slot = |n: u32| Slot {
            kind: kind(n as usize),
            position: (set, first + n as usize),
            unit: unit + n,
            sets,
        };
        self.slots.extend((0..entry.count).map(slot));
        unit
    }
}

/// The sets that are in force.
#[derive(Default)]
pub(crate) struct Binder<'a> {
    sets: [(&'a [Resource], &'a [u32]); MAX_SETS],
    /// A bit for each set that has changed since the last draw or dispatch.
    changed: u32,
    /// What the first units of the two buffer targets hold.
    buffers: [BufferUnits; 2],
}

const KNOWN_UNITS: usize = 8;

/// In the form that `glBindBuffersRange` takes.
#[derive(Default)]
struct BufferUnits {
    names: [u32; KNOWN_UNITS],
    offsets: [isize; KNOWN_UNITS],
    sizes: [isize; KNOWN_UNITS],
    /// A bit for each unit that OpenGL has not been told about.
    changed: u32,
}

impl BufferUnits {
    #[inline]
    fn set(&mut self, unit: usize, (name, offset, size): BufferRange) {
        let range = (name.0.get(), offset as isize, size as isize);
        if (self.names[unit], self.offsets[unit], self.sizes[unit]) != range {
            (self.names[unit], self.offsets[unit], self.sizes[unit]) = range;
            self.changed |= 1 << unit;
        }
    }

    #[inline(always)]
    fn bind(&mut self, gl: &Functions, target: u32) {
        let Self {
            names,
            offsets,
            sizes,
            changed,
        } = self;
        while *changed != 0 {
            let unit = changed.trailing_zeros();
            // On NVIDIA the call for many is quicker for one too.
            let binds_many = gl.is_desktop(44);
            let count = if binds_many {
                (*changed >> unit).trailing_ones()
            } else {
                1
            };
            let (first, name) = (
                unit as usize,
                names[unit as usize].try_into().ok().map(glow::NativeBuffer),
            );
            // SAFETY: the contract; each array has `count` elements from `first` on.
            unsafe {
                match binds_many {
                    false => gl.bind_buffer_range(
                        target,
                        unit,
                        name,
                        offsets[first] as i32,
                        sizes[first] as i32,
                    ),
                    true => gl.bind_buffers_range(
                        target,
                        unit,
                        count as i32,
                        names[first..].as_ptr(),
                        offsets[first..].as_ptr(),
                        sizes[first..].as_ptr(),
                    ),
                }
            }
            *changed &= !0 << (unit + count);
        }
    }
}

impl<'a> Binder<'a> {
    #[inline]
    pub fn set(&mut self, index: u8, set: &'a Set, offsets: &'a [u32]) {
        self.sets[usize::from(index)] = (&set.0, offsets);
        self.changed |= 1 << index;
    }

    #[inline(always)]
    pub fn bind(&mut self, context: &Context, slots: &Slots) {
        let (gl, changed, sets) = (&context.gl, std::mem::take(&mut self.changed), &self.sets);
        let at = |(set, index): Position| sets[set].0[index];
        for &Slot {
            kind,
            position,
            unit,
            ..
        } in slots.slots.iter().filter(|slot| slot.sets & changed != 0)
        {
            // SAFETY: the contract.
            unsafe {
                match (kind, at(position)) {
                    (Kind::Buffer(target, dynamic), Resource::Buffer((name, offset, size))) => {
                        let range = (
                            name,
                            offset + dynamic.map_or(0, |index| sets[position.0].1[index] as i32),
                            size,
                        );
                        match unit as usize {
                            unit @ ..KNOWN_UNITS => self.buffers
                                [usize::from(target == glow::UNIFORM_BUFFER)]
                            .set(unit, range),
                            _ => gl.bind_buffer_range(target, unit, Some(name), range.1, size),
                        }
                    }
                    (Kind::Texture(sampler), Resource::Texture(Some(View { image, .. }), _)) => {
                        gl.active_texture(glow::TEXTURE0 + unit);
                        gl.bind_texture(image.target, Some(image.texture()));
                        match sampler.map(at) {
                            Some(Resource::Texture(_, sampler @ Some(_))) => {
                                gl.bind_sampler(unit, sampler)
                            }
                            _ => gl.bind_sampler(unit, Some(context.nearest_sampler)),
                        }
                    }
                    (
                        Kind::Image(access),
                        Resource::Texture(
                            Some(View {
                                image,
                                level,
                                layer,
                                is_layered,
                                ..
                            }),
                            _,
                        ),
                    ) => {
                        let format = formats::internal(image.format);
                        gl.bind_image_texture(
                            unit,
                            Some(image.texture()),
                            level as i32,
                            is_layered,
                            layer as i32,
                            access,
                            format,
                        );
                    }
                    _ => unreachable!("the core fills a set as its layout says"),
                }
            }
        }
        self.buffers[0].bind(gl, glow::SHADER_STORAGE_BUFFER);
        self.buffers[1].bind(gl, glow::UNIFORM_BUFFER);
    }
}
