//! Views of textures, to bind or to draw to.

use super::{Subresources, Texture};
use crate::backend::{ViewSpec, ViewUse};
use crate::types::{BorderColor, Bounds};
use crate::types::{CUBE_FACES, NO_SWIZZLE, Swizzle, TextureFormat, TextureUsage};
use rhi_shader::{Feature, Result, SampleType, TextureKind, ensure};
use std::ops::{Range, RangeBounds};

/// A range of a texture's mip levels and layers, to bind or to draw to. A `&Texture` converts to
/// one.
///
/// Unless narrowed, a sampled view has every level and layer, a storage view has every layer of
/// level 0, and an attachment is layer 0 of level 0. Its shape is the one that the shader declares,
/// so one layer of an array can be bound as a `sampler2D`, a cube as a `sampler2DArray`, and six square
/// layers as a `samplerCube`, if the texture has a multiple of six. It is checked where it is used.
///
/// ```
/// use rhi::{ColorAttachment, RenderTarget, TextureDesc, TextureFormat, TextureUsage};
///
/// # let rhi = rhi::open()?;
/// let desc = TextureDesc::new_cube(TextureFormat::R8Unorm, 1).usage(TextureUsage::RENDER_TARGET);
/// let cube = rhi.new_texture(desc)?;
/// let top_face = ColorAttachment::new(cube.view().layer(2)).clear([1.0; 4]);
///
/// let mut frame = rhi.begin_frame()?;
/// frame.render_pass(&RenderTarget::new().color(top_face))?;
/// let faces = frame.read_back_texture::<u8>(&cube)?;
/// frame.end()?;
/// assert_eq!(faces.wait()?, [0, 0, 255, 0, 0, 0]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TextureView {
    pub(crate) texture: Texture,
    /// `None` unless narrowed, since the default depends on the use. The same goes for `layers`.
    pub(crate) levels: Option<Bounds>,
    pub(crate) layers: Option<Bounds>,
    pub(crate) format: TextureFormat,
    pub(crate) swizzle: [Swizzle; 4],
    pub(crate) is_stencil: bool,
}

impl Texture {
    /// Returns the texture's default view, which can be narrowed to some levels and layers.
    pub fn view(&self) -> TextureView {
        TextureView {
            texture: self.clone(),
            levels: None,
            layers: None,
            format: self.format(),
            swizzle: NO_SWIZZLE,
            is_stencil: false,
        }
    }
}

impl From<&Self> for TextureView {
    fn from(view: &Self) -> Self {
        view.clone()
    }
}

impl From<&Texture> for TextureView {
    fn from(texture: &Texture) -> Self {
        texture.view()
    }
}

impl TextureView {
    setters! {
        /// Narrows the view to one mip level.
        level(level: u32) => levels = Some(Bounds::of(level..=level));
        /// Narrows the view to a range of mip levels.
        levels(levels: impl RangeBounds<u32>) => levels = Some(Bounds::of(levels));
        /// Narrows the view to one layer or cube face. For an attachment, this may be a slice of
        /// a volume.
        layer(layer: u32) => layers = Some(Bounds::of(layer..=layer));
        /// Narrows the view to a range of layers. An attachment with several is drawn to by
        /// multiview, unless its target is [layered](crate::RenderTarget::layered).
        #[doc(alias = "setArrayRange")]
        layers(layers: impl RangeBounds<u32>) => layers = Some(Bounds::of(layers));
        /// Makes the view read and write the texture in its format's sRGB twin. The texture
        /// needs [`TextureUsage::SRGB_VIEWS`].
        format(format: TextureFormat) => format = format;
        /// Sets the sources of the red, green, blue and alpha that shaders sample through the
        /// view. This needs [`Feature::TextureSwizzle`], and a colour format.
        swizzle(sources: [Swizzle; 4]) => swizzle = sources;
        /// Makes the view sample the stencil instead of the depth, as the red channel of
        /// unsigned integers. It needs [`Feature::StencilSampling`].
        stencil() => is_stencil = true;
    }

    /// What its texels read as in a shader.
    pub(crate) fn sample_type(&self) -> SampleType {
        if self.is_stencil {
            SampleType::Uint
        } else {
            self.format.info().sample_type()
        }
    }

    /// The same with every layer, unless it has been narrowed to some.
    pub(crate) fn with_all_layers_by_default(&self) -> Self {
        Self {
            layers: self.layers.or(Some(Bounds::ALL)),
            ..self.clone()
        }
    }

    /// The number of layers that it has as an attachment, unchecked.
    pub(crate) fn view_count(&self) -> u32 {
        let Some(Bounds { start, end }) = self.layers else {
            return 1;
        };
        let end = end.unwrap_or(self.texture.layers().into());
        let count = end.saturating_sub(start);
        u32::try_from(count).unwrap_or(u32::MAX)
    }

    /// Checks the view for a use. `declared` is the shape that a shader gives it; an attachment has
    /// none.
    pub(crate) fn resolve(
        &self,
        usage: ViewUse,
        declared: Option<TextureKind>,
    ) -> Result<ViewSpec> {
        let texture = &self.texture;
        let needed_usage = match usage {
            ViewUse::Sampled => TextureUsage::SAMPLED,
            ViewUse::Storage => TextureUsage::STORAGE,
            ViewUse::Attachment => TextureUsage::RENDER_TARGET,
            ViewUse::ShadingRate => TextureUsage::SHADING_RATE,
        };
        texture.check_usage(needed_usage)?;
        self.check_format()?;
        self.check_channels(usage)?;
        let levels = self.resolve_levels(usage)?;
        let layers = self.resolve_layers(usage, levels.start)?;
        let kind = self.resolve_kind(usage, declared, layers.end - layers.start)?;

        let is_whole = kind == texture.kind()
            && layers == (0..texture.layers())
            && levels == (0..texture.levels());
        if usage == ViewUse::Sampled && !is_whole {
            let name = texture.name();
            let purpose = format_args!("sampling part of {name}, or another shape");
            texture.device().require(Feature::TextureViews, purpose)?;
        }
        Ok(ViewSpec {
            usage,
            kind,
            format: self.format,
            levels,
            layers,
            is_layered: false,
            is_stencil: self.is_stencil,
            swizzle: self.swizzle,
        })
    }

    pub(super) fn resolve_levels(&self, usage: ViewUse) -> Result<Range<u32>> {
        let is_sampled = usage == ViewUse::Sampled;
        let default = if is_sampled {
            Bounds::ALL
        } else {
            Bounds::FIRST
        };
        let bounds = self.levels.unwrap_or(default);
        let levels = self.check_range("levels", bounds, self.texture.levels())?;
        ensure!(
            is_sampled || levels.len() == 1,
            InvalidInput,
            "only one level of {} can be used here",
            self.texture.name()
        );
        Ok(levels)
    }

    pub(super) fn resolve_layers(&self, usage: ViewUse, level: u32) -> Result<Range<u32>> {
        if matches!(usage, ViewUse::Attachment | ViewUse::ShadingRate) {
            // An attachment takes the slices of a volume as its layers.
            let [_, _, layers_or_slices] = self.texture.level_size(level);
            let bounds = self.layers.unwrap_or(Bounds::FIRST);
            self.check_range("layers", bounds, layers_or_slices)
        } else {
            let bounds = self.layers.unwrap_or(Bounds::ALL);
            self.check_range("layers", bounds, self.texture.layers())
        }
    }

    fn resolve_kind(
        &self,
        usage: ViewUse,
        declared: Option<TextureKind>,
        layer_count: u32,
    ) -> Result<TextureKind> {
        let kind = match declared {
            Some(kind) => kind,
            None if layer_count > 1 => TextureKind::D2Array,
            None if self.texture.is_1d() => TextureKind::D1,
            None => TextureKind::D2,
        };
        let own = self.texture.kind();
        ensure!(
            can_serve_as(&self.texture, kind, layer_count, usage),
            Binding,
            "{} is {own:?}; with {layer_count} of its layers it cannot serve as {kind:?}",
            self.texture.name()
        );
        Ok(kind)
    }

    fn check_format(&self) -> Result<()> {
        let own = self.texture.format();
        if self.format == own {
            return Ok(());
        }
        ensure!(
            own.srgb_twin() == Some(self.format),
            InvalidInput,
            "{} is {own:?}, and cannot be viewed as {:?}",
            self.texture.name(),
            self.format
        );
        self.texture.check_usage(TextureUsage::SRGB_VIEWS)
    }

    fn check_channels(&self, usage: ViewUse) -> Result<()> {
        let is_swizzled = self.swizzle != NO_SWIZZLE;
        if !is_swizzled && !self.is_stencil {
            return Ok(());
        }
        let name = self.texture.name();
        let format = self.format;
        ensure!(
            usage == ViewUse::Sampled,
            InvalidInput,
            "a view of {name} with a swizzle, or of its stencil, can only be sampled"
        );
        let device = self.texture.device();
        if is_swizzled {
            ensure!(
                !format.has_depth(),
                InvalidInput,
                "{name} is {format:?}, and only colours can be swizzled"
            );
            return device.require(Feature::TextureSwizzle, format_args!("swizzling {name}"));
        }
        ensure!(
            format.has_stencil(),
            InvalidInput,
            "{name} is {format:?}, which has no stencil"
        );
        device.require(
            Feature::StencilSampling,
            format_args!("sampling the stencil of {name}"),
        )
    }

    /// Checks a range of levels or layers, of which the texture has `count`.
    fn check_range(&self, what: &str, bounds: Bounds, count: u32) -> Result<Range<u32>> {
        let name = self.texture.name();
        let start = bounds.start;
        let end = bounds.end.unwrap_or(count.into());
        ensure!(
            start < end && end <= count.into(),
            OutOfRange,
            "{name} has {count} {what}, not {start}..{end}"
        );
        Ok(start as u32..end as u32)
    }

    /// What a resolved view touches.
    pub(crate) fn subresources(&self, spec: &ViewSpec) -> Subresources {
        Subresources {
            levels: spec.levels.clone(),
            layers: if self.texture.is_volume() {
                0..1
            } else {
                spec.layers.clone()
            },
        }
    }
}

/// Says whether `layers` layers of a texture of one shape make a view of another.
fn can_serve_as(own: &Texture, wanted: TextureKind, layers: u32, usage: ViewUse) -> bool {
    use TextureKind::{Cube, CubeArray, D1, D1Array, D2, D2Array, D3};
    // The host may have made its array without the flag that allows cubes.
    let is_unknown = own.is_borrowed() && own.kind() == D2Array;
    let can_hold_cubes = own.spec().can_hold_cubes() && !is_unknown;
    match (wanted, own.kind()) {
        (D1, D1 | D1Array) | (D2, D2 | D2Array | Cube | CubeArray) | (D3, D3) => layers == 1,
        (D1Array, D1 | D1Array) | (D2Array, D2 | D2Array | Cube | CubeArray) => true,
        (Cube, _) => can_hold_cubes && layers == CUBE_FACES,
        (CubeArray, _) => can_hold_cubes && layers.is_multiple_of(CUBE_FACES),
        (D2 | D2Array, D3) => usage == ViewUse::Attachment,
        _ => false,
    }
}

impl TextureView {
    pub(super) fn check_border(&self, border: Option<BorderColor>) -> Result<()> {
        ensure!(
            self.swizzle == NO_SWIZZLE || border != Some(BorderColor::OpaqueBlack),
            Unsupported,
            "drivers differ on opaque black behind a swizzle; choose another border"
        );
        Ok(())
    }
}
