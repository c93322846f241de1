//! Textures.

use crate::backend::{TextureId, ViewId, ViewSpec};
use crate::device::{Device, HandleKind, Named, Slot};
use crate::sync::{Description, Interval, ResourceKey, TextureShape};
use crate::types::native::NativeTexture;
use crate::types::{FormatSupport, FormatUses, TextureFormat, TextureSpec, TextureUsage};
use parking_lot::Mutex;
use rhi_shader::{Feature, Result, TextureKind, ensure};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Texels on the device, with row 0 at the top. Clones share them.
#[derive(Clone)]
#[doc(alias = "QRhiTexture", alias = "QRhiRenderBuffer")]
pub struct Texture(Arc<Inner>);
handle_traits!(Texture);

struct Inner {
    slot: Slot,
    id: TextureId,
    spec: TextureSpec,
    support: FormatSupport,
    owner: Owner,
    views: Mutex<FxHashMap<ViewSpec, ViewId>>,
}

enum Owner {
    Library,
    Host,
    /// It is a window's image, which only one frame may use. Frames are numbered from 1, so 0 lets none.
    Window {
        frame: AtomicU64,
    },
}

/// The layers and levels that some work touches. A volume has one layer.
#[derive(Clone, Debug)]
pub(crate) struct Subresources {
    pub levels: Range<u32>,
    pub layers: Range<u32>,
}

impl Subresources {
    pub fn overlaps(&self, other: &Self) -> bool {
        let meet = |a: &Range<u32>, b: &Range<u32>| a.start < b.end && b.start < a.end;
        meet(&self.levels, &other.levels) && meet(&self.layers, &other.layers)
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        let device = &self.slot.device;
        // SAFETY: sets and unfinished work hold the texture of each view that they use, and this was the last handle.
        unsafe {
            for &view in self.views.get_mut().values() {
                device.destroy(view);
            }
            device.destroy(self.id);
        }
        device
            .counters
            .texture_bytes
            .fetch_sub(self.spec.bytes(), Relaxed);
    }
}

impl Texture {
    pub(crate) fn create(device: &Arc<Device>, spec: TextureSpec) -> Result<Self> {
        // SAFETY: there is no texture of the host's.
        unsafe { Self::create_or_wrap(device, spec, None) }
    }

    /// # Safety
    /// The host's texture, if there is one, matches `spec` and outlives the handle.
    pub(crate) unsafe fn create_or_wrap(
        device: &Arc<Device>,
        spec: TextureSpec,
        borrowed: Option<NativeTexture>,
    ) -> Result<Self> {
        let support = device.format_support(spec.format)?;
        let name = Named::new("texture", &spec.label);
        check_spec(&spec, device, support).map_err(|error| error.about(name))?;
        // SAFETY: the spec has just been checked, and the caller answers for the host's texture.
        let id = device.call("create_texture", |driver| unsafe {
            driver.create_texture(&spec, borrowed)
        });
        let id = id.map_err(|error| error.about(name))?;
        let owner = if borrowed.is_some() {
            Owner::Host
        } else {
            Owner::Library
        };
        Ok(Self::new(device, id, spec, support, owner))
    }

    /// Makes a handle for a window's image, which no frame may use yet.
    pub(crate) fn of_window(
        device: &Arc<Device>,
        id: TextureId,
        spec: TextureSpec,
        support: FormatSupport,
    ) -> Self {
        Self::new(
            device,
            id,
            spec,
            support,
            Owner::Window {
                frame: AtomicU64::new(0),
            },
        )
    }

    fn new(
        device: &Arc<Device>,
        id: TextureId,
        spec: TextureSpec,
        support: FormatSupport,
        owner: Owner,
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
            owner,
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

    /// Its native texture. Name it in [`Frame::run_native`](crate::Frame::run_native) before any outside use.
    pub fn native(&self) -> Result<NativeTexture> {
        self.device()
            .while_open(|driver| driver.native_texture(self.id()))
    }

    pub(crate) fn id(&self) -> TextureId {
        self.0.id
    }

    pub(crate) fn spec(&self) -> &TextureSpec {
        &self.0.spec
    }

    pub(crate) fn key(&self) -> ResourceKey {
        self.0.slot.key()
    }

    pub(crate) fn shape(&self) -> TextureShape {
        TextureShape {
            id: self.id(),
            layers: self.layers(),
        }
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        matches!(self.0.owner, Owner::Host)
    }

    pub(crate) fn description(&self) -> Description {
        Description {
            units: u64::from(self.levels()) * u64::from(self.layers()),
            is_written: self.is_borrowed() || self.device().capabilities.zeroes_textures,
            is_borrowed: self.is_borrowed(),
        }
    }

    /// Says which frame, if any, may use a window's image.
    pub(crate) fn lend_to(&self, borrower: Option<u64>) {
        if let Owner::Window { frame } = &self.0.owner {
            frame.store(borrower.unwrap_or(0), Relaxed);
        }
    }

    /// Fails unless a frame of this device, or a command list if `user` is `None`, may use it.
    pub(crate) fn check_user(&self, device: &Device, user: Option<u64>) -> Result<()> {
        device.check_owns(self.device(), self.name())?;
        if let Owner::Window { frame } = &self.0.owner {
            ensure!(
                user == Some(frame.load(Relaxed)),
                InvalidInput,
                "a window's image serves only the frame that acquired it"
            );
        }
        Ok(())
    }

    pub(crate) fn format_allows(&self, uses: FormatUses) -> bool {
        self.0.support.allows(uses)
    }

    pub(crate) fn is_1d(&self) -> bool {
        matches!(self.kind(), TextureKind::D1 | TextureKind::D1Array)
    }

    pub(crate) fn device(&self) -> &Arc<Device> {
        &self.0.slot.device
    }

    pub(crate) fn name(&self) -> Named<'_> {
        Named::new("texture", self.label())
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

    /// The ranges of units, as hazards are tracked, that some levels and layers make up.
    pub(crate) fn unit_ranges(
        &self,
        part: &Subresources,
    ) -> impl Iterator<Item = Interval> + use<> {
        let per_level = u64::from(self.layers());
        let first_level = Interval::new(part.layers.start.into(), part.layers.end.into());
        let mut range = first_level.shifted(u64::from(part.levels.start) * per_level);
        let mut count = part.levels.len() as u64;
        if range.len() == per_level {
            range.end = range.start + count * per_level;
            count = 1;
        }
        (0..count).map(move |level| range.shifted(level * per_level))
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

    /// The native view for a checked `spec`, which is made once and lives as long as the texture.
    pub(crate) fn native_view(&self, spec: &ViewSpec) -> Result<ViewId> {
        if let Some(&view) = self.0.views.lock().get(spec) {
            return Ok(view);
        }
        // On OpenGL this may wait for a submission, so threads that want other views must not wait for the lock.
        // SAFETY: the spec comes from `TextureView::resolve`, and the view is destroyed before the texture.
        let made = self.device().call("create_view", |driver| unsafe {
            driver.create_view(self.id(), spec)
        })?;
        let kept = *self.0.views.lock().entry(spec.clone()).or_insert(made);
        if kept != made {
            // SAFETY: another thread made the view first, so nothing has seen this one.
            unsafe { self.device().destroy(made) };
        }
        Ok(kept)
    }
}

/// Checks a new texture against the device.
fn check_spec(spec: &TextureSpec, device: &Device, support: FormatSupport) -> Result<()> {
    let TextureSpec {
        kind,
        format,
        size,
        layers,
        levels,
        samples,
        usage,
        ..
    } = *spec;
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
        levels <= spec.full_levels(),
        InvalidInput,
        "its size allows {} levels, not {levels}",
        spec.full_levels()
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
    let extended =
        kind == TextureKind::D1Array || levels > 1 || usage.contains(TextureUsage::RENDER_TARGET);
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
