//! What differs in a browser, on WebGPU and on WebGL 2.
//!
//! Nothing may wait there, and WebGPU answers every question later. So `reports` tells the core of errors and finished
//! work from the event loop, and `mirrors` has fetched each readback by then. `webgl` makes up for what wgpu cannot do
//! on WebGL 2. A frame draws to an image of the `surface`, which is then drawn to its `canvas`.

mod canvas;
mod mirrors;
mod open;
mod reports;
mod surface;
mod webgl;
mod wgsl;

pub use canvas::Canvas;
pub use open::BrowserApi;
pub(crate) use surface::Surface;

use crate::commands::Encoder;
use crate::driver::Wgpu;
use crate::query::Queries;
use crate::resource::Buffer;
use parking_lot::Mutex;
use rhi_core::backend::{Capabilities, Object, Span, Supported, TextureSpec, Transfer};
use rhi_core::{Result, TextureFormat};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::{OnceLock, Weak};
use webgl::WebGl;
use wgpu::{BufferUsages, TextureUsages};

/// No block of a 32-bit program's memory is larger than this.
const MAX_BUFFER_SIZE: u64 = isize::MAX as u64;

/// The part of a driver that only a browser needs.
#[derive(Default)]
pub(crate) struct Browser {
    /// `None` on WebGPU.
    webgl: Option<WebGl>,
    agenda: reports::Agenda,
    /// What the work since the last serial copies to readback buffers.
    unfetched: Mutex<Vec<mirrors::Written>>,
    /// The queries of that work, on WebGL 2.
    unresolved: Mutex<Vec<Queries>>,
    /// The images of surfaces, which the core wraps and destroys for every frame.
    surface_images: Mutex<Vec<Weak<wgpu::Texture>>>,
}

/// What a buffer has in a browser, once it turns out to need it.
#[derive(Default)]
pub(crate) struct BufferExtras {
    mirror: OnceLock<mirrors::Mirror>,
    index_twin: OnceLock<webgl::IndexTwin>,
}

impl Browser {
    pub fn is_webgl(&self) -> bool {
        self.webgl.is_some()
    }

    pub fn check_context(&self) -> Result<()> {
        self.webgl.as_ref().map_or(Ok(()), WebGl::check_alive)
    }

    pub fn restrict(&self, mut capabilities: Capabilities) -> Capabilities {
        let limits = &mut capabilities.limits;
        limits.max_buffer_size = limits.max_buffer_size.min(MAX_BUFFER_SIZE);
        if let Some(webgl) = &self.webgl {
            webgl.restrict(&mut capabilities);
        }
        capabilities
    }

    pub fn restrict_format(&self, format: TextureFormat, supported: Supported) -> Supported {
        match &self.webgl {
            Some(webgl) => webgl.restrict_format(format, supported),
            None => supported,
        }
    }

    pub fn buffer_usage(&self, usage: BufferUsages) -> BufferUsages {
        if usage.contains(BufferUsages::MAP_READ) {
            mirrors::MIRRORED_USAGE
        } else if self.is_webgl() {
            usage - (BufferUsages::INDEX | BufferUsages::STORAGE | BufferUsages::INDIRECT)
        } else {
            usage
        }
    }

    pub fn texture_usage(&self, spec: &TextureSpec, usage: TextureUsages) -> TextureUsages {
        // With no other usage it is a renderbuffer, which is all that can have samples there.
        if self.is_webgl() && spec.samples > 1 {
            TextureUsages::RENDER_ATTACHMENT
        } else if self.is_webgl() && spec.format.has_depth() {
            // Depth is copied and read by drawing.
            usage | TextureUsages::TEXTURE_BINDING
        } else {
            usage
        }
    }

    /// Has to be told of each write by the GPU's copies.
    pub fn note_write(&self, buffer: &Buffer, bytes: Range<u64>) {
        if let Some(twin) = buffer.in_browser.index_twin.get() {
            twin.mark_stale(bytes);
        } else if buffer.raw.usage() == mirrors::MIRRORED_USAGE {
            mirrors::add_written(&mut self.unfetched.lock(), buffer, bytes);
        }
    }

    /// Has to be told of queries that are about to be resolved. Says whether that has to wait until their work is done.
    pub fn resolves_later(&self, queries: &Queries) -> bool {
        if self.is_webgl() {
            self.unresolved.lock().push(queries.clone());
        } else {
            mirrors::add_results(&mut self.unfetched.lock(), queries);
        }
        self.is_webgl()
    }

    /// Does what [`free_at_once`](Self::free_at_once) does, for a buffer of the backend's own.
    pub fn free_buffer(&self, buffer: &wgpu::Buffer) {
        if !self.is_webgl() {
            buffer.destroy();
        }
    }

    /// WebGPU would leave an object's memory to the garbage collector, which does not know how large that is.
    pub fn free_at_once(&self, object: &Object<Wgpu>) {
        let is_surface_image = |texture: &wgpu::Texture| {
            self.surface_images
                .lock()
                .iter()
                .filter_map(Weak::upgrade)
                .any(|image| *image == *texture)
        };
        match object {
            _ if self.is_webgl() => {}
            Object::Buffer(buffer) => buffer.raw.destroy(),
            Object::Surface(surface) => surface.lock().free_image(self),
            Object::Texture(texture) if !is_surface_image(texture) => texture.destroy(),
            _ => {}
        }
    }
}

impl Encoder<'_> {
    /// Notes what a transfer writes, and encodes it if it needs another way than on other APIs. Says whether it did.
    pub(crate) fn transfer_in_browser(&mut self, transfer: Transfer) -> bool {
        let browser = &self.driver.browser;
        let note = |to: Span, size: u64| {
            browser.note_write(&self.objects[to.buffer], to.offset..to.offset + size)
        };
        match transfer {
            Transfer::Copy { to, size, .. } | Transfer::Fill { to, size, .. } => note(to, size),
            Transfer::Read { from, to, stride } => note(to, from.bytes(stride)),
            _ => {}
        }
        browser.is_webgl() && self.transfer_on_webgl(transfer)
    }
}

impl Wgpu {
    pub(crate) fn shader_source(
        &self,
        mut module: naga::Module,
    ) -> Result<wgpu::ShaderSource<'static>> {
        if self.browser.is_webgl() {
            webgl::fit_shader(&mut module)?;
            return Ok(wgpu::ShaderSource::Naga(Cow::Owned(module)));
        }
        let has_subgroups = self.features.contains(wgpu::Features::SUBGROUP);
        Ok(wgpu::ShaderSource::Wgsl(
            wgsl::write(&module, has_subgroups)?.into(),
        ))
    }

    /// Has to surround the making of each texture, which has this many texels.
    pub(crate) fn complete_texture(
        &self,
        texels: u64,
        make: impl FnOnce() -> Result<wgpu::Texture>,
    ) -> Result<wgpu::Texture> {
        match &self.browser.webgl {
            Some(webgl) => webgl.complete_texture(&self.device, texels, make),
            None => make(),
        }
    }
}

/// Counts the texels of a texture's first level.
pub(crate) fn texel_count(spec: &TextureSpec) -> u64 {
    let layer: u64 = spec.size.into_iter().map(u64::from).product();
    layer * u64::from(spec.layers)
}
