use super::{Subresources, bounds};
use crate::backend::{ViewSpec, ViewUse};
use crate::{Feature, Result, Texture, TextureFormat, TextureKind, TextureUsage, ensure};
use std::ops::{Range, RangeBounds};

/// Some levels and layers of a texture, to bind or to draw to. A `&Texture` converts to one.
///
/// Unless narrowed, a sampled view has every level and layer, a storage view has every layer of level 0, and an
/// attachment is layer 0 of level 0. Its shape is the one that the shader declares, so one layer of an array can
/// be bound as a `sampler2D`. It is checked where it is used.
#[derive(Clone, Debug)]
pub struct TextureView {
    pub(crate) texture: Texture,
    levels: Option<(u64, Option<u64>)>,
    layers: Option<(u64, Option<u64>)>,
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
        level(level: u32) => levels = Some(bounds(level..=level));
        /// Narrows it to some mip levels.
        levels(levels: impl RangeBounds<u32>) => levels = Some(bounds(levels));
        /// Narrows it to one layer or cube face. For an attachment, this may be a slice of a volume.
        layer(layer: u32) => layers = Some(bounds(layer..=layer));
        /// Narrows it to some layers. An attachment with several is drawn to by multiview.
        #[doc(alias = "setArrayRange")]
        layers(layers: impl RangeBounds<u32>) => layers = Some(bounds(layers));
        /// Reads and writes it in its format's sRGB twin. The texture needs [`TextureUsage::SRGB_VIEWS`].
        format(format: TextureFormat) => format = format;
    }

    /// The number of layers that it has as an attachment, unchecked.
    pub(crate) fn view_count(&self) -> u32 {
        let Some((start, end)) = self.layers else {
            return 1;
        };
        end.unwrap_or(self.texture.layers().into())
            .saturating_sub(start)
            .try_into()
            .unwrap_or(u32::MAX)
    }

    /// Checks the view for a use. Without a `kind` it is an attachment.
    pub(crate) fn resolve(&self, usage: ViewUse, kind: Option<TextureKind>) -> Result<ViewSpec> {
        let (texture, name) = (&self.texture, self.texture.name());
        texture.check_usage(match usage {
            ViewUse::Sampled => TextureUsage::SAMPLED,
            ViewUse::Storage => TextureUsage::STORAGE,
            ViewUse::Attachment => TextureUsage::RENDER_TARGET,
        })?;
        if self.format != texture.format() {
            let (own, other) = (texture.format(), self.format);
            ensure!(
                own.srgb_twin() == Some(other),
                InvalidInput,
                "{name} is {own:?}, and cannot be viewed as {other:?}"
            );
            texture.check_usage(TextureUsage::SRGB_VIEWS)?;
        }
        let within = |what: &str,
                      range: Option<(u64, Option<u64>)>,
                      all_by_default: bool,
                      count: u32|
         -> Result<Range<u32>> {
            let (start, end) = range.unwrap_or((0, (!all_by_default).then_some(1)));
            let end = end.unwrap_or(count.into());
            ensure!(
                start < end && end <= count.into(),
                OutOfRange,
                "{name} has {count} {what}, not {start}..{end}"
            );
            Ok(start as u32..end as u32)
        };
        let levels = within(
            "levels",
            self.levels,
            usage == ViewUse::Sampled,
            texture.levels(),
        )?;
        ensure!(
            usage == ViewUse::Sampled || levels.len() == 1,
            InvalidInput,
            "only one level of {name} can be used here"
        );
        let available = if kind.is_none() {
            texture.level_size(levels.start)[2]
        } else {
            texture.layers()
        };
        let layers = within("layers", self.layers, kind.is_some(), available)?;

        use TextureKind::*;
        let count = layers.len();
        let kind = kind.unwrap_or(match texture.kind() {
            D1 | D1Array if count == 1 => D1,
            _ if count == 1 => D2,
            _ => D2Array,
        });
        let fits = match (kind, texture.kind()) {
            (D1, D1 | D1Array) | (D2, D2 | D2Array | Cube | CubeArray) | (D3, D3) => count == 1,
            (D1Array, D1 | D1Array) | (D2Array, D2 | D2Array | Cube | CubeArray) => true,
            (Cube, Cube | CubeArray) => count == 6,
            (CubeArray, Cube | CubeArray) => count.is_multiple_of(6),
            (D2, D3) => usage == ViewUse::Attachment,
            _ => false,
        };
        ensure!(
            fits,
            Binding,
            "{name} is {:?}; with {count} of its layers it cannot serve as {kind:?}",
            texture.kind()
        );
        let is_whole = kind == texture.kind()
            && layers == (0..texture.layers())
            && levels == (0..texture.levels());
        if usage == ViewUse::Sampled && !is_whole {
            texture.device().require(
                Feature::TextureViews,
                format_args!("sampling part of {name}, or another shape"),
            )?;
        }
        Ok(ViewSpec {
            usage,
            kind,
            format: self.format,
            levels,
            layers,
        })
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
