//! The objects of the device, which remember only what a monitor reports.

use crate::event::{Bytes, ResourceNumber, Subresource, Texels};
use bytemuck::Pod;
use parking_lot::Mutex;
use rhi_core::backend::{Bound, LayoutEntry, Mapping, QueryKind, TextureSpec, ViewSpec};
use rhi_core::{Error, ErrorKind, Result, TextureKind};
use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;

/// The least alignment that Vulkan gives a mapping.
const MAPPING_ALIGNMENT: usize = 64;

pub(crate) struct Buffer {
    pub number: ResourceNumber,
    pub size: u64,
    /// Only a mapped buffer has any.
    pub allocation: Option<Allocation>,
    /// The heap indices that have been submitted to it, if it is for a table.
    pub indices: Option<Mutex<Vec<u32>>>,
}

impl Buffer {
    /// Reads mapped memory, as the GPU would. An unmapped buffer has nothing to give.
    pub fn read<T: Pod>(&self, offset: u64, count: usize) -> Vec<T> {
        let Some(allocation) = &self.allocation else {
            return Vec::new();
        };
        let size = count * size_of::<T>();
        assert!(
            offset + size as u64 <= self.size,
            "work stays inside its buffers"
        );
        // SAFETY: the bytes are inside the allocation, and nothing writes what submitted work reads.
        let bytes = unsafe {
            std::slice::from_raw_parts(allocation.mapping.0.as_ptr().add(offset as usize), size)
        };
        bytemuck::pod_collect_to_vec(bytes)
    }

    pub fn bytes(&self, offset: u64, size: u64) -> Bytes {
        Bytes {
            buffer: self.number,
            range: offset..offset + size,
        }
    }
}

/// Real memory, which starts as zeros.
pub(crate) struct Allocation {
    mapping: Mapping,
    layout: Layout,
}

impl Allocation {
    pub fn new(size: u64) -> Result<Self> {
        let no_room = || {
            let message = format!("there is no room to map {size} bytes");
            Error::new(ErrorKind::OutOfMemory, message)
        };
        let size = usize::try_from(size.max(1)).map_err(|_| no_room())?;
        let layout = Layout::from_size_align(size, MAPPING_ALIGNMENT).map_err(|_| no_room())?;
        // SAFETY: the size is at least 1.
        let address = unsafe { alloc::alloc_zeroed(layout) };
        let mapping = Mapping(NonNull::new(address).ok_or_else(no_room)?);
        Ok(Self { mapping, layout })
    }

    pub fn mapping(&self) -> Mapping {
        self.mapping
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `new` allocated this address with this layout, and nothing else frees it.
        unsafe { alloc::dealloc(self.mapping.0.as_ptr(), self.layout) };
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Texture {
    pub number: ResourceNumber,
    size: [u32; 3],
    layers: u32,
    is_volume: bool,
}

impl Texture {
    pub fn new(number: ResourceNumber, spec: &TextureSpec) -> Self {
        Self {
            number,
            size: spec.size,
            layers: spec.layers,
            is_volume: spec.kind == TextureKind::D3,
        }
    }

    pub fn subresource(&self, level: u32, layer: u32) -> Subresource {
        Subresource {
            texture: self.number,
            level,
            layer,
            size: self.size.map(|side| (side >> level).max(1)),
        }
    }

    /// Gives all of some layers of a mip level. A volume has only one, whichever slices are named.
    pub fn whole_layers(&self, level: u32, layers: Range<u32>) -> Vec<Texels> {
        let layers = if self.is_volume { 0..1 } else { layers };
        layers
            .map(|layer| self.subresource(level, layer).whole())
            .collect()
    }

    pub fn whole_level(&self, level: u32) -> Vec<Texels> {
        self.whole_layers(level, 0..self.layers)
    }

    /// Divides a box among its subresources. Its third axis counts the slices of a volume, or else layers.
    pub fn divide_box(&self, level: u32, origin: [u32; 3], size: [u32; 3]) -> Vec<Texels> {
        if self.is_volume {
            return vec![Texels {
                subresource: self.subresource(level, 0),
                origin,
                size,
            }];
        }
        let [x, y, first_layer] = origin;
        let [width, height, layers] = size;
        let part = |layer| Texels {
            subresource: self.subresource(level, layer),
            origin: [x, y, 0],
            size: [width, height, 1],
        };
        (first_layer..first_layer + layers).map(part).collect()
    }
}

pub(crate) struct View {
    pub texture: Texture,
    pub spec: ViewSpec,
}

/// One resource of a set.
pub(crate) struct Binding {
    pub entry: LayoutEntry,
    pub bound: Bound,
}

pub(crate) struct Pipeline {
    /// Whether a shader expects some of its bindings to overlap.
    pub is_aliased: bool,
}

pub(crate) struct Queries {
    pub kind: QueryKind,
    pub count: u32,
}
