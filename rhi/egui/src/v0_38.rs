//! Paints the output of egui 0.38 with rhi.
//!
//! ```
//! use rhi::{RenderTarget, TextureDesc, TextureFormat, TextureUsage};
//! use rhi_egui::v0_38::{Painter, Screen};
//!
//! let rhi = rhi::open()?;
//! let desc = TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 64, 64).usage(TextureUsage::RENDER_TARGET);
//! let picture = rhi.new_texture(desc)?;
//! let target = RenderTarget::new().color(&picture);
//! let mut painter = Painter::new(&rhi, &target)?;
//! let context = egui::Context::default();
//!
//! // The rest is repeated for each frame.
//! let mut output = context.run_ui(egui::RawInput::default(), |ui| {
//!     ui.painter().circle_filled(egui::pos2(32.0, 32.0), 16.0, egui::Color32::RED);
//! });
//! let primitives = context.tessellate(output.shapes, output.pixels_per_point);
//! let screen = Screen::new([64, 64], output.pixels_per_point);
//! let mut frame = rhi.begin_frame()?;
//! painter.prepare(&mut frame, &mut output.textures_delta, &primitives, screen)?;
//! painter.paint(&mut frame.render_pass(&target)?, &primitives, screen)?;
//!
//! let centre = frame.read_back_texture::<u8>(picture.region().rect(32, 32, 1, 1))?;
//! frame.end()?;
//! assert_eq!(centre.wait()?, [255, 0, 0, 255]);
//! # Ok::<(), rhi::Error>(())
//! ```

use egui::epaint::{ImageDelta, Mesh, Primitive, Vertex};
use egui::{
    ClippedPrimitive, ImageData, PaintCallback, PaintCallbackInfo, TextureFilter, TextureId,
    TextureOptions, TextureWrapMode, TexturesDelta,
};
use rhi::*;
use std::collections::HashMap;
use std::mem::offset_of;
use std::sync::Arc;

// As in `mesh.frag`.
const SRGB_TEXTURE: u32 = 1;
const SRGB_TARGET: u32 = 2;
const DITHERS: u32 = 4;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Settings {
    size_in_points: [f32; 2],
    flags: u32,
    padding: u32,
}

/// The size in pixels and the scale of the target that egui is painted into.
#[derive(Clone, Copy, Debug)]
pub struct Screen {
    size: [u32; 2],
    pixels_per_point: f32,
}

impl Screen {
    /// Describes a target of this many pixels, with this many pixels to each of egui's points.
    pub fn new(size: [u32; 2], pixels_per_point: f32) -> Self {
        Self {
            size,
            pixels_per_point,
        }
    }

    /// The pixels of a rectangle in points. It may reach outside the target.
    fn pixels_of(self, rect: egui::Rect) -> Rect {
        // Clip rectangles may be infinite.
        let to_pixel =
            |points: f32| (points * self.pixels_per_point).round().clamp(-1e6, 1e6) as i32;
        let [left, top, right, bottom] =
            [rect.min.x, rect.min.y, rect.max.x, rect.max.y].map(to_pixel);
        Rect::new(
            left,
            top,
            (right - left).max(0) as u32,
            (bottom - top).max(0) as u32,
        )
    }

    fn info(self, callback: &PaintCallback, clip_rect: egui::Rect) -> PaintCallbackInfo {
        PaintCallbackInfo {
            viewport: callback.rect,
            clip_rect,
            pixels_per_point: self.pixels_per_point,
            screen_size_px: self.size,
        }
    }
}

/// An app's own drawing among egui's shapes. [`paint_callback`] makes a shape of it.
pub trait Callback: Send + Sync {
    /// Records the work that has to precede egui's render pass, such as uploads and dispatches.
    fn prepare(&self, _recorder: &mut Recorder, _info: &PaintCallbackInfo) -> Result<()> {
        Ok(())
    }

    /// Draws into egui's pass, whose viewport is the shape's rectangle and whose scissor is its clip rectangle.
    fn paint(&self, pass: &mut RenderPass<'_>, info: &PaintCallbackInfo) -> Result<()>;
}

/// Makes a shape for [`egui::Painter::add`] that an app draws itself.
pub fn paint_callback(rect: egui::Rect, callback: impl Callback + 'static) -> PaintCallback {
    let callback: Box<dyn Callback> = Box::new(callback);
    PaintCallback {
        rect,
        callback: Arc::new(callback),
    }
}

fn callback_of(shape: &PaintCallback) -> Option<&dyn Callback> {
    shape
        .callback
        .downcast_ref::<Box<dyn Callback>>()
        .map(|callback| &**callback)
}

#[derive(Debug)]
struct Picture {
    texture: Texture,
    bindings: ShaderResourceBindings,
}

impl Picture {
    fn new(rhi: &Rhi, texture: &Texture, sampler: &Sampler) -> Result<Self> {
        let bindings =
            rhi.new_shader_resource_bindings([Binding::sampled_texture(0, texture, sampler)])?;
        Ok(Self {
            texture: texture.clone(),
            bindings,
        })
    }
}

/// A painter of egui's output into targets of one layout, which may be multisampled and have depth.
///
/// egui blends encoded colours, so a target that is not sRGB looks best. An sRGB one has the same opaque colours.
#[derive(Debug)]
pub struct Painter {
    rhi: Rhi,
    pipeline: GraphicsPipeline,
    /// It leaves transparent black, whatever it samples.
    eraser: GraphicsPipeline,
    blank: Picture,
    flags: u32,
    pictures: HashMap<TextureId, Picture>,
    /// What egui has freed, and may still have painted with.
    freed: Vec<TextureId>,
    user_textures: u64,
}

impl Painter {
    /// Makes a painter for targets of this layout, with dithering on.
    ///
    /// # Errors
    /// Any error that [`Rhi::new_graphics_pipeline`] gives for the layout, such as `Unsupported` for a format that
    /// cannot be blended.
    pub fn new(rhi: &Rhi, target: impl Into<TargetLayout>) -> Result<Self> {
        let target = target.into();
        let is_srgb = target
            .color_formats()
            .first()
            .is_some_and(|format| format.is_srgb());
        let shader = Shader::from_bytes(include_bytes!("../shaders/mesh.rhi"))?;
        let vertex = VertexLayout::per_vertex(size_of::<Vertex>() as u32)
            .attribute(0, VertexFormat::Float32x2, offset_of!(Vertex, pos) as u32)
            .attribute(1, VertexFormat::Float32x2, offset_of!(Vertex, uv) as u32)
            .attribute(2, VertexFormat::Unorm8x4, offset_of!(Vertex, color) as u32);
        let desc = GraphicsPipelineDesc::new(&shader, target)
            .vertex_buffer(vertex)
            .blend(Blend::PREMULTIPLIED_ALPHA)
            .transient_uniforms("Settings")
            .label("egui");
        let erase = Blend::new(BlendFactor::Zero, BlendFactor::Zero, BlendOp::Add);
        let blank = rhi.new_texture(TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 1, 1))?;
        Ok(Self {
            rhi: rhi.clone(),
            eraser: rhi.new_graphics_pipeline(desc.clone().blend(erase))?,
            pipeline: rhi.new_graphics_pipeline(desc)?,
            blank: Picture::new(rhi, &blank, &rhi.new_sampler(Filter::Nearest)?)?,
            flags: if is_srgb {
                DITHERS | SRGB_TARGET
            } else {
                DITHERS
            },
            pictures: HashMap::new(),
            freed: Vec::new(),
            user_textures: 0,
        })
    }

    /// Turns dithering on or off: a little noise that hides the steps of gradients.
    pub fn set_dithering(&mut self, dithers: bool) {
        self.flags = if dithers {
            self.flags | DITHERS
        } else {
            self.flags & !DITHERS
        };
    }

    /// Lets egui show a texture of the app's, whose alpha is premultiplied. Its colours are taken as encoded, unless its
    /// format is sRGB.
    pub fn register_texture(&mut self, texture: &Texture, sampler: &Sampler) -> Result<TextureId> {
        let id = TextureId::User(self.user_textures);
        self.replace_texture(id, texture, sampler)?;
        self.user_textures += 1;
        Ok(id)
    }

    /// Makes a texture id refer to another texture, as after a change of size.
    pub fn replace_texture(
        &mut self,
        id: TextureId,
        texture: &Texture,
        sampler: &Sampler,
    ) -> Result<()> {
        self.pictures
            .insert(id, Picture::new(&self.rhi, texture, sampler)?);
        Ok(())
    }

    /// Releases the painter's hold on a texture. Frames that have painted with it keep it for as long as they need.
    pub fn free_texture(&mut self, id: TextureId) {
        self.pictures.remove(&id);
    }

    /// Takes egui's changes to its textures out of `delta`, and prepares the callbacks. Call it for every output of
    /// egui's, and submit the frame, even if nothing is painted.
    ///
    /// # Errors
    /// Any error of making or uploading a texture, such as `LimitExceeded` for one that is too large, or of a
    /// callback's [`prepare`](Callback::prepare). One texture's failure does not lose the changes to the others.
    pub fn prepare(
        &mut self,
        recorder: &mut Recorder,
        delta: &mut TexturesDelta,
        primitives: &[ClippedPrimitive],
        screen: Screen,
    ) -> Result<()> {
        for id in std::mem::replace(&mut self.freed, delta.free.drain().collect()) {
            self.free_texture(id);
        }
        // One texture's failure must not lose the changes to the others.
        let mut outcome = Ok(());
        for (id, changes) in delta.set.drain() {
            outcome = outcome.and(
                changes
                    .iter()
                    .try_for_each(|change| self.update(recorder, id, change)),
            );
        }
        outcome?;
        for clipped in primitives {
            if let Primitive::Callback(shape) = &clipped.primitive
                && let Some(callback) = callback_of(shape)
            {
                callback.prepare(recorder, &screen.info(shape, clipped.clip_rect))?;
            }
        }
        Ok(())
    }

    fn update(
        &mut self,
        recorder: &mut Recorder,
        id: TextureId,
        change: &ImageDelta,
    ) -> Result<()> {
        let ImageData::Color(image) = &change.image;
        let [width, height] = image.resolution().map(|side| side as u32);
        if change.is_whole() {
            let mut desc =
                TextureDesc::new_2d(TextureFormat::Rgba8Unorm, width.max(1), height.max(1));
            if change.options.mipmap_mode.is_some() {
                desc = desc.mipmapped();
            }
            let texture = self.rhi.new_texture(desc)?;
            self.replace_texture(
                id,
                &texture,
                &self.rhi.new_sampler(sampler(change.options))?,
            )?;
        }
        let Some(Picture { texture, .. }) = self.pictures.get(&id) else {
            log::warn!("egui changes {id:?}, which this painter was never given");
            return Ok(());
        };
        let [x, y] = change.pos.unwrap_or_default().map(|at| at as u32);
        recorder.upload_texture(texture.region().rect(x, y, width, height), image.pixels())?;
        recorder.generate_mips(texture)
    }

    /// Paints egui's primitives into a render pass, and leaves the pass's viewport and scissor on the whole screen.
    ///
    /// # Errors
    /// `InvalidInput` if the pass has another layout than the painter, and any error of a callback's
    /// [`paint`](Callback::paint).
    pub fn paint(
        &self,
        pass: &mut RenderPass<'_>,
        primitives: &[ClippedPrimitive],
        screen: Screen,
    ) -> Result<()> {
        let whole = Rect::new(0, 0, screen.size[0], screen.size[1]);
        pass.set_viewport(whole);
        for ClippedPrimitive {
            clip_rect,
            primitive,
        } in primitives
        {
            pass.set_scissor(screen.pixels_of(*clip_rect));
            match primitive {
                Primitive::Mesh(mesh) => match self.pictures.get(&mesh.texture_id) {
                    Some(picture) => {
                        self.paint_mesh(pass.set_pipeline(&self.pipeline), mesh, picture, screen)?
                    }
                    None => log::warn!(
                        "egui paints with {:?}, which this painter does not have",
                        mesh.texture_id
                    ),
                },
                Primitive::Clear(rect) => {
                    let mut cover = Mesh::default();
                    let size = egui::vec2(screen.size[0] as f32, screen.size[1] as f32)
                        / screen.pixels_per_point;
                    cover.add_colored_rect(
                        egui::Rect::from_min_size(egui::Pos2::ZERO, size),
                        egui::Color32::BLACK,
                    );
                    pass.set_scissor(screen.pixels_of(clip_rect.intersect(*rect)));
                    self.paint_mesh(pass.set_pipeline(&self.eraser), &cover, &self.blank, screen)?;
                }
                Primitive::Callback(shape) => {
                    let Some(callback) = callback_of(shape) else {
                        log::warn!(
                            "a paint callback was not made by `paint_callback`, and is left out"
                        );
                        continue;
                    };
                    pass.set_viewport(screen.pixels_of(shape.rect));
                    callback.paint(pass, &screen.info(shape, *clip_rect))?;
                    pass.set_viewport(whole);
                }
            }
        }
        pass.set_scissor(whole);
        Ok(())
    }

    fn paint_mesh(
        &self,
        pass: &mut RenderPass<'_>,
        mesh: &Mesh,
        picture: &Picture,
        screen: Screen,
    ) -> Result<()> {
        let encoding = if picture.texture.format().is_srgb() {
            SRGB_TEXTURE
        } else {
            0
        };
        let settings = Settings {
            size_in_points: screen
                .size
                .map(|side| side as f32 / screen.pixels_per_point),
            flags: self.flags | encoding,
            padding: 0,
        };
        pass.set_uniform_block("Settings", &settings)
            .set_shader_resources(&picture.bindings)
            .set_vertex_data(0, &mesh.vertices)
            .set_index_data(IndexFormat::Uint32, &mesh.indices)
            .draw_indexed(0..mesh.indices.len() as u32, 0, 0..1)
    }
}

fn sampler(options: TextureOptions) -> SamplerDesc {
    let filter = |filter| match filter {
        TextureFilter::Linear => Filter::Linear,
        TextureFilter::Nearest => Filter::Nearest,
    };
    let address_mode = match options.wrap_mode {
        TextureWrapMode::ClampToEdge => AddressMode::ClampToEdge,
        TextureWrapMode::Repeat => AddressMode::Repeat,
        TextureWrapMode::MirroredRepeat => AddressMode::Mirror,
    };
    SamplerDesc::new(filter(options.magnification))
        .min_filter(filter(options.minification))
        .mip_filter(options.mipmap_mode.map_or(Filter::Nearest, filter))
        .address_mode(address_mode)
}
