//! Views of textures, to bind or to draw to.

use super::{Bounds, Subresources, Texture};
use crate::backend::{ViewSpec, ViewUse};
use crate::types::{TextureFormat, TextureUsage};
use rhi_shader::{Feature, Result, TextureKind, ensure};
use std::ops::{Range, RangeBounds};

/// Some levels and layers of a texture, to bind or to draw to. A `&Texture` converts to one.
///
/// Unless narrowed, a sampled view has every level and layer, a storage view has every layer of level 0, and an
/// attachment is layer 0 of level 0. Its shape is the one that the shader declares, so one layer of an array can
/// be bound as a `sampler2D`. It is checked where it is used.
#[derive(Clone, Debug)]
pub struct TextureView {
    pub(crate) texture: Texture,
    levels: Option<Bounds>,
    layers: Option<Bounds>,
    pub(crate) format: TextureFormat,
}

impl Texture {
    /// A view of it, to be narrowed.
    pub fn view(&self) -> TextureView {
        TextureView {
            texture: self.clone(),
            levels: None,
            layers: None,
            format: self.format(),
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
        /// Narrows it to one mip level.
        level(level: u32) => levels = Some(Bounds::of(level..=level));
        /// Narrows it to some mip levels.
        levels(levels: impl RangeBounds<u32>) => levels = Some(Bounds::of(levels));
        /// Narrows it to one layer or cube face. For an attachment, this may be a slice of a volume.
        layer(layer: u32) => layers = Some(Bounds::of(layer..=layer));
        /// Narrows it to some layers. An attachment with several is drawn to by multiview.
        #[doc(alias = "setArrayRange")]
        layers(layers: impl RangeBounds<u32>) => layers = Some(Bounds::of(layers));
        /// Reads and writes it in its format's sRGB twin. The texture needs [`TextureUsage::SRGB_VIEWS`].
        format(format: TextureFormat) => format = format;
    }

    /// The number of layers that it has as an attachment, unchecked.
    pub(crate) fn view_count(&self) -> u32 {
        let Some(Bounds { start, end }) = self.layers else {
            return 1;
        };
        end.unwrap_or(self.texture.layers().into())
            .saturating_sub(start)
            .try_into()
            .unwrap_or(u32::MAX)
    }

    /// Checks the view for a use. `declared` is the shape that a shader gives it; an attachment has none.
    pub(crate) fn resolve(
        &self,
        usage: ViewUse,
        declared: Option<TextureKind>,
    ) -> Result<ViewSpec> {
        let texture = &self.texture;
        let name = texture.name();
        texture.check_usage(match usage {
            ViewUse::Sampled => TextureUsage::SAMPLED,
            ViewUse::Storage => TextureUsage::STORAGE,
            ViewUse::Attachment => TextureUsage::RENDER_TARGET,
        })?;
        self.check_format()?;

        let default_levels = if usage == ViewUse::Sampled {
            Bounds::ALL
        } else {
            Bounds::FIRST
        };
        let levels = self.within(
            "levels",
            self.levels.unwrap_or(default_levels),
            texture.levels(),
        )?;
        ensure!(
            usage == ViewUse::Sampled || levels.len() == 1,
            InvalidInput,
            "only one level of {name} can be used here"
        );

        let layers = if usage == ViewUse::Attachment {
            let [.., layers_or_slices] = texture.level_size(levels.start);
            self.within(
                "layers",
                self.layers.unwrap_or(Bounds::FIRST),
                layers_or_slices,
            )?
        } else {
            self.within(
                "layers",
                self.layers.unwrap_or(Bounds::ALL),
                texture.layers(),
            )?
        };
        let count = layers.len();
        let kind = match declared {
            Some(kind) => kind,
            None if count > 1 => TextureKind::D2Array,
            None if texture.is_1d() => TextureKind::D1,
            None => TextureKind::D2,
        };
        ensure!(
            can_serve_as(texture.kind(), kind, count, usage),
            Binding,
            "{name} is {:?}; with {count} of its layers it cannot serve as {kind:?}",
            texture.kind()
        );

        let is_whole = kind == texture.kind()
            && layers == (0..texture.layers())
            && levels == (0..texture.levels());
        if usage == ViewUse::Sampled && !is_whole {
            let purpose = format_args!("sampling part of {name}, or another shape");
            texture.device().require(Feature::TextureViews, purpose)?;
        }
        Ok(ViewSpec {
            usage,
            kind,
            format: self.format,
            levels,
            layers,
        })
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

    /// Checks a range of levels or layers, of which the texture has `count`.
    fn within(&self, what: &str, Bounds { start, end }: Bounds, count: u32) -> Result<Range<u32>> {
        let name = self.texture.name();
        let end = end.unwrap_or(count.into());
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
fn can_serve_as(own: TextureKind, wanted: TextureKind, layers: usize, usage: ViewUse) -> bool {
    use TextureKind::{Cube, CubeArray, D1, D1Array, D2, D2Array, D3};
    match (wanted, own) {
        (D1, D1 | D1Array) | (D2, D2 | D2Array | Cube | CubeArray) | (D3, D3) => layers == 1,
        (D1Array, D1 | D1Array) | (D2Array, D2 | D2Array | Cube | CubeArray) => true,
        (Cube, Cube | CubeArray) => layers == 6,
        (CubeArray, Cube | CubeArray) => layers.is_multiple_of(6),
        (D2, D3) => usage == ViewUse::Attachment,
        _ => false,
    }
}
