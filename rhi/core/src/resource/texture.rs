use super::handle_traits;
use crate::backend::{TextureId, TextureSpec, ViewId, ViewSpec};
use crate::device::{Device, HandleKind, Named, Slot};
use crate::native::NativeTexture;
use crate::{
    Feature, FormatSupport, FormatUses, Result, Rhi, TextureFormat, TextureKind, ensure,
    within_limit,
};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

flags! {
    /// What a texture may be used as. Any texture can be uploaded to, copied and read back, as its format allows.
    TextureUsage {
        /// Sampled or fetched in shaders.
        SAMPLED = 0,
        /// Loaded from and stored to in shaders.
        STORAGE = 1,
        /// Drawn to, or resolved to.
        RENDER_TARGET = 2,
        /// Viewed in its format's [sRGB twin](TextureFormat::srgb_twin) too.
        SRGB_VIEWS = 3,
    }
}

impl TextureSpec {
    /// The width, height, and depth or number of layers of a mip level.
    pub fn extent(&self, level: u32) -> [u32; 3] {
        let [width, height, depth] = self
            .size
            .map(|size| size.checked_shr(level).unwrap_or(0).max(1));
        [width, height, depth * self.layers]
    }

    fn full_levels(&self) -> u32 {
        self.size.into_iter().fold(1, u32::max).ilog2() + 1
    }

    /// Bytes of all its texels, with no padding.
    pub fn bytes(&self) -> u64 {
        let [across, down] = self.format.block_extent();
        let level_blocks = |level| {
            let [width, height, depth] = self.extent(level);
            u64::from(width.div_ceil(across)) * u64::from(height.div_ceil(down)) * u64::from(depth)
        };
        (0..self.levels).map(level_blocks).sum::<u64>()
            * u64::from(self.format.block_size() * self.samples)
    }

    fn check(&self, device: &Device, support: FormatSupport) -> Result<()> {
        let Self {
            kind,
            format,
            size,
            layers,
            levels,
            samples,
            usage,
            ..
        } = *self;
        let limits = &device.capabilities.limits;
        ensure!(
            !size.contains(&0) && layers > 0 && levels > 0,
            InvalidInput,
            "its size, layers and levels cannot be 0"
        );
        let largest = size.into_iter().fold(1, u32::max);
        match kind {
            TextureKind::D3 => within_limit!(largest, limits.max_texture_size_3d, "its size"),
            TextureKind::Cube | TextureKind::CubeArray => {
                within_limit!(largest, limits.max_texture_size_cube, "its size")
            }
            _ => within_limit!(largest, limits.max_texture_size, "its size"),
        }
        within_limit!(layers, limits.max_texture_layers, "its number of layers");
        ensure!(
            levels <= self.full_levels(),
            InvalidInput,
            "its size allows {} levels, not {levels}",
            self.full_levels()
        );
        ensure!(
            kind != TextureKind::D3 || layers == 1,
            InvalidInput,
            "a 3D texture cannot have layers"
        );

        let needed = usage.iter().map(|usage| match usage {
            TextureUsage::STORAGE => FormatUses::STORAGE,
            TextureUsage::RENDER_TARGET => FormatUses::RENDER_TARGET,
            _ => FormatUses::SAMPLED,
        });
        let lacking = (FormatUses::SAMPLED | needed.collect()) - support.uses();
        ensure!(
            lacking.is_empty(),
            Unsupported,
            "this device's {format:?} lacks {lacking}; see `Rhi::format_support`"
        );
        let is_1d = matches!(kind, TextureKind::D1 | TextureKind::D1Array);
        if format.is_compressed() || format.has_depth() {
            ensure!(
                !is_1d && kind != TextureKind::D3,
                Unsupported,
                "{format:?} cannot be 1D or 3D"
            );
            let [across, down] = format.block_extent();
            let whole = size[0].is_multiple_of(across) && size[1].is_multiple_of(down);
            ensure!(
                whole,
                InvalidInput,
                "its size must be a multiple of {format:?}'s blocks of {across}x{down}"
            );
        }
        if samples != 1 {
            support.check_samples(format, samples)?;
            let is_plain = matches!(kind, TextureKind::D2 | TextureKind::D2Array) && levels == 1;
            ensure!(
                is_plain && !usage.contains(TextureUsage::STORAGE),
                InvalidInput,
                "multisampling is for 2D textures with one level and no storage use"
            );
        }
        ensure!(
            !usage.contains(TextureUsage::SRGB_VIEWS)
                || format.srgb_twin().is_some() && !usage.contains(TextureUsage::STORAGE),
            InvalidInput,
            "sRGB views need a format with an sRGB twin, and no storage use"
        );
        let extended = kind == TextureKind::D1Array
            || levels > 1
            || usage.contains(TextureUsage::RENDER_TARGET);
        let needs = [
            (is_1d && extended, Feature::Texture1dExtended),
            (kind == TextureKind::CubeArray, Feature::CubeArrays),
            (
                samples > 1 && usage.contains(TextureUsage::SAMPLED),
                Feature::MultisampleTextures,
            ),
            (
                samples > 1 && kind == TextureKind::D2Array,
                Feature::MultisampleArrays,
            ),
            (
                usage.contains(TextureUsage::SRGB_VIEWS),
                Feature::TextureViews,
            ),
        ];
        needs
            .into_iter()
            .filter(|need| need.0)
            .try_for_each(|(_, feature)| device.require(feature, "it"))
    }
}

/// The description of a texture. Unless told otherwise it has one level and one sample, and is only sampled.
#[derive(Clone, Debug)]
pub struct TextureDesc {
    spec: TextureSpec,
}

impl TextureDesc {
    fn new(kind: TextureKind, format: TextureFormat, size: [u32; 3], layers: u32) -> Self {
        let (usage, label) = (TextureUsage::SAMPLED, String::new());
        Self {
            spec: TextureSpec {
                kind,
                format,
                size,
                layers,
                levels: 1,
                samples: 1,
                usage,
                label,
            },
        }
    }

    /// One row of texels.
    pub fn new_1d(format: TextureFormat, width: u32) -> Self {
        Self::new(TextureKind::D1, format, [width, 1, 1], 1)
    }

    /// A picture.
    pub fn new_2d(format: TextureFormat, width: u32, height: u32) -> Self {
        Self::new(TextureKind::D2, format, [width, height, 1], 1)
    }

    /// A volume.
    pub fn new_3d(format: TextureFormat, width: u32, height: u32, depth: u32) -> Self {
        Self::new(TextureKind::D3, format, [width, height, depth], 1)
    }

    /// A cube map, whose faces are its six layers.
    pub fn new_cube(format: TextureFormat, side: u32) -> Self {
        Self::new(TextureKind::Cube, format, [side, side, 1], 6)
    }

    /// Makes it an array of `len` rows, pictures or cubes.
    #[must_use]
    pub fn array(mut self, len: u32) -> Self {
        (self.spec.kind, self.spec.layers) = match self.spec.kind {
            TextureKind::D1 | TextureKind::D1Array => (TextureKind::D1Array, len),
            TextureKind::D2 | TextureKind::D2Array => (TextureKind::D2Array, len),
            TextureKind::Cube | TextureKind::CubeArray => {
                (TextureKind::CubeArray, len.saturating_mul(6))
            }
            other => (other, len),
        };
        self
    }

    /// Gives it every mip level, down to one texel.
    #[must_use]
    pub fn mipmapped(self) -> Self {
        let levels = self.spec.full_levels();
        self.levels(levels)
    }

    setters! {
        /// Sets its uses. A texture with depth is always a render target too.
        usage(usage: TextureUsage) => spec.usage = usage;
        /// Gives it this many mip levels.
        levels(levels: u32) => spec.levels = levels;
        /// Gives it this many samples per texel. It is then a render target.
        samples(samples: u32) => spec.samples = samples;
        /// Names it in errors and debuggers.
        label(label: impl Into<String>) => spec.label = label.into();
    }

    pub(crate) fn like(texture: &Texture) -> Self {
        Self {
            spec: TextureSpec {
                usage: TextureUsage::SAMPLED,
                ..texture.0.spec.clone()
            },
        }
    }

    pub(crate) fn into_spec(self) -> TextureSpec {
        let mut spec = self.spec;
        // These can only be given contents, zeros included, by a render pass.
        if spec.samples > 1 || spec.format.has_depth() {
            spec.usage |= TextureUsage::RENDER_TARGET;
        }
        spec
    }
}

/// Texels on the device, with row 0 at the top. Clones share them.
#[derive(Clone)]
#[doc(alias = "QRhiTexture", alias = "QRhiRenderBuffer")]
pub struct Texture(pub(crate) Arc<Inner>);
handle_traits!(Texture);

pub(crate) struct Inner {
    pub slot: Slot,
    pub id: TextureId,
    pub spec: TextureSpec,
    pub support: FormatSupport,
    pub provenance: Provenance,
    views: Mutex<Vec<(ViewSpec, ViewId)>>,
}

pub(crate) enum Provenance {
    Ours,
    /// The host's texture, with the number of the last frame that handed it back.
    Borrowed(AtomicU64),
    /// A window's image, with the number of the only frame that may use it.
    Backbuffer(AtomicU64),
}

/// The layers and levels that some work touches. A volume has one layer.
#[derive(Clone, Debug)]
pub(crate) struct Subresources {
    pub levels: Range<u32>,
    pub layers: Range<u32>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        let device = &self.slot.device;
        self.views
            .get_mut()
            .iter()
            .for_each(|&(_, view)| device.destroy(view));
        device.destroy(self.id);
        device
            .counters
            .texture_bytes
            .fetch_sub(self.spec.bytes(), Relaxed);
    }
}

impl Rhi {
    /// Makes a texture, which reads as zeros.
    pub fn new_texture(&self, desc: TextureDesc) -> Result<Texture> {
        Texture::create(self.device(), desc, None)
    }

    /// Makes a texture whose first level holds `data`, in tightly packed rows from the top. Any further levels
    /// are [generated](crate::Recorder::generate_mips); where the format does not allow that, this fails.
    pub fn new_texture_with<T: bytemuck::Pod>(
        &self,
        desc: TextureDesc,
        data: &[T],
    ) -> Result<Texture> {
        let texture = self.new_texture(desc)?;
        let mut frame = self.begin_offscreen_frame()?;
        frame.upload_texture(&texture, data)?;
        if texture.levels() > 1 {
            frame.generate_mips(&texture)?;
        }
        frame.submit()?;
        Ok(texture)
    }
}

impl Texture {
    pub(crate) fn create(
        device: &Arc<Device>,
        desc: TextureDesc,
        borrowed: Option<NativeTexture>,
    ) -> Result<Self> {
        let spec = desc.into_spec();
        let support = device.format_support(spec.format)?;
        let id = spec
            .check(device, support)
            .and_then(|()| device.call("create_texture", |d| d.create_texture(&spec, borrowed)));
        let id = id.map_err(|error| error.about(Named("texture", &spec.label)))?;
        let provenance = borrowed.map_or(Provenance::Ours, |_| {
            Provenance::Borrowed(AtomicU64::new(0))
        });
        Ok(Self::new(device, id, spec, support, provenance))
    }

    pub(crate) fn new(
        device: &Arc<Device>,
        id: TextureId,
        spec: TextureSpec,
        support: FormatSupport,
        provenance: Provenance,
    ) -> Self {
        device
            .counters
            .texture_bytes
            .fetch_add(spec.bytes(), Relaxed);
        let slot = Slot::new(device, HandleKind::Texture);
        Self(Arc::new(Inner {
            slot,
            id,
            spec,
            support,
            provenance,
            views: Mutex::default(),
        }))
    }

    /// Its shape.
    pub fn kind(&self) -> TextureKind {
        self.0.spec.kind
    }

    /// Its format.
    pub fn format(&self) -> TextureFormat {
        self.0.spec.format
    }

    /// The width of its first level.
    pub fn width(&self) -> u32 {
        self.0.spec.size[0]
    }

    /// The height of its first level.
    pub fn height(&self) -> u32 {
        self.0.spec.size[1]
    }

    /// The width, height, and depth or number of layers of a mip level.
    #[doc(alias = "sizeForMipLevel")]
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        self.0.spec.extent(level)
    }

    /// Its number of layers, six to a cube. A volume has one.
    pub fn layers(&self) -> u32 {
        self.0.spec.layers
    }

    /// Its number of mip levels.
    pub fn levels(&self) -> u32 {
        self.0.spec.levels
    }

    /// Its samples per texel.
    pub fn samples(&self) -> u32 {
        self.0.spec.samples
    }

    /// What it may be used as.
    pub fn usage(&self) -> TextureUsage {
        self.0.spec.usage
    }

    /// Its label, which may be empty.
    pub fn label(&self) -> &str {
        &self.0.spec.label
    }

    pub(crate) fn device(&self) -> &Arc<Device> {
        &self.0.slot.device
    }

    pub(crate) fn name(&self) -> Named<'_> {
        Named("texture", self.label())
    }

    pub(crate) fn is_volume(&self) -> bool {
        self.kind() == TextureKind::D3
    }

    pub(crate) fn everything(&self) -> Subresources {
        Subresources {
            levels: 0..self.levels(),
            layers: 0..self.layers(),
        }
    }

    pub(crate) fn check_usage(&self, usage: TextureUsage) -> Result<()> {
        ensure!(
            self.usage().contains(usage),
            InvalidInput,
            "{} was not made for this use; add `TextureUsage::{usage}` when making it",
            self.name()
        );
        Ok(())
    }

    pub(crate) fn check_format_allows(&self, uses: FormatUses) -> Result<()> {
        let (name, format) = (self.name(), self.format());
        ensure!(
            self.0.support.allows(uses),
            Unsupported,
            "{name} is {format:?}, which lacks {uses} on this device"
        );
        Ok(())
    }

    /// The native view for `spec`, which is made once and lives as long as the texture.
    pub(crate) fn native_view(&self, spec: &ViewSpec) -> Result<ViewId> {
        let mut views = self.0.views.lock();
        if let Some(&(_, view)) = views.iter().find(|(known, _)| known == spec) {
            return Ok(view);
        }
        let view = self
            .device()
            .call("create_view", |driver| driver.create_view(self.0.id, spec))?;
        views.push((spec.clone(), view));
        Ok(view)
    }
}
